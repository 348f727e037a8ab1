"""Builds the C: as images for a Blue Pill, and as a library that this PC can load."""

import ctypes
import hashlib
import importlib.metadata
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path

from boltseye.errors import UserError
from boltseye.files import require_replaceable, write_atomically
from boltseye.toolchain.firmware_formats import flash_contents, intel_hex
from boltseye.toolchain.firmware_header import FIRMWARE

IMAGE_MARK = b"camera_uart_start"  # a symbol in the .elf of each of our images
MAX_CONFIG_BYTES = 1_000_000
WARNINGS = ("-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-pedantic", "-Werror")  # for `strict` builds


class Image(StrEnum):
    RECEIVER = "receiver"
    SORTER = "sorter"


class Compiler(StrEnum):
    ZIG = "zig"
    GCC = "gcc"


# Every .c file in these folders is built, and every one of them is searched for headers.
_BOARD = ("link", "boards", "boards/bluepill")
FOLDERS = {
    Image.RECEIVER: ("boards/receiver",),
    Image.SORTER: ("control", "boards/sorter"),
}
HOST_FOLDERS = ("link", "boards", "control", "host")

_ZIG = (sys.executable, "-m", "ziglang", "cc")
_COMMON = ("-std=c99", "-ffreestanding", "-Werror=undef")
# zig takes -Oz for -Os unless it is passed straight to clang.
CORTEX_M3 = {
    Compiler.ZIG: (*_ZIG, "-target", "thumb-freestanding-eabi", "-mcpu=cortex_m3", "-Os", "-Xclang", "-Oz"),
    Compiler.GCC: ("arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-nostdlib", "-Os"),
}
_IMAGE = ("-g", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "-Wl,--entry=Reset_Handler")
_LINKER_SCRIPT = "-Wl,-T,boards/bluepill/bluepill.ld"
_HOST = ("-O2", "-shared", "-nostdlib", "-mcpu=baseline", "-fno-stack-protector", "-mno-stack-arg-probe")


def build_image(
    image: Image,
    folder: Path,
    *,
    config: Path | None = None,
    compiler: Compiler = Compiler.ZIG,
    strict: bool = False,
) -> Path:
    """Write <image>.elf, .hex and .bin into the folder, and return the first."""
    image = Image(image)
    compiler = Compiler(compiler)
    _require_own_image(folder / f"{image}.elf")
    try:
        elf = compile_image(FOLDERS[image], _sources(image, config), compiler, strict)
    except UserError as error:  # the compiler knows the user's header by the name of ours
        ours = default_config(image).relative_to(FIRMWARE).as_posix()
        raise UserError(str(error).replace(ours, str(config or ours))) from None
    address, flash = flash_contents(elf)
    for suffix, data in ((".elf", elf), (".bin", flash), (".hex", intel_hex(address, flash))):
        write_atomically(folder / f"{image}{suffix}", data)
    return folder / f"{image}.elf"


def compile_image(
    folders: Sequence[str], sources: dict[str, bytes], compiler: Compiler = Compiler.ZIG, strict: bool = False
) -> bytes:
    """The .elf of the Blue Pill's start-up code and these folders of the sources."""
    program = CORTEX_M3[compiler]
    if not shutil.which(program[0]):
        raise UserError(
            f"{program[0]} is not on the PATH; install it, or build with zig, which is the default"
        )
    command = [*program, *_IMAGE, _LINKER_SCRIPT, *(WARNINGS if strict else ())]
    libraries = ["-lgcc"] if compiler == Compiler.GCC else []
    return _compile(command, (*_BOARD, *folders), sources, "image.elf", libraries)


def _require_own_image(elf: Path) -> None:
    """A .hex or a .bin holds no names, so it is ours only beside our .elf."""
    paths = [elf] if elf.exists() else [elf.with_suffix(".hex"), elf.with_suffix(".bin")]
    for path in paths:
        require_replaceable(path, IMAGE_MARK)


