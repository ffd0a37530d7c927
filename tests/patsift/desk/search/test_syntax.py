"""The parser, and both indexes against a matcher that shares no code with them."""

import random
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patsift.desk.search.excerpts import excerpts, title_spans
from patsift.desk.search.numbers import numbers_typed, symbols_typed
from patsift.desk.search.reading import Reader
from patsift.desk.search.syntax import is_syntax, parse, plain, written
from patsift.desk.search.words import inflections, plain_words
from schemas.errors import InvalidInputError
from tests.support.indexes import document
from tests.support.searching import ask

WORDS = ["fan", "fans", "fanfare", "air", "airy", "the", "7", "电", "池", "的"]
FIELDS = {
    "ti": ["title"],
    "ab": ["abstract"],
    "cl": ["claims"],
    "desc": ["description"],
    "pa": ["applicants"],
}


def read(query):
    text = plain(query)
    return Reader(None, None, True, None)._syntax(parse(text)) if is_syntax(text) else None


@pytest.mark.parametrize(
    ("typed", "reading"),
    [
        ("a b OR c NOT d", "(a AND b) OR (c AND NOT d)"),
        ("TI:(a OR b) AND NOT c", "(ti:a OR ti:b) AND NOT c"),
        ("claims:a NEAR3 (b OR “c d”)", 'cl:(a NEAR/3 (b OR "c d"))'),
        ("a ADJ b ADJ/2 c NEAR d", '("a b" ADJ/2 c) AND (c NEAR/0 d)'),
        ("电池AND（隔膜OR涂层）", "电池 AND (隔膜 OR 涂层)"),
        ("H01M 10/05 NOT US 6,078,916 A", 'ipc:"H01M 10/05" AND NOT pn:"US 6,078,916 A"'),
        ("ORGAN OR NOTCH OR #2", "ORGAN OR NOTCH OR #2"),
        ("comprising NEAR/3 wherein", "comprising NEAR/3 wherein"),
    ],
)
def test_how_a_query_is_read(typed, reading):
    assert is_syntax(plain(typed))
    assert written(parse(plain(typed))) == reading


@pytest.mark.parametrize(
    "text",
    [
        "A circuit comprising an AND gate and a NOT gate.",
        '1. A valve with a "dead" band',
        "一种电路，其特征在于，包括AND门和“复位”端。",
        "Ti:sapphire laser",
        "poly(ethylene) film",
        '3.5" disk',
        "where the product a*b of both inputs is added to a running sum that a register of the unit holds",
    ],
)
def test_a_patents_own_text_is_not_syntax(text):
    assert read(text) is None


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("a AND", "lacks its words"),
        ("a OR OR b", "lacks its words"),
        ("ti:", "lacks its words"),
        ("(a OR b", "not closed"),
        ("a) OR b", "no opening"),
        ('"a b', "quotation mark"),
        ("year:2020 AND a", "no such field"),
        ("ipc:battery", "not an IPC symbol"),
        ("(a AND b) NEAR/3 c", "each side"),
        ("ti:a NEAR/3 ab:b", "one field"),
        ("a NEAR/31 b", "at most 30"),
        ("dr*", "three letters"),
        ("*dryer", "only wildcard"),
        ("wom?n AND a", "only wildcard"),
        ('a AND ""', "no words"),
        ('"' + "a " * 65 + '"', "at most 64"),
        ("(" * 21 + "ti:a" + ")" * 21, "20 deep"),
        ("a OR " * 1001 + "a", "5,000"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(typed, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(typed)


PIECES = [
    *'()"*?#:/,。 ',
    " ",
    " AND ",
    " OR ",
    "NOT ",
    " NEAR/2 ",
    " ADJ ",
    "ti:",
    "ipc:",
    "H01M",
    "dry",
    "电",
    "½",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20))
def test_any_text_is_read_or_refused_clearly(text):
    assert all(plain_words(plain(text)))
    assert not (numbers_typed(plain(text)) and symbols_typed(plain(text)))
    with suppress(InvalidInputError):
        read(text)


@pytest.mark.parametrize(
    "family",
    [
        "dry dries dried drying",
        "valve valves",
        "stop stopped stopping",
        "box boxes",
        "lens lenses",
        "gas gases",
    ],
)
def test_inflections_find_each_other(family):
    for word in family.split():
        assert set(family.split()) <= set(inflections(word)), word


def places(pattern, text):
    """Where the words stand in a text of spaced words. Only "fan" has an inflection in WORDS."""
    words = [re.sub("^fans?$", "fans?", word).replace("*", r"\w*") for word in pattern]
    starts = range(len(text) - len(words) + 1)
    return [(at, at + len(words)) for at in starts if all(map(re.fullmatch, words, text[at:]))]


def random_query(pick, depth):
    """A query, and a function that says whether a record matches it."""
    if depth and pick.random() < 0.7:
        (left, first), (right, second) = random_query(pick, depth - 1), random_query(pick, depth - 1)
        return pick.choice(
            [
                (f"({left} AND {right})", lambda record: first(record) and second(record)),
                (f"({left} OR {right})", lambda record: first(record) or second(record)),
                (f"({left} NOT {right})", lambda record: first(record) and not second(record)),
            ]
        )
    one, two, three = (pick.choices([*WORDS, "fan*", "air*"], k=pick.choice([1, 1, 2])) for _ in range(3))
    prefix, operator, gap = (
        pick.choice(["", "", *FIELDS]),
        pick.choice(["", "NEAR", "ADJ"]),
        pick.randrange(6),
    )

    def holds(text):
        pairs = [(a, b) for a in places(one, text) for b in places(two, text) + places(three, text)]
        pairs += [(b, a) for a, b in pairs if operator == "NEAR"]
        return any(0 <= b[0] - a[1] <= gap for a, b in pairs) if operator else bool(places(one, text))

    typed = [f'"{" ".join(words)}"' for words in (one, two, three)]
    query = f"({typed[0]} {operator}/{gap} ({typed[1]} OR {typed[2]}))" if operator else typed[0]
    names = FIELDS.get(prefix, ["title", "abstract", "claims", "description"])
    return (
        f"{prefix}:{query}" if prefix else query,
        lambda record: any(holds(text) for name in names for text in record[name]),
    )


def test_random_queries_match_what_a_naive_matcher_does(index):
    pick = random.Random(0)
    counts = {"title": 1, "abstract": 1, "claims": 2, "description": 3, "applicants": 2}
    records = {
        f"d{number}": {
            name: [["x", *pick.choices(WORDS, k=pick.randrange(1, 7))] for _ in range(count)]
            for name, count in counts.items()
        }
        for number in range(30)
    }
    documents = []
    for id, record in records.items():
        texts = {name: [" ".join(text) for text in record[name]] for name in record}
        documents.append(document(id, **texts | {name: texts[name][0] for name in ("title", "abstract")}))
    index.write(documents)
    totals = set()
    for _ in range(50):
        query, matches = random_query(pick, 2)
        results = ask(index, q=query, size=30)
        assert {hit.document.key for hit in results.hits} == {id for id in records if matches(records[id])}, (
            query
        )
        assert written(parse(results.reading)) == results.reading
        totals.add(results.total)
        if "pa:" not in query:
            for event in (hit.document.event for hit in results.hits):
                assert title_spans(event, results.sought) or excerpts(event, results.sought)[0].spans, query
    assert len(totals) > 12
