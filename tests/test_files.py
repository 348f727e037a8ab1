import pytest

from boltseye.files import write_atomically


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
