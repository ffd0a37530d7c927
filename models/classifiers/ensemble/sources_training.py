"""Trains the sources of the default method: SVMs and profiles for each language, and the dense model."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from models.classifiers.checkpoints import Arrays, checkpointed, file_in
from models.classifiers.ensemble.dense import DenseModel, train_dense
from models.classifiers.ensemble.profiles import train_profiles
from models.classifiers.ensemble.prototypes import train_prototypes
from models.classifiers.ensemble.subgroups import Subgroups
from models.classifiers.ensemble.svm import train_svm
from models.classifiers.ensemble.symbols import LANGUAGES, Symbols, symbols_of
from models.classifiers.examples import SUBGROUP, Example, Sample, ipc_labels
from schemas.patents import scheme
from schemas.text.normalise import Language
from schemas.text.terms import terms_of

Titles = Mapping[str, Mapping[Language, str]]
MOST_SVM_WEIGHTS = 1_600_000


def train_sources(
    examples: Sequence[Example], titles: Titles, folder: Path | None
) -> tuple[Symbols, dict[str, Arrays]]:
    """The symbols that the examples and the titles have, and the sources' parts of an `Ensemble`."""
    title_terms = {language: _title_terms(titles, language) for language in LANGUAGES}
    title_examples = [one for language, terms in title_terms.items() for one in _as_examples(terms, language)]
    symbols = symbols_of(examples, title_examples)
    whole_symbols = {symbol for example in examples for symbol in example.labels.listed(SUBGROUP)}
    whole_symbols |= {symbol for terms in title_terms.values() for symbol in terms if "/" in symbol}
    subgroups = Subgroups(whole_symbols)

    stages = {}
    for language in LANGUAGES:
        patents = [example for example in examples if example.sample.language == language]
        if texts := [*patents, *(one for one in title_examples if one.sample.language == language)]:
            most = MOST_SVM_WEIGHTS * len(texts) // (len(examples) + len(title_examples))
            stages[str(language)] = partial(train_svm, texts, symbols, most_weights=most)
        if texts and whole_symbols:
            stages[f"profiles-{language}"] = partial(
                train_profiles, patents, title_terms[language], subgroups
            )
    stages["meaning"] = partial(train_dense, examples, symbols, file_in(folder, "dense.pt"))
    parts = {name: checkpointed(file_in(folder, f"{name}.safetensors"), run) for name, run in stages.items()}
    if whole_symbols:
        parts["subgroups"] = subgroups.to_arrays()
        dense = DenseModel.from_arrays(symbols, parts["meaning"])
        parts["prototypes"] = train_prototypes(examples, subgroups, dense)
    return symbols, parts


def _title_terms(titles: Titles, language: Language) -> dict[str, str]:
    return {
        symbol: " ".join(terms_of(known[language]))
        for symbol, known in titles.items()
        if language in known and scheme.is_current(symbol)
    }


def _as_examples(title_terms: Mapping[str, str], language: Language) -> list[Example]:
    """Each subclass's and main group's title as a tiny patent, so that every one has an SVM."""
    examples = []
    for symbol, terms in title_terms.items():
        if ("/" not in symbol or symbol.endswith("/00")) and (labels := ipc_labels([symbol], language)):
            views = (terms, title_terms.get(symbol[:4], ""), "")
            examples.append(Example(Sample(("", "", ""), views, language), labels))
    return examples
