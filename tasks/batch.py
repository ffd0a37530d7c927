"""What the stages hand on to each other."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Concatenate, Literal, NamedTuple, ParamSpec

from schemas.event import Event
from schemas.result import Classification, Result
from search.document import Document
from search.storage.backlog import Entries
from search.storage.revisions import FilingState
from tasks.stages.ranking import Ranking

Status = Literal["indexed", "duplicate", "superseded", "withdrawn", "refused"]
Arguments = ParamSpec("Arguments")


class Outcome(NamedTuple):
    """What became of one event. `result` is the filing's latest."""

    id: str
    status: Status
    result: Result | None
    reason: str | None = None  # For what the sender must know of: a refusal, or a withdrawal that lost.


@dataclass
class RankedText:
    """One text of a filing, on its way to a result."""

    document: Document
    for_own_side: Ranking  # For the side of the index that the text is on.
    with_unpublished: Ranking | None  # For a published text's office copy, if that lists more.
    classification: Classification | None  # None until it is classified. A refresh keeps the stored one.
    models: dict[str, str]

    @property
    def rankings(self) -> list[Ranking]:
        """The last is the one that examiners see."""
        return [self.for_own_side, self.with_unpublished] if self.with_unpublished else [self.for_own_side]

    def result(self, ranking: Ranking) -> Result:
        assert self.classification
        return Result(
            id=self.document.event.id,
            classification=self.classification,
            prior_art=ranking.hits,
            effects=self.document.effects,
            models=self.models,
        )


@dataclass
class Batch:
    """Each dictionary is by the filing's key."""

    events: list[Event]
    before: dict[str, FilingState]  # As the batch found the filings.
    states: dict[str, FilingState]  # As they are now.
    new: dict[str, list[Document]] = field(default_factory=dict)  # What the events add, until it is stored.
    changed: set[str] = field(default_factory=set)  # The filings that other results may not have seen yet.
    backlog: Entries = field(default_factory=dict)  # Those in the refresh backlog when their ranking began.
    ranked: list[RankedText] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # By stage.

    @property
    def new_texts(self) -> list[Document]:
        return [document for new in self.new.values() for document in new if not document.tombstone]

    def outcomes(self) -> list[Outcome]:
        """One for each event, in their order."""
        outcomes = []
        counted = set()
        for event in self.events:
            before, now = self.before[event.key], self.states[event.key]
            status: Status = "withdrawn" if event.type == "withdrawn" else "indexed"
            already_finished = before.holds(event) and not before.unfinished
            repeated_in_batch = (event.key, event.type) in counted
            if not now.holds(event):
                status = "superseded"
            elif already_finished or repeated_in_batch:
                status = "duplicate"
            else:
                counted.add((event.key, event.type))
            shown, reason = now.examiner_view, None
            if event.type == "withdrawn" and status == "superseded" and shown:
                reason = (
                    f"not withdrawn: the withdrawal has revision {event.revision}, and revision "
                    f"{shown.event.revision} is stored. Send it again with that revision, or with none"
                )
            outcomes.append(Outcome(event.id, status, shown.shown_result if shown else None, reason))
        return outcomes


Stage = Callable[Concatenate[Batch, Arguments], None]


def timed(name: str) -> Callable[[Stage[Arguments]], Stage[Arguments]]:
    """Add a stage's time to `Batch.seconds`, under the name that the metrics show."""

    def decorate(stage: Stage[Arguments]) -> Stage[Arguments]:
        @wraps(stage)
        def run(batch: Batch, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
            start = time.perf_counter()
            stage(batch, *args, **kwargs)
            batch.seconds[name] += time.perf_counter() - start

        return run

    return decorate
