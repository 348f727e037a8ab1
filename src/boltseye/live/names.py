"""The names that a user gives to parts by tapping them. They add to any that the program started with."""

from dataclasses import replace

from boltseye.errors import UserError
from boltseye.learning.examples import Example, Learned
from boltseye.live.loop import Loop
from boltseye.live.store import Store
from boltseye.pipeline import Pipeline


class Names:
    """It gives the pipeline what was tapped in earlier runs. Then any thread may call it."""

    def __init__(self, pipeline: Pipeline, store: Store) -> None:
        self.tapped = Learned()
        self.problems: list[str] = []  # names that need more examples, or that cannot be told apart
        self._store = store
        self._given = pipeline.learned
        self._file_is_unusable = False
        if store.learned.exists():
            self._restore(pipeline)

    def add(self, loop: Loop, track_id: int, name: str) -> None:
        """Take that part of the newest picture as one more example."""
        with loop.busy:
            sight = loop.current()
            part = sight.part(track_id)
            if part.occluded:
                raise UserError("something is over that part; wait until it lies free")
            example = loop.pipeline.example_of(name, sight.frame.image, part)
            self._change(loop.pipeline, self.tapped.with_examples([example]))

    def forget(self, loop: Loop, name: str) -> None:
        with loop.busy:
            self._change(loop.pipeline, self.tapped.without(name))

    def _restore(self, pipeline: Pipeline) -> None:
        given = self._given
        try:
            saved = Learned.load(self._store.learned)
            pipeline.learned = saved  # refuses the examples of another gauge
            # The user may have given this very file, or a copy of it.
            known = set(map(_identity, saved.examples))
            others = tuple(example for example in given.examples if _identity(example) not in known)
            self._given = replace(given, examples=others)
            self._use(pipeline, saved)
        except UserError as error:
            self._given = given
            pipeline.learned = given
            self._file_is_unusable = True
            self.problems = [f"The saved names are not used: {error}"]

    def _change(self, pipeline: Pipeline, tapped: Learned) -> None:
        self._use(pipeline, tapped)
        path = self._store.learned
        if self._file_is_unusable and path.exists():
            self._store.set_aside(path)
        self._file_is_unusable = False
        self.tapped.save(path)

    def _use(self, pipeline: Pipeline, tapped: Learned) -> None:
        pipeline.learned = self._given.with_examples(tapped.examples)
        self.tapped = replace(tapped, gauge=pipeline.learned.gauge)
        self.problems = pipeline.learning_problems()


def _identity(example: Example) -> tuple[str, bytes]:
    return example.name, example.appearance.features.tobytes()
