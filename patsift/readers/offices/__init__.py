"""The offices' XML formats, by the name of the element that holds one patent."""

from collections.abc import Callable
from typing import Any

from lxml.etree import _Element as Element

from patsift.readers.offices.cnipa import read_cnipa
from patsift.readers.offices.docdb import read_docdb
from patsift.readers.offices.epo import read_epo
from patsift.readers.offices.uspto import read_uspto

OFFICES: dict[str, Callable[[Element], dict[str, Any]]] = {
    "PatentDocumentAndRelated": read_cnipa,
    "us-patent-grant": read_uspto,
    "us-patent-application": read_uspto,
    "ep-patent-document": read_epo,
    "exchange-document": read_docdb,
}
