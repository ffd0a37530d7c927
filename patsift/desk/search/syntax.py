"""The query language: which queries are written in it, their tree, and how a tree is written back."""

import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import cast

from lark import Lark, Token, Transformer, UnexpectedInput

from schemas.errors import InvalidInputError
from schemas.patents.claims import claim_number
from schemas.patents.numbers import MAJOR_OFFICES, office_of
from schemas.text.normalise import normalise
from search.filters import MAX_GAP

MAX_SYNTAX_LENGTH = 5_000
MAX_NESTING = 20

TEXT_PREFIXES = {"ti": "title", "ab": "abstract", "cl": "claims", "desc": "description", "pa": "applicant"}
# The other prefixes take a symbol or a number. A reference to a saved search is the prefix "#".
_PREFIXES = {
    **{prefix: prefix for prefix in (*TEXT_PREFIXES, "ipc", "cpc", "pn", "cites", "citedby")},
    **{field: prefix for prefix, field in TEXT_PREFIXES.items()},
}


@dataclass(frozen=True)
class Term:
    """A word, a phrase, a symbol or a number. With no prefix, it is looked for in the whole text."""

    text: str
    prefix: str = ""
    quoted: bool = False


@dataclass(frozen=True)
class Near:
    """One of `first` and one of `second`, with at most `gap` words between them."""

    first: tuple[Term, ...]
    second: tuple[Term, ...]
    gap: int
    ordered: bool
    prefix: str = ""


@dataclass(frozen=True)
class And:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Without:
    part: "Node"


Node = Term | Near | And | Or | Without

_START, _END = "(?<![A-Za-z0-9])", "(?![A-Za-z0-9*-])"
_PROXIMITY = rf"{_START}(?:NEAR|ADJ)(?:\/?[0-9]+)?{_END}"
_OPERATOR = rf"{_START}(?:AND|OR|NOT){_END}|{_PROXIMITY}"
# All in one case, since "Ti:sapphire" is a laser.
_PREFIX = rf"{_START}(?:{'|'.join([*_PREFIXES, *map(str.upper, _PREFIXES)])}):"
_SYMBOL = r"[A-HY][0-9]{2}[A-Z](?: ?[0-9]{1,4}\/[0-9]{1,6})?"
_SPACED_NUMBER = rf"(?:{'|'.join(MAJOR_OFFICES)}) ?[0-9][0-9,\/.]{{4,}}(?: [ABCUY][0-9]?)?"
_GRAMMAR = rf"""
    ?any: all (_OR all)*
    ?all: maybe (_AND? maybe)*
    ?maybe: near | _NOT near -> without
    ?near: named (PROXIMITY named)*
    ?named: PREFIX atom | atom
    ?atom: WORD -> word | SPACED -> word | QUOTED -> quoted | SAVED -> saved | "(" any ")"

    _OR.2: /{_START}OR{_END}/
    _AND.2: /{_START}AND{_END}/
    _NOT.2: /{_START}NOT{_END}/
    PROXIMITY.2: /{_PROXIMITY}/
    PREFIX.2: /{_PREFIX}/
    SAVED.2: /#[0-9]{{1,9}}(?![0-9])/
    SPACED.1: /(?:{_SYMBOL}(?: ?\([0-9]{{4}}\.[0-9]{{2}}\))?|{_SPACED_NUMBER})(?![^ )])/
    QUOTED: /"[^"]*"/
    WORD: /(?:(?!{_OPERATOR})[^ ()"])+/
    %ignore " "
"""
_QUOTES = str.maketrans(dict.fromkeys("“”„「」『』", '"'))
_MARKS = re.compile(rf'{_OPERATOR}|{_PREFIX}|"[^"]*"|(?<![0-9])"|[^\W\d]\*|\*[^\W\d]|(?<![A-Za-z0-9])#[0-9]')
# No patent's own prose holds these.
_CERTAIN_MARKS = re.compile(rf"{_START}(?:(?:NEAR|ADJ)/?[0-9]|(?:{'|'.join(_PREFIXES)}):[^ ])")
_CLAIM_WORDING = re.compile(r"(?i)\b(?:compris|consisting|wherein|characteri[sz]ed)|其特征|所述|[.。]$")
_PROSE_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\s\u3400-\u9fff]+")
_LONGEST_RUN, _LONGEST_RUN_IN_A_SENTENCE = 11, 3


