"""What the index stores for one filing on one side."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.effects import UNTAUGHT, Effects
from schemas.event import Event
from schemas.patents.claims import independent_claims
from schemas.patents.ipc import symbol_path
from schemas.patents.numbers import invention_key, office_of
from schemas.patents.timing import Dates
from schemas.result import Result
from schemas.text.normalise import Language
from schemas.text.terms import terms_of
from search.filters import Not, OneOf
from search.prior_art.relevance import Scale

Side = Literal["published", "pending"]
SIDES: tuple[Side, ...] = ("published", "pending")

# Keyword fields hold lists of strings. An index is generic over these two tables and `Document.fields()`.
LEVEL_FIELDS = ("section", "class", "subclass", "main_group")
KEYWORD_FIELDS = (
    *("key", "invention", "kin", "side", "year", "language", "applicant"),
    *("ipc_path", *LEVEL_FIELDS, "effect", "routing", "flags", "rests_on"),
)
DATE_FIELDS = ("filing_date", "priority_date", "publication_date")

MOST_CLAIM_TERMS = 400

Flag = Literal["shadow", "wanted", "unready", "news", "fresh", "stale", "open"]


def flagged(flag: Flag) -> OneOf:
    """The documents that carry a flag; `Document.flags` says what each one means."""
    return OneOf("flags", [flag])


def ranked_at(tick: int) -> OneOf:
    """The results whose `Freshness.seen` is exactly this tick."""
    return OneOf("flags", [f"seen:{tick}"])


# Matches one document for each filing: the published one, where it stands on both sides.
ONE_COPY = Not(flagged("shadow"))


class DocumentSummary(NamedTuple):
    """The little that retrieval reads for each of hundreds of matches, stored as one string."""

    side: Side
    key: str
    id: str
    family_keys: tuple[str, ...]
    language: Language
    dates: Dates
    ipc: tuple[str, ...]
    cites: bool
    # From `Freshness`, so that a refresh can pass over a result without fetching it.
    seen: int = 0
    floor: float | None = None
    foreign_floor: float = -1
    word_floor: float = 0
    office: str | None = None
    priorities: tuple[str, ...] = ()

    @property
    def related_keys(self) -> tuple[str, ...]:
        return (*self.family_keys, *self.priorities)

    def pack(self) -> str:
        dates = [day.toordinal() if day else None for day in self.dates]
        return json.dumps([*self[:5], dates, *self[6:]], ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def unpack(cls, packed: str) -> "DocumentSummary":
        side, key, id_, family_keys, language, days, ipc, cites, *freshness = json.loads(packed)
        dates = Dates(*[date.fromordinal(day) if day else None for day in days])
        summary = cls(side, key, id_, tuple(family_keys), language, dates, tuple(ipc), cites, *freshness)
        return summary._replace(office=summary.office or office_of(id_), priorities=tuple(summary.priorities))


class ViewTerms(NamedTuple):
    """Space-joined `terms_of` each view: title, abstract, independent claims. BM25 runs over all three."""

    title: str
    abstract: str
    claims: str


class Freshness(NamedTuple):
    """What a result has taken into account. Times are ticks of the index's logical clock."""

    seen: int = 0  # Every document stored up to this tick was searchable when the result was ranked.
    due: int = 0  # The latest arrival that may change the result.
    floor: float | None = None  # The least similarity among the nearest; None while the list has room.
    top: int = 0  # The length of list that was asked for.
    rests_on: tuple[str, ...] = ()  # The `kin` of each document that a hit names, or that is awaited.
    foreign_floor: float = -1  # The similarity that art in another language must pass to be listed.
    bar: float = -10  # The relevance that art in the filing's own language must reach to matter.
    scale: Scale = Scale()  # What that relevance is measured by.


