import os
import subprocess
import sys

import pytest

from boltseye import UserError
from boltseye.files import check_version, new_folder, write_atomically, write_output


def test_a_failed_write_names_the_users_file_and_leaves_no_draft(tmp_path):
    (taken := tmp_path / "board.pdf").mkdir()
    with pytest.raises(OSError) as caught:
        write_atomically(taken, b"new")
    assert caught.value.filename == str(taken)
    assert list(tmp_path.iterdir()) == [taken]


def test_a_file_in_place_of_a_folder_is_named_and_kept(tmp_path):
    write_atomically(notes := tmp_path / "笔记", b"mine")
    with pytest.raises(OSError, match="a folder is needed") as caught:
        write_atomically(notes / "board.pdf", b"new")
    assert (caught.value.filename, notes.read_bytes()) == (str(notes), b"mine")


@pytest.mark.parametrize(("stated", "version"), [(None, 1), (1, 1), ("1", 1), (1.0, 1), (" 2", 2)])
def test_a_version_is_read_however_it_is_typed(stated, version):
    assert check_version(stated, 2, "study") == version


@pytest.mark.parametrize(
    ("stated", "words"), [(3, "study version 3 is newer"), (True, "whole"), (0, "whole"), (1.5, "whole")]
)
def test_any_other_version_is_refused(stated, words):
    with pytest.raises(UserError, match=words):
        check_version(stated, 2, "study")


def test_a_command_replaces_its_own_output_and_nothing_else(tmp_path):
    path = tmp_path / "board.pdf"
    write_output(path, b"first, by us", b"by us")
    write_output(path, b"second, by us", b"by us")
    assert path.read_bytes() == b"second, by us"
    path.write_bytes(b"a thesis")
    with pytest.raises(UserError, match="did not make it"):
        write_output(path, b"third, by us", b"by us")
    assert path.read_bytes() == b"a thesis"


def test_what_a_killed_command_left_is_in_sight_and_goes_with_the_next_run(tmp_path):
    killed = "import os, sys, pathlib, boltseye.files as f\nwith f.new_folder(pathlib.Path(sys.argv[1])): os._exit(9)"  # noqa: E501
    subprocess.run([sys.executable, "-c", killed, tmp_path / "out"])
    (left,) = tmp_path.iterdir()
    assert left.name.startswith("out.unfinished")
    running = tmp_path / f"out.unfinished-{os.getppid()}"
    running.mkdir()
    with new_folder(tmp_path / "out") as draft:
        (draft / "a.txt").touch()
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "out", tmp_path / "out" / "a.txt", running]


@pytest.mark.parametrize("make", [os.mkdir, getattr(os, "mkfifo", os.mkdir)])
def test_only_a_plain_file_is_ever_replaced(tmp_path, make):
    make(tmp_path / "counts.csv")
    with pytest.raises(UserError, match="did not make it"):
        write_output(tmp_path / "counts.csv", b"mark", b"mark")
    assert not (tmp_path / "counts.csv").is_file()
