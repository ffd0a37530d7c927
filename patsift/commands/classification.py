"""`train classifier` and `evaluate classification`."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from patsift.commands import Commands
from patsift.commands.options import Exclude
from schemas.errors import InvalidInputError

if TYPE_CHECKING:
    from schemas.result import Classification
    from search.document import Document

Files = Annotated[
    list[Path],
    Argument(exists=True, dir_okay=False, help="Patents with `ipc` or `cpc`, or rows of `text` and `label`."),
]
_NEURAL, _LDA = "For bigru and mcfn", "For lda"
# A loss smaller than this is noise, and the newer model knows the newer symbols.
_TOLERATED_LOSS = 0.01
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def register(commands: Commands) -> None:
    commands.train.command("classifier")(train)
    commands.evaluate.command("classification")(evaluate)


def train(
    files: Files,
    method: Annotated[Literal["default", "bigru", "mcfn", "lda"], Option()] = "default",
    exclude: Exclude = None,
    output: Annotated[Path | None, Option(dir_okay=False, show_default="the models folder")] = None,
    encoder: Annotated[
        str | None,
        Option(help="A Hugging Face name or folder.", show_default="patsift's base", rich_help_panel=_NEURAL),
    ] = None,
    epochs: Annotated[int, Option(min=1, rich_help_panel=_NEURAL)] = 4,
    max_tokens: Annotated[int, Option(min=8, rich_help_panel=_NEURAL)] = 300,
    freeze: Annotated[
        bool, Option(help="Train the head alone. Far quicker.", rich_help_panel=_NEURAL)
    ] = False,
    ablation: Annotated[
        Literal["no-attention", "tcn", "cnn"] | None, Option(help="A part of mcfn.", rich_help_panel=_NEURAL)
    ] = None,
    topics: Annotated[
        int | None, Option(min=2, max=1000, show_default="by held-out perplexity", rich_help_panel=_LDA)
    ] = None,
    sweeps: Annotated[int, Option(min=1, help="Of the Gibbs sampler.", rich_help_panel=_LDA)] = 300,
) -> None:
    """Train a classifier and calibrate it. Run it again to resume."""
    if ablation and method != "mcfn":
        raise InvalidInputError("--ablation needs --method mcfn")
    if encoder and method not in ("bigru", "mcfn"):
        raise InvalidInputError("--encoder needs --method bigru or mcfn; the default uses PATSIFT_ENCODER")

    from models.classifiers.classifier import weights_name
    from models.store import own_weights
    from patsift.readers.labelled import read_labelled
    from patsift.readers.titles import load_titles
    from patsift.training.classifier import Recipe, score_of_present, train_classifier
    from schemas.settings import Settings

    settings = Settings()
    records, plain, unlabelled = read_labelled(files, exclude)
    print(
        f"{len(records):,} labelled records"
        + (f"; {unlabelled:,} lack a label or text." if unlabelled else ".")
    )
    path = output or own_weights(settings, weights_name(method, plain=plain))
    checkpoints = path.with_name(f"{path.name}.checkpoints")
    checkpoints.mkdir(
        parents=True, exist_ok=True
    )  # A place that cannot be written fails now, not at the end.
    recipe = Recipe(method, encoder, epochs, max_tokens, freeze, ablation, topics, sweeps, plain)
    titles = {} if plain or method != "default" else load_titles(settings)
    trained = train_classifier(settings, records, recipe, titles=titles, checkpoints=checkpoints)
    score = trained.score
    print(f"On {score.records:,} held out: top 1 {score.top1:.3f}, top 3 {score.top3:.3f}.")

    advice = "Restart the workers to use it."
    if plain:
        advice = f"Score it with PATSIFT_CLASSIFIER={output or method} patsift evaluate classification FILE."
    elif output or method != "default":
        advice = f"Set PATSIFT_CLASSIFIER={output or method} to use it."
    elif (present := score_of_present(settings, trained)) and present.top1 > score.top1 + _TOLERATED_LOSS:
        path = path.with_suffix(".rejected.safetensors")
        advice = f"The present classifier is better there (top 1 {present.top1:.3f}), and stays in use."
    trained.classifier.save(path, method)
    shutil.rmtree(checkpoints)
    print(f"Saved {path}. {advice}")


def evaluate(
    files: Files,
    results: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Score this output of `patsift run`, not the model alone."),
    ] = None,
    right: Annotated[
        Literal["auto", "first", "any"],
        Option(
            help="Which of a record's codes is right. auto: the first in Chinese, any in other languages."
        ),
    ] = "auto",
    plot: Annotated[
        Path | None, Option(dir_okay=False, help="Draw calibration and routing to a PNG, SVG or PDF.")
    ] = None,
    output: Annotated[Path | None, Option(dir_okay=False, help="Also write the figures as JSON.")] = None,
) -> None:
    """Score PATSIFT_CLASSIFIER, with the neighbours that the index holds. Nothing is added to it."""
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InvalidInputError(f"--plot must end in one of {', '.join(_PLOT_SUFFIXES)}")

    from patsift.evaluation import classification as report
    from patsift.readers.labelled import read_labelled, read_sources

    records, plain, unlabelled = read_labelled(files)
    retired = sum(not record.labels.current for record in records)
    records = [record for record in records if record.labels.current]
    if not records:
        raise InvalidInputError("every record has only retired symbols, so none can be scored")
    documents = [record.document for record in records]
    found = _read_results(results, documents) if results else report.classify_records(documents, plain=plain)
    labels = [
        record.labels if right == "auto" else record.labels._replace(main_known=right == "first")
        for record in records
    ]
    sources = read_sources(files)
    figures = report.figures_of(found, labels, [sources.get(one.key) for one in documents], plain=plain)
    print(report.describe(figures))
    if unlabelled:
        print(f"{unlabelled:,} records lack a label or text, and were not scored.")
    if retired:
        print(f"{retired:,} records have no right answer in the current IPC, and were not scored.")
    if output:
        output.write_text(json.dumps(figures, indent=1, ensure_ascii=False), encoding="utf-8")
    if plot:
        report.plot(found, labels, plot)


def _read_results(path: Path, documents: Sequence["Document"]) -> list["Classification"]:
    from pydantic import ValidationError

    from patsift.readers import read_rows
    from schemas.patents.numbers import document_key
    from schemas.result import Classification

    try:
        by_key = {
            document_key(str(row["id"])): Classification.model_validate(row["classification"])
            for row in read_rows(path)
        }
    except (KeyError, ValidationError):
        raise InvalidInputError(f"{path} is not an output of `patsift run`") from None
    if missing := [document.event.id for document in documents if document.key not in by_key]:
        raise InvalidInputError(f"{path} lacks {len(missing):,} of the records, such as {missing[0]}")
    return [by_key[document.key] for document in documents]
