"""Rescale the shipped detector's channels so that int8 loses less. In floating point, nothing changes.

python scripts/equalise_detector.py

A tensor in int8 has one range for all its channels, so a few large ones leave the others few steps. A channel
that is made smaller in one layer can be made larger again in the next (Xiao and others, SmoothQuant, 2023).
Run this after a change of the detector's weights, and before quantise_shipped.py.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from boltseye.deploy.range_pictures import range_pictures
from boltseye.detection.model_format import SHIPPED
from boltseye.detection.network import as_tensor
from boltseye.training.networks import PretrainedDetectorNet
from boltseye.training.weights import load_onnx, save_onnx

LEAST_SHARE = 0.25  # of the median channel's range: one that these pictures hardly reach may wake on others


class Link(NamedTuple):
    """Channels, with the layers that write them and those that read them."""

    writers: list[nn.Sequential]
    readers: list[nn.Sequential]
    output: nn.Module  # where they are largest


def links_of(net: PretrainedDetectorNet) -> Iterator[Link]:
    backbone = net.backbone
    chains = [[*backbone.down4, *backbone.down8]]
    chains += [list(block.layers) for block in (*backbone.down16, *backbone.down32)]
    for chain in chains:
        for writer, reader in itertools.pairwise(chain):
            yield Link([writer], [reader], writer)
    # The blocks of a stage all add to the same channels.
    after_stages = [backbone.down32[0].layers[0], net.from16], [net.from32]
    for stage, after in zip((backbone.down16, backbone.down32), after_stages, strict=True):
        writers = [block.layers[-1] for block in stage]
        readers = [block.layers[0] for block in stage[1:]]
        yield Link(writers, readers + after, stage)


def channel_ranges(
    net: nn.Module, outputs: list[nn.Module], pictures: list[np.ndarray]
) -> dict[nn.Module, torch.Tensor]:
    ranges = {}

    def note(module: nn.Module, _: object, features: torch.Tensor) -> None:
        largest = features.abs().amax(dim=(0, 2, 3))
        ranges[module] = torch.maximum(largest, ranges.get(module, largest))

    hooks = [output.register_forward_hook(note) for output in outputs]
    for picture in pictures:
        net(torch.from_numpy(as_tensor(picture[None])))
    for hook in hooks:
        hook.remove()
    return ranges


def equalise(link: Link, ranges: torch.Tensor) -> None:
    """Weights are rounded too, so a reader that mixes the channels takes only half of the difference."""
    divisors = _relative(ranges)
    mixing = [reader[0].weight for reader in link.readers if reader[0].groups == 1]
    if mixing:
        shares = [weights.abs() / weights.abs().amax(dim=(1, 2, 3), keepdim=True) for weights in mixing]
        usual_shares = torch.cat(shares).square().mean(dim=(0, 2, 3)).sqrt()
        divisors = (divisors / _relative(usual_shares)).sqrt()
    for _, normalisation, _ in link.writers:
        normalisation.weight /= divisors
        normalisation.bias /= divisors
    for convolution, _, _ in link.readers:
        shape = (1, -1, 1, 1) if convolution.groups == 1 else (-1, 1, 1, 1)
        convolution.weight *= divisors.view(shape)


def _relative(values: torch.Tensor) -> torch.Tensor:
    return (values / values.median()).clamp(min=LEAST_SHARE)


@torch.no_grad()
def main() -> None:
    net = load_onnx(SHIPPED["detector"], "detector").eval()
    pictures = range_pictures(SHIPPED["detector"], SHIPPED["gauge"])["detector"]
    links = list(links_of(net))
    ranges = channel_ranges(net, [link.output for link in links], pictures)
    for link in links:
        equalise(link, ranges[link.output])
    save_onnx(net, SHIPPED["detector"])


if __name__ == "__main__":
    main()
