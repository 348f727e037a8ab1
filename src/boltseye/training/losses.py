"""How wrong each network is. A target of NaN is something the label does not say, and costs nothing."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from boltseye.detection.model_format import CELL_PX, SIZE_UNIT_PX
from boltseye.parts.kinds import Kind

Tensors = dict[str, Tensor]
LABEL_WEIGHT = 4  # of a user's label against a kind: the gauge can mend a wrong kind, but not a wrong label


def detector_losses(outputs: Tensors, batch: Tensors, kinds: tuple[Kind, ...]) -> Tensors:
    shares = batch["share"] / batch["share"].sum().clamp(min=20)
    logits = outputs["score"].flatten()
    surprise = binary_cross_entropy_with_logits(logits, batch["score"], reduction="none")
    focus = (logits.sigmoid() - batch["score"]).square() + 0.01  # easy cells far outnumber the rest

    cells = outputs["score"][0].numel()
    images, rows, columns = (
        batch["cell"] // cells,
        *torch.unravel_index(batch["cell"] % cells, outputs["score"].shape[2:]),
    )
    answers = {name: output[images, :, rows, columns] for name, output in outputs.items() if name != "score"}

    # An offset matters in proportion to the part: to its width for the outline, to its sides for the box.
    sides_px = (batch["size"].exp() * SIZE_UNIT_PX).nan_to_num(1)
    scales_px = torch.cat([(sides_px[:, :1] * sides_px[:, 1:2]).sqrt().expand(-1, 2), sides_px[:, 2:]], dim=1)
    offsets = _error(answers["offset"], batch["offset"]).abs() * CELL_PX / (scales_px + 6)
    sizes = _error(answers["size"], batch["size"]).abs() * shares.new_tensor([1.5, 1, 0.6, 0.6])
    headings = (
        _error(answers["heading"].view_as(batch["heading"]), batch["heading"]).square().sum(-1) + 1e-3
    ).sqrt()
    is_plain = batch["kind"].new_tensor([not kind.label for kind in kinds])
    kind_weights = torch.where((batch["kind"] & is_plain).any(dim=1), 1, LABEL_WEIGHT)
    return {
        "score": 1.6 * (surprise * focus * batch["score_weight"]).sum() / batch["share"].sum().clamp(min=20),
        "kind": (shares * kind_weights) @ _kind_loss(answers["kind"], batch["kind"], kinds) * 0.35,
        "offset": shares @ offsets.sum(1) * 1.6,
        "size": shares @ sizes.sum(1),
        "heading": shares @ (headings * shares.new_tensor([0.6, 1.0, 0.25, 0.2, 0.2])).sum(1),
    }


def gauge_losses(outputs: Tensors, batch: Tensors, kinds: tuple[Kind, ...]) -> Tensors:
    outputs = {name: output.flatten(1) for name, output in outputs.items()}
    state = binary_cross_entropy_with_logits(outputs["state"], batch["state"].nan_to_num(), reduction="none")
    stacked = binary_cross_entropy_with_logits(
        outputs["stacked"], batch["stacked"].nan_to_num(), reduction="none"
    )
    is_part = batch["kind"].any(dim=1)

    errors = {
        name: _error(outputs[name], batch[name]) for name in ("middle", "reach", "corner", "size", "rest")
    }
    # What is wanted of a flat part is its top face, the one that is plainly seen.
    errors["reach"] = errors["reach"] + errors["middle"] * ~batch["lying"][:, None]
    corner = (errors["corner"].square().sum(1, keepdim=True) + 1e-5).sqrt()
    misses = torch.cat(
        [errors["middle"].abs().mean(1, keepdim=True), errors["reach"].abs(), corner, errors["size"].abs()], 1
    )
    known = ~torch.cat(
        [batch["middle"][:, :1], batch["reach"], batch["corner"][:, :1], batch["size"]], 1
    ).isnan()
    known[:, 3] = ~batch["corner"].isnan().all(dim=1)
    # A Laplace likelihood. The spread learns the error's size; the estimate learns more from clear crops.
    spreads = outputs["spread"].clamp(-6, 3)
    weights = misses.new_tensor([2.0, 1.1, 1.3, 0.7, 2.2, 1.2, 0.6]) * (0.55 - 0.25 * spreads.detach()).exp()
    estimates = (misses * weights * known).mean(0)
    return {
        "state": (state * ~batch["state"].isnan()).mean(0) @ state.new_tensor([1.5, 0.7, 1]),
        "kind": (_kind_loss(outputs["kind"], batch["kind"], kinds) * is_part).mean(),
        "middle": estimates[0],
        "reach": estimates[1:3].sum(),
        "corner": estimates[3],
        "size": estimates[4:].sum() + 2 * errors["rest"].abs().mean(),
        "stacked": 1.5 * (stacked * ~batch["stacked"].isnan()).mean(),
        "squash": _error(outputs["squash"], batch["squash"]).abs().mean(),
        "detail": 0.5 * _error(outputs["detail"], batch["detail"]).abs().mean(),
        "spread": 0.1 * ((misses.detach() * (-spreads).exp() + spreads) * known).mean(0).sum(),
    }


def _error(answer: Tensor, target: Tensor) -> Tensor:
    return (answer - target.nan_to_num()) * ~target.isnan()


def _kind_loss(logits: Tensor, allowed: Tensor, kinds: tuple[Kind, ...]) -> Tensor:
    """Any allowed kind is right; a wrong family costs twice."""
    related = logits.new_tensor(
        [[(a.family or a.name) == (b.family or b.name) for b in kinds] for a in kinds]
    )
    log_chances = logits.log_softmax(dim=1)
    masks = allowed, allowed.float() @ related > 0
    return -sum(log_chances.masked_fill(~mask, -1e4).logsumexp(dim=1) for mask in masks)  # type: ignore[return-value]