def plain(query: str) -> str:
    """The query with one spelling of each sign, and single spaces."""
    return normalise(query).translate(_QUOTES)


def has_marks(text: str) -> bool:
    return bool(_MARKS.search(text))


def is_sentence(text: str) -> bool:
    return claim_number(text) is not None or bool(_CLAIM_WORDING.search(text))


def is_syntax(text: str) -> bool:
    """A pasted claim may hold an AND gate, quotes or a star. Its runs of ordinary words tell it apart."""
    if not has_marks(text):
        return False
    if _CERTAIN_MARKS.search(text):
        return True
    runs = _MARKS.split(text)
    longest = max(len(_PROSE_WORD.findall(run)) for run in runs)
    return longest <= (_LONGEST_RUN_IN_A_SENTENCE if is_sentence(" ".join(runs)) else _LONGEST_RUN)


def parse(text: str) -> Node:
    if len(text) > MAX_SYNTAX_LENGTH:
        raise InvalidInputError("A query with operators can have at most 5,000 characters.")
    if text.count('"') % 2:
        raise InvalidInputError("A quotation mark is not closed.")
    _check_brackets(re.sub('"[^"]*"', "", text))
    try:
        return _name_bare_terms(cast(Node, _parser().parse(text)))
    except UnexpectedInput:
        raise InvalidInputError(
            "An operator, a field or a bracket lacks its words. Write it like: ti:dryer AND (fan OR blower)"
        ) from None


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="any", parser="lalr", lexer="basic", transformer=_Tree())


def _check_brackets(text: str) -> None:
    depth = 0
    for bracket in re.findall("[()]", text):
        depth += 1 if bracket == "(" else -1
        if depth < 0:
            raise InvalidInputError("A closing bracket has no opening one.")
        if depth > MAX_NESTING:
            raise InvalidInputError("Brackets can be nested at most 20 deep.")
    if depth:
        raise InvalidInputError("A bracket is not closed.")


class _Tree(Transformer[Token, Node]):
    def any(self, parts: list[Node]) -> Node:
        return Or(tuple(each for part in parts for each in (part.parts if isinstance(part, Or) else [part])))

    def all(self, parts: list[Node]) -> Node:
        return And(tuple(parts))

    def without(self, parts: list[Node]) -> Node:
        return Without(parts[0])

    def word(self, parts: list[Token]) -> Node:
        if re.match("[a-z]+:", parts[0]):
            raise InvalidInputError(
                "There is no such field. Use ti:, ab:, cl:, desc:, pa:, ipc:, cpc:, pn:, cites: or citedby:"
            )
        return Term(str(parts[0]))

    def quoted(self, parts: list[Token]) -> Node:
        return Term(parts[0][1:-1].strip(), quoted=True)

    def saved(self, parts: list[Token]) -> Node:
        return Term(parts[0][1:], "#")

    def named(self, parts: tuple[Token, Node]) -> Node:
        return with_prefix(parts[1], _PREFIXES[parts[0][:-1].lower()])

    def near(self, parts: list[Node]) -> Node:
        """A chain holds where each of its links does. Words joined by a bare ADJ make one phrase."""
        sides, operators = [_alternatives(parts[0])], []
        for operator, side in zip(map(str, parts[1::2]), map(_alternatives, parts[2::2]), strict=True):
            if operator == "ADJ" and len(side) == len(sides[-1]) == 1:
                joined = f"{sides[-1][0].text} {side[0].text}"
                sides[-1] = (Term(joined, _shared_prefix(sides[-1] + side), quoted=True),)
            else:
                sides.append(side)
                operators.append(operator)
        links = [_link(*pair, operator) for pair, operator in zip(pairwise(sides), operators, strict=True)]
        if len(links) > 1:
            return And(tuple(links))
        return links[0] if links else sides[0][0]


