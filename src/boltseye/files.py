"""Writing files so that a crash or a power cut leaves the old one or the new one, never half."""

import errno
import os
from pathlib import Path


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except FileExistsError as error:
        raise NotADirectoryError(errno.ENOTDIR, "is a file, but a folder is needed", error.filename) from None


def write_atomically(path: Path, data: bytes) -> None:
    make_folder(path.parent)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:  # such as on Windows, while a viewer has the old file open
        error.filename, error.filename2 = str(path), None  # the user has never heard of the draft
        raise
    finally:
        draft.unlink(missing_ok=True)
