"""The set-up behind the README's first two commands. The programs that it would start are only noted."""

import importlib.util
import sys
from pathlib import Path

import pytest


@pytest.fixture
def set_up(monkeypatch):
    """Returns the commands that setting up a checkout would run."""
    spec = importlib.util.spec_from_file_location(
        "environment", Path(__file__).parents[1] / "scripts" / "environment.py"
    )
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))

    def commands_for(root, python=(3, 11, 9)):
        commands = []
        script.ROOT, script.PROGRAMS = root, root / ".venv" / "bin"
        script.call = lambda *command: commands.append(command)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "version_info", python)
            script.install()
        return commands

    return commands_for


def test_a_half_made_environment_is_finished_and_a_whole_one_is_kept(set_up, tmp_path):
    (programs := tmp_path / ".venv" / "bin").mkdir(parents=True)
    (programs / "python").touch()
    assert [command[2] for command in set_up(tmp_path)] == ["venv", "pip"]
    (programs / "pip").touch()
    assert [command[2] for command in set_up(tmp_path)] == ["pip"]


@pytest.mark.parametrize(
    ("folder", "python", "editable"),
    [("my work", (3, 11, 9), True), ("张三", (3, 11, 9), False), ("张三", (3, 13, 0), True)],
)
def test_no_path_file_is_left_that_python_would_misread(set_up, folder, python, editable):
    assert ("--editable" in set_up(Path("/", folder), python)[-1]) == editable