def build_host_library(*, config: Path | None = None, target: str | None = None) -> Path:
    """The link and the controller as a shared library. It is built once, and again when the C changes.

    `config` stands in for the sorter's header. `target` is a zig target, such as x86_64-windows-gnu.
    """
    command = [*_ZIG, *_HOST, *(("-target", target) if target else ())]
    sources = _sources(Image.SORTER, config)
    platform = target or sysconfig.get_platform()
    recipe = (command[len(_ZIG) :], platform, importlib.metadata.version("ziglang"), sorted(sources.items()))
    suffix = ".dll" if "windows" in platform or platform.startswith("win") else ".so"  # macOS loads either
    name = f"firmware-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}{suffix}"
    library = Path.home() / ".cache" / "boltseye" / name
    if not library.exists():
        built = _compile(command, HOST_FOLDERS, sources, f"firmware{suffix}", search=FOLDERS[Image.SORTER])
        if not library.exists():  # another process may have loaded it by now, and Windows then locks it
            write_atomically(library, built)
    return library


def load_host_library(config: Path | None = None) -> ctypes.CDLL:
    return ctypes.CDLL(str(build_host_library(config=config)))


def default_config(image: Image) -> Path:
    """The one header that holds an image's settings."""
    (header,) = (path for folder in FOLDERS[image] for path in (FIRMWARE / folder).glob("*config.h"))
    return header


def copy_config(image: Image, folder: Path) -> list[Path]:
    return _copy_out([default_config(image)], folder)


def copy_receiver(folder: Path) -> list[Path]:
    """The link's C and an example for ST's HAL, to add to a project of one's own."""
    return _copy_out(sorted([*FIRMWARE.glob("link/*.[ch]"), *FIRMWARE.glob("boards/hal/*.[ch]")]), folder)


def copy_text_parser(folder: Path) -> list[Path]:
    return _copy_out([FIRMWARE / "text" / "be_text.h"], folder)


def _copy_out(sources: Sequence[Path], folder: Path) -> list[Path]:
    copies = {folder / source.name: source.read_bytes() for source in sources}
    for copy, data in copies.items():
        if copy.exists() and copy.read_bytes() != data:
            raise UserError(
                f"{copy} exists and differs, and was left as it is; move it, or choose another folder"
            )
    for copy, data in copies.items():
        write_atomically(copy, data)
    return list(copies)


def read_sources() -> dict[str, bytes]:
    """All of firmware/, by each file's path in it."""
    paths = (path for path in FIRMWARE.rglob("*") if path.suffix in (".c", ".h", ".ld"))
    return {path.relative_to(FIRMWARE).as_posix(): path.read_bytes() for path in paths}


def _sources(image: Image, config: Path | None) -> dict[str, bytes]:
    sources = read_sources()
    if config:
        with config.open("rb") as file:
            text = file.read(MAX_CONFIG_BYTES + 1)
        if len(text) > MAX_CONFIG_BYTES or b"\0" in text:
            raise UserError(f"{config} is not a C header of under 1 MB; if it is in UTF-16, save it as UTF-8")
        sources[default_config(image).relative_to(FIRMWARE).as_posix()] = text
    return sources


def _compile(
    command: Sequence[str],
    folders: Sequence[str],
    sources: dict[str, bytes],
    output: str,
    libraries: Iterable[str] = (),
    search: Iterable[str] = (),
) -> bytes:
    """Works on a copy, so that the compiler sees only short ASCII paths, wherever the user's files are."""
    units = sorted(name for name in sources if name.endswith(".c") and name.rpartition("/")[0] in folders)
    includes = [f"-I{folder}" for folder in (*folders, *search)]
    with tempfile.TemporaryDirectory(prefix="boltseye-") as scratch:
        for name, data in sources.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(data)
        done = subprocess.run(
            [*command, *_COMMON, *includes, *units, *libraries, "-o", output],
            cwd=scratch,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode != 0:
            raise UserError("the firmware does not compile:\n" + "\n".join(done.stderr.splitlines()[:30]))
        return Path(scratch, output).read_bytes()
