"""A model request's messages as lines of a table: which are new, and which call each result answers."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from tracing_ui.dialects.calls import Message, Request
from tracing_ui.dialects.values import fingerprint
from tracing_ui.traces.arguments import Check
from tracing_ui.traces.models import ToolCall


@dataclass(slots=True)
class Asked:
    """A request for a tool, within a message."""

    request: Request
    # The number of the line that holds its result.
    answered_in: int | None = None
    # For a request in the model's output: the call that it became, and how it fits the tool's schema.
    call: ToolCall | None = None
    check: Check | None = None
    not_offered: bool = False
    result_sent: "Place | None" = None


@dataclass(slots=True)
class Line:
    number: int
    message: Message
    # None when there is no earlier request to compare with.
    new: bool | None = None
    requests: list[Asked] = field(default_factory=list)
    # For a result: the number of the line that asked for it, and the tool.
    asked_in: int | None = None
    tool: str | None = None


@dataclass(frozen=True, slots=True)
class Place:
    """A model span, and a line of its messages."""

    trace_id: str
    span_id: str
    line: int | None = None


def identity(message: Message) -> Hashable:
    """Call ids are left out: some frameworks make them anew for every request."""
    requests = [[request.name, request.arguments] for request in message.requests]
    return fingerprint([message.role, message.content, requests])


def shared_messages(messages: Sequence[Message], others: Sequence[Message]) -> int:
    return (Counter(map(identity, messages)) & Counter(map(identity, others))).total()


def _link(lines: Sequence[Line]) -> None:
    """A result answers the nearest earlier call with its id or, where either has none, the first open one."""
    by_id: dict[str, tuple[Line, Asked]] = {}
    by_name: dict[str | None, deque[tuple[Line, Asked]]] = defaultdict(deque)
    speaker = ""
    for line in lines:
        # Calls that were still open when the model spoke again were never answered.
        if line.message.role == "assistant" and speaker != "assistant":
            by_name.clear()
        speaker = line.message.role
        for asked in line.requests:
            if asked.request.call_id:
                by_id[asked.request.call_id] = line, asked
            by_name[asked.request.name].append((line, asked))
            by_name[None].append((line, asked))
        if line.message.role != "tool":
            continue
        found, waiting = by_id.get(line.message.call_id or ""), by_name[line.message.name]
        while waiting and waiting[0][1].answered_in:
            waiting.popleft()
        if not found and waiting and not (line.message.call_id and waiting[0][1].request.call_id):
            found = waiting.popleft()
        if found:
            line.asked_in, line.tool = found[0].number, found[1].request.name
            found[1].answered_in = found[1].answered_in or line.number


def lines_of(messages: Sequence[Message], previous: Sequence[Message] | None = None, *, first: int = 1) -> list[Line]:
    """`previous` are the messages of the request before. They need not be a prefix: prompts get trimmed and edited."""
    unseen = Counter(map(identity, previous or ()))
    lines = []
    for number, message in enumerate(messages, first):
        line = Line(number, message, requests=[Asked(request) for request in message.requests], tool=message.name)
        if previous is not None:
            key = identity(message)
            line.new = unseen[key] <= 0
            unseen[key] -= 1
        lines.append(line)
    _link(lines)
    return lines
