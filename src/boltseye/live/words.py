"""The line's state and events in a few words, for a console, a log or a small screen."""

from boltseye.link.messages import CommandDone, Event, PickResult, kind_name
from boltseye.link.session import Mode, Session


def link_state(session: Session | None) -> str:
    """Such as "sorting", "no answer" or "fault: limit switch"."""
    if session is None:
        return "no port"
    if session.mode != Mode.TURNS:
        return "sending"
    if not (status := session.status):
        return "wrong version" if session.problem else "no answer"
    fault = f": {status.fault.name}" if status.fault else ""
    return f"{status.state.name}{fault}".lower().replace("_", " ")


def describe_event(event: Event) -> str:
    if isinstance(event, PickResult):
        part = f"{kind_name(event.kind_id)} {event.size or ''}".strip()
        return f"part {event.track_id}, {part}: {event.outcome.name.lower()} (bin {event.bin})"
    if isinstance(event, CommandDone):
        answer = {True: "accepted", False: "refused", None: "not answered"}[event.accepted]
        return f"{type(event.command).__name__.lower()}: {answer}"
    return "the STM32 answers"
