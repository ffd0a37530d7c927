"""The message that tells intake systems what became of an event. It holds none of the event's text."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

from schemas.event import MAX_REVISION, Event, parse_json_object
from workers.queue.publisher import Outgoing
from workers.queue.topology import OUTCOMES

if TYPE_CHECKING:
    from tasks.batch import Outcome


class OutcomeMessage(BaseModel):
    format: Literal[1] = 1
    id: str
    revision: int | None
    type: str | None
    outcome: str
    reason: str | None
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))

    def outgoing(self) -> Outgoing:
        return Outgoing(OUTCOMES, self.outcome, self.model_dump_json().encode(), {}, needs_queue=False)


def processed_outcome(event: Event, outcome: "Outcome") -> OutcomeMessage:
    revision = None if event.takes_stored_revision else event.revision
    return OutcomeMessage(
        id=event.id, revision=revision, type=event.type, outcome=outcome.status, reason=outcome.reason
    )


def dead_outcome(letter: Outgoing) -> list[Outgoing]:
    """The message that reports a dead letter, or none if its event has no readable id."""
    filing, reason, detail = (str(letter.headers[name]) for name in ("filing", "reason", "detail"))
    if not filing:
        return []
    # The event may be invalid, so only a revision that is a plain number is repeated.
    fields = parse_json_object(letter.body)
    revision = fields.get("revision", None if fields.get("type") == "withdrawn" else 0)
    if type(revision) is not int or not 0 <= revision <= MAX_REVISION:
        revision = None
    message = OutcomeMessage(
        id=filing, revision=revision, type=None, outcome="dead", reason=f"{reason}: {detail}"
    )
    return [message.outgoing()]
