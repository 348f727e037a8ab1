"""The line's state and events in a few words, for a console, a log or a small screen."""

from collections.abc import Iterable

from boltseye.link.labels import label_id, printable
from boltseye.link.messages import CommandDone, Event, PickResult, kind_name
from boltseye.link.session import Session
from boltseye.link.wire import State
from boltseye.live.delay import DELAY_UNSET, would_miss
from boltseye.live.line import BINS_REFUSED, why_not_ready
from boltseye.live.loop import Sight
from boltseye.live.stops import BECAME_BACKDROP
from boltseye.parts.sizes import format_size
from boltseye.scene import Pause


def link_state(session: Session | None) -> str:
    """Such as "sorting", "no answer" or "fault: limit switch"."""
    if session is None:
        return "no port"
    if not session.mode.two_way:
        return "sending"
    status = session.status
    if not status:
        return "wrong version" if session.problem else "no answer"
    fault = f": {status.fault.name}" if status.fault else ""
    return f"{status.state.name}{fault}".lower().replace("_", " ")


def hindrances(sight: Sight | None, session: Session | None, stop_cause: str | None = None) -> list[str]:
    """Why the machine picks nothing just now, and how to go on: a sentence or two for each cause."""
    causes = []
    harmless = [Pause.BELT_CHANGING]  # it is over in a moment
    if not session:
        harmless.append(Pause.RECORDED)  # whoever has no port only wants to look
    scene = sight.scene if sight else None
    if sight and scene and would_miss(scene, sight.frame):
        causes.append(f"Nothing is pickable. {sentence(DELAY_UNSET)}")
    elif scene and scene.pause is Pause.STOPPED:
        causes.append(f"Nothing is pickable. {BECAME_BACKDROP}")
    elif scene and scene.pause and scene.pause not in harmless:
        causes.append(f"Nothing is pickable. {scene.pause.advice}")
    if stop_cause:
        causes.append(sentence(stop_cause))
    if session and session.problem:
        causes.append(sentence(session.problem))
    status = session.status if session else None
    if status and status.fault:
        causes.append(sentence(why_not_ready(status)))
    is_sorter = status and status.state != State.LISTENING
    if session and is_sorter and session.bins_accepted is False:
        causes.append(sentence(BINS_REFUSED))
    return causes


def describe_event(event: Event, labels: Iterable[str] = (), two_way: bool = True) -> str:
    if isinstance(event, PickResult):
        named = [printable(label) for label in labels if label_id(label) == event.label_id]
        name = named[0] if named else kind_name(event.kind_id)
        part = f"{name} {format_size(event.size, event.length_mm)}".strip()
        return f"part {event.track_id}, {part}: {event.outcome.name.lower()} (bin {event.bin})"
    if isinstance(event, CommandDone):
        silence = "not answered" if two_way else "sent"
        answer = {True: "accepted", False: "refused", None: silence}[event.accepted]
        return f"{type(event.command).__name__.lower()}: {answer}"
    return "the STM32 answers"


def sentence(text: str) -> str:
    """An error's message, as it stands by itself. A file's name at its start keeps its case."""
    first_word = text.partition(" ")[0]
    start = text[:1].upper() if first_word.isalpha() else text[:1]
    return f"{start}{text[1:]}".removesuffix(".") + "."
