"""The manual is true: its commands parse and run, and its links and pointers lead somewhere."""

import ast
import os
import pkgutil
import re
import shlex
import shutil
import signal
from urllib.parse import unquote

import manual
import mock_docker
import onnx
import pytest
import typer
from benches import photograph, spread_out
from camera_app import STAND_IN
from example_photos import write_examples
from metrology.board_photos import held, mounted, photo
from small_yolos import anchor_free
from typer.testing import CliRunner

from boltseye.cli.main import build_app
from boltseye.datasets.making import render_dataset
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.deploy import range_pictures
from boltseye.detection.model_format import SHIPPED
from boltseye.images import write_image
from boltseye.lab import int8_cost
from boltseye.learning.examples import Learned
from boltseye.metrology.calibration import Calibration
from boltseye.videos import VideoWriter

ONLY_PARSED = {
    r"--port ": "needs a serial port",
    r"--source \d": "needs a webcam",
    r"^demo .*--dashboard": "waits for a browser",
    r"^train": "takes minutes; tests/training trains briefly",
    r"^study": "takes minutes; tests/lab runs small studies",
}
# Added at the end, where they override what the page says.
SHORTER = {
    "demo": "--parts 1 --fps 5",
    "dataset render": "--count 2",
}
# What the manual takes its reader to have already. Anything else must come from an earlier command.
USER_FILES = {
    "scenes": ("photos", "new-photos"),
    "scenes/0.jpg": ("scene.jpg", "photo.jpg", "tray.jpg"),
    "labelled": ("my-export", "my-photos"),
    "plane.jpg": ("plane.jpg",),
    "boards": ("board-photos",),
    "calibration.json": ("calibration.json", "rig.json"),
    "examples": ("my-parts",),
    "belt.mp4": ("belt.mp4",),
    "stock.onnx": ("best.onnx",),
}
PHOTOS_FOR = {"calibrate": "boards", "dataset convert": "labelled"}  # `photos` means what the command needs
CAMERA = mounted("barrel", (1024, 576), 170)
SOURCES = ("src", "firmware", "tests", "scripts", "benchmarks", "studies")

each_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def app():
    return build_app()


def look_up(app, words):
    """The command that the words name, its name, and the words left over."""
    command, name = typer.main.get_command(app), []
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        assert words[0] in command.commands, f"there is no command {words[0]!r}"
        command, name, words = command.commands[words[0]], [*name, words[0]], words[1:]
    return command, " ".join(name), words


def parse(app, words):
    command, name, rest = look_up(app, words)
    return name, {} if "--help" in rest else command.make_context(name, list(rest)).params


@each_page
def test_commands_parse(app, page):
    for words in manual.commands(page):
        parse(app, words)
    for words in manual.mentions(page):
        command, name, rest = look_up(app, words)
        known = {option for param in command.params for option in (*param.opts, *param.secondary_opts)}
        assert {word for word in rest if re.match("--?[a-z]", word)} <= known | {"--help"}, name


def test_the_guide_is_read_and_a_wrong_command_would_be_caught(app):
    guide = manual.ROOT / "docs" / "guide.zh-CN.md"
    assert ["board", "-o", "board.pdf"] in manual.commands(guide)
    assert ["dataset", "preview"] in manual.mentions(guide) and len(manual.links(guide)) > 30
    for wrong in ("detect photos --colour", "detect", "dataset mend photos"):
        with pytest.raises(Exception, match=r"(?i)colour|missing|mend"):
            parse(app, wrong.split())


@each_page
def test_links_resolve(page):
    for text, target in manual.links(page):
        file, _, anchor = unquote(target).partition("#")
        path = page.parent / file if file else page
        assert path.exists(), target
        assert not anchor or anchor in manual.anchors(path), target
        if path.suffix == ".py" and (name := re.fullmatch(r"`(\w+)`", text)):
            assert re.search(rf"^ *((def|class) {name[1]}\b|{name[1]} =)", manual.text_of(path), re.M), text


