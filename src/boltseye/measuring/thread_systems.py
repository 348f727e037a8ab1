"""Whether parts are metric or inch, judged by the company that they keep.

An M8 nut and a 5/16 nut look alike. But most drawers hold one system only, and their screws say which.
"""

import numpy as np
from scipy.special import logit, softmax

INCH_SHARES = np.array([0.002, 0.1, 0.5, 0.98])  # four sorts of drawer
DRAWER_CHANCES = np.array([0.75, 0.1, 0.07, 0.08])  # an estimate
USUAL_LOG_ODDS = float(logit(DRAWER_CHANCES @ INCH_SHARES))  # of inch, for a part that is alone
MAX_EVIDENCE = 4.0  # that one part can give, as log odds: it may have been measured badly
MEMORY_PARTS = 40  # in a stream, about this many of the latest looks count


class ThreadSystems:
    """The evidence so far."""

    def __init__(self) -> None:
        self._log_likelihoods = np.zeros(len(INCH_SHARES))

    def inch_bonuses(self, inch_log_odds: np.ndarray) -> np.ndarray:
        """(N,) how much likelier the other parts make it that each is an inch part, as a logarithm.

        `inch_log_odds` are what each part's own dimensions say. They are remembered for later calls.
        """
        odds = np.exp(inch_log_odds.clip(-MAX_EVIDENCE, MAX_EVIDENCE))
        own = np.log(odds[:, None] * INCH_SHARES + 1 - INCH_SHARES)
        kept_share = np.exp(-len(odds) / MEMORY_PARTS)
        self._log_likelihoods = kept_share * self._log_likelihoods + own.sum(axis=0)
        chances = softmax(np.log(DRAWER_CHANCES) + self._log_likelihoods - own, axis=1)
        return logit(chances @ INCH_SHARES) - USUAL_LOG_ODDS
