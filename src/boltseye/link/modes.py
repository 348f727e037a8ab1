"""The ways in which the camera can speak. A new encoding is one new file, and a line in each list here."""

from enum import StrEnum

from boltseye.link.binary import BinaryEncoding
from boltseye.link.encoding import Encoding
from boltseye.link.maix import MaixEncoding
from boltseye.link.text import TextEncoding


class Mode(StrEnum):
    TURNS = "turns"  # the STM32 answers, in a slot that the camera grants
    ONE_WAY = "one-way"
    TEXT = "text"
    MAIX = "maix"

    @property
    def two_way(self) -> bool:
        """Whether commands go out and answers come back. Otherwise the line carries only scenes."""
        return self is Mode.TURNS


ENCODINGS: dict[Mode, type[Encoding]] = {
    Mode.TURNS: BinaryEncoding,
    Mode.ONE_WAY: BinaryEncoding,
    Mode.TEXT: TextEncoding,
    Mode.MAIX: MaixEncoding,
}
