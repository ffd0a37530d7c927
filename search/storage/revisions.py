"""Which text of a filing is stored on which side, whatever the order of its events.

The published side keeps the best `published` event. The pending side keeps the best other event, for as
long as that outranks the published one. So neither the order of events nor their repetition matters.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from schemas.event import EVENT_TYPES, Event
from schemas.patents.numbers import document_key
from search.document import SIDES, Document, ViewTerms, make_document
from search.index import Index


class FilingState(NamedTuple):
    """What the index holds for one filing, tombstones included."""

    published: Document | None = None
    pending: Document | None = None

    @property
    def documents(self) -> list[Document]:
        return [document for document in self if document]

    @property
    def unpublished(self) -> Document | None:
        """The unpublished filing, amendment or withdrawal, if that is the latest revision."""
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
    def examiner_view(self) -> Document | None:
        """What the office's examiners see."""
        unpublished = self.unpublished
        return (
            unpublished if unpublished and not unpublished.tombstone else self.office_copy or self.published
        )

    @property
    def needing_results(self) -> list[Document]:
        """The texts that each have a result of their own, the latest first."""
        return [text for text in (self.unpublished, self.published) if text and text.needs_result]

    @property
    def unfinished(self) -> bool:
        return any(text.unfinished for text in self.needing_results)

    def holds(self, event: Event) -> bool:
        return any(document and document.event == event for document in (self.unpublished, self.published))


def read_states(index: Index, keys: Iterable[str]) -> dict[str, FilingState]:
    keys = list(dict.fromkeys(keys))
    found = index.get([(side, key) for key in keys for side in SIDES])
    return {key: FilingState(found.get(("published", key)), found.get(("pending", key))) for key in keys}


def current(index: Index, id_: str) -> Document | None:
    """The filing with this id in any spelling, as the office's examiners see it. Not for the public."""
    key = document_key(id_)
    return read_states(index, [key])[key].examiner_view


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


def new_documents(state: FilingState, events: Sequence[Event]) -> list[Document]:
    """A document for each of one filing's events that wins its side and is not stored yet."""
    stored = [document.event for document in (state.published, state.unpublished) if document]
    documents = []
    for event in _winners([*stored, *events]):
        if event is None or event in stored:
            continue
        if event.type == "withdrawn":
            documents.append(_tombstone(event))
        else:
            documents.append(
                make_document("published" if event.type == "published" else "pending", event, None)
            )
    return documents


def next_write(
    state: FilingState, new: Sequence[Document] = (), *, needs_result: bool = False
) -> Document | None:
    """The next document to store so that the filing reflects the `new` ones, or None once it does.

    The published side goes first, so that a crash between two writes never loses the only copy. With
    nothing new, it mends what a crash or a race left half done.
    """
    published, pending = state
    candidates = [document for document in (published, state.unpublished, *new) if document]
    public, unpublished = _winners([document.event for document in candidates])
    needs_result = needs_result or any(document.needs_result for document in state.documents)

    def store(event: Event, needs_result: bool) -> Document:
        document = next(document for document in new if document.event is event)
        needs_result = needs_result and not document.tombstone
        return _replacing(
            state, replace(document, needs_result=needs_result, hidden_until_result=needs_result)
        )

    if public and (published is None or published.event != public):
        return store(public, needs_result)  # A new published text.
    if published and needs_result and not published.needs_result:
        return replace(published, needs_result=True)  # A loaded patent has now come as a filing.
    if unpublished and (pending is None or pending.event != unpublished):
        return store(unpublished, True)  # A new filing, amendment or withdrawal.
    if unpublished and public and pending and pending.can_be_hit:
        return replace(pending, excluded_from_hits=True)  # An earlier revision has been published.
    if not unpublished and public and pending and not pending.tombstone and pending.event != public:
        return clearing_pending_side(state)  # The publication has replaced the pending text.
    return None


def clearing_pending_side(state: FilingState) -> Document:
    """A tombstone for the pending side of a filing whose latest revision is published."""
    assert state.published
    event = state.published.event
    return _replacing(
        state, _tombstone(Event.model_construct(type=event.type, id=event.id, revision=event.revision))
    )


def new_office_copy(state: FilingState) -> Document:
    assert state.published
    return _replacing(state, replace(state.published, side="pending", result=None))


def _winners(events: Sequence[Event]) -> tuple[Event | None, Event | None]:
    """The events for the published and the pending side. At a tie the later in the list wins."""
    latest_first = events[::-1]
    public = max((event for event in latest_first if event.type == "published"), key=precedence, default=None)
    best = max(latest_first, key=precedence, default=None)
    return public, None if best is public else best


def _tombstone(event: Event) -> Document:
    return Document("pending", event, ViewTerms("", "", ""), None, tombstone=True)


def _replacing(state: FilingState, document: Document) -> Document:
    """The document as it must be written over its side's.

    The examiner's review and the map's having learned from it are facts about the filing, so they carry over.
    """
    old = state.published if document.side == "published" else state.pending
    review = next((other for other in state.documents if other.reviewed), None)
    # A symbol that a later text brings, such as the publication's, was never rejected.
    rejected = {code for other in state.documents for code in other.rejected_symbols}
    return replace(
        document,
        version=old.version if old else None,
        excluded_from_hits=document.side == "pending" and state.published is not None,
        in_cluster_map=bool(old and old.in_cluster_map),
        reviewed=review is not None,
        examiner_symbols=review.examiner_symbols if review else [],
        rejected_symbols=[code for code in document.event.ipc or document.event.cpc if code in rejected],
    )
