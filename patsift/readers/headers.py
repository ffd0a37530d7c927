"""The names that databases give their columns and JSON keys, and the field that each stands for."""

import re
from functools import lru_cache

from schemas.event import Event
from schemas.text.normalise import normalise

MAX_HEADER_LENGTH = 80

# Best first: a row takes each field from the first of these columns that it fills.
_HEADERS = {
    "id": "id, filing id, document id, doc id",
    "publication_number": (
        "公开(公告)号, 公告(开)号, 公告(公开)号, 公开号, 公布号, 申请公布号, 申请公开号, 公告号, 授权公告号, "
        "文献号, display key, publication number, publication numbers, publication no, publication nr, "
        "publication id, pub no, pub number, publn nr, document number, document no, doc number, "
        "patent number, patent numbers, patent no, patent id, pgpub id, pn, 专利号, 专利编号"
    ),
    "application_number": (
        "申请号, 专利申请号, 申请(专利)号, 申请案号, application number, application numbers, "
        "application no, application serial no, app no, app number, appl no, appl number, appln nr, "
        "filing number"
    ),
    "application_id": "application id",
    "office": (
        "jurisdiction, office, patent office, authority, publication country, publication country code, "
        "country code, country, patent country, publn auth, 公开国别, 受理局, 国别, 国家, 国家/地区"
    ),
    "kind": "kind, kind code, publication kind, publication kind code, patent kind, wipo kind, 文献种类代码",
    "type": "event type, type",
    "title": (
        "标题, 名称, 发明名称, 专利名称, 发明创造名称, 专利标题, 题名, title, invention title, "
        "title of invention, patent title, application title, ti"
    ),
    "abstract": (
        "摘要, 专利摘要, 摘要文本, abstract, abstract text, patent abstract, application abstract, ab"
    ),
    "claims": (
        "权利要求, 权利要求书, 申请专利范围, 申请范围, 专利范围, 请求项, claims, claim text, claims text, "
        "独立权利要求, independent claims, 主权项, 首项权利要求, 第一权利要求, 首权, first claim, "
        "main claim, claim 1, claim"
    ),
    "description": (
        "说明书, 说明书全文, 说明书正文, 专利说明书, description, description text, specification, "
        "detailed description, 具体实施方式"
    ),
    "filing_date": (
        "申请日, 申请日期, 专利申请日, filing date, application date, date of application, date of filing, "
        "application filing date, app date, appl date, appln filing date, date filed, filed, filed date, "
        "file date, filing/creation date"
    ),
    "priority_date": (
        "最早优先权日, 最早优先权日期, 优先权日, 优先权日期, earliest priority date, earliest priority, "
        "priority date - earliest, priority date, priority dates, date of priority"
    ),
    "priorities": (
        "优先权, 优先权信息, 优先权数据, priority, priorities, priority data, priorities data, "
        "priority details, priority info, priority information, priority claim, priority claims, "
        "priority application information and date"
    ),
    "priority_numbers": "优先权号, 优先权申请号, priority numbers, priority number, priority no",
    "parents": (
        "分案原申请号, 分案原申请, 母案申请号, 国际申请, 国际申请号, PCT国际申请号, PCT申请号, "
        "parent application, parent application number, pct number, pct application number, pct app number, "
        "international application number"
    ),
    "publication_date": (
        "公开(公告)日, 公开(公告)日期, 公告(开)日, 公告(公开)日, 公开日, 公开日期, 公布日, 申请公布日, "
        "公告日, 公告日期, 授权公告日, publication date, publication dates, date of publication, "
        "date published, published date, pub date, pub time, publn date, published, patent date, "
        "grant date, issue date, date of patent, 授权日"
    ),
    # Not Espacenet's "Earliest publication", which is that of the whole family.
    "first_publication_date": "首次公开日, first publication date, 国际公布日, pct publication date",
    "first_publication_number": (
        "首次公开号, first publication number, 国际公布, 国际公布号, PCT国际申请公开号, "
        "pct publication number"
    ),
    "family_id": (
        "family id, simple family id, docdb family id, family number, 简单同族id, 简单同族编号, 同族id, "
        "inpadoc family id"
    ),
    "family_members": "simple family members, simple family, 简单同族",
    "main_ipc": (
        "IPC主分类号, 主分类号, IPC主分类, 主IPC, 主IPC分类号, main ipc, ipc main, primary ipc, "
        "main classification"
    ),
    "ipc": (
        "IPC分类号, 分类号, 国际分类号, 国际分类, 国际专利分类, 国际专利分类号, IPC分类, 专利分类号, "
        "ipc, ipcs, ipcr, "
        "ipc - current, ipc - current full, current ipc, ipc code, ipc codes, ipc class, ipc classes, "
        "ipc classification, ipc classifications, ipcr classifications, international classification, "
        "international classifications, international patent classification, "
        "international patent classification (IPC), international class, int cl, ipc - current - dwpi, "
        "中图分类号"
    ),
    "cpc": (
        "CPC分类号, CPC分类, cpc, cpcs, cpc - current, current cpc, cpc code, cpc codes, cpc class, "
        "cpc classification, cpc classifications, cooperative patent classification, "
        "cooperative patent classification (CPC)"
    ),
    "applicants": (
        "申请人, 申请(专利权)人, 原始申请(专利权)人, [标]原始申请(专利权)人, 当前申请(专利权)人, "
        "[标]当前申请(专利权)人, 专利权人, 标准化申请人, 当前权利人, applicants, applicant, applicant name, "
        "applicant names, assignee/applicant, applicant/assignee, assignees, assignee, assignee name, "
        "original assignee, assignee - original, current assignee, assignee - standardized, "
        "assignee harmonized, assignee organization, patent assignee, patentee, owners"
    ),
    "cited": (
        "引用专利, 引证专利, 对比文件, 参考文献, cited, cited patents, cites patents, patent citations, "
        "patents cited, patents cited in the search report, cited refs - patent, cited references, "
        "cited documents, backward citations, references cited, citations, citation"
    ),
}
# A text's header may name its language. The original comes first, then Chinese.
_VERSIONS = (
    ", 原文, 原始, original, original language, 中文, zh, (译)(简体中文), 翻译, 译, 英文, (译)(English), "
    "English, en, Chinese, translated, translation, localized, dwpi"
)
TEXT_FIELDS = ("title", "abstract", "claims", "description", "applicants")
FIELDS = tuple(dict.fromkeys([*Event.model_fields, *_HEADERS]))
_BILINGUAL = re.compile(r"([ -~]+?) ?[-/(] ?([^ -~].*)|([^ -~].*?) ?[-/(] ?([ -~]+)")


def header_key(header: object) -> str:
    """A header without its case, spacing and punctuation, in simplified characters."""
    text = str(header)[:MAX_HEADER_LENGTH].encode(errors="replace").decode()
    return re.sub(r"[\W_]", "", normalise(text).casefold())


def _names_of(field: str) -> list[str]:
    versions = _VERSIONS.split(", ") if field in TEXT_FIELDS else [""]
    return [name + version for name in _HEADERS.get(field, field).split(", ") for version in versions]


_MEANINGS = {
    header_key(name): (field, rank) for field in FIELDS for rank, name in enumerate(_names_of(field))
}


@lru_cache(maxsize=1024)
def meaning_of(header: str) -> tuple[str, int] | None:
    """The field, and the header's rank among that field's."""
    names = [header]
    # CNKI writes "Title-题名". The halves must not disagree, and "申请人(Country)" is neither.
    if halves := _BILINGUAL.fullmatch(header):
        names += [half for half in halves.groups() if half]
    whole, *parts = (_MEANINGS.get(header_key(name)) for name in names)
    known = [part for part in parts if part]
    if whole or len({field for field, _ in known}) != 1:
        return whole
    return min(known) if len(known) == 2 or (parts[1] and header[0].isascii()) else None
