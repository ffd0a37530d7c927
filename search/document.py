"""What the index stores for one filing on one side."""

import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import filterfalse
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.effects import Effects
from schemas.event import Event
from schemas.patents import scheme
from schemas.patents.claims import independent_claims
from schemas.patents.description import Paragraph
from schemas.patents.ipc import symbol_path
from schemas.patents.numbers import family_key, invention_key, office_of
from schemas.patents.timing import Dates
from schemas.result import Result
from schemas.text.normalise import Language
from schemas.text.terms import terms_of
from search.filters import Not, OneOf

Side = Literal["published", "pending"]
SIDES: tuple[Side, ...] = ("published", "pending")
Address = tuple[Side, str]  # A side, and the key of a document on it.

# Keyword fields hold lists of strings. An index is generic over these two tables and `Document.fields()`.
LEVEL_FIELDS = ("section", "class", "subclass", "main_group")
KEYWORD_FIELDS = (
    *("key", "invention", "kin", "side", "year", "language", "applicant"),
    *("ipc_path", *LEVEL_FIELDS, "effect", "routing", "flags", "rests_on"),
    *("cites", "cpc_path"),
)
TEXT_FIELDS = ("title", "abstract", "claims", "description", "applicant")
DATE_FIELDS = ("filing_date", "priority_date", "publication_date")

MOST_CLAIM_TERMS = 400

# Matches one document for each filing: the published one, where it is stored on both sides.
ONE_COPY = Not(OneOf("flags", ["shadow"]))
NEEDS_RESULT = OneOf("flags", ["wanted"])
HIDDEN_UNTIL_RESULT = OneOf("flags", ["unready"])
HAS_DESCRIPTION = OneOf("flags", ["described"])


def related_to(keys: Iterable[str]) -> OneOf:
    """The documents that have one of these among their `DocumentSummary.related_keys`."""
    return OneOf("kin", sorted(set(keys)))


def depending_on(keys: Iterable[str]) -> OneOf:
    """The documents that have one of these in `Document.depends_on`, or name its patent beside a symbol."""
    return OneOf("rests_on", sorted(set(keys)))


def assigned_under(versions: Iterable[str]) -> OneOf:
    """The documents that have one of these in `Document.assignment_versions`."""
    return OneOf("flags", sorted(versions))


def applicant_name(name: str) -> str:
    """The name in the "applicant" field. Databases differ in the width of its brackets."""
    return unicodedata.normalize("NFKC", name)


