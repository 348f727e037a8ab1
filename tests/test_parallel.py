import threading

import numpy as np
import pytest

from boltseye import parallel
from boltseye.errors import UserError
from boltseye.images import read_image, write_image


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel.os, "cpu_count", lambda: 4)
    paths = [tmp_path / f"{number}.png" for number in range(12)]
    for number, path in enumerate(paths):
        write_image(path, np.full((10, 10, 3), number, np.uint8))
    return paths


def test_results_keep_their_order_and_a_broken_file_spoils_only_its_own(files):
    files[5].write_bytes(b"no picture")
    results = dict(parallel.in_parallel(read_image, files))
    with pytest.raises(UserError, match=r"5\.png"):
        results.pop(files[5]).result()
    assert [result.result()[0, 0, 0] for result in results.values()] == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11]


def test_files_are_worked_on_together(files):
    barrier = threading.Barrier(4, timeout=60)
    assert {one.result() for _, one in parallel.in_parallel(lambda _: barrier.wait(), files)} == {0, 1, 2, 3}


def test_large_pictures_go_one_at_a_time(files, monkeypatch):
    monkeypatch.setattr(parallel, "MOST_PIXELS", 150)
    begun = []
    for number, (_, result) in enumerate(parallel.in_parallel(begun.append, files), 1):
        result.result()
        assert len(begun) == number
