"""The losses of a run over time, as a table and a picture."""

import csv
from collections import defaultdict
from pathlib import Path
from typing import Any

import lightning
import numpy as np
from matplotlib.figure import Figure

ROW_EVERY_STEPS = 20


class Curves(lightning.Callback):
    """Its rows live in the checkpoint, so a resumed run has neither gaps nor repeats."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rows: list[dict[str, float]] = []
        self.recent: dict[str, list[float]] = defaultdict(list)

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rows = state_dict["rows"]

    def on_train_batch_end(self, trainer: lightning.Trainer, pl_module: Any, *_: Any, **__: Any) -> None:
        for name, loss in pl_module.latest.items():
            self.recent[name].append(loss)
        if trainer.global_step % ROW_EVERY_STEPS == 0 or trainer.global_step == trainer.max_steps:
            means = {name: round(float(np.mean(losses)), 4) for name, losses in self.recent.items()}
            self.rows.append({"step": trainer.global_step} | means)
            self.recent.clear()

    def on_save_checkpoint(self, trainer: lightning.Trainer, *_: Any, **__: Any) -> None:
        if not self.rows or not trainer.is_global_zero:
            return
        with (self.folder / "curves.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.DictWriter(file, list(self.rows[-1]))
            table.writeheader()
            table.writerows(self.rows)
        figure = Figure((7, 4))
        axes = figure.add_subplot(xlabel="step", ylabel="loss")
        for name in list(self.rows[-1])[1:]:
            axes.plot(
                [row["step"] for row in self.rows], [row.get(name, np.nan) for row in self.rows], label=name
            )
        axes.legend()
        figure.savefig(self.folder / "curves.png")
