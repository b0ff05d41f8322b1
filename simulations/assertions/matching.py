"""Pairing expected entries with calls, under the best and the worst that unseen evidence could hold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from simulations.assertions.copies import possible_copies
from simulations.assertions.entries import Entry, covers, gap_or_doubt
from simulations.assertions.evidence import Evidence
from simulations.assertions.order import TooHard, members, predecessors

MAX_STEPS = 200_000

# From the index of an entry to that of its call.
Pairs = dict[int, int]


@dataclass(frozen=True, slots=True)
class Outlook:
    """What may be counted on, or what may be hoped for."""

    # For each entry, the calls that it can take and the turns where an unseen call could satisfy it.
    edges: Sequence[Sequence[int]]
    unseen: Sequence[Sequence[int]]
    # The calls that must be given an entry.
    required: frozenset[int]


class Matcher:
    def __init__(self, entries: Sequence[Entry], evidence: Evidence, *, exhaustive: bool) -> None:
        """`exhaustive` allows no call beyond the entries."""
        self.entries, self.calls = entries, evidence.calls
        self.copies = possible_copies(self.calls)
        sure: list[list[int]] = [[] for _ in entries]
        possible: list[list[int]] = [[] for _ in entries]
        for number, entry in enumerate(entries):
            for index, call in enumerate(self.calls):
                gap = gap_or_doubt(entry, call)
                if gap is None and index not in self.copies:
                    sure[number].append(index)
                if gap is None or not gap.certain:
                    possible[number].append(index)
        ran = {index for index, call in enumerate(self.calls) if call.outcome != "requested"} - self.copies
        unseen = [[turn for turn in evidence.incomplete if covers(entry, turn)] for entry in entries]
        self.worst = Outlook(sure, [()] * len(entries), frozenset(range(len(self.calls)) if exhaustive else ()))
        self.best = Outlook(possible, unseen, frozenset(ran if exhaustive else ()))
        # The longest start of the expected order that seen calls were found to follow.
        self.longest: Pairs = {}

    @cached_property
    def before(self) -> list[int]:
        return predecessors(self.calls)

    def in_any_order(self, outlook: Outlook) -> bool:
        """If each side can be covered alone, one matching covers both (Mendelsohn and Dulmage)."""
        needy = [number for number, turns in enumerate(outlook.unseen) if not turns]
        if len(outlook.required) > len(self.entries) or len(extend({}, needy, outlook.edges)) < len(needy):
            return False
        among_required = [[index for index in edges if index in outlook.required] for edges in outlook.edges]
        return len(extend({}, range(len(self.entries)), among_required)) == len(outlook.required)

    def in_order(self, outlook: Outlook) -> Pairs | None:
        """A pairing that some ordering of the calls follows, if there is one. Raises TooHard past the bound."""
        if not self.in_any_order(outlook):
            return None
        before, twins = self.before, self._twins(outlook)
        required = sum(1 << index for index in outlook.required)
        edges = [sum(1 << index for index in indexes) for indexes in outlook.edges]
        until = {
            turn: sum(1 << index for index, call in enumerate(self.calls) if call.turn < turn)
            for turn in set().union(*outlook.unseen)
        }
        visited: set[tuple[int, int, int]] = set()
        steps = 0

        def place(number: int, passed: int, now: int, pairs: Pairs) -> Pairs | None:
            """`passed` holds the calls taken or left behind, and `now` is the turn that has been reached."""
            nonlocal steps
            if len(pairs) == number > len(self.longest):
                self.longest = pairs
            if number == len(edges):
                return None if required & ~passed else pairs
            if (number, passed, now) in visited:
                return None
            visited.add((number, passed, now))
            tried = 0
            for index in members(edges[number] & ~passed):
                steps += 1
                if steps > MAX_STEPS:
                    raise TooHard
                # Where other calls are allowed, an earlier candidate leaves open all that a later one does.
                if before[index] & ~passed & (required or tried) or twins[index] & tried:
                    continue
                tried |= 1 << index
                after = passed | before[index] | 1 << index
                found = place(number + 1, after, self.calls[index].turn, {**pairs, number: index})
                if found is not None:
                    return found
            turn = next((turn for turn in outlook.unseen[number] if turn >= now), None)
            if turn is None or until[turn] & ~passed & required:
                return None
            return place(number + 1, passed | until[turn], turn, pairs)

        return place(0, 0, 0, {})

    def closest(self) -> Pairs:
        """As many pairs as can be made, for showing: sure ones first, and entries that no unseen call can save."""
        numbers = sorted(range(len(self.entries)), key=lambda number: bool(self.best.unseen[number]))
        among_required = [[index for index in edges if index in self.best.required] for edges in self.best.edges]
        pairs = self.longest
        for edges in (self.worst.edges, among_required, self.best.edges):
            pairs = extend(pairs, numbers, edges)
        return pairs

    def _twins(self, outlook: Outlook) -> list[int]:
        """For each call, those that the search cannot tell from it, so that only one of them is tried."""
        takers = [0] * len(self.calls)
        for number, edges in enumerate(outlook.edges):
            for index in edges:
                takers[index] |= 1 << number
        levels = set(self.before)
        keys = [
            (takers[i], self.before[i], i in outlook.required, bytes(mask >> i & 1 for mask in levels))
            if takers[i]
            else None
            for i in range(len(self.calls))
        ]
        groups: dict[object, int] = {}
        for index, key in enumerate(keys):
            groups[key] = groups.get(key, 0) | 1 << index
        return [groups[key] for key in keys]


def extend(pairs: Mapping[int, int], numbers: Iterable[int], edges: Sequence[Sequence[int]]) -> Pairs:
    """Grow a matching by augmenting paths. Whatever has a partner keeps one."""
    holder = {index: number for number, index in pairs.items()}

    def seat(number: int, asked: set[int]) -> bool:
        # Free calls first, so that equal entries pair with equal calls in their order.
        for index in sorted(edges[number], key=lambda index: index in holder):
            if index not in asked:
                asked.add(index)
                if index not in holder or seat(holder[index], asked):
                    holder[index] = number
                    return True
        return False

    for number in numbers:
        if number not in pairs:
            seat(number, set())
    return {number: index for index, number in holder.items()}
