"""Feedback as training files."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from patsift.desk.feedback import all_feedback
from patsift.desk.references import gather_references
from patsift.output import private_file
from search.index import Index
from search.prior_art.rules import rules_for

SYMBOLS, CITATIONS = "symbols.jsonl", "citations.jsonl"


def export_feedback(index: Index, folder: Path, office: str | None) -> dict[Path, int]:
    """Write the two files, readable by their owner only, and count their lines.

    An earlier export is replaced only once this one is whole.
    """
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    names = (SYMBOLS, CITATIONS)
    counts = Counter[str]()
    with ExitStack() as stack:
        files = {name: stack.enter_context(private_file(folder / name)) for name in names}
        for name, line in _lines(index, office):
            files[name].write(f"{line}\n".encode())
            counts[name] += 1
    return {folder / name: counts[name] for name in names}


def _lines(index: Index, office: str | None) -> Iterator[tuple[str, str]]:
    for feedback, filing in all_feedback(index):
        if feedback.symbols:
            yield SYMBOLS, filing.event.model_copy(update={"ipc": feedback.symbols, "cpc": []}).to_json()
        [rules] = rules_for(index, [filing], office)
        references, _ = gather_references(index, filing.event, rules, [], feedback)
        # D, L, O and T alone say nothing of relevance.
        if cited := [each.id for each in references if each.is_indexed and each.mark in ("X", "Y", "A")]:
            yield CITATIONS, json.dumps({"query": filing.event.id, "cited": cited}, ensure_ascii=False)
