import ast
import re
from pathlib import Path

import patsift.desk.web
from patsift.desk.web.rendering import chinese, templates

DESK = Path(patsift.desk.web.__file__).parent
ROOT = DESK.parents[2]
# Their whole sentences reach the pages. Other modules write for operators and programs.
TRANSLATED_MODULES = [
    DESK / "context.py",
    *DESK.glob("*_pages.py"),
    ROOT / "schemas/search_request.py",
    ROOT / "schemas/patents/typed_symbols.py",
    DESK / "search_fields.py",
    *ROOT.glob("patsift/desk/search/*.py"),
    ROOT / "patsift/desk/symbols.py",
    ROOT / "schemas/marks.py",
    ROOT / "schemas/patents/claim_ranges.py",
    ROOT / "search/storage/feedback.py",
    ROOT / "patsift/desk/marks.py",
    ROOT / "patsift/desk/wording.py",
    *ROOT.glob("patsift/desk/report/*.py"),
]


def template_texts():
    for path in (DESK / "templates").iterdir():
        for _, _, texts in templates("en").extract_translations(path.read_text(encoding="utf-8")):
            yield from filter(None, [texts] if isinstance(texts, str) else texts)


def strings_in(node):
    return {
        each.value
        for each in ast.walk(node)
        if isinstance(each, ast.Constant) and isinstance(each.value, str)
    }


def parse(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def test_every_text_and_refusal_has_a_translation():
    raised = [
        node for path in TRANSLATED_MODULES for node in ast.walk(parse(path)) if isinstance(node, ast.Raise)
    ]
    refusals = {text for node in raised if "FormatError" not in ast.dump(node) for text in strings_in(node)}
    notices = {
        node.args[0].value
        for path in TRANSLATED_MODULES
        for node in ast.walk(parse(path))
        if isinstance(node, ast.Call) and ast.unparse(node).startswith(("Notice('", 'Notice("'))
    }
    assert {*template_texts(), *refusals, *notices} - set(chinese()) == set()
    calls = [
        node for path in TRANSLATED_MODULES for node in ast.walk(parse(path)) if isinstance(node, ast.Call)
    ]
    worded = {text for call in calls if getattr(call.func, "id", "") == "_" for text in strings_in(call)}
    assert {*template_texts(), *refusals, *worded} - set(chinese()) == set()


def test_no_translation_is_left_over():
    in_code = {text for path in {*TRANSLATED_MODULES, *DESK.glob("*.py")} for text in strings_in(parse(path))}
    assert set(chinese()) - in_code - set(template_texts()) == set()


def test_translations_keep_their_placeholders():
    for english, translated in chinese().items():
        assert set(re.findall(r"%\(\w+\)s", english)) == set(re.findall(r"%\(\w+\)s", translated))
