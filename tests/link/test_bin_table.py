import pytest

from boltseye.errors import UserError
from boltseye.link.bin_table import load_bins
from boltseye.parts.kinds import KINDS, Kind

MODEL = (*KINDS, Kind(32, "O 形圈", None, None))
TABLE = """
[bins]
1 = "nut"
2 = "lock_nut"
3 = ["nut M3", "o 形圈"]
4 = "hex_bolt M4"
5 = " Hex_Bolt  m4 × 12 "
"""


@pytest.mark.parametrize("as_saved", [{"encoding": "utf-8"}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_the_narrowest_description_wins_wherever_it_stands(tmp_path, as_saved):
    (tmp_path / "bins.toml").write_text(TABLE, **as_saved)
    rules = load_bins(tmp_path / "bins.toml", MODEL).rules

    def bin_of(name, size=None, length_mm=None):
        """As the sorter looks it up: the first rule that matches."""
        (kind,) = (kind for kind in MODEL if kind.name == name)
        for rule in rules:
            if rule.kind_id == kind.id and rule.size in (None, size) and rule.length_mm in (None, length_mm):
                return rule.bin
        return 0

    assert [bin_of("square_nut", "M5"), bin_of("lock_nut", "M5"), bin_of("lock_nut", "M3")] == [1, 2, 3]
    assert [bin_of("hex_bolt", "M4", 16), bin_of("hex_bolt", "M4", 12), bin_of("hex_bolt")] == [4, 5, 0]
    assert bin_of("O 形圈") == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"expected \[bins\]"),
        ("version = 2\n[bins]", "upgrade"),
        ('[bins]\nnut = "1"', "bin's number"),
        ('[bins]\n1 = "hexnut"', "model's kinds: socket_cap_screw"),
        ('[bins]\n1 = "hex_nut M7"', "size 'M7'"),
        ('[bins]\n1 = "hex_nut M3x8"', "only a screw"),
        ('[bins]\n1 = "hex_bolt M3x0"', "length is from"),
        ('[bins]\n1 = "hex_nut"\n2 = "HEX_NUT"', "in bin 1 and in bin 2"),
        ("[bins]\n1 = hex_nut", "line 2"),
        (f"[bins]\n1 = {[f'screw M4x{mm}' for mm in range(5, 11)]}", "at most 27 rules"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "bins.toml").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=f"bins.toml: .*{cause}"):
        load_bins(tmp_path / "bins.toml", MODEL)
