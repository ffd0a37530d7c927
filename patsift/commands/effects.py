"""`effects`, `train effects` and `evaluate effects`."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from patsift.commands import Commands
from patsift.commands.options import Exclude, training_events
from schemas.errors import InvalidInputError

_MIN_PATENTS = 200
# With fewer fully labelled patents than this, the present model labels the rest.
_ENOUGH_LABELLED = 1500


def register(commands: Commands) -> None:
    commands.root.command("effects")(list_clusters)
    commands.train.command("effects")(train)
    commands.evaluate.command("effects")(evaluate)


def list_clusters(
    level: Annotated[
        Literal["section", "class", "subclass", "main_group"], Option(help="The IPC level to count by.")
    ] = "section",
) -> None:
    """Print the technology-by-effect counts: one JSON line for each effect cluster, largest first."""
    from schemas.settings import Settings
    from search import open_index
    from search.document import ONE_COPY
    from search.filters import AllOf
    from search.index import Query
    from tasks.upkeep.effect_map import effect_matrix, read_clusters

    with closing(open_index(Settings(), encoder=None, dimensions=None)) as index:
        view, matrix = read_clusters(index), effect_matrix(index, level)
        sizes = {id: index.browse(Query(0, AllOf([view.filter(id), ONE_COPY]))).total for id in view.clusters}
    cells = sorted(matrix.items(), key=lambda cell: -cell[1])
    for id in sorted(sizes, key=lambda id: -sizes[id]):
        counts = {symbol: count for (symbol, cluster), count in cells if cluster == id}
        row = {"cluster": id, "label": str(view.clusters[id].label), "patents": sizes[id], level: counts}
        print(json.dumps(row, ensure_ascii=False))


def train(
    files: Annotated[list[Path], Argument(exists=True, dir_okay=False, help="Published patents only.")],
    labels: Annotated[
        list[Path] | None, Option(exists=True, dir_okay=False, help="The office's own labelled spans.")
    ] = None,
    exclude: Exclude = None,
    epochs: Annotated[int, Option(min=1)] = 6,
    tune_encoder: Annotated[
        bool, Option(help="Put PATSIFT_ENCODER under the clause classifier, as the paper does. Much slower.")
    ] = False,
    teacher: Annotated[
        str | None,
        Option(
            help="A Hugging Face encoder, or its folder, that learns from the English labels and labels more."
        ),
    ] = None,
    output: Annotated[Path | None, Option(dir_okay=False, show_default="the models folder")] = None,
) -> None:
    """Train the effect classifier, the feature network and the first cluster map. Run it again to resume."""
    from models.effects.extraction.labels import SHIPPED_LABELS, read_labels
    from schemas.settings import Settings

    settings = Settings()
    given = {key: one for file in [SHIPPED_LABELS, *(labels or ())] for key, one in read_labels(file).items()}
    events = [event for event in training_events(files, exclude) if event.abstract]
    if len(events) < _MIN_PATENTS:
        raise InvalidInputError(f"training needs {_MIN_PATENTS} patents with an abstract, not {len(events)}")

    from models.effects.extraction.model import PatentText, encoder_to_tune
    from models.effects.extraction.training import predicted_labels, train_effects
    from models.effects.extraction.words import WordList
    from models.encoder import load_encoder
    from models.encoder.files import base_files, base_name
    from models.store import own_weights
    from tasks.stages.effects import load_effects

    words = WordList(settings.effect_words)
    texts = {event.key: PatentText(event.title, event.abstract) for event in events}
    found = {key: one for key, one in given.items() if key in texts}
    print(f"{len(texts):,} patents, {len(found):,} of them with labels.")
    if (lacking := _ENOUGH_LABELLED - sum(one.complete for one in found.values())) > 0:
        free = [key for key in texts if key not in found]
        spread = free[:: max(len(free) // lacking, 1)][:lacking]
        found |= predicted_labels(load_effects(settings), {key: texts[key] for key in spread})
        print(f"The present model labelled {len(spread):,} more.")
    base = base_name(settings) if tune_encoder else ""
    encoder = encoder_to_tune(settings, base, download=True) if base else load_encoder(settings)
    path = output or own_weights(settings, "effects")
    checkpoint = path.with_suffix(".checkpoint")
    teacher_folder = None
    if teacher:
        teacher_folder, _ = base_files(settings.model_copy(update={"encoder": teacher}), download=True)
    model = train_effects(
        texts,
        found,
        words,
        encoder,
        epochs=epochs,
        tune_encoder=tune_encoder,
        teacher_folder=teacher_folder,
        checkpoint=checkpoint,
    )
    model.save(path, base=base)
    print(f"Saved {path}. Restart the workers and the keeper to use it.")


def evaluate(
    file: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="JSON Lines: id, title, abstract, spans, effects.")
    ],
    results: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Score this output of `patsift run`, not the model alone."),
    ] = None,
) -> None:
    """Score effect spans (character F1) and clusters (F-measure on the first kind) against labelled ones."""
    from pydantic import ValidationError

    from models.effects.extraction.labels import ReferencePatent
    from models.effects.scores import cluster_f, first_kind, span_score
    from patsift.readers import read_rows
    from schemas.result import Result
    from schemas.settings import Settings

    try:
        answers = [ReferencePatent.model_validate(row) for row in read_rows(file)]
        outputs = [Result.model_validate(row) for row in read_rows(results)] if results else []
    except ValidationError as error:
        problem = error.errors()[0]
        raise InvalidInputError(f"a record's `{problem['loc'][0]}` is wrong: {problem['msg']}") from error
    if not answers:
        raise InvalidInputError(f"{file} holds no labelled patent")
    if results:
        by_id = {result.id: result.effects for result in outputs}
        if missing := [answer.id for answer in answers if answer.id not in by_id]:
            raise InvalidInputError(f"{results} lacks {len(missing)} of the patents, such as {missing[0]}")
        found = [by_id[answer.id] for answer in answers]
    else:
        from models.effects.extraction.model import PatentText
        from tasks.stages.effects import effects_of, load_effects

        model = load_effects(Settings())
        readings = model.read([PatentText(answer.title, answer.abstract) for answer in answers])
        found = [effects_of(model.first_map, reading)[0] for reading in readings]
    pairs = list(zip(answers, found, strict=True))
    spans = span_score((answer.spans, effects.spans) for answer, effects in pairs)
    kinds = [(kind, effects.cluster) for answer, effects in pairs if (kind := first_kind(answer.effects))]
    score = cluster_f([kind for kind, _ in kinds], [cluster for _, cluster in kinds])
    print(f"Spans of {len(pairs):,} patents: character F1 {spans.f1:.3f}", end=" ")
    print(f"(precision {spans.precision:.3f}, recall {spans.recall:.3f})")
    print(f"Clusters of the {len(kinds):,} with a named kind: F-measure {score:.3f}")
