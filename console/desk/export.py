"""Feedback as training files."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from search.index import Index
from tasks.dossier import gather_art
from tasks.feedback import all_feedback

SYMBOLS, CITATIONS = "symbols.jsonl", "citations.jsonl"


def export_feedback(index: Index, folder: Path) -> dict[Path, int]:
    """Write the two files, readable by their owner only, and count their lines.

    An earlier export is replaced only once this one is whole.
    """
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    names = (SYMBOLS, CITATIONS)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        counts = Counter[str]()
        with ExitStack() as stack:
            files = {
                name: stack.enter_context(Path(scratch, name).open("w", encoding="utf-8")) for name in names
            }
            for name, line in _lines(index):
                files[name].write(f"{line}\n")
                counts[name] += 1
        for name in names:
            Path(scratch, name).chmod(0o600)
            Path(scratch, name).replace(folder / name)
    return {folder / name: counts[name] for name in names}


def _lines(index: Index) -> Iterator[tuple[str, str]]:
    for feedback, filing in all_feedback(index):
        if feedback.symbols:
            yield SYMBOLS, filing.event.model_copy(update={"ipc": feedback.symbols, "cpc": []}).to_json()
        if cited := [art.hit.id for art in gather_art(index, filing.event, [], feedback) if art.is_cited]:
            yield CITATIONS, json.dumps({"query": filing.event.id, "cited": cited}, ensure_ascii=False)
