"""MobileNetV4-Conv-Small (Qin and others, 2024), up to its features at stride 32.

Its weights learnt from a million real photos, which no renderer can stand in for.
`scripts/pretrained_detector.py` puts them into a detector.
"""

from typing import Self

import torch
from torch import Tensor, nn


class FullPrecisionConv2d(nn.Conv2d):
    """Learns in float32 while the rest of the network learns in bfloat16."""

    def forward(self, features: Tensor) -> Tensor:
        if not self.training:
            return super().forward(features)
        with torch.autocast(features.device.type, enabled=False):
            return super().forward(features.float()).to(features.dtype)


def layer(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    # These two choices halve the time of a training step on a CPU, where some gradients have no fast code.
    kind = FullPrecisionConv2d if groups > 1 and stride > 1 else nn.Conv2d
    convolution = kind(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    convolution.requires_grad_(kernel < 5)
    return nn.Sequential(
        convolution,
        nn.BatchNorm2d(outputs, momentum=0.03),
        nn.ReLU(inplace=True) if relu else nn.Identity(),
    )


class InvertedBottleneck(nn.Module):
    """Widen, filter each channel by itself, and narrow again. A kernel of 0 leaves that filter out."""

    def __init__(self, inputs: int, wide: int, outputs: int, first_kernel: int, middle_kernel: int) -> None:
        super().__init__()
        self.keeps_shape = inputs == outputs
        stride = 1 if self.keeps_shape else 2
        self.layers = nn.Sequential()
        if first_kernel:
            self.layers.append(layer(inputs, inputs, first_kernel, groups=inputs, relu=False))
        self.layers.append(layer(inputs, wide))
        if middle_kernel:
            self.layers.append(layer(wide, wide, middle_kernel, stride, groups=wide))
        self.layers.append(layer(wide, outputs, relu=False))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features) if self.keeps_shape else self.layers(features)


class MobileNetV4(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # Edges and textures are the same in every photo, so these layers stay as they were trained.
        self.down4 = nn.Sequential(layer(3, 32, 3, 2), layer(32, 32, 3, 2), layer(32, 32))
        self.down4.requires_grad_(False).eval()
        self.down8 = nn.Sequential(layer(32, 96, 3, 2), layer(96, 64))
        self.down16 = nn.Sequential(
            InvertedBottleneck(64, 192, 96, 5, 5),
            *(InvertedBottleneck(96, 192, 96, 0, 3) for _ in range(4)),
            InvertedBottleneck(96, 384, 96, 3, 0),
        )
        self.down32 = nn.Sequential(
            InvertedBottleneck(96, 576, 128, 3, 3),
            InvertedBottleneck(128, 512, 128, 5, 5),
            InvertedBottleneck(128, 512, 128, 0, 5),
            InvertedBottleneck(128, 384, 128, 0, 5),
            InvertedBottleneck(128, 512, 128, 0, 3),
            InvertedBottleneck(128, 512, 128, 0, 3),
        )

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.down4.eval()  # its statistics are frozen too
        return self

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at8 = self.down8(self.down4(images))
        at16 = self.down16(at8)
        return at8, at16, self.down32(at16)
