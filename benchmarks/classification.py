"""The papers' classifiers, the baselines and the default, on the same splits. Times are CPU seconds.

python -m benchmarks.classification DATA PART... [--patents N] [--tokens N] [--folds N]
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

from models.classifiers.albert.backbone import Backbone, open_backbone
from models.classifiers.albert.model import Design, train_albert
from models.classifiers.classifier import Classifier
from models.classifiers.examples import CLASS, SECTION, SUBCLASS, SUBGROUP, Neighbour, Sample, SymbolPath
from models.classifiers.interface import Method, ModelState, NeighbourCounts, Prediction
from models.classifiers.lda.model import train_lda
from models.classifiers.scoring import Outcomes
from models.classifiers.vote import Vote
from models.encoder import Encoder, load_encoder
from models.reranker.reranker import load_reranker
from patsift.readers.labelled import read_labelled
from patsift.training.classifier import Recipe, train_classifier
from patsift.training.labelled import Record, fill_vectors
from patsift.training.neighbourhood import with_known_neighbours
from schemas.batches import batched
from schemas.settings import Settings
from search import open_index
from search.prior_art.retrieval import retrieve
from tasks.stages.classify import find_neighbours, load_classifier, search_any_date, with_neighbours

LANGUAGES = ("zh", "en")
HEADS = (Design("bigru"), Design("mcfn"))
ABLATIONS = (Design("mcfn"), Design("mcfn", "no-attention"), Design("mcfn", "tcn"), Design("mcfn", "cnn"))
TIMED_FILINGS = 64


class Svm:
    """TF-IDF over character pairs and stems of title and abstract, and liblinear on the first subclass."""

    neighbour_counts = NeighbourCounts()

    def __init__(self, records: Sequence[Record]) -> None:
        self.words = TfidfVectorizer(analyzer=self._terms, sublinear_tf=True, min_df=2)
        rows = self.words.fit_transform([record.example.sample for record in records])
        # With no main code known, each listed subclass gets its share of the record.
        answers = [
            (row, symbol, 1 / len(right))
            for row, record in enumerate(records)
            for right in [record.labels.right(SUBCLASS)]
            for symbol in right
        ]
        places, symbols, shares = map(np.array, zip(*answers, strict=True))
        self.svm = LinearSVC(dual=True, tol=0.1, random_state=0).fit(rows[places], symbols, shares)
        self.svm.coef_ = np.asfortranarray(self.svm.coef_)
        known = {path[SUBCLASS]: path[: SUBCLASS + 1] for one in records for path in one.labels.paths}
        self.paths = [known[symbol] for symbol in self.svm.classes_]

    @staticmethod
    def _terms(sample: Sample) -> list[str]:
        return " ".join(sample.terms[:2]).split()

    def margins(self, samples: Sequence[Sample]) -> Iterator[dict[SymbolPath, float]]:
        for row in self.svm.decision_function(self.words.transform(samples)):
            yield {self.paths[place]: row[place] for place in np.argsort(-row)[:30]}

    def predict(self, samples: Sequence[Sample]) -> list[Prediction]:
        return [_softened(margins) for margins in self.margins(samples)]

    def stored(self) -> ModelState:
        return ModelState({}, {})


class Added(Vote):
    """The SVM's margins plus the neighbours' votes."""

    def __init__(self, svm: Svm) -> None:
        self.svm = svm

    def predict(self, samples: Sequence[Sample]) -> list[Prediction]:
        predictions = []
        for margins, vote in zip(self.svm.margins(samples), super().predict(samples), strict=True):
            least = min(margins.values())
            for path, share in vote.levels()[SUBCLASS].items():
                margins[path] = margins.get(path, least) + share
            predictions.append(_softened(margins))
        return predictions


def _softened(margins: dict[SymbolPath, float]) -> Prediction:
    powers = np.exp(5 * np.array(list(margins.values())))
    return Prediction(dict(zip(margins, (powers / powers.sum()).tolist(), strict=True)))


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def report(
    name: str, method: Method, samples: Sequence[Sample], test: Sequence[Record], seconds: float
) -> None:
    plain = len(set(test[0].labels.paths[0])) == 1
    results, spent = timed(partial(Classifier(name, method, plain=plain).classify, samples))
    if isinstance(backbone := getattr(method, "backbone", None), Backbone):
        # Time it as a worker would run it, with no states cached.
        memory, backbone.memory = backbone.memory, None
        spent = timed(partial(method.predict, samples[:TIMED_FILINGS]))[1] * len(samples) / TIMED_FILINGS
        backbone.memory = memory
    section, class_, subclass = (
        Outcomes.of(results, [record.labels for record in test], depth).score()
        for depth in (SECTION, CLASS, SUBCLASS)
    )
    whole = Outcomes.of(results, [record.labels for record in test], SUBCLASS if plain else SUBGROUP).score()
    print(
        f"| {name} | {section.top1:.3f} | {section.macro_f1:.3f} | {class_.top1:.3f} "
        f"| {subclass.top1:.3f} / {subclass.top3:.3f} | {whole.top1:.3f} / {whole.top5:.3f} "
        f"| {seconds:.0f} | {len(samples) / spent:,.0f} |",
        flush=True,
    )


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.settings = options, Settings()
        self.read = cache(self._read)
        self.encoder: Callable[[], Encoder] = cache(partial(load_encoder, self.settings))

    def _read(self, name: str) -> list[Record]:
        exclude = self.options.exclude if "backfile" in name else None
        records = read_labelled([self.options.data / f"{name}.jsonl.gz"], exclude).records
        random.Random(0).shuffle(records)
        return records

    def splits(self) -> Iterator[tuple[list[Record], list[Record], list[Sample]]]:
        for language in self.options.languages:
            train = self.read(f"{language}/backfile")[: self.options.patents]
            test = [one for one in self.read(f"{language}/dev") if one.labels.current][: self.options.tests]
            print(f"\n{language}: {len(train):,} to train on, {len(test):,} to score")
            print(
                "| method | section | its macro F1 | class | subclass, top 1 / 3 | subgroup, top 1 / 5 "
                "| training, s | filings/s |"
            )
            yield train, test, [record.example.sample for record in test]

    def searched(self, train: Sequence[Record], test: Sequence[Record]) -> list[Sample]:
        fill_vectors(self.settings, self.encoder(), [record.document for record in (*train, *test)])
        return [example.sample for example in with_known_neighbours(test, train, [1.0])[1.0]]

    def baselines(self) -> None:
        for train, test, _ in self.splits():
            samples = self.searched(train, test)
            svm, seconds = timed(partial(Svm, train))
            report("kNN on vectors", Vote(), [_fewer(sample) for sample in samples], test, 0)
            report("TF-IDF and SVM", svm, samples, test, seconds)
            report("both, added", Added(svm), [_fewer(sample) for sample in samples], test, seconds)

    def default(self) -> None:
        """Trained afresh on the split."""
        for train, test, _ in self.splits():
            samples = self.searched(train, test)
            trained, seconds = timed(partial(train_classifier, self.settings, train, Recipe()))
            report("default", trained.classifier.method, samples, test, seconds)
            if self.options.patents:
                whole = self.read(f"{test[0].document.event.language}/backfile")
                grown = self.searched(whole, test)
                report(
                    "default, whole back file loaded later", trained.classifier.method, grown, test, seconds
                )

    def shipped(self) -> None:
        """PATSIFT_CLASSIFIER as it stands, with the index of PATSIFT_HOME and with none."""
        classifier, idf = load_classifier(self.settings, self.encoder()), load_reranker(self.settings).idf
        method = classifier.method
        for _, test, _ in self.splits():
            documents = [record.document for record in test]
            fill_vectors(self.settings, self.encoder(), documents)
            bare = [record.example.sample for record in test]
            from_retrieval, of_any_date = [], []
            with closing(open_index(self.settings)) as index:
                for batch in batched(documents, self.settings.batch_size):
                    retrieved = retrieve(index, batch, idf=idf, sides=["published"], citations=False)
                    from_retrieval += find_neighbours(index, batch, retrieved)
                    of_any_date += search_any_date(index, batch)
            samples = with_neighbours(bare, from_retrieval, classifier)
            report("shipped", method, samples, test, 0)
            any_date = with_neighbours(bare, of_any_date, classifier)
            report("shipped, neighbours of any date", method, any_date, test, 0)
            report("shipped, empty index", method, bare, test, 0)
            words = [sample._replace(vector=None, by_vector=()) for sample in samples]
            report("shipped, words only", method, words, test, 0)

    def lda(self) -> None:
        for train, test, samples in self.splits():
            examples = [record.example for record in train]
            method, seconds = timed(
                partial(train_lda, examples, topics=self.options.topics, sweeps=self.options.sweeps)
            )
            report(f"hierarchical LDA, K {method.stored().facts['topics']}", method, samples, test, seconds)

    def backbone(self) -> Backbone:
        options = self.options
        return open_backbone(
            self.settings, options.encoder, max_tokens=options.tokens, frozen=not options.tune
        )

    def neural(self) -> None:
        for train, test, samples in self.splits():
            self._heads(HEADS, train, test, samples, self.backbone())

    def fudan(self) -> None:
        """Its accuracy stands in every column of levels."""
        records, backbone = self.read("fudan5"), self.backbone()
        folds = StratifiedKFold(5).split(records, [record.labels.paths[0][0] for record in records])
        for fold, parts in zip(range(self.options.folds), folds, strict=False):
            train, test = ([records[row] for row in part] for part in parts)
            print(f"\nfudan5, fold {fold + 1}: {len(train):,} to train on, {len(test):,} to score")
            self._heads(ABLATIONS, train, test, [record.example.sample for record in test], backbone)

    def _heads(
        self,
        designs: Sequence[Design],
        train: Sequence[Record],
        test: Sequence[Record],
        samples: Sequence[Sample],
        backbone: Backbone,
    ) -> None:
        """A frozen encoder's states are computed once, and their time is counted in every head's."""
        examples = [record.example for record in train]
        shared = 0.0
        if not self.options.tune:
            sequences = sorted(backbone.tokenise([example.sample for example in examples]), key=len)
            shared = timed(
                lambda: [len(backbone(sequences[row : row + 16])) for row in range(0, len(train), 16)]
            )[1]
        for design in designs:
            own = self.backbone() if self.options.tune else backbone
            method, seconds = timed(partial(train_albert, examples, own, design, epochs=self.options.epochs))
            report(" ".join(filter(None, design)), method, samples, test, shared + seconds)


def _fewer(sample: Sample) -> Sample:
    nearest: Sequence[Neighbour] = sample.by_vector[: Vote.neighbour_counts.by_vector]
    return sample._replace(by_vector=nearest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds zh/ and en/ with backfile and dev, and fudan5")
    parser.add_argument(
        "parts", nargs="+", choices=["baselines", "default", "shipped", "lda", "neural", "fudan"]
    )
    parser.add_argument("--languages", nargs="+", choices=LANGUAGES, default=LANGUAGES)
    parser.add_argument("--exclude", type=Path, nargs="+", help="ids to leave out of training")
    parser.add_argument("--patents", type=int, help="train on this many, drawn at random (default: all)")
    parser.add_argument("--tests", type=int, help="score this many (default: all)")
    parser.add_argument("--encoder", help="under the neural heads")
    parser.add_argument("--tune", action="store_true", help="train that encoder too, as the papers do")
    parser.add_argument("--tokens", type=int, default=Recipe().max_tokens)
    parser.add_argument("--epochs", type=int, default=Recipe().epochs)
    parser.add_argument("--folds", type=int, default=5, help="how many of fudan5's five to run")
    parser.add_argument("--topics", type=int)
    parser.add_argument("--sweeps", type=int, default=Recipe().sweeps)
    options = parser.parse_args()
    bench = Bench(options)
    for part in options.parts:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
