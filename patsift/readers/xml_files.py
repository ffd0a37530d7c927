"""XML files, each with one patent or many. No DTD is loaded and no entity is fetched or expanded."""

import codecs
import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from io import BufferedIOBase
from itertools import groupby
from operator import itemgetter

from lxml import etree

from patsift.readers.offices import OFFICES
from patsift.readers.records import WRONG_ENCODING, BadRecord, Row
from schemas.errors import InvalidInputError

MAX_DOCUMENT_BYTES = 256 * 2**20
_BLOCK = 2**16
_DECLARATION = re.compile(rb"(?=<\?xml\s)")
_ENTITY = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)([A-Za-z][\w.-]{0,40});")
_PATENT_END = re.compile(rb"(</(?:[\w.-]{1,30}:)?(?:%b)\s{0,9}>)" % "|".join(OFFICES).encode())
# USPTO's weekly files put each sequence listing after its patent, as a document of its own.
_SEQUENCE_LISTING = b"<sequence-cwu"


def read_xml(binary: BufferedIOBase, encoding: str | None) -> Iterator[Row | BadRecord]:
    """`encoding` overrides the one that the documents declare."""
    for first_line, parts in groupby(_parts(binary, encoding), key=itemgetter(0)):
        yield from _read_document(map(itemgetter(1), parts), first_line[1], "utf-8" if encoding else None)


def _parts(binary: BufferedIOBase, encoding: str | None) -> Iterator[tuple[tuple[int, int], bytes]]:
    """Blocks of the file, each with its document's number and first line: weekly files join thousands."""
    blocks: Iterable[bytes] = iter(lambda: binary.read(_BLOCK), b"")
    if encoding:
        blocks = map(str.encode, codecs.iterdecode(blocks, encoding))
    document, line = (0, 1), 1
    for block in _cut_between_tags(blocks):
        for part in _DECLARATION.split(block):
            if _DECLARATION.match(part):
                document = (document[0] + 1, line)
            line += part.count(b"\n")
            if document[0] or part.strip(b"\xef\xbb\xbf \t\r\n"):
                yield document, _ENTITY.sub(_spell_out, part)


def _cut_between_tags(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """So that no declaration or entity straddles two blocks."""
    rest = b""
    for block in blocks:
        block = rest + block
        cut = max(block.rfind(b"<", -64), block.rfind(b"&", -64))
        block, rest = (block[:cut], block[cut:]) if cut >= 0 else (block, b"")
        yield block
    yield rest


def _spell_out(entity: re.Match[bytes]) -> bytes:
    """Offices use HTML's and MathML's names without declaring them. Any other name stays as plain text."""
    characters = html5.get(f"{entity[1].decode()};")
    if characters is None:
        return b"&amp;" + entity[0][1:]
    return b"".join(b"&#%d;" % ord(character) for character in characters)


def _read_document(
    parts: Iterable[bytes], first_line: int, encoding: str | None
) -> Iterator[Row | BadRecord]:
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{root}" for root in OFFICES],
        encoding=encoding,
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    size, patents = 0, 0

    def finished_patents() -> Iterator[Row | BadRecord]:
        nonlocal size, patents
        for _, patent in parser.read_events():
            size, patents = 0, patents + 1
            place = f"line {first_line + (patent.sourceline or 1) - 1}"
            try:
                yield Row(place, OFFICES[etree.QName(patent).localname](patent))
            except InvalidInputError as error:
                yield BadRecord(place, str(error))
            patent.clear()
            if (parent := patent.getparent()) is not None:
                del parent[: parent.index(patent)]

    try:
        for part in parts:
            if not patents and size < 1000 and _SEQUENCE_LISTING in part[:1000]:
                return
            if (size := size + len(part)) > MAX_DOCUMENT_BYTES:
                yield BadRecord(
                    f"line {first_line}", "the XML document is larger than 256 MiB, and is skipped"
                )
                return
            # An error closes every open element as if it were whole, so whole patents are yielded first.
            for piece in filter(None, _PATENT_END.split(part)):
                parser.feed(piece)
                _check_namespaces(parser)
                yield from finished_patents()
        parser.close()
    except etree.XMLSyntaxError as error:
        yield BadRecord(f"line {first_line + max(error.lineno or 1, 1) - 1}", _explain(error))
        return
    yield from finished_patents()
    if not patents:
        yield BadRecord(
            f"line {first_line}", f"no patent in this XML; expected one of <{'>, <'.join(OFFICES)}>"
        )


def _check_namespaces(parser: etree.XMLPullParser) -> None:
    """The parser reads on after an undeclared prefix, and would raise only at the end."""
    for fault in parser.feed_error_log.filter_domains(etree.ErrorDomains.NAMESPACE).filter_from_errors():
        raise etree.XMLSyntaxError(fault.message, fault.type, fault.line, fault.column)


def _explain(error: etree.XMLSyntaxError) -> str:
    # The library's own message may quote the text, so only the error's name is given.
    names = (name for name, code in vars(etree.ErrorTypes).items() if code == error.code)
    fault = next(names, "ERR_UNKNOWN").partition("_")[2].replace("_", " ").lower()
    if "encoding" in fault or "encoding" in str(error.msg):
        return WRONG_ENCODING
    return (
        f"the XML is not well formed ({fault}), so this patent and the rest of its XML document are skipped"
    )
