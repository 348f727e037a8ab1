"""`boltseye sheet`: the page on which one photo gives millimetres."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from boltseye.cli.printing import PdfPage
from boltseye.metrology import sheet

PAPERS_MM = {"a4": (297, 210), "letter": (279.4, 215.9)}


class Paper(StrEnum):
    A4 = "a4"
    LETTER = "letter"


def command(
    output: Annotated[Path, typer.Option("--out", "--output", "-o", help="The PDF to write.")] = Path(
        "sheet.pdf"
    ),
    paper: Annotated[Paper, typer.Option(case_sensitive=False, help="The printer's paper.")] = Paper.A4,
) -> None:
    """Write the sheet to lay parts on: one photo of it gives their millimetres and sizes."""
    page = PdfPage(np.array(PAPERS_MM[paper]), centre_mm=np.zeros(2))
    page.fill(sheet.black_patches_mm())
    ruler = f"{sheet.RULER_MM:g} mm"
    page.write(
        (0, sheet.WORDS_Y_MM + 1),
        "boltseye sheet: lay the parts in the blank middle, apart, and photograph the whole page from above.",
    )
    page.write(
        (0, sheet.WORDS_Y_MM - 2.5),
        f"Print at actual size. If the ruler below is not {ruler} long, give its length as --ruler-mm.",
    )
    ruler_y_mm = sheet.WORDS_MM[1] / 2 - sheet.WORDS_Y_MM - 0.5
    page.ruler(
        (-sheet.RULER_MM / 2, ruler_y_mm), along=(1, 0), outwards=(0, -1), length_mm=int(sheet.RULER_MM)
    )
    page.save(output, "sheet")
    print(f"wrote {output}")
    print(
        f"Print it on {paper.capitalize()} at actual size (100%), and check that its ruler measures {ruler}."
    )
    print("A print that is 3% too small makes every result 3% too large, unless you give --ruler-mm.")
