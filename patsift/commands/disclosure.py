"""`train disclosure` and `evaluate disclosure`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from patsift.commands import Commands
from patsift.commands.options import Exclude, Translations, training_events, translation_pairs
from schemas.errors import InvalidInputError

if TYPE_CHECKING:
    from schemas.event import Event

Patents = Annotated[list[Path], Argument(exists=True, dir_okay=False, help="Published patents only.")]
Labels = Annotated[
    list[Path] | None,
    Option(
        exists=True, dir_okay=False, help="The office's own labelled cells, used beside the shipped ones."
    ),
]


def register(commands: Commands) -> None:
    commands.train.command("disclosure")(train)
    commands.evaluate.command("disclosure")(evaluate)


def train(
    files: Patents,
    translations: Translations = None,
    labels: Labels = None,
    exclude: Exclude = None,
    output: Annotated[Path | None, Option(dir_okay=False, show_default="the models folder")] = None,
) -> None:
    """Train the claim chart's judge. With --translations, learn its word vectors anew too."""
    from models.disclosure.judge import load_judge
    from models.disclosure.labels import SHIPPED_LABELS, read_labels
    from models.disclosure.training import train_judge
    from models.disclosure.vocabulary import Vocabulary
    from models.disclosure.vocabulary_training import train_vocabulary
    from models.store import own_weights
    from schemas.patents.numbers import document_key
    from schemas.settings import Settings

    settings = Settings()
    cells = read_labels([SHIPPED_LABELS, *(labels or ())])
    held_out = {
        document_key(id) for cell in cells if cell.use == "held_out" for id in (cell.filing, cell.hit)
    }
    pairs = translation_pairs(translations)
    events = {
        key: event for key, event in _by_key(training_events(files, exclude)).items() if key not in held_out
    }
    if pairs:
        # The network is trained on the vectors as they will be stored.
        vocabulary = Vocabulary.from_tensors(train_vocabulary(events.values(), pairs).to_tensors())
    else:
        vocabulary = load_judge(settings).vocabulary
    path = output or own_weights(settings, "disclosure")
    train_judge(vocabulary, cells, events).save(path)
    print(f"Saved {path}. Restart the desk to use it.")


def evaluate(files: Patents, labels: Labels = None) -> None:
    """Score "disclosed" on the held-out cells whose patents are in the files: one JSON line a language."""
    from models.disclosure.judge import load_judge
    from models.disclosure.labels import SHIPPED_LABELS, labelled_cells, read_labels
    from models.disclosure.scoring import score_by_language
    from schemas.settings import Settings

    judge = load_judge(Settings())
    held_out = [cell for cell in read_labels([SHIPPED_LABELS, *(labels or ())]) if cell.use == "held_out"]
    labelled = list(labelled_cells(judge.vocabulary, held_out, _by_key(training_events(files))))
    if not (scores := score_by_language(labelled, judge.judge([cell for _, cell in labelled]))):
        raise InvalidInputError("scoring needs the patents of held-out cells, both disclosed and not")
    for language, figures in scores.items():
        print(json.dumps({"language": language, **figures._asdict()}))


def _by_key(events: list["Event"]) -> dict[str, "Event"]:
    """Of a patent that stands in two files, the first is kept."""
    return {event.key: event for event in reversed(events)}
