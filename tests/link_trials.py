"""Trials of the link's C that the tests run briefly and benchmarks/link.py at length."""

import random
import subprocess
from collections import Counter
from pathlib import Path

import unicorn
from host_link import HostLink
from link_line import BOOT_LOG, Line, burst, frames_in, make_scene
from unicorn import arm_const

from boltseye.link import framing, packets, wire
from boltseye.link.messages import Bins, Jog, Rule, Start
from boltseye.link.modes import Mode
from boltseye.scene import CoordinateFrame, Scene
from boltseye.toolchain.firmware import CORTEX_M3, FIRMWARE, WARNINGS
from boltseye.toolchain.firmware_formats import flash_contents

LINK_SOURCES = sorted((FIRMWARE / "link").glob("*.c"))


def _flip(rng, frame, bits):
    number = int.from_bytes(frame)
    for bit in rng.sample(range(8 * len(frame)), bits):
        number ^= 1 << bit
    return number.to_bytes(len(frame))


FAULTS = {
    "one bit": lambda rng, frame, at: _flip(rng, frame, 1),
    "2 to 8 bits": lambda rng, frame, at: _flip(rng, frame, rng.randint(2, 8)),
    "8-byte burst": lambda rng, frame, at: frame[:at] + rng.randbytes(8) + frame[at + 8 :],
    "bytes lost": lambda rng, frame, at: frame[:at] + frame[at + rng.randint(1, 4) :],
    "byte added": lambda rng, frame, at: frame[:at] + rng.randbytes(1) + frame[at:],
    "end cut off": lambda rng, frame, at: frame[:at],
    "start cut off": lambda rng, frame, at: frame[at:],
    "boot text": lambda rng, frame, at: frame[:at] + BOOT_LOG * rng.randint(1, 3) + frame[at:],
}


def damage_trial(count, seed=0):
    """Give both parsers so many damaged frames, each between two good ones. Counts what went wrong."""
    rng, faults = random.Random(seed), list(FAULTS.values())
    scenes = (make_scene(range(1, 1 + size % 9), seed=size) for size in range(200))
    frames = [frame for scene in scenes for frame in frames_in(burst(scene, Mode.TURNS))]
    contents = {frame: framing.unseal(frame[1:-1]) for frame in frames}
    machine, splitter, tally = HostLink(), framing.Splitter(), Counter()
    counters, held = machine.receiver.counters, memoryview(machine.receiver.bytes)
    while tally["damaged"] < count:
        victim, neighbour = rng.choices(frames, k=2)
        damaged = rng.choice(faults)(rng, victim, rng.randrange(1, len(victim) - 1))
        if victim[1:-1] in damaged.split(b"\0"):
            continue  # only a delimiter was hit, and the packet is whole
        tally["damaged"] += 1
        before, expected = counters.packets, contents[neighbour]
        machine.feed(damaged + neighbour)
        arrived = held[1 : 1 + len(expected)].tobytes() == expected
        tally["C lost"] += not arrived
        tally["C accepted"] += (counters.packets - before) % 65536 != arrived
        found = [packet for packet in map(framing.unseal, splitter.feed(damaged + neighbour)) if packet]
        tally["Python lost"] += found[-1:] != [expected]
        tally["Python accepted"] += len(found) > 1
    return tally


def flash_bytes(compiler, folder):
    """Of each of the link's files, compiled for size."""
    sizes = {}
    for source in LINK_SOURCES:
        unit = Path(folder, f"{source.stem}.o")
        subprocess.run([*CORTEX_M3[compiler], "-ffreestanding", "-c", source, "-o", unit], check=True)
        rows = (row.split() for row in _output("arm-none-eabi-size", "-A", unit).splitlines())
        sizes[source.name] = sum(
            int(row[1]) for row in rows if row and row[0].startswith((".text", ".rodata"))
        )
    return sizes


def traffic(parts, new_per_scene, scenes=15):
    """What the camera sends at 30 frames/s while the oldest parts leave and as many new ones come."""
    camera, data = Line().camera, b""
    for frame in range(scenes):
        first_id = 1 + frame * new_per_scene
        camera.offer(
            Scene(frame / 30, make_scene(range(first_id, first_id + parts)).parts, CoordinateFrame.MACHINE)
        )
        data += camera.transmit(frame / 30 + 0.03)
    return data


def instructions_per_byte(elf, data):
    """What be_session_feed executes in this very image, on an emulated Cortex-M3."""
    rows = (row.split() for row in _output("arm-none-eabi-nm", elf).splitlines())
    symbols = {row[2]: int(row[0], 16) for row in rows if len(row) == 3}
    start, flash = flash_contents(elf.read_bytes())
    cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M3)
    cpu.mem_map(start, 0x10000)
    cpu.mem_map(0x20000000, 0x5000)
    cpu.mem_write(start, flash)
    executed = []
    cpu.hook_add(unicorn.UC_HOOK_CODE, lambda *_: executed.append(1))

    def call(function, *arguments):
        for index, value in enumerate(arguments):
            cpu.reg_write(arm_const.UC_ARM_REG_R0 + index, value)
        cpu.reg_write(arm_const.UC_ARM_REG_SP, symbols["stack_top"])
        cpu.reg_write(arm_const.UC_ARM_REG_LR, start + 0xFFF1)
        cpu.emu_start(symbols[function] | 1, start + 0xFFF0)
        return cpu.reg_read(arm_const.UC_ARM_REG_R0)

    call("be_session_init", symbols["session"], wire.BAUD)
    executed.clear()
    events = [call("be_session_feed", symbols["session"], byte, 0) for byte in data]
    assert any(events)
    return len(executed) / len(data)


def fuzz(folder, *options):
    """Build tests/link/fuzz_link.c with libFuzzer, ASan and UBSan, and start it on real packets."""
    program, corpus = Path(folder, "fuzz_link"), Path(folder, "corpus")
    sanitizers = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    sources = [Path(__file__).parent / "link" / "fuzz_link.c", *LINK_SOURCES]
    flags = ["-std=c99", "-O1", "-g", "-DBE_MAX_PARTS=16", f"-I{FIRMWARE / 'link'}", *WARNINGS, *sanitizers]
    subprocess.run(["clang", *flags, *sources, "-o", program], check=True)

    corpus.mkdir(exist_ok=True)
    for index, command in enumerate((Start(), Jog(1, 2, 3), Bins((Rule(1, 2, "M3", 10),) * wire.MAX_RULES))):
        sent = [framing.unseal(frame[1:-1]) for frame in frames_in(traffic(9 * index, 3, scenes=3))]
        sent.append(
            bytes([wire.Type.COMMAND]) + sent[0][1 : wire.HEADER_SIZE] + packets.pack_command(1, command)
        )
        (corpus / f"seed{index}").write_bytes(b"".join(bytes([len(packet)]) + packet for packet in sent))
    run = [program, corpus, "-max_len=1024", "-timeout=20", f"-artifact_prefix={folder}/", *options]
    return subprocess.run(run, capture_output=True, encoding="utf-8", errors="replace")


def _output(*command):
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
