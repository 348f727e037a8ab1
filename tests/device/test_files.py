"""Settings, calibrations and .mud files, and the bundle that carries them."""

import io
import os
import shutil
import zipfile
from dataclasses import asdict, replace

import pytest
import yaml

from boltseye.cli import bundle
from boltseye.deploy.bundle import Contents, choose_models, make_app
from boltseye.detection.model_format import SHIPPED, SHIPPED_INT8
from boltseye.detection.mud import Mud
from boltseye.device.config import FILE_ONLY, KNOBS, Config, find_calibration, find_config
from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.live.store import Store
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera

MUD = "[basic]\ntype = axmodel\nmodel_npu = a.axmodel\n\n[extra]\nmodel_type = yolo11\nlabels = names.txt\n"


def test_every_setting_has_a_knob_that_allows_its_default():
    knobs = {knob.name: knob for knob in (*KNOBS, *FILE_ONLY)}
    assert knobs.keys() == asdict(Config()).keys()
    for name, value in asdict(Config()).items():
        knobs[name].check(value)


def test_settings_survive_notepad_and_a_power_cut(tmp_path, monkeypatch):
    path, config = tmp_path / "settings.json", Config(exposure_us=4000, link="one-way")
    config.save(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))

    def cut_power(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", cut_power)
    with pytest.raises(KeyboardInterrupt):
        Config().save(path)
    assert Config.load(path) == config


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 2}', "upgrade boltseye"),
        ('{"uart": 2}', "one of 4, 1, 3"),
        ('{"exposure": 1}', "no setting 'exposure'"),
        ('{"gain": NaN}', "from 1 to 16"),
        ("[]", "JSON object"),
        ("", "Mend the file"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, text, cause):
    (tmp_path / "settings.json").write_text(text)
    with pytest.raises(UserError, match=cause):
        Config.load(tmp_path / "settings.json")


def test_the_newer_of_the_bundles_calibration_and_the_cameras_wins(tmp_path):
    store, bundled = Store(tmp_path / "home"), tmp_path / "bundled.json"
    first, on_camera, second = (
        replace(Calibration(reference.CAMERA), plane_sigma_mm=mark) for mark in (1, 2, 3)
    )

    def mark_at_start():
        return find_calibration(store, bundled, (1280, 720)).plane_sigma_mm

    first.save(bundled)
    assert mark_at_start() == 1
    store.save_calibration(on_camera)
    assert mark_at_start() == 2
    second.save(bundled)
    assert mark_at_start() == 3
    with pytest.raises(UserError, match="1920x1080"):
        find_calibration(store, bundled, (1920, 1080))


def test_a_bundles_link_mode_is_taken_once(tmp_path):
    store = Store(tmp_path / "home")
    (bundled := tmp_path / "link.txt").write_text("text")
    assert find_config(store, bundled).link == Config.load(store.settings).link == "text"
    Config(link="turns").save(store.settings)
    assert find_config(store, bundled).link == "turns"


def test_a_mud_from_windows_reads_like_a_clean_one(tmp_path):
    (tmp_path / "a.mud").write_text(MUD, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "names.txt").write_text("螺母\n\n100% bolt \n", encoding="utf-8-sig", newline="\r\n")
    mud = Mud.load(tmp_path / "a.mud")
    assert mud.extra == {"model_type": "yolo11", "labels": "螺母,100% bolt"}
    mud.save(tmp_path / "b.mud")
    assert Mud.load(tmp_path / "b.mud") == replace(mud, labels_file=None)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("type = axmodel", "type = cvimodel", "first MaixCAM"),
        ("a.axmodel", "../a.axmodel", "without a folder"),
        ("a.axmodel", "b.axmodel", "b.axmodel should lie beside it"),
        ("model_npu", "model", "neither model_npu nor model_vnpu"),
        ("[basic]", "", "not a .mud file"),
    ],
)
def test_a_bad_mud_is_not_bundled(tmp_path, old, new, cause):
    (tmp_path / "names.txt").write_text("nut")
    (tmp_path / "a.mud").write_text(MUD.replace(old, new))
    with pytest.raises(UserError, match=cause):
        make_app(Contents(choose_models(tmp_path / "a.mud", None)))


def test_swapped_models_and_a_calibration_of_another_size_are_not_bundled(converted, tmp_path):
    for gauge in (SHIPPED["detector"], converted / "detector.mud"):
        with pytest.raises(UserError, match="not a boltseye gauge"):
            make_app(Contents(choose_models(None, gauge)))
    Calibration(Camera.from_scale((640, 480), 0.2)).save(tmp_path / "webcam.json")
    with pytest.raises(UserError, match="made for 640x480"):
        make_app(Contents(SHIPPED, tmp_path / "webcam.json"))


def test_a_bin_table_is_checked_against_the_model_before_it_is_bundled(converted, tmp_path):
    (bins := tmp_path / "bins.toml").write_text('[bins]\n1 = "rivet"')
    for models in (SHIPPED, choose_models(converted, None)):
        with pytest.raises(UserError, match=r"rivet.*hex_nut"):
            make_app(Contents(models, bins=bins))


def test_a_folder_gives_converted_models_first_and_shipped_ones_for_the_rest(converted, tmp_path):
    assert choose_models(converted, None) == {role: converted / f"{role}.mud" for role in SHIPPED}
    shutil.copy(SHIPPED["detector"], tmp_path)
    assert choose_models(tmp_path, None) == SHIPPED_INT8 | {"detector": tmp_path / "detector.onnx"}


def test_the_command_writes_an_app_in_the_vendors_layout(boltseye, tmp_path):
    printed = boltseye("bundle", "-o", tmp_path / "应用 1.zip").stdout
    assert "slowly" in printed and "app_store_cli install" in printed and "auto_start.txt" in printed
    archive = zipfile.ZipFile(io.BytesIO((tmp_path / "应用 1.zip").read_bytes()))
    manifest = yaml.safe_load(archive.read("boltseye/app.yaml"))
    assert manifest["id"] == "boltseye" and {"name", "author", "desc"} <= manifest.keys()
    assert [number.isdigit() for number in manifest["version"].split(".")] == [True] * 3
    assert sorted(archive.namelist()) == sorted(f"boltseye/{name}" for name in manifest["files"])
    assert {"main.py", manifest["icon"]} <= set(manifest["files"])
    assert not [name for name in manifest["files"] if "training" in name or name.endswith(".pyc")]


def test_only_an_earlier_app_is_replaced(tmp_path):
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("boltseye/1.jpg", "mine")
    with pytest.raises(UserError, match="did not make it"):
        bundle.command(tmp_path / "photos.zip")
    for _ in range(2):
        bundle.command(tmp_path / "app.zip")
