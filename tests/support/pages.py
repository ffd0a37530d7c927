"""Reads the desk's answers."""

import csv
import io

from lxml import html


def page_of(response, status=200):
    assert response.status_code == status, response.text
    return html.fromstring(response.text)


def text_of(page, id):
    return " ".join(page.get_element_by_id(id).text_content().split())


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def submit(client, form, **fields):
    """Send a page's form with these fields changed, as a browser without scripts would."""
    data = {name: [] for name, _ in form.form_values()}
    for name, value in form.form_values():
        data[name].append(value)
    return client.post(form.action, data=data | fields)
