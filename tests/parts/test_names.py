import pytest

from boltseye.errors import UserError
from boltseye.parts.kinds import FIRST_CUSTOM_ID, KIND_BY_NAME, Kind
from boltseye.parts.names import heading_ends, kinds_for, known_kind, meaning_of, plain_kind, stock_kinds

NAMES = {
    "screw": ["BOLT", "Long screw", "螺丝", "M3螺栓", "screw_m3x10", "Screws", "ｓｃｒｅｗ", "screw type A"],
    "nut": ["Nut", "螺母", "螺丝帽", "screw nut", "nut_1"],
    "washer": ["washer", "垫片", "M4 垫圈"],
    "hex_bolt": ["HexBolt", "Hex-Bolt", "外六角螺栓"],
    "socket_cap_screw": ["内六角螺丝", "hex socket screw"],
    "countersunk_screw": ["内六角沉头螺钉"],
    "lock_nut": ["locknut", "六角防松螺母"],
    "spring_washer": ["弹垫", "弹簧垫圈"],
    None: ["screwdriver", "螺丝刀", "screw hole", "bolt head", "peanut", "wing nut", "no_screw", "0", ""],
}


@pytest.mark.parametrize(("meant", "name"), [(meant, name) for meant in NAMES for name in NAMES[meant]])
def test_published_names(meant, name):
    assert known_kind(name) == KIND_BY_NAME.get(meant)


def test_our_own_names_mean_themselves():
    assert kinds_for(KIND_BY_NAME) == KIND_BY_NAME


def test_new_classes_are_numbered_in_order_and_can_be_stated_again():
    kinds = kinds_for(["clip", "Bolt", "CLIP", "pin", "cap", "nut"], {"Clip": "180", "nut": "90"}, ["pin"])
    new = [(kind.id - FIRST_CUSTOM_ID, kind.period_deg) for name, kind in kinds.items() if name != "Bolt"]
    assert new == [(0, 180), (0, 180), (1, 360), (2, None), (3, 90)]
    assert kinds["nut"].family == "nut"
    assert kinds_for(kinds, {name: meaning_of(kind) for name, kind in kinds.items()}) == kinds


def test_an_impossible_symmetry_is_refused():
    with pytest.raises(UserError, match="360, 180"):
        kinds_for(["clip"], {"clip": "45"})


def test_keypoint_names_outrank_their_order():
    assert heading_ends(["Tip", "middle", "HEAD"]) == [2, 0]
    assert heading_ends(["a", "b", "c"]) == [0, 1]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("good nut", "nut"), ("nut_bad", "nut"), ("M3x10螺丝", "screw"), ("M3x10 black", "screw"),
        ("黑色M3x10", "screw"), ("#8-32x5/8", "screw"), ("M6", "fastener"), ("brass hex nut", "hex_nut"),
    ],
)  # fmt: skip
def test_a_name_that_says_more_than_its_kind_is_kept_as_a_label(name, kind):
    kinds = kinds_for([name, name.upper()])
    assert (kinds[name].name, kinds[name].users_name) == (kind, name) and len(set(kinds.values())) == 1
    assert kinds_for(kinds, {name: meaning_of(kind) for name, kind in kinds.items()}) == kinds


def test_which_names_are_plain_and_which_are_new_kinds():
    def labels(*names):
        return [(kind.name, kind.label) for kind in kinds_for(names).values()]

    assert labels("Bolt", "bolts", "螺母", "HEX_NUT") == [
        (k, None) for k in ("screw", "screw", "nut", "hex_nut")
    ]
    assert labels("bolt", "螺丝") == [("screw", "bolt"), ("screw", "螺丝")]
    assert labels("M3x10 standoff", "1", "type 2") == [(k, None) for k in ("M3x10 standoff", "1", "type 2")]
    assert kinds_for(["A"], {"a": "fastener"})["A"].label == "A"
    assert [kind.users_name for kind in stock_kinds(["Bolt", "nut", "hex_nut", "clip"])] == [
        "Bolt",
        "nut",
        None,
        "clip",
    ]


def test_a_new_kind_is_known_by_its_name_without_any_words(monkeypatch):
    thin_nut = Kind(11, "thin_nut", "nut", 60, sides=6)
    monkeypatch.setitem(KIND_BY_NAME, thin_nut.name, thin_nut)
    assert known_kind("thin_nut") == plain_kind("Thin_Nut") == thin_nut