class DocumentSummary(NamedTuple):
    """The little that retrieval reads for each of hundreds of matches, stored as one string."""

    side: Side
    key: str
    id: str
    family_keys: tuple[str, ...]
    language: Language
    dates: Dates
    ipc: tuple[str, ...]
    cites: bool  # It cites other documents.
    office: str | None
    priority_keys: tuple[str, ...]
    has_description: bool

    @property
    def address(self) -> Address:
        return self.side, self.key

    @property
    def related_keys(self) -> tuple[str, ...]:
        """Documents that share one of these are never each other's prior art, and make one hit."""
        return (*self.family_keys, *self.priority_keys)

    def pack(self) -> str:
        days = [day.toordinal() if day else None for day in self.dates]
        values = [days if value is self.dates else value for value in self]
        return json.dumps(values, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def unpack(cls, packed: str) -> "DocumentSummary":
        side, key, id_, family_keys, language, days, ipc, cites, *rest = json.loads(packed)
        # Format 1 has four numbers of its refresh in place of the last three values.
        office, priority_keys, has_description = rest if len(rest) == 3 else (office_of(id_), (), False)
        dates = Dates(*[date.fromordinal(day) if day else None for day in days])
        return cls(
            side,
            key,
            id_,
            tuple(family_keys),
            language,
            dates,
            tuple(ipc),
            cites,
            office,
            tuple(priority_keys),
            has_description,
        )


class ViewTerms(NamedTuple):
    """Space-joined `terms_of` each view: title, abstract, independent claims. BM25 runs over all three."""

    title: str
    abstract: str
    claims: str


@dataclass
class Document:
    side: Side
    event: Event
    terms: ViewTerms
    vector: NDArray[np.float32] | None
    effects: Effects = field(default_factory=Effects)
    # Read it through `shown_result`, which carries the effects as the keeper last left them.
    result: Result | None = None
    version: str | None = None  # The index's, for compare-and-set. None until it is stored.
    tombstone: bool = False  # No text is left. It stays so that a late event cannot revive the filing.
    excluded_from_hits: bool = False  # It is on the pending side, and the filing is also published.
    needs_result: bool = False  # It came as a filing. The back file gets no results.
    hidden_until_result: bool = False  # A new text: other filings can find it, and people cannot yet.
    reviewed: bool = False  # An examiner has settled the classification.
    examiner_symbols: list[str] = field(default_factory=list)
    rejected_symbols: list[str] = field(default_factory=list)  # Its own, which the examiner saw and left out.
    list_size: int = 0  # How many hits were asked for.
    depends_on: list[str] = field(default_factory=list)  # Keys of documents whose change affects the hits.
    assignment_versions: list[str] = field(default_factory=list)  # Of the clusters that `effects` names.
    in_cluster_map: bool = False  # Format 1 noted here that the map has learned from it.

    @property
    def key(self) -> str:
        return self.event.key

    @property
    def address(self) -> Address:
        return self.side, self.key

    @property
    def can_be_hit(self) -> bool:
        return not (self.tombstone or self.excluded_from_hits)

    @property
    def unfinished(self) -> bool:
        return self.needs_result and self.result is None

    @property
    def shown_result(self) -> Result | None:
        return self.result and self.result.model_copy(update={"effects": self.effects})

    @cached_property
    def paragraph_terms(self) -> list[str]:
        """Space-joined `terms_of` each paragraph of the description, without the bare numbers."""
        return [" ".join(filterfalse(str.isdigit, terms_of(each.text))) for each in self.event.description]

    @property
    def summary(self) -> DocumentSummary:
        event = self.event
        return DocumentSummary(
            self.side,
            self.key,
            event.id,
            tuple(sorted(event.family_keys)),
            event.language,
            event.dates,
            tuple(event.ipc or event.cpc),
            bool(event.cited),
            event.office,
            event.priority_keys,
            bool(event.description),
        )

    @property
    def symbols(self) -> list[str]:
        """What it is found and counted under: the examiner's symbols and its own, or else the top suggestion.

        A suggestion that only narrows an examiner's symbol still counts.
        """
        own = [code for code in self.event.ipc or self.event.cpc if code not in self.rejected_symbols]
        suggested = self.result and not own and self.result.classification.top_symbol
        if suggested and (not self.examiner_symbols or _is_under_any(suggested, self.examiner_symbols)):
            own = [suggested]
        return list(dict.fromkeys([*self.examiner_symbols, *own]))

    def reviewed_as(self, symbols: Sequence[str]) -> "Document":
        """With the examiner's symbols in place of its own. None takes the review back."""
        own = self.event.ipc or self.event.cpc
        rejected = [code for code in own if symbols and not _is_under_any(code, symbols)]
        return replace(
            self, reviewed=bool(symbols), examiner_symbols=list(symbols), rejected_symbols=rejected
        )

    @property
    def flags(self) -> list[str]:
        """What the filters on "flags" above look for."""
        flags = {
            "shadow": self.excluded_from_hits,
            "wanted": self.needs_result,
            "unready": self.hidden_until_result,
            "described": bool(self.event.description),
        }
        return [*(flag for flag, is_set in flags.items() if is_set), *self.assignment_versions]

    def fields(self) -> dict[str, list[str] | date | None]:
        """The value of each of `KEYWORD_FIELDS` and `DATE_FIELDS`."""
        event, result = self.event, self.result
        symbols = self.symbols
        paths = [symbol_path(symbol) for symbol in symbols]
        steps = [step for symbol in symbols for step in (*scheme.ancestors(symbol), symbol)]
        nearest = result.classification.nearest_ids if result else ()
        day = event.dates.filing or event.dates.publication or event.dates.priority
        numbers = filter(None, (event.id, event.application_number))
        keywords: dict[str, list[str]] = {
            "key": [self.key],
            "invention": [invention_key(number) for number in numbers],
            "kin": sorted({*event.family_keys, *event.priority_keys}),
            "side": [self.side],
            "year": [str(day.year)] if day else [],
            "language": [event.language],
            "cpc_path": [symbol for code in event.cpc for symbol in (*symbol_path(code), code)],
            "cites": [invention_key(number) for number in event.cited],
            # The classifier takes a section here to mean that the document has symbols of its own.
            "ipc_path": [step for step in steps if "/" in step or event.ipc or event.cpc],
            "applicant": list(map(applicant_name, event.applicants)),
            "effect": [effect.cluster for effect in self.effects.all],
            "routing": ["reviewed" if self.reviewed else result.classification.routing] if result else [],
            "flags": self.flags,
            "rests_on": [*self.depends_on, *map(family_key, sorted(nearest))],
            **{
                level: [path[depth] for path in paths if depth < len(path)]
                for depth, level in enumerate(LEVEL_FIELDS)
            },
        }
        return {
            **{name: list(dict.fromkeys(filter(None, values))) for name, values in keywords.items()},
            **dict(zip(DATE_FIELDS, event.dates, strict=True)),
        }

    def texts(self) -> dict[str, list[str]]:
        """The texts of each of `TEXT_FIELDS`, to index as `tokens_of`. No phrase spans two of them."""
        event = self.event
        return {
            "title": [event.title],
            "abstract": [event.abstract],
            "claims": list(event.claims),
            "description": [paragraph.text for paragraph in event.description],
            "applicant": list(event.applicants),
        }

    def to_source(self) -> dict[str, Any]:
        """Everything but side, vector and version, as JSON values.

        The event's and the result's fields stand at the top, for people who query the index directly.
        """
        result = self.shown_result
        return {
            # An index of format 1 has no such field, and refuses even an empty one.
            **self.event.model_dump(
                mode="json", exclude=set() if self.event.description else {"description"}
            ),
            **(
                result.model_dump(mode="json")
                if result
                else {"effects": self.effects.model_dump(mode="json")}
            ),
            "terms": self.terms._asdict(),
            "state": {"shadow": self.excluded_from_hits} | {name: getattr(self, name) for name in _STATE},
        }

    @classmethod
    def from_source(
        cls, side: Side, source: Mapping[str, Any], vector: NDArray[np.float32] | None, version: str | None
    ) -> "Document":
        """The reverse of `to_source`. Keys that an index added to the source are ignored."""
        state = source["state"]
        if "freshness" in state:
            state = _state_from_format_1(state, has_result="prior_art" in source)
        result = Result.model_validate(source) if "prior_art" in source else None
        return cls(
            side,
            _stored_event(source),
            ViewTerms(**source["terms"]),
            vector,
            result.effects if result else Effects.model_validate(source["effects"]),
            result,
            version=version,
            excluded_from_hits=state["shadow"],
            **{name: state[name] for name in _STATE if name in state},
        )


_STATE = (
    *("tombstone", "needs_result", "hidden_until_result"),
    *("reviewed", "examiner_symbols", "rejected_symbols"),
    *("list_size", "depends_on", "assignment_versions", "in_cluster_map"),
)


def _is_under_any(symbol: str, parents: Sequence[str]) -> bool:
    return not {symbol, *scheme.ancestors(symbol)}.isdisjoint(parents)


def _state_from_format_1(state: Mapping[str, Any], *, has_result: bool) -> dict[str, Any]:
    return {
        **state,
        "needs_result": state["wanted"],
        "hidden_until_result": state["wanted"] and not has_result and (state["news"] or state["shadow"]),
        "list_size": state["freshness"]["top"],
        "depends_on": state["freshness"]["rests_on"],
        "assignment_versions": state["effect_stamps"],
        "in_cluster_map": state["taught"],
    }


def _stored_event(source: Mapping[str, Any]) -> Event:
    """It was validated on its way in, and splitting its claims again would slow every read."""
    values = {name: source[name] for name in Event.model_fields if source.get(name) is not None}
    for name in (*DATE_FIELDS, "first_publication_date"):
        if name in values:
            values[name] = date.fromisoformat(values[name])
    values["description"] = [Paragraph(**paragraph) for paragraph in values.get("description", ())]
    return Event.model_construct(**values)


def view_terms(event: Event) -> ViewTerms:
    claim_terms: list[str] = []
    for claim in independent_claims(event.claims):
        if len(claim_terms) >= MOST_CLAIM_TERMS:
            break
        claim_terms += terms_of(claim)
    views = (terms_of(event.title), terms_of(event.abstract), claim_terms[:MOST_CLAIM_TERMS])
    return ViewTerms(*(" ".join(terms) for terms in views))


def make_document(side: Side, event: Event, vector: NDArray[np.float32] | None) -> Document:
    """A new document with no result."""
    return Document(side, event, view_terms(event), vector)
