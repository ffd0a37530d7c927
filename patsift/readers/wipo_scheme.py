"""WIPO's own IPC files: the scheme's master file (XML) and the title lists (text), zipped or not."""

import re
import zipfile
from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import Path, PurePath
from typing import IO

from lxml import etree

from schemas.errors import InvalidInputError
from schemas.patents.ipc import normalise_symbol

# WIPO's English master file is about 25 MB.
MAX_UNZIPPED_BYTES = 500 * 2**20
# Subsection titles, indexes, notes and guidance headings carry the symbol of the entry beside them.
_NOT_TITLES = frozenset("ting")
_PADDED_SYMBOL = r"[A-H]\d\d[A-Z]\d{10}"
_TITLE_LINE = re.compile(rf"(?:[A-H](?:\d\d[A-Z]?)?|{_PADDED_SYMBOL})\t[^\t]+\t*")
# A bracket that names a symbol, such as "(mowers A01D0034000000)", points elsewhere in the scheme.
_REFERENCE = re.compile(r"\s*\((?=[^()]*\b[A-H]\d\d)[^()]*\)")
_LONGEST_LINE = 20_000


def is_wipo_file(path: Path) -> bool:
    """A title list has no header, so its first line tells it from a table."""
    if path.suffix.lower() in (".zip", ".xml"):
        return True
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        return bool(_TITLE_LINE.fullmatch(text.readline(_LONGEST_LINE).rstrip("\n")))


def read_wipo_titles(path: Path) -> Iterator[tuple[str, str]]:
    """Each symbol as the file spells it, with its title. French files, which WIPO zips in, are left out."""
    try:
        if path.suffix.lower() != ".zip":
            with path.open("rb") as file:
                yield from _titles(file, path)
            return
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
                raise InvalidInputError(
                    f"{path} unzips to over {MAX_UNZIPPED_BYTES >> 20} MB: it is no scheme"
                )
            for name in map(PurePath, archive.namelist()):
                if name.suffix.lower() in (".xml", ".txt") and not name.name.startswith("."):
                    with archive.open(name.as_posix()) as member:
                        yield from _titles(member, name)
    except (etree.XMLSyntaxError, zipfile.BadZipFile, UnicodeError) as error:
        raise InvalidInputError(f"{path} is damaged or is not UTF-8 ({error}): download it again") from None


def _titles(file: IO[bytes], name: PurePath) -> Iterator[tuple[str, str]]:
    if name.name.upper().startswith("FR_"):
        return
    for symbol, title in _master_file(file) if name.suffix.lower() == ".xml" else _title_list(file):
        title = _REFERENCE.sub("", " ".join(title.split()))
        yield symbol, re.sub(_PADDED_SYMBOL, lambda padded: normalise_symbol(padded[0]) or "", title)


def _title_list(file: IO[bytes]) -> Iterator[tuple[str, str]]:
    with TextIOWrapper(file, "utf-8-sig") as lines:
        for line in lines:
            symbol, _, title = line.partition("\t")
            yield symbol, title


def _master_file(file: IO[bytes]) -> Iterator[tuple[str, str]]:
    for _, body in etree.iterparse(file, tag="{*}textBody", resolve_entities=False, no_network=True):
        entry = body.getparent()
        if entry is not None and entry.get("kind") not in _NOT_TITLES:
            for reference in body.iter("{*}sref", "{*}mref"):
                reference.text = "-".join(filter(None, map(reference.get, ("ref", "endRef"))))
            parts = ("".join(text.itertext()) for text in body.iterfind("{*}title/{*}titlePart/{*}text"))
            yield entry.get("symbol", ""), "; ".join(part.strip() for part in parts)
        body.clear()
