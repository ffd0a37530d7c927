"""What the columns of a patent table mean, under the usual Chinese and English headers."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Sequence
from datetime import date
from typing import Any

from schemas.dates import parse_date
from schemas.errors import InvalidInputError
from schemas.numbers import is_publication_number

# Best first: a row takes each field from the first of these columns that it fills.
_HEADERS = {
    "id": "id, patent id, filing id, document id, doc id",
    "publication_number": (
        "公开(公告)号, 公开号, 公布号, 申请公布号, 公告号, 授权公告号, 文献号, 公開(公告)號, 公開號, 公告號, "
        "display key, publication number, publication no, pub no, document number, patent number, patent no, "
        "专利号, 專利號"
    ),
    "application_number": (
        "申请号, 专利申请号, 申请(专利)号, 申請號, application number, application no, app no, appl no, "
        "application id"
    ),
    "type": "event type, type",
    "revision": "revision",
    "title": (
        "标题, 名称, 发明名称, 专利名称, 发明创造名称, 标题(中文), 標題, 名稱, 專利名稱, 發明名稱, title, "
        "invention title, patent title, title (original language), 标题(译)(简体中文), 标题(翻译), "
        "标题(英文), 标题(译)(English), title (English)"
    ),
    "abstract": (
        "摘要, 专利摘要, 摘要(中文), 摘要文本, abstract, patent abstract, abstract (original language), "
        "摘要(译)(简体中文), 摘要(翻译), 摘要(英文), 摘要(译)(English), abstract (English)"
    ),
    "claims": (
        "权利要求, 权利要求书, 權利要求, 申請專利範圍, claims, claims (English), claim text, 独立权利要求, "
        "independent claims, 主权项, 主權項, 首项权利要求, 第一权利要求, 首权, first claim, claim 1, claim"
    ),
    "filing_date": (
        "申请日, 申请日期, 申請日, filing date, application date, date filed, filed, filing/creation date"
    ),
    "priority_date": (
        "最早优先权日, 优先权日, 优先权日期, 優先權日, earliest priority date, earliest priority, "
        "priority date, priority dates"
    ),
    "priorities": "优先权, 优先权信息, 優先權, priority, priorities, priority data, priority details",
    "publication_date": (
        "公开(公告)日, 公开(公告)日期, 公开日, 公开日期, 公布日, 申请公布日, 公告日, 授权公告日, "
        "公開(公告)日, 公開日, publication date, date published, pub date, published, patent date, grant date"
    ),
    "family_id": "family id, simple family id, docdb family id, 简单同族id, 简单同族编号, 同族id",
    "family_members": "simple family members",
    "main_ipc": "IPC主分类号, 主分类号, IPC主分类, 主IPC, 主分類號, main ipc, ipc main, primary ipc",
    "ipc": (
        "IPC分类号, 分类号, 国际分类号, IPC分类, 分類號, IPC分類號, ipc, ipcr, ipc code, ipc codes, "
        "ipc class, ipc classification, ipc classifications, ipcr classifications"
    ),
    "cpc": "CPC分类号, CPC分类, cpc, cpc code, cpc codes, cpc classification, cpc classifications",
    "applicants": (
        "申请人, 申请(专利权)人, 原始申请(专利权)人, [标]原始申请(专利权)人, 当前申请(专利权)人, "
        "[标]当前申请(专利权)人, 专利权人, 申請人, applicants, applicant, assignees, assignee, "
        "original assignee, current assignee, owners"
    ),
    "cited": (
        "引用专利, 引证专利, 对比文件, 参考文献, cited, cited patents, cites patents, patent citations, "
        "backward citations, references cited, citations"
    ),
}
_TEXT_FIELDS = ("title", "abstract", "claims")
_NUMBER_FIELDS = ("id", "publication_number", "application_number")
# A data frame saves 7 as "7.0" if its column has a gap. Not ids, where ".0" may be a check digit.
_WHOLE_NUMBER_FIELDS = ("family_id", "revision", "filing_date", "priority_date", "publication_date")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0")
_LONGEST_HEADER = 80

_EMPTY = re.compile(r"[-–—/]{0,2}|#?n/a|null|nan|none|无", re.IGNORECASE)
_FORCED_TEXT = re.compile(r'="(.*)"')
_ROUNDED = re.compile(r"\d[.,]\d+E\+?\d\d|\dE\+\d\d", re.IGNORECASE)
_KIND_OF_PATENT = re.compile(
    r"patent|application|grant|utility|design|plant|reissue|invention|发明|实用|外观|^[a-z]\d?$",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r"[;；|\n]")
_CITATION_SEPARATOR = re.compile(r"[;；|\n，、]|,(?!\d{3}(?!\d))")
_CITATION = re.compile(r"(?!\d{4}[-./]\d\d?[-./])(?=\D*\d)[ -~]{1,100}")
_DATE_IN_TEXT = re.compile(r"(?<![\d./-])(?:19|20)\d\d([-./])\d\d?\1\d\d?(?![\d./-])")


def header_key(header: object) -> str:
    """A header without its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(header)[:_LONGEST_HEADER]).casefold())


