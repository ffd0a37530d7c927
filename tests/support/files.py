"""Writes a file and reads it back, for the readers' tests."""

import csv
import io

import openpyxl
import pytest

from patsift.readers import read_events


@pytest.fixture
def read_file(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_events(tmp_path / name, **options))

    return read


def outline(records):
    """Each event's id, and each bad record's place within its file."""
    return [getattr(record, "id", None) or record.place.partition(", ")[2] for record in records]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Part {number + 1}")
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()
