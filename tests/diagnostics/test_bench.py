import json

import pytest

from boltseye.diagnostics.bench import DELAY, FRAME, time_stream
from boltseye.diagnostics.conveyor import LAP_FRAMES, ROOMY, Conveyor
from boltseye.pipeline import Pipeline, Settings


def test_the_belts_parts_are_tracked_and_the_stages_add_up():
    conveyor = Conveyor(10, ROOMY)
    assert (conveyor.frame(3) == conveyor.frame(3 + LAP_FRAMES)).all()
    timing = time_stream(Pipeline(settings=Settings(threads=1)), conveyor, 0, sensor_delay_ms=50)
    assert 8 <= timing.tracked <= 12
    means = {stage: spread.mean for stage, spread in timing.ms.items()}
    delay_ms, wire_ms, frame_ms = (means.pop(name) for name in (DELAY, "wire", FRAME))
    assert sum(means.values()) == pytest.approx(frame_ms)
    assert delay_ms == pytest.approx(50 + frame_ms + wire_ms)
    assert 8 * 12 / 11.52 < wire_ms < 1000 / 30  # twelve bytes a part, and within a frame's interval


def test_the_command(boltseye):
    done = boltseye("bench", "--seconds=0", "--input-size=64", "--threads=1", "--json")
    record = json.loads(done.stdout)
    assert [one["parts"] for one in record["growth"]] == [1, 20, 50, 100, 200]
    assert {"detector", "gauge", "link", DELAY} < set(record["usual"]["ms"]) and record["memory_mb"] > 30