@each_page
def test_code_pointers_resolve(page, monkeypatch):
    monkeypatch.syspath_prepend(STAND_IN)  # some pages import what runs only on the camera
    files = [path.as_posix() for folder in SOURCES for path in (manual.ROOT / folder).rglob("*")]
    in_sentences = (span for span in manual.spans(page) if re.fullmatch(r"(\w+/)+\w+\.(py|c|h)", span))
    rooted = re.findall(
        rf"(?<![\w/.])(?:{'|'.join(SOURCES)})[/\\][\w/\\.-]*\w\b(?![*_-])", manual.text_of(page)
    )
    for pointer in (*in_sentences, *rooted):
        assert any(file.endswith("/" + pointer.replace("\\", "/")) for file in files), pointer

    names = [span for span in manual.spans(page) if re.fullmatch(r"boltseye(\.\w+)+", span)]
    for code in re.findall(r"^```python\n(.*?)^```", manual.text_of(page), re.M | re.S):
        imports = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.ImportFrom))
        names += [f"{node.module}.{alias.name}" for node in imports for alias in node.names]
        names += re.findall(r"\bboltseye(?:\.\w+)+", code)
    for name in names:
        if name.startswith("boltseye.") and not name.endswith((".log", ".zip")):
            pkgutil.resolve_name(name)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    for number in range(4):
        image, _ = photograph(spread_out(number), CAMERA, (90, 130, 60 + 40 * number))
        write_image(folder / "scenes" / f"{number}.jpg", image)
    with VideoWriter(folder / "belt.mp4", 30, "test") as video:
        for _ in range(4):
            video.add(image)
    for number, camera in enumerate(held(CAMERA, 8)):
        write_image(folder / "boards" / f"{number}.jpg", photo(camera, seed=number))
    write_image(folder / "plane.jpg", photo(CAMERA))
    render_dataset(folder / "labelled", SceneMaker(variety=0), range(5), 0, Calibration(CAMERA))
    Calibration(CAMERA).save(folder / "calibration.json")
    write_examples(folder / "examples")
    onnx.save(anchor_free(), folder / "stock.onnx")
    shutil.copytree(SHIPPED["detector"].parent, folder / "run")
    return folder


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    for name, value in mock_docker.install(tmp_path / "bin").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(range_pictures, "SCENES", 2)
    monkeypatch.setattr(int8_cost, "SCENES", 1)
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # commands run in this process
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    return folder


def provide(source, target):
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, target)


@pytest.mark.skipif(os.name == "nt", reason="the mock container is a POSIX shell")
@pytest.mark.parametrize("page", [*filter(manual.commands, manual.PAGES)], ids=lambda page: page.name)
def test_commands_run_in_order(app, page, stand_ins, scratch):
    sources = {name: source for source, names in USER_FILES.items() for name in names}
    if not any(words[0] == "train" for words in manual.commands(page)):
        provide(stand_ins / "run", scratch / "runs" / "train")
    for words in manual.commands(page):
        name, params = parse(app, words)
        if name == "train":
            provide(stand_ins / "run", scratch / params["out"])
        if any(re.search(pattern, shlex.join(words)) for pattern in ONLY_PARSED):
            continue
        for before, word in zip(words, (word.rstrip("/") for word in words[1:]), strict=False):
            if word in sources and before not in ("-o", "--draw"):
                source = PHOTOS_FOR.get(name, sources[word]) if word == "photos" else sources[word]
                provide(stand_ins / source, scratch / word)
        done = CliRunner().invoke(app, [*words, *SHORTER.get(name, "").split()], catch_exceptions=False)
        assert done.exit_code == 0, f"boltseye {shlex.join(words)}\n{done.output}"


@pytest.mark.parametrize(
    ("page", "heading"),
    [("python.md", None), ("guide.zh-CN.md", "在 Python 里调用")],
    ids=["python", "guide"],
)
def test_python_runs(page, heading, stand_ins, scratch, capsys):
    for source, names in USER_FILES.items():
        for name in names:
            provide(stand_ins / source, scratch / name)
    variables = {}
    exec("".join(manual.python_under(manual.ROOT / "docs" / page, heading)), variables)
    assert list(variables["table"]["kind"]) == [part.kind for part in variables["parts"]]
    assert "<hex_nut M" in capsys.readouterr().out and (scratch / "drawn.jpg").exists()


def test_the_python_for_learning_runs(stand_ins, scratch):
    provide(stand_ins / "scenes/0.jpg", scratch / "photo.jpg")
    Learned().save("learned.json")
    exec("".join(manual.python_under(manual.ROOT / "docs" / "learn.md", None)), {})
    assert Learned.load("learned.json").counts == {"spare": 1}
