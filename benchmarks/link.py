"""The figures of docs/protocol.md.

python benchmarks/link.py                  all but the fuzzing
python benchmarks/link.py refresh cost     some
python benchmarks/link.py fuzz             ten minutes of libFuzzer, or --seconds N
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

import link_trials
from link_line import make_scene, refresh_trial

from boltseye.link.session import Session
from boltseye.scene import CoordinateFrame, Scene
from boltseye.toolchain.firmware import Compiler, Image, build_image


def damage(_):
    print(dict(link_trials.damage_trial(1_000_000)))


def refresh(_):
    for fps in (10, 30):
        for between_frames, jitter_ms in ((True, 0), (True, 10), (False, 0), (False, 3), (False, 10)):
            line, wait_ms, delays_ms = refresh_trial(
                fps, 30, between_frames=between_frames, jitter_ms=jitter_ms
            )
            print(
                f"{fps} frames/s, link served {'every ms' if between_frames else 'once a frame'}, "
                f"{jitter_ms} ms jitter: refresh {wait_ms} ms; delay {max(delays_ms[1:6])} ms at first, "
                f"{max(delays_ms[-5:])} ms at last; {line.collisions} collisions"
            )


def cost(_):
    loads = {"8 parts": (8, 0), "100 parts": (100, 0), "100 on a belt": (100, 1), "all new": (16, 16)}
    for compiler in Compiler:
        with tempfile.TemporaryDirectory() as folder:
            sizes = link_trials.flash_bytes(compiler, folder)
            print(f"{compiler}: {sum(sizes.values())} bytes of flash, {sizes}")
            elf = build_image(Image.RECEIVER, Path(folder), compiler=compiler)
            for name, load in {"no parts": (0, 0), **loads}.items():
                count = link_trials.instructions_per_byte(elf, link_trials.traffic(*load, scenes=30))
                print(f"  {name}: {count:.1f} instructions a byte")


def packing(_):
    session, parts, rounds = Session(), make_scene(range(1, 21)).parts, 2000
    start_s = time.process_time()
    for frame in range(rounds):
        session.offer(Scene(frame / 10, parts, CoordinateFrame.MACHINE))
        session.transmit(frame / 10)
    print(f"{(time.process_time() - start_s) / rounds * 1000:.3f} ms of CPU to send a scene of 20 parts")


def fuzz(arguments):
    folder = tempfile.mkdtemp(prefix="boltseye-fuzz-")  # kept, since a crashing input would be in it
    done = link_trials.fuzz(folder, f"-max_total_time={arguments.seconds}")
    print(*done.stderr.splitlines()[-60 if done.returncode else -1 :], sep="\n")
    sys.exit(done.returncode)


if __name__ == "__main__":
    figures = {figure.__name__: figure for figure in (damage, refresh, cost, packing, fuzz)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("figure", nargs="*", help=", ".join(figures))
    parser.add_argument("--seconds", type=int, default=600)
    arguments = parser.parse_args()
    for name in arguments.figure or list(figures)[:-1]:
        figures[name](arguments)