def _alternatives(node: Node) -> tuple[Term, ...]:
    parts = node.parts if isinstance(node, Or) else (node,)
    terms = tuple(part for part in parts if isinstance(part, Term) and part.prefix in ("", *TEXT_PREFIXES))
    if len(terms) < len(parts):
        raise InvalidInputError("NEAR and ADJ take a word, a phrase or an OR of them on each side.")
    return terms


def _shared_prefix(terms: tuple[Term, ...]) -> str:
    prefixes = {term.prefix for term in terms} - {""}
    if len(prefixes) > 1:
        raise InvalidInputError("Both sides of NEAR or ADJ must be in one field.")
    return "".join(prefixes)


def _link(first: tuple[Term, ...], second: tuple[Term, ...], operator: str) -> Node:
    digits = re.sub("[^0-9]", "", operator)
    if len(digits) > 2 or int(digits or 0) > MAX_GAP:
        raise InvalidInputError("NEAR and ADJ allow at most 30 words between.")
    return Near(first, second, int(digits or 0), operator.startswith("ADJ"), _shared_prefix(first + second))


def with_prefix(node: Node, prefix: str) -> Node:
    """The prefix on each term that has none of its own."""
    match node:
        case Near() if prefix not in TEXT_PREFIXES:
            raise InvalidInputError("NEAR and ADJ take a word, a phrase or an OR of them on each side.")
        case Term() | Near():
            return replace(node, prefix=node.prefix or prefix)
        case Without(part):
            return Without(with_prefix(part, prefix))
        case And(parts) | Or(parts):
            return type(node)(tuple(with_prefix(part, prefix) for part in parts))


def _name_bare_terms(node: Node) -> Node:
    """A symbol or a patent number stands for its documents, unless it is quoted or has a prefix."""
    match node:
        case Term(text, "", False) if re.match(rf"{_SYMBOL}(?: ?\(|$)", text):
            return Term(text, "ipc")
        case Term(text, "", False) if office_of(text) and sum(map(str.isdigit, text)) >= 6:
            return Term(text, "pn")
        case Without(part):
            return Without(_name_bare_terms(part))
        case And(parts) | Or(parts):
            return type(node)(tuple(map(_name_bare_terms, parts)))
    return node


def written(node: Node) -> str:
    """The tree as a query that means the same, with every operator and bracket spelt out."""
    match node:
        case Term(text, "#"):
            return f"#{text}"
        case Term(text, prefix, quoted):
            return (f"{prefix}:" if prefix else "") + (f'"{text}"' if quoted or " " in text else text)
        case Near(first, second, gap, ordered, prefix):
            link = f"{_side(first)} {'ADJ' if ordered else 'NEAR'}/{gap} {_side(second)}"
            return f"{prefix}:({link})" if prefix else link
        case Without(part):
            return f"NOT {f'({written(part)})' if isinstance(part, Without) else _bracketed(part)}"
        case And(parts):
            return " AND ".join(map(_bracketed, parts))
        case Or(parts):
            return " OR ".join(map(_bracketed, parts))


def _side(terms: tuple[Term, ...]) -> str:
    bare = [replace(term, prefix="") for term in terms]
    return _bracketed(Or(tuple(bare)) if len(bare) > 1 else bare[0])


def _bracketed(node: Node) -> str:
    is_compound = isinstance(node, And | Or) or (isinstance(node, Near) and not node.prefix)
    return f"({written(node)})" if is_compound else written(node)
