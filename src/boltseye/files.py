"""The rules for stored files: which versions open, what may be replaced, and how to write without loss."""

import errno
import mmap
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from boltseye.errors import UserError

DRAFT_SUFFIX = ".unfinished-"  # and the id of the process that is writing it


def check_version(stated: object, newest: int, what: str) -> int:
    """The version that a file states, if this release can open it. A file that states none is version 1."""
    if stated is None:
        return 1
    number = re.fullmatch(r"([1-9][0-9]{0,5})(\.0)?", str(stated).strip())
    if not number:
        raise UserError(f"the {what}'s version must be a whole number such as {newest}, not {stated!r}")
    version = int(number[1])
    if version > newest:
        raise UserError(f"{what} version {version} is newer than {newest}; upgrade boltseye to open it")
    return version


def mark_of(command: str) -> bytes:
    """For the metadata of an output whose format has no mark of its own."""
    return f"made by boltseye {command}".encode()


def is_replaceable(path: Path, mark: bytes) -> bool:
    """A command replaces only its own output, which it knows by `mark`: bytes that it puts in each one."""
    if not path.is_file():
        return not path.exists()  # a folder, a device or a pipe stays what it is
    if path.stat().st_size == 0:
        return True
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(mark) >= 0


def require_replaceable(path: Path, mark: bytes) -> None:
    if not is_replaceable(path, mark):
        raise UserError(f"{path} exists, and this command did not make it; choose another name, or move it")


def write_output(path: Path, data: bytes, mark: bytes) -> None:
    """Write a file that the user named. Before long work, call `require_replaceable` as well."""
    assert mark in data, "the next run could not replace this file"
    require_replaceable(path, mark)
    write_atomically(path, data)


def write_atomically(path: Path, data: bytes) -> None:
    """A crash or a power cut leaves the old file or the new one, never half. It replaces any file."""
    make_folder(path.parent)
    draft = draft_of(path)
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:  # such as on Windows, while a viewer has the old file open
        error.filename = str(path)  # the user has never heard of the draft
        error.filename2 = None
        raise
    finally:
        draft.unlink(missing_ok=True)


def first_unused(folder: Path, names: Iterator[str]) -> Path:
    return next(folder / name for name in names if not (folder / name).exists())


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except FileExistsError as error:
        raise NotADirectoryError(errno.ENOTDIR, "is a file, but a folder is needed", error.filename) from None


def walk(root: Path) -> Iterator[Path]:
    """Every file but hidden ones. Linked folders are followed, once each."""
    seen = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        real = Path(folder).resolve()
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(folder, name) for name in sorted(files) if not name.startswith("."))


def require_new(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is in use, and nothing is ever overwritten: name a new folder")


@contextmanager
def new_folder(folder: Path, outside: Path | None = None) -> Iterator[Path]:
    """A draft that takes the folder's name once it is complete."""
    folder = folder.resolve()
    require_new(folder)
    if outside and folder.is_relative_to(outside.resolve()):
        raise UserError(
            f"{folder} is inside {outside}, and would be read as part of it: name a folder outside"
        )
    make_folder(folder.parent)
    _remove_abandoned_drafts(folder)
    draft = draft_of(folder)
    draft.mkdir()
    try:
        yield draft
        require_new(folder)
        if folder.exists():  # empty, and perhaps the working directory, which must stay
            for entry in list(draft.iterdir()):
                entry.rename(folder / entry.name)
        else:
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def draft_of(path: Path) -> Path:
    """Not hidden, so that the user sees what a killed command left."""
    return path.with_name(f"{path.name}{DRAFT_SUFFIX}{os.getpid()}")


def _remove_abandoned_drafts(folder: Path) -> None:
    import psutil  # only a PC comes here

    for entry in folder.parent.iterdir():
        draft = re.fullmatch(re.escape(folder.name + DRAFT_SUFFIX) + r"([0-9]{1,9})", entry.name)
        if draft and (entry == draft_of(folder) or not psutil.pid_exists(int(draft[1]))):
            shutil.rmtree(entry, ignore_errors=True)
