"""On made-up appearances, so that no network's skill is involved."""

import json

import numpy as np
import pytest

from boltseye.errors import UserError
from boltseye.learning.appearance import Appearances
from boltseye.learning.examples import Example, Learned
from boltseye.learning.matcher import Matcher
from boltseye.learning.problems import problems_of

SMALL = (100, 20, 10)
LARGE = (130, 26, 13)  # of the same proportions
STOUT = (60, 20, 10)


@pytest.fixture
def see():
    rng = np.random.default_rng(0)

    def see(dimensions, zoom=1.0, place=(0, 0), picture=(480, 640), in_mm=False, look=0.0, unit=1.0):
        true = np.array([dimensions]) * rng.lognormal(0, 0.01, 3)
        features = unit * (rng.normal(0, 1, (1, 32)) + look)
        in_mm = true / 10 if in_mm else true * np.nan
        colours = rng.normal(0, 0.02, (1, 3))
        return Appearances(true * zoom, in_mm, np.array([picture]), np.array([place]), colours, features)

    return see


def matcher_of(**appearances):
    return Matcher([Example(name, one, 10) for name, several in appearances.items() for one in several])


def names(matcher, *appearances):
    return matcher.names_for(Appearances.joined(appearances))


def test_size_counts_if_the_examples_were_taken_from_one_distance(see):
    matcher = matcher_of(small=[see(SMALL) for _ in range(3)], large=[see(LARGE) for _ in range(3)])
    assert names(matcher, see(SMALL), see(LARGE), see(SMALL, 2), see(STOUT)) == ["small", "large", None, None]


def test_only_proportions_count_if_the_distance_varied_or_the_camera_is_another(see):
    zooms = 0.7, 1, 1.4
    by_hand = matcher_of(long=[see(SMALL, z) for z in zooms], stout=[see(STOUT, z) for z in zooms])
    assert names(by_hand, see(SMALL, 0.6), see(STOUT, 1.67)) == ["long", "stout"]
    fixed = matcher_of(small=[see(SMALL)] * 3, large=[see(LARGE)] * 3, stout=[see(STOUT)] * 3)
    phone = {"zoom": 3, "picture": (3000, 4000)}
    assert names(fixed, see(STOUT, **phone), see(SMALL, **phone)) == ["stout", None]


def test_millimetres_count_at_any_distance(see):
    small, large = ([see(one, zoom, in_mm=True) for zoom in (0.7, 1, 1.4)] for one in (SMALL, LARGE))
    matcher = matcher_of(small=small, large=large)
    assert names(matcher, see(SMALL, 2, in_mm=True), see(LARGE, 0.5, in_mm=True)) == ["small", "large"]


def test_a_lens_that_enlarges_the_corners_is_allowed_for(see):
    def at(dimensions, x):
        return see(dimensions, np.exp(0.5 * x**2), (x, 0))

    places = np.linspace(-0.7, 0.7, 8)
    matcher = matcher_of(small=[at(SMALL, x) for x in places], large=[at(LARGE, x) for x in places])
    assert names(matcher, at(SMALL, 0.75), at(LARGE, 0)) == ["small", "large"]


@pytest.mark.parametrize("unit", [0.01, 1, 100])
def test_features_tell_parts_of_one_shape_apart_whatever_their_scale(see, unit):
    looks = {"good": 0, "bad": 3}
    examples = [Example(name, see(SMALL, look=looks[name], unit=unit), 10 * unit**2) for name in [*looks] * 3]
    assert names(Matcher(examples), *(see(SMALL, look=look, unit=unit) for look in (0, 3))) == ["good", "bad"]


def test_one_wrong_example_does_not_move_its_name(see):
    matcher = matcher_of(small=[*(see(SMALL) for _ in range(4)), see(STOUT, 3)], large=[see(LARGE)] * 3)
    assert names(matcher, see(SMALL), see(SMALL, 1.8)) == ["small", None]


def test_twins_and_single_examples_are_named(see):
    taught = [("a", SMALL), ("b", SMALL), ("c", LARGE)] * 4 + [("d", STOUT)]
    single, twins = problems_of(Learned("", tuple(Example(name, see(one), 10) for name, one in taught)))
    assert single.startswith("'d' has only one") and twins.startswith("'a' and 'b' cannot be told apart")


def test_a_file_keeps_any_name_and_damage_is_a_message(see, tmp_path):
    name, path = '螺丝, "a"\nb', tmp_path / "learned.json"
    learned = Learned("abc").with_examples([Example(one, see(SMALL), 1) for one in (name, name.upper())])
    learned.save(path)
    assert Learned.load(path).counts == {name: 2} and Learned.load(path).to_json() == learned.to_json()
    assert learned.without(name.upper()).counts == {}

    sound = json.loads(learned.to_json())
    for key in sound["examples"][0]:
        for wrong in ([], {}, [0, -1, float("nan")], [[1]]):
            first, second = sound["examples"]
            path.write_text(json.dumps(sound | {"examples": [first | {key: wrong}, second]}))
            with pytest.raises(UserError, match=r"learned\.json"):
                Learned.load(path)
    path.write_text(json.dumps(sound | {"version": 2}))
    with pytest.raises(UserError, match="upgrade"):
        Learned.load(path)


def test_a_part_in_another_light_keeps_its_name_only_if_no_other_name_is_near(see):
    def widest_shadow_named(rival):
        matcher = matcher_of(small=[see(SMALL) for _ in range(3)], rival=[see(rival) for _ in range(3)])
        growths = np.arange(1, 1.6, 0.01)
        said = names(matcher, *(see((100, 20 * growth, 10 * growth)) for growth in growths))
        return max(growth for growth, name in zip(growths, said, strict=True) if name == "small")

    assert widest_shadow_named((92, 18, 9)) + 0.03 < widest_shadow_named((300, 20, 10)) < 1.45
