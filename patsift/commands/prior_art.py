"""Commands that train and score the prior-art models: the encoder and MVAN."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo

from patsift.commands import Commands
from patsift.commands.options import Exclude, Translations, excluded_keys, training_events, translation_pairs

BackFile = Annotated[list[Path], Argument(exists=True, dir_okay=False, help="Published patents.")]
Epochs = Annotated[int, Option(min=1, help="Passes over the files.")]


def register(commands: Commands) -> None:
    commands.train.command()(encoder)
    commands.train.command()(masked_words)
    commands.train.command("matcher")(reranker)
    commands.evaluate.command()(citations)


def encoder(
    files: BackFile,
    output: Annotated[
        Path, Option(file_okay=False, help="A new models folder, to switch to with `patsift reindex`.")
    ],
    translations: Translations = None,
    epochs: Epochs = 1,
    exclude: Exclude = None,
) -> None:
    """Tune the encoder on a back file. Run it again to resume."""
    from models.corpus import Corpus, is_reserved
    from models.encoder.tuning import train_encoder
    from models.store import own_weights
    from schemas.settings import Settings

    pairs = translation_pairs(translations)
    settings = Settings()
    target = own_weights(settings.model_copy(update={"models_dir": output}), "encoder")
    corpus = Corpus([event for event in training_events(files, exclude) if not is_reserved(event)])
    train_encoder(settings, corpus, pairs, target, epochs=epochs)
    echo(f"Wrote {target}. To use it, set PATSIFT_MODELS_DIR={output}, then run `patsift reindex`.")


def masked_words(
    files: BackFile,
    output: Annotated[Path, Option(file_okay=False, help="A folder for the new base encoder.")],
    epochs: Epochs = 1,
    exclude: Exclude = None,
) -> None:
    """Give the base encoder more masked-word training on patents. Run it again to resume."""
    from models.encoder import embedding_text
    from models.encoder.masked_words import train_masked_words
    from schemas.settings import Settings

    texts = [embedding_text(event) for event in training_events(files, exclude)]
    train_masked_words(Settings(), texts, output, epochs=epochs)
    echo(f"Wrote {output}. To build on it, set PATSIFT_ENCODER={output.resolve()}.")


def reranker(
    citations: Annotated[
        list[Path] | None,
        Option(
            exists=True, dir_okay=False, help="Rows of `query` and `cited`, beside those that were loaded."
        ),
    ] = None,
    form: Annotated[
        Literal["terms", "joint"], Option(help="`joint` is the paper's cross-encoder, which wants a GPU.")
    ] = "terms",
    patents: Annotated[
        int, Option(min=50, help="Learn from at most this many of the loaded patents.")
    ] = 200_000,
    ipc_queries: Annotated[
        int, Option(min=0, help="How many of them to practise on by IPC, if citations are few.")
    ] = 3000,
    exclude: Exclude = None,
) -> None:
    """Train MVAN on the loaded back file. It is kept only if it beats the current one."""
    from patsift.evaluation.citations import read_citations
    from patsift.readers import read_rows
    from patsift.training.reranker import train_reranker
    from schemas.settings import Settings
    from search import open_index

    settings = Settings()
    cited = [row for file in citations or () for row in read_citations(read_rows(file), str(file))]
    with closing(open_index(settings)) as index:
        report = train_reranker(
            index,
            settings,
            cited,
            excluded_keys(exclude),
            form=form,
            max_patents=patents,
            ipc_queries=ipc_queries,
        )
    echo(
        f"nDCG@10 in {report.lists} held-out shortlists, by {report.labelled_by}: "
        f"retrieval {report.retrieval:.3f}, current model {report.current:.3f}, "
        f"new model {report.trained:.3f} (weight {report.weight})."
    )
    echo("Kept the new model: restart the workers to use it." if report.kept else "Kept the current model.")


def citations(
    file: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="Rows of `query`, `cited` and `field`.")
    ],
    results: Annotated[
        Path | None,
        Option(
            exists=True, dir_okay=False, help="Score this output of `run --top 100` instead of the index."
        ),
    ] = None,
) -> None:
    """Score prior art against examiners' citations, by field, with 95% intervals."""
    from tqdm import tqdm

    from models.encoder import load_encoder
    from models.reranker.reranker import load_reranker
    from patsift.evaluation import citations as scoring
    from patsift.readers import read_rows
    from schemas.errors import InvalidInputError
    from schemas.patents.numbers import document_key
    from schemas.settings import Settings
    from search import open_index

    if not (cited := scoring.read_citations(read_rows(file), str(file))):
        raise InvalidInputError(f"{file} has no citations")
    if results:
        found = {document_key(str(row.get("id"))): row.get("prior_art") for row in read_rows(results)}
        if missing := [query.query for query in cited if found.get(document_key(query.query)) is None]:
            raise InvalidInputError(
                f"{results} has no result for {len(missing)} queries, such as {missing[0]}"
            )
        lists = [[hit["id"] for hit in found[document_key(query.query)] or ()] for query in cited]
    else:
        settings = Settings()
        model = load_encoder(settings)
        with closing(open_index(settings, encoder=model.name, dimensions=model.dimensions)) as index:
            queries = scoring.stored_queries(index, cited)
            ranked = scoring.rank_queries(index, model, load_reranker(settings), queries, settings.rerank)
            lists = [[hit.id for hit in hits] for hits in tqdm(ranked, "ranking", len(cited), mininterval=2)]
    echo(scoring.table(cited, list(map(scoring.measure, cited, lists))))
