"""Makes the data files of `schemas.patents.scheme`: the tree, and the retired symbols' successors.

python -m patsift.training.scheme_tree --scheme FILE... --patents FILE... [--exclude IDS] --output FOLDER

Each row of a scheme file has `code`, `parent`, `in_2026`, and `title_zh`, `title_en` or both.
"""

import argparse
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from models.encoder import load_encoder
from patsift.commands.options import training_events
from patsift.readers import read_rows
from patsift.training.labelled import fill_vectors
from patsift.training.successors import SchemeEntry, learn_successors
from schemas.patents.scheme import EDITION
from schemas.settings import Settings
from search.document import make_document

# The rows were parsed from CNIPA's printed edition. That cut some symbols short, ...
_CUT_SHORT = frozenset(["G01N33/5750", *(f"G01N23/200{digit}" for digit in "0123469")])
# ... and lost others, which then look retired: in section E, and in G01N23/20.
_LOST = ("E", "G01N23/200")
_PARENTS = {
    "G06F18/23211": "G06F18/2321",
    "G06F18/23213": "G06F18/2321",
    **{f"G01N33/{digits}": "G01N33/53" for digits in ("576", "577", "579")},
    **{f"G01N33/575{digit}": "G01N33/575" for digit in "12345"},
}


def read_scheme(files: Sequence[Path]) -> dict[str, SchemeEntry]:
    rows = [row for file in files for row in read_rows(file)]
    entries = {row["code"]: _entry(row) for row in rows if row["code"] not in _CUT_SHORT}
    for symbol, parent in _PARENTS.items():
        entries[symbol] = entries.get(symbol, SchemeEntry(parent, True, "", ""))._replace(parent=parent)
    return entries


def _entry(row: Mapping[str, Any]) -> SchemeEntry:
    symbol, parent = row["code"], row["parent"] or ""
    if parent in _CUT_SHORT or symbol.startswith("G01N23/200"):
        parent = "G01N33/50" if parent == "G01N33/5750" else "G01N23/20"
    current = row["in_2026"] or symbol.startswith(_LOST)
    return SchemeEntry(parent, current, row["title_zh"] or "", row["title_en"] or "")


def tree_lines(entries: Mapping[str, SchemeEntry]) -> list[str]:
    subgroups = defaultdict(list)
    for symbol, entry in sorted(entries.items()):
        stem, _, digits = symbol.partition("/")
        if entry.current and digits:
            under = "" if entry.parent.endswith("/00") else f"<{entry.parent.partition('/')[2]}"
            subgroups[stem].append(symbol if digits == "00" else digits + under)
    in_order = sorted(subgroups, key=lambda stem: (stem[:4], int(stem[4:])))
    return [
        f"# IPC {EDITION}. A line is a main group and its subgroups. 06<04 says that /06 stands under /04.",
        *(" ".join(subgroups[stem]) for stem in in_order),
    ]


def retired_lines(successors: Mapping[str, Sequence[str]]) -> list[str]:
    return [
        "# A line is a retired symbol and its likeliest successors. They are learned, not WIPO's own.",
        *(" ".join([symbol, *successors[symbol]]) for symbol in sorted(successors)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheme", type=Path, nargs="+", required=True)
    parser.add_argument("--patents", type=Path, nargs="+", required=True)
    parser.add_argument("--exclude", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()

    settings = Settings()
    encoder, entries = load_encoder(settings), read_scheme(options.scheme)
    events = training_events(options.patents, options.exclude)
    patents = [make_document("published", event, None) for event in events if event.ipc]
    fill_vectors(settings, encoder, patents)
    successors = learn_successors(entries, patents, encoder)
    for name, lines in (("tree.txt", tree_lines(entries)), ("retired.txt", retired_lines(successors))):
        (options.output / name).write_text("\n".join(lines) + "\n", encoding="ascii")


if __name__ == "__main__":
    main()
