"""A training run: a folder that holds its checkpoint, its curves and the model, and that can be resumed."""

import logging
import pickle
import warnings
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import cv2
import lightning
import numpy as np
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import Tensor

from boltseye.errors import UserError
from boltseye.training.curves import Curves
from boltseye.training.losses import Tensors, detector_losses, gauge_losses
from boltseye.training.networks import Net
from boltseye.training.optimiser import Muon, fast_bfloat16
from boltseye.training.progress import StepBar
from boltseye.training.stream import Batches
from boltseye.training.weights import save_onnx

CHECKPOINT = "checkpoint.ckpt"
SAVE_EVERY = timedelta(minutes=1)
MOST_WORKERS = 16
PRETRAINED_RATE = 0.12  # of the learning rate; faster, and the backbone forgets what real photos look like
LABEL_RATE = 25  # times the heads' rate, for the outputs of a user's labels: they start from nothing
FIXED_STATISTICS_SHARE = 0.6  # after this, a batch's own statistics would only jitter the gauge's answers
COOLING_SHARE = 0.6  # the learning rate is steady, then falls to nothing over this share of the steps


class Learner(lightning.LightningModule):
    def __init__(
        self, net: Net, batches: Batches, steps: int, rate: float, seed: int, model_path: Path
    ) -> None:
        super().__init__()
        self.net = net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.batches = batches
        self.steps = steps
        self.rate = rate
        self.seed = seed
        self.model_path = model_path

    @property
    def progress(self) -> float:
        return self.global_step / self.steps

    def train_dataloader(self) -> torch.utils.data.DataLoader:
        stream = _Stream(self.batches, (self.seed, self.global_step, self.global_rank))
        workers = torch.get_num_threads() // self.trainer.num_devices if self.device.type == "cuda" else 0
        return torch.utils.data.DataLoader(stream, batch_size=None, num_workers=min(workers, MOST_WORKERS))

    def training_step(self, batch: Tensors, _: int) -> Tensor:
        if self.net.role == "gauge" and self.progress > FIXED_STATISTICS_SHARE:
            for module in self.net.modules():
                module.training = not isinstance(module, torch.nn.BatchNorm2d)
        images = batch["images"].permute(0, 3, 1, 2)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=fast_bfloat16()):
            outputs = self.net(images.to(torch.bfloat16 if fast_bfloat16() else torch.float32) / 255)
        losses_of = gauge_losses if self.net.role == "gauge" else detector_losses
        losses = losses_of(outputs, batch, self.net.kinds)
        values = torch.stack(list(losses.values()))
        self.latest = dict(zip(losses, values.tolist(), strict=True))
        return values.sum()

    def configure_optimizers(self) -> Any:
        kernels, others, pretrained = [], [], []
        for name, parameter in self.net.named_parameters():
            if name.startswith("backbone"):
                pretrained.append(parameter)
            elif parameter.ndim == 4 and not name.startswith("heads"):
                kernels.append(parameter)
            else:
                others.append(parameter)
        groups = [{"params": kernels, "weight_decay": 0.06}, {"params": others, "weight_decay": 0.0}]
        if pretrained:
            groups.append({"params": pretrained, "weight_decay": 0.0})
        return Muon(groups, self.rate)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        warming = (self.global_step + 1) / min(100, self.steps / 10)
        cooling = (1 - self.progress) / COOLING_SHARE
        rate = self.rate * min(warming, cooling, 1)
        for group, share in zip(
            optimizer.param_groups, (1, self.net.head_rate, PRETRAINED_RATE), strict=False
        ):
            group["lr"] = rate * share

    def optimizer_step(self, *arguments: Any, **named: Any) -> None:
        """An optimiser has one rate for a whole tensor, so the labels' rows get larger steps here."""
        rows = [row for row, kind in enumerate(self.net.kinds) if kind.label]
        weights = self.net.heads["kind"].get_parameter("weight")
        before = weights.detach()[rows]
        super().optimizer_step(*arguments, **named)
        with torch.no_grad():
            weights[rows] = before + LABEL_RATE * (weights[rows] - before)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """A gauge's run of version 1 lacks the last heads. They join it untrained."""
        fresh = {
            name: value for name, value in self.state_dict().items() if name not in checkpoint["state_dict"]
        }
        checkpoint["state_dict"].update(fresh)
        numbers = checkpoint["optimizer_states"][0]["param_groups"][-1]["params"]
        numbers += range(numbers[-1] + 1, numbers[-1] + 1 + len(fresh))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self.trainer.is_global_zero:
            save_onnx(self.net, self.model_path)


class _Stream(torch.utils.data.IterableDataset):
    def __init__(self, batches: Batches, seed: tuple[int, ...]) -> None:
        self.batches, self.seed = batches, seed

    def __iter__(self) -> Iterator[dict[str, np.ndarray]]:
        worker = torch.utils.data.get_worker_info()
        cv2.setNumThreads(1)
        for batch in self.batches(np.random.default_rng((*self.seed, worker.id if worker else 0))):
            images = batch["images"]
            batch["images"] = cv2.cvtColor(images.reshape(-1, *images.shape[2:]), cv2.COLOR_BGR2RGB).reshape(
                images.shape
            )
            yield {
                name: array.astype(np.float32) if array.dtype == float else array
                for name, array in batch.items()
            }


def train(
    net: Net, batches: Batches, folder: Path, steps: int, rate: float, seed: int = 0, devices: int = 1
) -> Path:
    """Train to `steps` in all, going on from the folder's checkpoint if any. Returns the model's path."""
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning")
    checkpoint, model_path = folder / CHECKPOINT, folder / f"{net.role}.onnx"
    saver = ModelCheckpoint(
        folder, checkpoint.stem, train_time_interval=SAVE_EVERY, enable_version_counter=False
    )
    trainer = lightning.Trainer(
        max_steps=steps,
        devices=devices,
        logger=False,
        callbacks=[Curves(folder), saver, StepBar()],
        enable_progress_bar=False,
        enable_model_summary=False,
        use_distributed_sampler=False,
    )
    learner = Learner(net, batches, steps, rate, seed, model_path)
    trainer.fit(learner, ckpt_path=checkpoint if steps_done(folder) else None, weights_only=True)
    trainer.save_checkpoint(checkpoint)
    return model_path


def steps_done(folder: Path) -> int:
    """By the run in this folder, if there is one."""
    checkpoint = folder / CHECKPOINT
    if not checkpoint.exists():
        return 0
    try:
        return int(torch.load(checkpoint, map_location="cpu", weights_only=True)["global_step"])
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, TypeError):
        raise UserError(
            f"{checkpoint}: damaged, or holds more than numbers; start again with another --out"
        ) from None
