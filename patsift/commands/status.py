"""`status`: backlog, index sizes and model versions."""

import json
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from patsift.commands import Commands
from schemas.errors import PatsiftError

if TYPE_CHECKING:
    from schemas.settings import Settings


def register(commands: Commands) -> None:
    commands.root.command()(status)


def status(as_json: Annotated[bool, Option("--json", help="One JSON object.")] = False) -> None:
    """Show the backlog, the index's size and the models' versions."""
    from schemas.settings import Settings

    settings = Settings()
    parts: dict[str, Callable[[Settings], dict[str, Any]]] = {"index": _index, "models": _models}
    if settings.broker_url:
        parts = {"queue": _queue, **parts}
    report, problems = {}, []
    for name, read in parts.items():
        try:
            report[name] = read(settings)
        except PatsiftError as error:
            problems.append(str(error))
    if as_json:
        print(json.dumps(report))
    else:
        for name, facts in report.items():
            print(name)
            for fact, value in facts.items():
                shown = f"{value:,}" if isinstance(value, int) else value or "none"
                print(f"  {fact.replace('_', ' '):<24}{shown}")
    if problems:
        raise PatsiftError("\npatsift: ".join(problems))


def _queue(settings: "Settings") -> dict[str, Any]:
    from workers.queue import topology
    from workers.queue.broker import connected

    with connected(settings) as channel:
        topology.declare(channel)
        waiting = topology.depths(channel)
        return {
            "events_waiting": waiting["intake"],
            "batches_waiting": waiting["work"],
            "dead_letters": waiting["dead"],
            "intakes": topology.consumers(channel, topology.INTAKE),
            "workers": topology.consumers(channel, topology.WORK),
        }


def _index(settings: "Settings") -> dict[str, Any]:
    from search import open_index
    from search.storage.backlog import cluster_backlog, refresh_backlog

    with closing(open_index(settings)) as index:
        found = index.status()
        waiting = {
            "results_to_refresh": refresh_backlog(index).size(),
            "filings_to_cluster": cluster_backlog(index).size(),
        }
    sizes = {str(side): count for side, count in found.documents.items()}
    facts = {"kind": found.kind, **sizes, **waiting, "bytes": found.bytes}
    return facts | {"encoder": found.encoder, "reindexing_to": found.reindexing_to}


def _models(settings: "Settings") -> dict[str, Any]:
    """The files that a worker started here would load: the office's own before the shipped ones."""
    from models.encoder.files import base_name
    from models.store import SHIPPED, find_weights, weights_id

    files = [*SHIPPED.glob("*.safetensors"), *settings.models_folder.glob("*.safetensors")]
    paths = [find_weights(settings, name) for name in sorted({file.stem for file in files})]
    origins = {
        path.stem: f"{weights_id(path)} ({'shipped' if path.parent == SHIPPED else 'own'})" for path in paths
    }
    return {"base_encoder": base_name(settings), **origins}
