"""The two networks. Convolutions, ReLU and nearest upsampling only: all that an NPU does well."""

import torch
from torch import Tensor, nn

from boltseye.detection.model_format import DETECTOR_OUTPUTS, GAUGE_FEATURES, GAUGE_OUTPUTS
from boltseye.parts.kinds import KINDS, Kind
from boltseye.training.backbone import MobileNetV4


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = dilation * ((kernel - stride + 1) // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs, momentum=0.03),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.conv = conv(channels, channels, dilation=dilation)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.conv(features)


class Heads(nn.ModuleDict):
    def __init__(self, channels: int, outputs: dict[str, int], kinds: int) -> None:
        super().__init__({name: nn.Conv2d(channels, count or kinds, 1) for name, count in outputs.items()})
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=0.003)

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        if not self.training:
            return {name: head(features) for name, head in self.items()}
        # One product instead of several, and in full precision: bfloat16 is too coarse for a position.
        weights, biases = (torch.cat(tuple(self.parameters())[first::2]) for first in (0, 1))
        with torch.autocast(features.device.type, enabled=False):
            joined = nn.functional.linear(features.permute(0, 2, 3, 1).float(), weights.flatten(1), biases)
        counts = [head.out_channels for head in self.values()]
        return dict(zip(self, joined.permute(0, 3, 1, 2).split(counts, dim=1), strict=True))


class DetectorNet(nn.Module):
    """A one-stage, anchor-free YOLO: features at strides 8, 16 and 32, merged into one head at stride 8."""

    role = "detector"
    design: str  # its name in a model's metadata
    head_rate = 0.4  # of the learning rate

    def __init__(self, kinds: tuple[Kind, ...] = KINDS) -> None:
        super().__init__()
        self.kinds = kinds
        self.build_backbone()
        self.up16 = nn.Sequential(Residual(96), conv(96, 64, 1))
        self.up8 = nn.Sequential(conv(64, 64), conv(64, 96, 1))
        self.double_size = nn.Upsample(scale_factor=2)
        self.heads = Heads(96, DETECTOR_OUTPUTS, len(kinds))
        nn.init.constant_(self.heads["score"].get_parameter("bias"), -3)  # most cells hold nothing

    def build_backbone(self) -> None:
        raise NotImplementedError

    def features(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """64 channels at stride 8, and 96 at strides 16 and 32."""
        raise NotImplementedError

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        at8, at16, at32 = self.features(images)
        at16 = self.up16(at16 + self.double_size(at32))
        return self.heads(self.up8(at8 + self.double_size(at16)))


class PlainDetectorNet(DetectorNet):
    """The faster one, and the one that learns well from random weights."""

    design = "plain"

    def build_backbone(self) -> None:
        self.down8 = nn.Sequential(conv(3, 32, 4, 4), conv(32, 32), conv(32, 64, stride=2), Residual(64))
        self.down16 = nn.Sequential(conv(64, 96, stride=2), Residual(96), Residual(96))
        self.down32 = nn.Sequential(
            conv(96, 128, stride=2),
            Residual(128),
            Residual(128, 2),
            Residual(128),
            Residual(128, 2),
            conv(128, 96, 1),
        )

    def features(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at8 = self.down8(images)
        at16 = self.down16(at8)
        return at8, at16, self.down32(at16)


class PretrainedDetectorNet(DetectorNet):
    """The shipped one, which does better on real photos."""

    design = "mobilenetv4"

    def build_backbone(self) -> None:
        self.backbone = MobileNetV4()
        self.from8 = conv(64, 64, 1)
        self.from16 = conv(96, 96, 1)
        self.from32 = conv(128, 96, 1)

    def features(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at8, at16, at32 = self.backbone(images)
        return self.from8(at8), self.from16(at16), self.from32(at32)


class GaugeNet(nn.Module):
    """The second look: one crop in, one part's pose and dimensions out."""

    role = "gauge"
    design = "plain"
    head_rate = 0.08  # larger steps would shake its answers by more than the precision wanted of them

    def __init__(self, kinds: tuple[Kind, ...] = KINDS) -> None:
        super().__init__()
        self.kinds = kinds
        self.body = nn.Sequential(
            conv(3, 32, 4, 2),
            conv(32, 48, stride=2), Residual(48), Residual(48),
            conv(48, 80, stride=2), Residual(80), Residual(80),
            conv(80, 128, stride=2), Residual(128), conv(128, 96, 1),
            nn.Conv2d(96, 256, (3, 5), bias=False), nn.BatchNorm2d(256, momentum=0.03), nn.ReLU(),
        )  # fmt: skip
        self.mix = conv(256, 256, 1)
        self.heads = Heads(256, GAUGE_OUTPUTS, len(kinds))

    def forward(self, crops: Tensor) -> dict[str, Tensor]:
        features = self.body(crops)
        features = features + self.mix(features)
        return self.heads(features) | {GAUGE_FEATURES: features}


Net = DetectorNet | GaugeNet