_MEANINGS = {
    header_key(header): (field, rank)
    for field, headers in _HEADERS.items()
    for rank, header in enumerate(headers.split(", "))
}


class Columns:
    """Reads a table's rows as events' fields, given its header row."""

    def __init__(self, headers: Sequence[object]) -> None:
        keys = map(header_key, headers)
        self._positions: dict[str, list[int]] = {}
        for (field, _), position in sorted((_MEANINGS[k], i) for i, k in enumerate(keys) if k in _MEANINGS):
            self._positions.setdefault(field, []).append(position)

    @property
    def has_number(self) -> bool:
        return any(field in self._positions for field in _NUMBER_FIELDS)

    @property
    def has_text(self) -> bool:
        """Withdrawals need no text, so a table that gives the events' types needs none either."""
        return any(field in self._positions for field in (*_TEXT_FIELDS, "type"))

    def read(self, cells: Sequence[object]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for field, positions in self._positions.items():
            values = (_value(cells[position]) for position in positions if position < len(cells))
            if (value := next((value for value in values if value is not None), None)) is not None:
                fields[field] = value

        _settle_numbers(fields)
        for field in fields.keys() & _WHOLE_NUMBER_FIELDS:
            if whole := _WHOLE_NUMBER.fullmatch(str(fields[field])):
                fields[field] = whole[1]
        for field in _TEXT_FIELDS:
            if field in fields:
                fields[field] = str(fields[field])
        for field in ("claims", "applicants", "cited"):
            if field in fields:
                fields[field] = _as_list(str(fields[field]))
        if isinstance(fields.get("cited"), str):
            entries = map(str.strip, _CITATION_SEPARATOR.split(fields["cited"]))
            fields["cited"] = [entry for entry in entries if _CITATION.fullmatch(entry)]
        fields["ipc"] = [str(fields.pop(field)) for field in ("main_ipc", "ipc") if field in fields]
        fields["cpc"] = str(fields.get("cpc", ""))
        fields["priority_date"] = _first_priority(fields.get("priority_date"), fields.pop("priorities", ""))
        if members := str(fields.pop("family_members", "")):
            # Every member lists the same members, so the least of them names the family.
            fields.setdefault(
                "family_id", min(filter(None, map(str.strip, _SEPARATOR.split(members))), default=None)
            )
        # In a database's export, "Type" is the kind of patent. Any other value is the event's to judge.
        if _KIND_OF_PATENT.search(str(fields.get("type"))):
            del fields["type"]
        return {field: value for field, value in fields.items() if value not in (None, "", [])}


def _value(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = cell.replace("\0", " ").strip()
    if forced := _FORCED_TEXT.fullmatch(text):
        text = forced[1]
    return None if _EMPTY.fullmatch(text) else text


def _settle_numbers(fields: dict[str, Any]) -> None:
    for field in (*_NUMBER_FIELDS, "family_id"):
        if _ROUNDED.fullmatch(str(fields.get(field))):
            raise InvalidInputError(f"{field} was rounded by a spreadsheet; export that column again as text")
    publication = fields.pop("publication_number", None)
    # Beside a patent's number, an "ID" of digits alone counts the rows, and the next file will repeat it.
    if publication and str(fields.get("id")).isdigit() and is_publication_number(str(publication)):
        del fields["id"]
    fields.setdefault("id", publication or fields.get("application_number"))


def _as_list(cell: str) -> str | list[Any]:
    """Data-frame libraries save a list as "['a', 'b']"."""
    if cell == "[]" or (cell.startswith(("['", '["')) and cell.endswith("]")):
        with warnings.catch_warnings(action="ignore"):
            try:
                return list(ast.literal_eval(cell))
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return cell
    return cell


def _first_priority(dates: object, details: object) -> object:
    """The earliest of the dates in one cell, or of those among "2011.05.31 JP 2011-121234; …"."""
    if dates is None and isinstance(details, str):
        found: list[object] = [match[0] for match in _DATE_IN_TEXT.finditer(details)]
    else:
        found = [*_SEPARATOR.split(dates)] if isinstance(dates, str) else [dates or details]
    try:
        days: list[date] = [day for day in map(parse_date, found) if day]
    except InvalidInputError as error:
        raise InvalidInputError(f"priority_date {error}") from None
    return min(days, default=None)
