"""The calls that a turn's model spans tell of: asked for in an output, answered in a later input."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from tracing_ui.dialects.calls import Call, Message, Request
from tracing_ui.dialects.outcomes import has_result, with_result
from tracing_ui.dialects.rounds import Round
from tracing_ui.dialects.values import fingerprint


@dataclass(slots=True)
class Exchange:
    """A request and its answer in a list of messages. `position` is that of its first message."""

    position: int
    request: Request
    answer: Message | None = None


def read_requests(rounds: Sequence[Round], user_message: str | None) -> tuple[list[Call], list[Call]]:
    """The calls in the turn's model outputs, and those of this turn that only model inputs hold."""
    asked: list[Call] = []
    positions: dict[Hashable, list[int]] = defaultdict(list)
    echoes: dict[Hashable, Call] = {}
    history: set[Hashable] = set()
    for number, each in enumerate(rounds, 1):
        inputs = each.model_call.inputs or ()
        start, certain = _turn_start(inputs, user_message)
        # Without this turn's message an input may still be the last turn's: resumed, or cut by the attribute limit.
        opens_in_history = not certain and (each.cut_by_limit or (number == 1 and user_message is not None))
        seen: Counter[Hashable] = Counter()
        # From the end, because earlier turns may hold the same id, or the same name and arguments.
        for exchange in reversed(_exchanges(inputs)):
            request, earlier = exchange.request, exchange.position < start
            if earlier and (certain or not request.call_id):
                continue
            key = next((key for key in _keys_of_echo(request) if key in positions), request.call_id or _shape(request))
            seen[key] += 1
            if seen[key] <= len(known := positions.get(key, ())):
                asked[known[-seen[key]]] = _answered(asked[known[-seen[key]]], exchange.answer, each)
            elif earlier or opens_in_history:
                history.add(key)
            elif key not in history:
                echo = Call(request.name, request.arguments, outcome="requested", call_id=request.call_id)
                echo = echoes.get((key, seen[key] - len(known)), echo)
                echoes[key, seen[key] - len(known)] = _answered(echo, exchange.answer, each)
        for exchange in _exchanges(each.model_call.outputs or ()):
            if exchange.request.name:
                for key in _keys_of_request(exchange.request):
                    positions[key].append(len(asked))
                asked.append(_answered(_inferred(exchange.request, each, number), exchange.answer, each))
    return asked, list(reversed(echoes.values()))


def _shape(request: Request) -> Hashable:
    return request.name, fingerprint(request.arguments)


def _keys_of_request(request: Request) -> tuple[Hashable, ...]:
    return _shape(request), request.call_id or ("no id", _shape(request))


def _keys_of_echo(request: Request) -> tuple[Hashable, ...]:
    """An input's request is an output's if they share an id or, where either has none, a name and arguments."""
    return (request.call_id, ("no id", _shape(request))) if request.call_id else (_shape(request),)


def _inferred(request: Request, each: Round, number: int) -> Call:
    return Call(
        request.name,
        request.arguments,
        outcome="requested",
        call_id=request.call_id,
        source="model_span",
        trace_id=each.model_call.trace_id,
        span_id=each.model_call.span_id,
        round=number,
    )


def _answered(call: Call, answer: Message | None, each: Round) -> Call:
    if answer is None or has_result(call):
        return call
    if answer.content is None and not answer.failed:
        return replace(call, outcome="ok")
    return with_result(call, each.nodes[0].unwrap_result(answer.content), failed=answer.failed)


def _turn_start(inputs: Sequence[Message], user_message: str | None) -> tuple[int, bool]:
    """Where this turn begins, and whether that is known from the user's own words."""
    users = [(position, str(message.content)) for position, message in enumerate(inputs) if message.role == "user"]
    if words := (user_message or "").strip():
        # Frameworks put the words into a template, and add user messages of their own after them.
        exact = [position for position, text in users if words == text.strip()]
        holding = exact or [position for position, text in users if words in text]
        if holding:
            return holding[-1], True
    return users[-1][0] if users else 0, False


def _exchanges(messages: Sequence[Message]) -> list[Exchange]:
    """An answer goes to the open request with its id or, lacking one, its name, or else to the first."""
    exchanges: list[Exchange] = []
    waiting: dict[Hashable, deque[Exchange]] = defaultdict(deque)
    for position, message in enumerate(messages):
        if message.requests and position and messages[position - 1].role != "assistant":
            waiting.clear()
        for request in message.requests:
            exchanges.append(Exchange(position, request))
            for key in (("id", request.call_id), ("name", request.name), "any"):
                waiting[key].append(exchanges[-1])
        if message.role != "tool":
            continue
        keys: list[Hashable] = (
            [("id", message.call_id), ("id", None)] if message.call_id else [("name", message.name), "any"]
        )
        if exchange := next(filter(None, (_first_open(waiting[key]) for key in keys)), None):
            exchange.answer = message
        elif message.call_id:
            # A provider that keeps the conversation itself is sent results without their requests.
            exchanges.append(Exchange(position, Request("", None, message.call_id), message))
    return exchanges


def _first_open(queue: deque[Exchange]) -> Exchange | None:
    while queue and queue[0].answer:
        queue.popleft()
    return queue[0] if queue else None
