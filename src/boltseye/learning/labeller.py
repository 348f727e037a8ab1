"""Gives measured parts the names that were learnt, and learns more."""

from dataclasses import replace

import numpy as np

from boltseye.detection.model_format import GAUGE_FEATURES
from boltseye.detection.network import Network, origin_of
from boltseye.errors import UserError
from boltseye.learning.appearance import appearances_of, feature_noise
from boltseye.learning.examples import Example, Learned
from boltseye.learning.matcher import Matcher
from boltseye.measuring.gauge import Gauge
from boltseye.scene import Part

SHOWN_DIGITS = 8  # of a fingerprint


def require_features(gauge: Network) -> None:
    if GAUGE_FEATURES not in gauge.output_shapes:
        raise UserError(
            f"{gauge.name} is a gauge of version 1, which cannot learn by example; use the shipped "
            "gauge, or bring this one up to date with `boltseye train --network gauge --from`"
        )


class Labeller:
    def __init__(self, gauge: Gauge) -> None:
        self._gauge = gauge
        self._matcher: Matcher | None = None
        self.learned = Learned()

    def use(self, learned: Learned) -> None:
        """In place of what was learnt before."""
        if not learned.examples:
            self._matcher = None
            self.learned = Learned()
            return
        require_features(self._gauge.network)
        network = self._gauge.network
        own = origin_of(network)
        feature_count = learned.examples[0].appearance.features.size
        if learned.gauge not in (own, None) or feature_count != network.output_shapes[GAUGE_FEATURES][1]:
            raise UserError(
                f"learnt with another gauge ({str(learned.gauge)[:SHOWN_DIGITS]}) than {network.name} "
                f"({own[:SHOWN_DIGITS]}); give that one as --gauge, or learn the parts again"
            )
        self._matcher = Matcher(learned.examples)
        self.learned = replace(learned, gauge=own)

    def example_of(self, name: str, image: np.ndarray, part: Part) -> Example:
        require_features(self._gauge.network)
        if not isinstance(part, Part):
            raise UserError("an example is one part, such as parts[0]")
        x, y = part.outline[:2]
        if not (0 <= x < image.shape[1] and 0 <= y < image.shape[0]):
            raise UserError("the part lies outside this picture; give the one in which it was found")
        if not part.whole:
            raise UserError(
                "this part is not wholly in sight; move it clear of the picture's edge, and let it rest"
            )
        return Example(
            name, appearances_of(self._gauge, image, [part]), feature_noise(self._gauge, image, part)
        )

    def __call__(self, image: np.ndarray, parts: list[Part]) -> list[Part]:
        """A part that fits no name keeps the label that its detector gave it, if any."""
        if self._matcher is None or not parts:
            return parts
        names = self._matcher.names_for(appearances_of(self._gauge, image, parts))
        return [part.changed(label=name) if name else part for part, name in zip(parts, names, strict=True)]
