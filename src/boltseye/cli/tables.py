"""The lab's tables on a terminal."""

import rich.table
from rich.console import Console
from rich.text import Text

from boltseye.lab.report import Table, text


def print_table(table: Table) -> None:
    shown = rich.table.Table(
        *(rich.table.Column(Text(one), overflow="fold") for one in table.header), box=None
    )
    for row in table.rows:
        shown.add_row(*(Text(text(cell)) for cell in row))
    Console().print(shown)
