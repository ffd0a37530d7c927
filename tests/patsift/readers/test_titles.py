import zipfile

import pytest

from patsift.readers import wipo_scheme
from patsift.readers.titles import load_titles, read_titles, title_of
from schemas.errors import InvalidInputError
from schemas.settings import Settings


def entry(kind, symbol, title, inside=""):
    body = f"<textBody><title><titlePart>{title}</titlePart></title></textBody>"
    return f'<ipcEntry kind="{kind}" symbol="{symbol}" entryType="K">{body}{inside}</ipcEntry>'


KETTLES = '<text>Kettles</text><entryReference>urns <sref ref="A47J0031000000"/></entryReference>'
LIDS = '<text>Lids for <sref ref="A47J0027210000"/></text></titlePart><titlePart><text>Spouts</text>'
GROUPS = entry("m", "A47J0027000000", "<text>Pots</text>", entry("1", "A47J0027210000", KETTLES))
GROUPS += entry("g", "A47J0027000000", "<text>A heading</text>") + entry("2", "A47J0027212000", LIDS)
MASTER_FILE = (
    '<IPCScheme xmlns="http://www.wipo.int/classifications/ipc/masterfiles" lang="EN">'
    f"{entry('u', 'A47J', '<text>KITCHEN THINGS</text>', GROUPS)}</IPCScheme>"
)
TITLE_LIST = (
    "A47J\tKITCHEN THINGS\r\nA47J0027000000\tPots\r\nA47J0027210000\tKettles (urns A47J0031000000)\r\n"
    "A47J0027212000\tLids for A47J0027210000; Spouts\r\n"
)
EXPECTED = {
    "A47J": {"en": "KITCHEN THINGS"},
    "A47J27/00": {"en": "Pots"},
    "A47J27/21": {"en": "Kettles"},
    "A47J27/212": {"en": "Lids for A47J27/21; Spouts"},
}
WIPO_FILES = {"ipc_scheme_20260101.xml": MASTER_FILE, "ipc_section_A_title_list_20260101.txt": TITLE_LIST}


@pytest.mark.parametrize("name", WIPO_FILES)
@pytest.mark.parametrize("form", ["file", "zip", "folder"])
def test_wipos_files_are_read_as_they_come_without_the_french(name, form, tmp_path):
    texts = {f"EN_{name}": WIPO_FILES[name], f"FR_{name}": WIPO_FILES[name].replace("Pots", "Marmites")}
    (tmp_path / "folder").mkdir()
    with zipfile.ZipFile(tmp_path / "ipc.zip", "w") as archive:
        for member, text in texts.items():
            archive.writestr(member, text)
            (tmp_path / "folder" / member).write_bytes(text.encode("utf-8-sig"))
    paths = {"file": f"folder/EN_{name}", "zip": "ipc.zip", "folder": "folder"}
    assert read_titles(tmp_path / paths[form]) == EXPECTED


def test_a_folder_joins_wipos_english_and_an_offices_chinese(tmp_path):
    (tmp_path / "wipo.xml").write_text(MASTER_FILE)
    (tmp_path / "office.csv").write_text("symbol,title\na47j 27/00,烧煮用具\nE06C,梯子\n", encoding="utf-8")
    titles = load_titles(Settings(ipc_scheme=tmp_path))
    assert titles["A47J27/00"] == {"en": "Pots", "zh": "烧煮用具"}
    assert [title_of(titles, symbol, "en") for symbol in ("A47J27/00", "E06C", "H01M")] == [
        "Pots",
        "梯子",
        "",
    ]
    assert load_titles(Settings()) == {}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("scheme.csv", "symbol,note\nA47J,none\n", "gives no titles"),
        ("FR_ipc_scheme.xml", MASTER_FILE, "English scheme"),
        ("scheme.xml", MASTER_FILE[:300], "download it again"),
        ("scheme.zip", "not a zip", "download it again"),
        ("absent.xml", None, "does not exist"),
    ],
)
def test_a_file_without_titles_is_refused_with_the_cause(name, text, cause, tmp_path):
    if text:
        (tmp_path / name).write_text(text)
    with pytest.raises(InvalidInputError, match=cause):
        read_titles(tmp_path / name)


def test_a_zip_far_larger_than_any_scheme_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(wipo_scheme, "MAX_UNZIPPED_BYTES", 100)
    with zipfile.ZipFile(tmp_path / "ipc.zip", "w") as archive:
        archive.writestr("EN.xml", MASTER_FILE)
    with pytest.raises(InvalidInputError, match="unzips to over"):
        read_titles(tmp_path / "ipc.zip")
