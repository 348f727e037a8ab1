"""What the user should know about their examples."""

from boltseye.learning.examples import Learned
from boltseye.learning.matcher import Matcher


def problems_of(learned: Learned) -> list[str]:
    """Each is a sentence."""
    if not learned.examples:
        return []
    problems = [
        f"{name!r} has only one example; add two more, with the part moved and turned."
        for name, count in learned.counts.items()
        if count == 1
    ]
    for one, other in Matcher(learned.examples).lookalikes():
        problems.append(
            f"{one!r} and {other!r} cannot be told apart. If they differ only in size, take all the photos "
            "from one distance, or on the printed sheet."
        )
    return problems
