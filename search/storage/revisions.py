"""Which text of a filing stands on which side, whatever the order of its events.

Each side keeps a maximum: the published side the best `published` event, the pending side the best other
event, for as long as that outranks the published one. Maxima depend on neither order nor repetition.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from schemas.event import EVENT_TYPES, Event
from schemas.patents.numbers import document_key
from search.document import SIDES, Document, Side, ViewTerms, make_document
from search.index import Index


class FilingState(NamedTuple):
    """What the index holds for one filing, tombstones included."""

    published: Document | None = None
    pending: Document | None = None

    @property
    def unpublished(self) -> Document | None:
        """The unpublished filing, amendment or withdrawal that has the last word, if one does."""
        published, pending = self
        if pending is None or pending.event.type == "published":
            return None
        return pending if not published or precedence(pending.event) > precedence(published.event) else None

    @property
    def office_copy(self) -> Document | None:
        """The pending copy of the published text, whose result also lists unpublished hits."""
        published, pending = self
        if published and pending and not pending.tombstone and pending.event == published.event:
            return pending
        return None

    @property
    def current(self) -> Document | None:
        """What the office's examiners see."""
        private = self.unpublished
        return private if private and not private.tombstone else self.office_copy or self.published

    @property
    def texts(self) -> list[Document]:
        """The documents that each need a result of their own."""
        return [document for document in (self.unpublished, self.published) if document and document.wanted]

    def holds(self, event: Event) -> bool:
        return any(document and document.event == event for document in (self.unpublished, self.published))


def precedence(event: Event) -> tuple[int, int]:
    return event.revision, EVENT_TYPES.index(event.type)


def as_stored(events: Sequence[Event], states: Mapping[str, FilingState]) -> list[Event]:
    """A withdrawal keeps none of the text that came with it, and has the revision that it withdraws."""
    latest = {
        key: max((document.event.revision for document in state if document), default=0)
        for key, state in states.items()
    }
    stored = []
    for event in events:
        revision = latest[event.key] if event.takes_stored_revision else event.revision
        latest[event.key] = max(latest[event.key], revision)
        is_withdrawal = event.type == "withdrawn"
        stored.append(Event(type="withdrawn", id=event.id, revision=revision) if is_withdrawal else event)
    return stored


def refusal_to_load(event: Event, state: FilingState) -> str | None:
    """Why this record must not join the back file, if there is a reason: loading it would publish it."""
    if event.type in ("published", "withdrawn"):
        return None
    if "type" in event.model_fields_set:
        return f'its type is "{event.type}", and loading would publish it. Send it with `run` or `publish`'
    if state.unpublished is None or state.holds(as_published(event)):
        return None
    if event.publication_date and event.publication_date <= date.today():
        return None
    return (
        "it is unpublished here, and loading would publish it. "
        'If it has been published, give its publication date or "type": "published"'
    )


def as_published(event: Event) -> Event:
    return event if event.type == "withdrawn" else event.model_copy(update={"type": "published"})


def next_write(state: FilingState, events: Sequence[Event] = (), *, wanted: bool = False) -> Document | None:
    """The next document to store so that the filing reflects `events`, or None once it does.

    The published side goes first, so that a crash between two writes never loses the only copy. A document
    with new text comes back with no vector. With no events, it mends what a crash or a race left half done.
    """
    published, pending = state
    held = [document.event for document in (published, state.unpublished) if document]
    public = _best(event for event in (*held, *events) if event.type == "published")
    private = _best(event for event in (*held, *events) if event.type != "published")
    wanted = wanted or any(document.wanted for document in state if document)

    if public and (published is None or published.event != public):
        return _successor(state, "published", public, wanted=wanted)
    if published and wanted and not published.wanted:
        return replace(published, wanted=True)

    if private and (public is None or precedence(private) > precedence(public)):
        if pending is None or pending.event != private:
            if private.type == "withdrawn":
                return tombstone(state, private)
            return _successor(state, "pending", private, wanted=True)
        if public and can_be_hit(pending):
            return replace(pending, excluded_from_hits=True, news=True, arrived=None)
    elif public and pending and not pending.tombstone and pending.event != public:
        return tombstone(state, public)
    return None


def can_be_hit(document: Document) -> bool:
    return not (document.tombstone or document.excluded_from_hits)


def tombstone(state: FilingState, event: Event) -> Document:
    """What stays on the pending side, so that a late event cannot revive the filing."""
    return _succeed(state, Document("pending", event, ViewTerms("", "", ""), None, tombstone=True))


def office_copy_of(state: FilingState, published: Document) -> Document:
    copy = replace(published, side="pending", excluded_from_hits=True, result=None, arrived=None)
    return _succeed(state, copy)


def _successor(state: FilingState, side: Side, event: Event, *, wanted: bool) -> Document:
    excluded_from_hits = side == "pending" and state.published is not None
    return _succeed(
        state, replace(make_document(side, event, None), wanted=wanted, excluded_from_hits=excluded_from_hits)
    )


def _succeed(state: FilingState, document: Document) -> Document:
    """Give a document what outlives the one that it replaces."""
    old = state.published if document.side == "published" else state.pending
    return replace(
        document,
        version=old.version if old else None,
        in_cluster_map=bool(old and old.in_cluster_map),
        reviewed=any(other.reviewed for other in state if other),
        news=can_be_hit(document) or bool(old and (old.news or can_be_hit(old))),
    )


def _best(events: Iterable[Event]) -> Event | None:
    # max() keeps the first of equals, and a tie goes to the event processed later.
    return max(reversed(list(events)), key=precedence, default=None)


def read_states(index: Index, keys: Iterable[str]) -> dict[str, FilingState]:
    keys = list(dict.fromkeys(keys))
    found = index.get([(side, key) for key in keys for side in SIDES]) if keys else {}
    return {key: FilingState(found.get(("published", key)), found.get(("pending", key))) for key in keys}


def current(index: Index, id_: str) -> Document | None:
    """The filing with this id in any spelling, as the office's examiners see it. Not for the public."""
    key = document_key(id_)
    return read_states(index, [key])[key].current
