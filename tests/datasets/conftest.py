import json

import numpy as np
import pytest

from boltseye.images import write_image


@pytest.fixture
def folder_of(tmp_path):
    """Makes a dataset: a (width, height) becomes a picture, a dict JSON, and text stays as it is."""

    def make(files, name="data"):
        for relative, content in files.items():
            path = tmp_path / name / relative
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, tuple):
                content = np.full((content[1], content[0], 3), 128, np.uint8)
            if isinstance(content, dict):
                content = json.dumps(content)
            if isinstance(content, np.ndarray):
                write_image(path, content)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return make
