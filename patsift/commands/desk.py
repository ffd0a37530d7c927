"""`serve`, `search`, `searches` and `feedback export`: the examiner's desk."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from patsift.commands import Commands
from schemas.errors import InvalidInputError


def register(commands: Commands) -> None:
    commands.root.command()(serve)
    commands.root.command()(search)
    commands.root.command()(searches)
    feedback = Typer(help="Examiners' corrections and marks.", no_args_is_help=True)
    feedback.command()(export)
    commands.root.add_typer(feedback, name="feedback")


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8750,
    host: Annotated[str, Option(help="Any address but loopback needs PATSIFT_DESK_PASSWORD.")] = "127.0.0.1",
    certificate: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Serve HTTPS with this PEM certificate.")
    ] = None,
    key: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Its private key, if in a file of its own.")
    ] = None,
    download: Annotated[bool, Option(help="Fetch the encoder if it is missing.")] = True,
) -> None:
    """Serve the examiner's pages and the HTTP API."""
    from patsift.desk.web.guard import access_for
    from schemas.settings import Settings

    settings = Settings()
    access_for(settings, host)  # Refuse before the slow imports.
    if key and not certificate:
        raise InvalidInputError("--key needs --certificate")
    from patsift.desk.web import server

    server.serve(settings, host=host, port=port, certificate=certificate, key=key, download=download)


def search(
    query: Annotated[
        list[str] | None,
        Argument(help="Words, operators, a claim, numbers or symbols. A lone - reads standard input."),
    ] = None,
    ipc: Annotated[list[str] | None, Option(help="Symbols at any level, separated by commas.")] = None,
    applicant: Annotated[list[str] | None, Option(help="A whole name, or words of one.")] = None,
    effect: Annotated[list[str] | None, Option(help="An effect cluster's id.")] = None,
    status: Annotated[list[str] | None, Option(help="published or pending.")] = None,
    language: Annotated[list[str] | None, Option(help="zh or en.")] = None,
    routing: Annotated[
        list[str] | None, Option(help="review (the work list), reviewed or automatic.")
    ] = None,
    year: Annotated[list[int] | None, Option(help="Of filing, or else of publication.")] = None,
    since: Annotated[str, Option(help="The first day, month or year.")] = "",
    until: Annotated[str, Option(help="The last day, month or year.")] = "",
    dated: Annotated[str, Option(help="The date for those two: publication, filing or priority.")] = "",
    against: Annotated[str, Option(help="Only what is citable against this filing.")] = "",
    exact: Annotated[bool, Option("--exact", help="Leave out what matches only by meaning.")] = False,
    deep: Annotated[bool, Option("--deep", help="Choose the closest documents inside the filters.")] = False,
    sort: Annotated[str, Option(help="relevance, newest, oldest or published.")] = "",
    page: int = 1,
    size: Annotated[int, Option(help="Documents on a page.")] = 10,
    json: Annotated[bool, Option("--json", help="Print what /api/search answers.")] = False,
    csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    save: Annotated[
        str | None, Option(metavar="NAME", help="Save it, to combine later as '#1 NOT #2'.")
    ] = None,
    examiner: Annotated[str | None, Option(help="Whose saved searches: the name given to the desk.")] = None,
) -> None:
    """Search the index, in either language. With no query, list the newest documents."""
    options = dict(locals())
    from pydantic import ValidationError

    from schemas.search_request import MAX_QUERY_LENGTH, SearchRequest, error_messages
    from schemas.settings import Settings

    settings = Settings()
    if json and csv:
        raise InvalidInputError("choose --json or --csv, not both")
    text = sys.stdin.read(2 * MAX_QUERY_LENGTH) if query == ["-"] else " ".join(query or [])
    try:
        search_request = SearchRequest(
            q=text, **{name: options[name] for name in SearchRequest.model_fields if name != "q"}
        )
    except ValidationError as error:
        raise InvalidInputError("; ".join(error_messages(error.errors()))) from None
    from patsift.desk.terminal import search_and_print

    search_and_print(
        settings, search_request, "json" if json else "csv" if csv else "text", examiner, save_as=save
    )


def searches(
    delete: Annotated[int | None, Option(metavar="NUMBER", help="Delete this one first.")] = None,
    examiner: Annotated[str | None, Option(help="Whose saved searches: the name given to the desk.")] = None,
) -> None:
    """List the saved searches."""
    from patsift.desk.terminal import print_saved
    from schemas.settings import Settings

    print_saved(Settings(), examiner, delete)


def export(folder: Annotated[Path, Argument(file_okay=False, help="Where the files go.")]) -> None:
    """Write examiners' feedback as the files that `patsift train` reads."""
    from patsift.desk.export import export_feedback
    from schemas.settings import Settings
    from search import open_index

    settings = Settings()
    with closing(open_index(settings)) as index:
        counts = export_feedback(index, folder, settings.office)
    for path, count in counts.items():
        print(f"{path}: {count:,} {'line' if count == 1 else 'lines'}")
    print("These may hold unpublished filings. Train on them, but never `patsift load` them: that publishes.")