@dataclass
class Document:
    side: Side
    event: Event
    terms: ViewTerms
    vector: NDArray[np.float32] | None
    effects: Effects = field(default_factory=Effects)
    # Read it through `shown_result`, which carries the effects as the keeper last left them.
    result: Result | None = None
    tombstone: bool = False
    version: str | None = None
    excluded_from_hits: bool = False  # On the pending side, while the filing is also published. Never a hit.
    effect_stamps: list[str] = field(default_factory=list)  # Flags by which the keeper finds old effects.
    in_cluster_map: bool = False  # The keeper has learned from this address. Every overwrite keeps it.
    reviewed: bool = False  # An examiner has settled the classification.
    wanted: bool = False  # It came as a filing, so it gets a result. The back file does not.
    news: bool = False  # The stored results have yet to be checked against this document.
    arrived: int | None = None  # A tick by which it was searchable, if one is known.
    freshness: Freshness = field(default_factory=Freshness)

    @property
    def key(self) -> str:
        return self.event.key

    @property
    def address(self) -> tuple[Side, str]:
        return self.side, self.key

    @property
    def unfinished(self) -> bool:
        return self.wanted and self.result is None

    @property
    def stale(self) -> bool:
        return self.result is not None and self.freshness.due > self.freshness.seen

    @property
    def shown_result(self) -> Result | None:
        return self.result and self.result.model_copy(update={"effects": self.effects})

    @property
    def summary(self) -> DocumentSummary:
        event, freshness = self.event, self.freshness
        return DocumentSummary(
            self.side,
            self.key,
            event.id,
            tuple(sorted(event.family_keys)),
            event.language,
            event.dates,
            tuple(event.ipc or event.cpc),
            bool(event.cited),
            freshness.seen,
            freshness.floor,
            freshness.foreign_floor,
            freshness.scale.match_for(freshness.bar),
            event.office,
            event.priority_keys,
        )

    @property
    def flags(self) -> list[str]:
        fresh = self.result is not None and not self.stale
        raised = {
            "shadow": self.excluded_from_hits,
            UNTAUGHT: self.effects.cluster is not None and not self.in_cluster_map,
            "wanted": self.wanted,
            # A new text between its two writes: other filings can find it, and people cannot yet.
            "unready": self.unfinished and (self.news or self.excluded_from_hits),
            # Until its own result is written, a filing belongs to the worker that has its event.
            "news": self.news and not self.unfinished,
            "fresh": fresh,
            "stale": self.stale,
            "open": fresh and self.freshness.floor is None,
        }
        seen = ranked_at(self.freshness.seen).values if self.result else ()
        return [*(flag for flag, is_raised in raised.items() if is_raised), *self.effect_stamps, *seen]

    def fields(self) -> dict[str, list[str] | date | None]:
        """The value of each of `KEYWORD_FIELDS` and `DATE_FIELDS`."""
        event, result = self.event, self.result
        own = [symbol_path(code) for code in event.ipc or event.cpc]
        paths = own or self._suggested_path()
        numbers = filter(None, (event.id, event.application_number))
        keywords: dict[str, list[str]] = {
            "key": [self.key],
            "invention": [invention_key(number) for number in numbers],
            "kin": sorted({*event.family_keys, *event.priority_keys}),
            "side": [self.side],
            "year": [str(day.year)] if (day := event.dates.filing or event.dates.publication) else [],
            "language": [event.language],
            "ipc_path": [*(symbol for path in own for symbol in path), *(event.ipc or event.cpc)],
            "applicant": list(event.applicants),
            "effect": [effect.cluster for effect in self.effects.all],
            "routing": ["reviewed" if self.reviewed else result.classification.routing] if result else [],
            "flags": self.flags,
            "rests_on": list(self.freshness.rests_on),
            **{
                level: [path[depth] for path in paths if depth < len(path)]
                for depth, level in enumerate(LEVEL_FIELDS)
            },
        }
        return {
            **{name: list(dict.fromkeys(filter(None, values))) for name, values in keywords.items()},
            **dict(zip(DATE_FIELDS, event.dates, strict=True)),
        }

    def _suggested_path(self) -> list[tuple[str, ...]]:
        if self.result is None:
            return []
        found = self.result.classification
        levels = (found.section, found.class_, found.subclass, found.main_group)
        return [tuple(level[0].symbol if level else "" for level in levels)]

    def to_source(self) -> dict[str, Any]:
        """Everything but side, vector and version, as JSON values.

        The event's and the result's fields stand at the top, for people who query the index directly.
        """
        result = self.shown_result
        freshness = self.freshness._asdict() | {"scale": list(self.freshness.scale)}
        return {
            **self.event.model_dump(mode="json"),
            **(
                result.model_dump(mode="json")
                if result
                else {"effects": self.effects.model_dump(mode="json")}
            ),
            "terms": self.terms._asdict(),
            "state": {stored: getattr(self, name) for stored, name in _STATE.items()}
            | {"freshness": freshness},
        }

    @classmethod
    def from_source(
        cls, side: Side, source: Mapping[str, Any], vector: NDArray[np.float32] | None, version: str | None
    ) -> "Document":
        """The reverse of `to_source`. Keys that an index added to the source are ignored."""
        state = source["state"]
        freshness = Freshness(**state["freshness"])
        result = Result.model_validate(source) if "prior_art" in source else None
        return cls(
            side,
            _stored_event(source),
            ViewTerms(**source["terms"]),
            vector,
            result.effects if result else Effects.model_validate(source["effects"]),
            result,
            version=version,
            freshness=freshness._replace(rests_on=tuple(freshness.rests_on), scale=Scale(*freshness.scale)),
            **{name: state[stored] for stored, name in _STATE.items()},
        )


_STATE = {"shadow": "excluded_from_hits", "taught": "in_cluster_map"} | {
    name: name for name in ("tombstone", "effect_stamps", "reviewed", "wanted", "news", "arrived")
}


def _stored_event(source: Mapping[str, Any]) -> Event:
    """It was validated on its way in, and splitting its claims again would slow every read."""
    values = {name: source[name] for name in Event.model_fields if source.get(name) is not None}
    for name in (*DATE_FIELDS, "first_publication_date"):
        if name in values:
            values[name] = date.fromisoformat(values[name])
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
