"""Can the map of specific effects find kinds that the model was never taught?

python -m benchmarks.specific_effects DATA MODEL.safetensors

The model is trained, if the file is missing, without six kinds: no word list entry for them, and no labelled
patent that states one. Each kind's score is its best F over the groups of patents, weighted by its size.
"""

import argparse
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.effects import SEEDS, row, text_of, timed
from models.effects.clustering.specific import map_wordings
from models.effects.extraction.labels import SHIPPED_LABELS, ReferencePatent, read_labels
from models.effects.extraction.model import EffectModel
from models.effects.extraction.training import train_effects
from models.effects.extraction.wording import effect_texts, wordings_of
from models.effects.extraction.words import Attribute, Role, WordList
from models.encoder import load_encoder
from patsift.commands.options import training_events
from patsift.readers import read_rows
from schemas.event import Event
from schemas.settings import Settings
from tasks.stages.effects import effects_of

HELD_OUT = {"comfort", "compactness", "cost", "energy", "sealing", "thermal"}
_COUNTS = (10, 20, 40, 80)


class ReducedWordList(WordList):
    def __init__(self) -> None:
        super().__init__()
        self.attributes = [attribute for attribute in self.attributes if attribute.kind not in HELD_OUT]

    def _add(self, listed: str, role: Role, attribute: Attribute | None) -> None:
        if not attribute or attribute.kind not in HELD_OUT:
            super()._add(listed, role, attribute)


def train_without_kinds(data: Path, path: Path) -> None:
    held_out = [data / "effects/zh_dev.jsonl", data / "effects/zh_incoming.jsonl"]
    held_out += [data / "en/citations_dev.jsonl", data / "en/queries_incoming.jsonl.gz"]
    events = training_events([data / "zh/backfile.jsonl.gz", data / "en/backfile.jsonl.gz"], held_out)
    labels = {
        key: labelled
        for key, labelled in read_labels(SHIPPED_LABELS).items()
        if all(HELD_OUT.isdisjoint(kinds) for *_, kinds in labelled.spans)
    }
    texts = {event.key: text_of(event) for event in events if event.abstract}
    train_effects(texts, labels, ReducedWordList(), load_encoder(Settings()), epochs=3).save(path)


def held_out_f(
    patents: Sequence[ReferencePatent], owners: Sequence[int], groups: Sequence[Hashable]
) -> float:
    """`owners` and `groups` give each stated effect's patent and group. -1 is no group."""
    members = defaultdict(set)
    for owner, group in zip(owners, groups, strict=True):
        if group != -1:
            members[group].add(owner)
    scores, sizes = [], []
    for kind in HELD_OUT:
        true = {number for number, patent in enumerate(patents) if kind in patent.effects}
        scores.append(max(2 * len(true & found) / (len(true) + len(found)) for found in members.values()))
        sizes.append(len(true))
    return float(np.average(scores, weights=sizes))


def compare(name: str, model: EffectModel, patents: Sequence[ReferencePatent]) -> None:
    owners, texts = [], []
    for number, (patent, found) in enumerate(zip(patents, model.read([*map(text_of, patents)]), strict=True)):
        event = Event(id=patent.id, title=patent.title, abstract=patent.abstract)
        stated = effect_texts(event, effects_of(model.first_map, found)[0])
        owners += [number] * len(stated)
        texts += stated
    broad = held_out_f(patents, owners, [text.cluster for text in texts])
    points = np.stack([wording.vector for wording in wordings_of(model, texts)])
    worded = points.any(1)
    points, owners = points[worded], np.array(owners)[worded].tolist()

    def k_means(count: int) -> float:
        runs = [KMeans(count, random_state=seed).fit_predict(points).tolist() for seed in SEEDS]
        return float(np.mean([held_out_f(patents, owners, groups) for groups in runs]))

    maps, seconds = timed(lambda: [map_wordings(points, seed=seed)[0].tolist() for seed in SEEDS])
    count = round(np.mean([len(set(groups) - {-1}) for groups in maps]))
    som = float(np.mean([held_out_f(patents, owners, groups) for groups in maps]))
    best, best_count = max((k_means(tried), tried) for tried in (*_COUNTS, count))
    row(name, len(patents), broad, k_means(count), best, best_count, som, count, seconds / len(SEEDS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    options = parser.parse_args()
    if not options.model.exists():
        train_without_kinds(options.data, options.model)
    model = EffectModel.load(options.model, Settings())
    model.words = ReducedWordList()

    row("set", "patents", "broad map", "k-means, same k", "k-means, best k", "k", "ERCM-SOM", "groups", "s")
    dev = [ReferencePatent.model_validate(one) for one in read_rows(options.data / "effects/zh_dev.jsonl")]
    compare("Chinese scoring set", model, dev)
    labels = {key: one for key, one in read_labels(SHIPPED_LABELS).items() if one.complete and one.spans}
    for language in ("zh", "en"):
        events = training_events([options.data / language / "backfile.jsonl.gz"])
        labelled = [labels[event.key].reference(event) for event in events if event.key in labels]
        compare(f"labelled back file, {language}", model, labelled)


if __name__ == "__main__":
    main()
