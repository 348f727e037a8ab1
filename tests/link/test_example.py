"""The Python example of docs/protocol.md, word for word, against the sorter's own C."""

import time
from contextlib import nullcontext
from dataclasses import replace

import manual
import pytest
from live_parts import TAUGHT, SorterPort, press_button

from boltseye import Calibration, Pipeline, Settings, read_image
from boltseye.diagnostics import reference
from boltseye.link import port as port_module
from boltseye.simulation.controller import Claim


@pytest.mark.parametrize("calibration", [Calibration(reference.CAMERA), TAUGHT], ids=["untaught", "taught"])
def test_the_example_lets_the_sorter_pick_only_in_a_taught_frame(calibration, monkeypatch):
    pipeline = Pipeline(calibration, settings=Settings(threads=1))
    picture = read_image(reference.PICTURE)
    scene = [pipeline.step(picture, time_s) for time_s in range(4)][-1]
    assert any(part.pickable for part in scene.parts)

    port = SorterPort()
    sorter = port.sorter
    events = []

    def scenes():
        for frame in range(100):
            if frame == 10:
                press_button(sorter)
            events.extend(sorter.run_until(sorter.time_s + 0.1))
            yield replace(scene, time_s=sorter.time_s)

    monkeypatch.setattr(port_module, "SerialPort", lambda _: nullcontext(port))
    monkeypatch.setattr(time, "perf_counter", lambda: sorter.time_s)
    (example,) = manual.python_under(manual.ROOT / "docs" / "protocol.md", "From Python")
    exec(example, {"scenes": scenes()})
    assert any(isinstance(event, Claim) for event in events) == calibration.taught
