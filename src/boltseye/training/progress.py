"""A progress bar that counts steps. Lightning's own counts epochs, which an endless stream does not have."""

from typing import Any

import lightning
from rich import progress


class StepBar(lightning.Callback):
    def on_train_start(self, trainer: lightning.Trainer, _: Any) -> None:
        self._bar = progress.Progress(
            "Step",
            progress.MofNCompleteColumn(),
            progress.BarColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            progress.TextColumn("{task.description}"),
            disable=not trainer.is_global_zero,
        )
        self._task = self._bar.add_task("", total=trainer.max_steps, completed=trainer.global_step)
        self._bar.start()

    def on_train_batch_end(self, trainer: lightning.Trainer, pl_module: Any, *_: Any, **__: Any) -> None:
        loss = sum(pl_module.latest.values())
        self._bar.update(self._task, completed=trainer.global_step, description=f"loss {loss:.3f}")

    def on_train_end(self, *_: Any) -> None:
        self._bar.stop()

    def on_exception(self, trainer: lightning.Trainer, _: Any, exception: BaseException) -> None:
        if hasattr(self, "_bar"):  # or the terminal is left without its cursor
            self._bar.stop()
        if isinstance(exception, KeyboardInterrupt) and trainer.is_global_zero:
            print("interrupted; the same command goes on, and repeats at most the last minute")
