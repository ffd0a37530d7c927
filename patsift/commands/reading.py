"""The options of the commands that read patent files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Files = Annotated[
    list[Path],
    Argument(exists=True, dir_okay=False, help="JSON, JSON Lines, CSV, a workbook or patent-office XML."),
]
Encoding = Annotated[str, Option(help="The files' text encoding, such as gb18030.")]
Column = Annotated[
    list[str] | None,
    Option(metavar="FIELD=HEADER", help="Take a field from this column or JSON key. May be repeated."),
]
DateOrder = Annotated[
    str | None,
    Option(
        metavar="dmy|mdy|ymd",
        help="How to read a date such as 01/02/2013.",
        show_default="as the column's other dates show",
    ),
]
Check = Annotated[bool, Option("--check", help="Read the files and report on them. Store and send nothing.")]
