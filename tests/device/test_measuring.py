"""The bench and the recorder in the camera's own app."""

import json

from camera_app import World, running, wait_for

from boltseye.deploy.bundle import Contents, make_app
from boltseye.detection.model_format import SHIPPED_INT8
from boltseye.diagnostics.replay import replay


def test_one_run_is_recorded_for_a_pc_to_replay_and_the_bench_reports(tmp_path):
    world = World(tmp_path, frames_per_s=4)
    settings = world.home / "settings.json"
    settings.write_text('{"dashboard_host": "127.0.0.1", "record": "on"}', encoding="utf-8")
    with running(make_app(Contents(SHIPPED_INT8)), world):
        wait_for((world.home / "recording-1/000002.png").exists)
        world.tap("Doctor")
        wait_for((world.home / "doctor.txt").exists)
        frames = len(list(world.home.glob("recording-1/*.png")))
        wait_for((world.home / f"recording-1/{frames + 1:06}.png").exists)  # taps count again
        world.tap("Bench")
        wait_for((world.home / "bench.txt").exists, 300)
    assert "capture to STM32" in (world.home / "bench.txt").read_text(encoding="utf-8")
    assert "record" not in json.loads(settings.read_text(encoding="utf-8"))
    again = replay(world.home / "recording-1")
    assert again.same and again.same_models and again.records
