"""Pairs two accounts of the same calls, one to one."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from tracing_ui.dialects.calls import Call
from tracing_ui.dialects.values import fingerprint

Key = Callable[[Call], Hashable]
BY_ID: tuple[Key, ...] = (lambda call: call.call_id and (call.call_id, call.name), lambda call: call.call_id)
BY_NAME: tuple[Key, ...] = (
    lambda call: call.arguments is not None and (call.name, fingerprint(call.arguments)),
    lambda call: call.name,
)


def pair(ours: Sequence[Call], theirs: Sequence[Call], *, ids_may_differ: bool = False) -> dict[int, int]:
    """Positions in `ours` to positions in `theirs`: by call id, then by name with equal arguments, then by name.

    Two calls with different ids are different calls, unless `ids_may_differ`.
    """
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for key in (*BY_ID, *BY_NAME):
        if len(pairs) == min(len(ours), len(theirs)):
            break
        strict = key in BY_NAME and not ids_may_differ
        waiting: dict[tuple[Hashable, bool], deque[int]] = defaultdict(deque)
        for position, call in enumerate(theirs):
            if position not in taken and (value := key(call)):
                waiting[value, strict and bool(call.call_id)].append(position)
        # Calls with an id choose first, since fewer partners are open to them.
        for position in sorted(range(len(ours)), key=lambda position: strict and not ours[position].call_id):
            call = ours[position]
            if position not in pairs and (value := key(call)):
                queues = (waiting[value, False], None if call.call_id else waiting[value, True])
                if queue := min(filter(None, queues), key=lambda queue: queue[0], default=None):
                    pairs[position] = queue.popleft()
                    taken.add(pairs[position])
    return pairs
