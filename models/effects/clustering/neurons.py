"""A neuron's place and members, and how their votes become a cluster's label."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from schemas.effects import Label

# A label needs this share of the published members, and this lead to displace another.
_LABEL_SHARE = 0.1
_LABEL_LEAD = 1.5
_VOTES_KEPT = 8
UNNAMED = Label("其他功效", "other effect")


@dataclass
class Neuron:
    cluster: str
    x: float
    y: float
    mass: int = 0
    since: int = 0
    """The count of filings at which it last grew while still too small to found a cluster."""
    voters: int = 0
    votes: Counter[Label] = field(default_factory=Counter)

    def vote(self, label: Label | None) -> None:
        self.voters += 1
        if label:
            if label not in self.votes and len(self.votes) == _VOTES_KEPT:
                del self.votes[self.votes.most_common()[-1][0]]
            self.votes[label] += 1


def choose_label(neurons: Sequence[Neuron], present: Label) -> Label:
    votes: Counter[Label] = sum((neuron.votes for neuron in neurons), Counter())
    votes[UNNAMED] = int(_LABEL_SHARE * sum(neuron.voters for neuron in neurons))
    leader, count = votes.most_common(1)[0]
    if count == 0:
        return UNNAMED
    return leader if present == UNNAMED or count > _LABEL_LEAD * votes[present] else present
