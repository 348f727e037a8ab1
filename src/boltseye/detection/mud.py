"""The .mud file: the INI that tells MaixPy which compiled files make up a model, and what they mean."""

import configparser
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from boltseye.errors import UserError
from boltseye.files import write_atomically
from boltseye.text_files import naming, read_text

MAX_FILE_BYTES = 1_000_000
# The loader's cache switches as the vendor advises when in doubt, and the colour order of our networks.
DEFAULT_EXTRA = {
    "input_type": "rgb",
    "input_cache": "true",
    "output_cache": "true",
    "input_cache_flush": "true",
    "output_cache_inval": "true",
    "output_layout": "nhwc",
}


def is_converted(model: Path) -> bool:
    return model.suffix.lower() == ".mud"


@dataclass(frozen=True)
class Mud:
    """File names are relative to the .mud."""

    model_npu: str | None  # built for the whole NPU: used when AI-ISP is off
    model_vnpu: str | None  # built for half of it: used when AI-ISP is on
    extra: dict[str, str]
    labels_file: str | None = None  # where `extra["labels"]` came from, if it was not written out

    @classmethod
    def for_network(cls, model_npu: str, model_vnpu: str, metadata: dict[str, str]) -> Self:
        """For one of our networks, compiled with U8 NHWC RGB input and NHWC outputs."""
        return cls(model_npu, model_vnpu, DEFAULT_EXTRA | metadata)

    @property
    def files(self) -> list[str]:
        """What must travel with it."""
        return [name for name in (self.model_npu, self.model_vnpu, self.labels_file) if name]

    def to_text(self) -> str:
        basic = {"type": "axmodel", "model_npu": self.model_npu, "model_vnpu": self.model_vnpu}
        ini = _Ini()
        ini["basic"] = {key: value for key, value in basic.items() if value}
        ini["extra"] = {key: " ".join(value.splitlines()) for key, value in self.extra.items()}
        text = io.StringIO()
        ini.write(text)
        return text.getvalue()

    def save(self, path: Path) -> None:
        write_atomically(path, self.to_text().encode())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Refuses a model for another chip. The compiled files need not exist yet: see `require_files`."""
        ini = _Ini()
        try:
            ini.read_string(_read(path), path.name)
        except configparser.Error as error:
            raise UserError(f"{path}: not a .mud file ({str(error).splitlines()[0]})") from None
        basic = dict(ini["basic"]) if "basic" in ini else {}
        chip = basic.get("type")
        if chip != "axmodel":
            whose = "for the first MaixCAM" if chip == "cvimodel" else f"of type {chip or 'unknown'}"
            raise UserError(
                f"{path}: this model is {whose}, and a MaixCAM2 runs only type axmodel; "
                "`boltseye export --target maixcam2` converts one"
            )
        extra = dict(ini["extra"]) if "extra" in ini else {}
        labels_file = extra["labels"] if extra.get("labels", "").lower().endswith(".txt") else None
        mud = cls(basic.get("model_npu"), basic.get("model_vnpu"), extra, labels_file)
        if not (mud.model_npu or mud.model_vnpu):
            raise UserError(f"{path}: [basic] names neither model_npu nor model_vnpu")
        strays = [name for name in mud.files if set(name.removeprefix("./")) & set("/\\:")]
        if strays:
            raise UserError(f"{path}: {strays[0]} must lie beside it, and be named without a folder")
        if labels_file:
            lines = _read(path.parent / labels_file).splitlines()
            extra["labels"] = ",".join(line.strip() for line in lines if line.strip())
        return mud

    def require_files(self, path: Path) -> None:
        missing = [name for name in self.files if not (path.parent / name).is_file()]
        if missing:
            raise UserError(f"{path}: {' and '.join(missing)} should lie beside it; has Pulsar2 been run?")


class _Ini(configparser.RawConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr  # the camera minds the letter case of keys


def _read(path: Path) -> str:
    with naming(path):
        return read_text(path, MAX_FILE_BYTES)
