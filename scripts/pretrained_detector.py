"""Write an untrained detector whose backbone has its ImageNet weights, for `boltseye train --from`.

pip install huggingface_hub safetensors
python scripts/pretrained_detector.py start.onnx
"""

import re
import sys
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from boltseye.training.networks import PretrainedDetectorNet
from boltseye.training.weights import save_onnx

SOURCE = "timm/mobilenetv4_conv_small.e2400_r224_in1k"  # Apache-2.0
MEAN = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
STD = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)
STEPS = ("conv", "dw_start.conv", "pw_exp.conv", "dw_mid.conv", "pw_proj.conv")  # within a block

published = load_file(hf_hub_download(SOURCE, "model.safetensors"))
blocks = [f"blocks.{stage}.{block}.{step}" for stage in range(4) for block in range(6) for step in STEPS]
names = ["conv_stem"] + [name for name in blocks if f"{name}.weight" in published]

net = PretrainedDetectorNet()
convolutions = [module for module in net.backbone.modules() if isinstance(module, torch.nn.Conv2d)]
norms = [module for module in net.backbone.modules() if isinstance(module, torch.nn.BatchNorm2d)]
for name, convolution, norm in zip(names, convolutions, norms, strict=True):
    norm_name = re.sub(r"conv(_stem)?$", "bn" if "w_" in name else "bn1", name)
    convolution.load_state_dict({"weight": published[f"{name}.weight"]})
    norm.load_state_dict({key: published[f"{norm_name}.{key}"] for key in norm.state_dict()})

# The published network wants its input standardised. Ours takes 0 to 1, so the first layer does that.
convolutions[0].weight /= STD
norms[0].running_mean += (convolutions[0].weight * MEAN).sum(dim=(1, 2, 3))
save_onnx(net, Path(sys.argv[1]))
