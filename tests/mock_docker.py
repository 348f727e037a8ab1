"""A `docker` and a `pulsar2` to put first on PATH, so that no test reaches a real engine.

The container is a plain shell. The compiler checks its configuration against the model and the pictures,
and writes an .axmodel that tests/maix_stand_in can run.
"""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path


def install(folder):
    """Returns the environment to use. MOCK_IMAGES lists its images; MOCK_FAILS names a build that fails."""
    folder.mkdir()
    for name in ("docker", "pulsar2"):
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "{__file__}" {name} "$@"\n')
        (folder / name).chmod(0o755)
    (folder / "docker.cmd").write_text("@exit /b 1\n")  # on Windows, an engine that is not running
    path = f"{folder}{os.pathsep}{os.environ['PATH']}"
    return {"PATH": path, "MOCK_IMAGES": "ubuntu:24.04 pulsar2:6.0", "TMPDIR": str(folder)}


def docker(verb, *arguments):
    images = os.environ["MOCK_IMAGES"].split()
    if verb == "images":
        return print(*images, sep="\n")
    assert verb == "run" and "-i" in arguments
    if arguments[-1] not in images:
        return 125
    source, target = arguments[arguments.index("-v") + 1].rsplit(":", 1)
    assert Path(source).is_absolute()
    script = sys.stdin.buffer.read().replace(target.encode(), b".")
    return subprocess.run(["sh"], input=script, cwd=source).returncode


def pulsar2(verb, *arguments):
    import onnx
    from PIL import Image

    options = dict(zip(arguments[::2], arguments[1::2], strict=True))
    assert (verb, options["--target_hardware"]) == ("build", "AX620E")
    if Path(options["--config"]).stem == os.environ.get("MOCK_FAILS"):
        return "NPUBackendError"
    config, model = json.loads(Path(options["--config"]).read_bytes()), onnx.load(options["--input"])
    shapes = {
        tensor.name: [side.dim_value for side in tensor.type.tensor_type.shape.dim]
        for tensor in (*model.graph.input, *model.graph.output)
    }
    (pictures,), (source,) = config["quant"]["input_configs"], config["input_processors"]
    batch, channels, height, width = shapes[source["tensor_name"]]
    assert (batch, channels) == (1, 3) and all(map(all, shapes.values()))
    assert (source["src_layout"], source["src_format"]) == ("NHWC", "RGB")
    assert all(len(one["dst_perm"]) == len(shapes[one["tensor_name"]]) for one in config["output_processors"])
    with tarfile.open(pictures["calibration_dataset"]) as archive:
        sizes = [Image.open(archive.extractfile(entry)).size for entry in archive]
    assert sizes == [(width, height)] * pictures["calibration_size"]
    built = {
        "width": width,
        "height": height,
        "dtype": {"U8": "UINT8"}[source["src_dtype"]],
        "divisor": pictures["calibration_std"][0],
        "nchw": any(one["dst_perm"] != [0, 2, 3, 1] for one in config["output_processors"]),
        "mode": config["npu_mode"],
    }
    compiled = json.dumps(built).encode() + b"\n" + model.SerializeToString()
    Path(options["--output_dir"], "compiled.axmodel").write_bytes(compiled)


if __name__ == "__main__":
    sys.exit({"docker": docker, "pulsar2": pulsar2}[sys.argv[1]](*sys.argv[2:]))
