"""Muon for convolution kernels. torch.optim.Muon takes matrices only.

Muon replaces each update by the nearest orthogonal matrix, so rare directions learn as fast as common ones.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.93


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for the kernels, and AdamW for the rest."""

    def __init__(self, groups: list[dict[str, Any]], lr: float) -> None:
        """The first group holds the kernels."""
        super().__init__(groups, lr, betas=(0.9, 0.99))

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        group = self.param_groups[0]
        for kernel in group["params"]:
            if kernel.grad is None:
                continue
            velocity = self.state[kernel].setdefault("exp_avg", torch.zeros_like(kernel))
            self.state[kernel].setdefault("step", torch.tensor(0.0))  # AdamW expects it when loading
            velocity.lerp_(kernel.grad, 1 - MOMENTUM)
            matrix = kernel.grad.lerp(velocity, MOMENTUM).flatten(1)
            rate = group["lr"] * 0.2 * max(matrix.shape) ** 0.5  # a step as large as AdamW's
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.sub_(_orthogonalised(matrix).view(kernel.shape), alpha=rate)
            kernel.grad = None  # so that AdamW passes over it
        super().step()
        return loss


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz iteration, with the published coefficients."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T.contiguous()
    x = (matrix / (matrix.norm() + 1e-12)).to(torch.bfloat16 if fast_bfloat16() else torch.float32)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


@cache
def fast_bfloat16() -> bool:
    """Without instructions for it, bfloat16 is many times slower than float32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
