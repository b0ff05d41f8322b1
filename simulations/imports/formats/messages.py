"""Cut a list of messages into turns. Each message that a user typed opens one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from simulations.agents.connectors.reported import Pairing, requests_in, results_in, text_of
from simulations.imports.formats.source import Record, Source
from simulations.imports.formats.transcript import ImportedConversation, ImportedTurn
from simulations.scenarios.files.text import InvalidFile
from simulations.scenarios.spec import MAX_NAME_LENGTH, MAX_TURNS, ScenarioSpec

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_UNSEEN = {
    "code": "calls_unseen",
    "message": "The file has a tool's result without its call. Export the whole history.",
}


class _Message(msgspec.Struct):
    role: str
    tool_calls: list[dict[str, Any]] | None = None


@dataclass(frozen=True, slots=True)
class Dialogue:
    turns: tuple[ImportedTurn, ...] = ()
    system: str = ""
    # For each message, the index of its turn and, if it is about one call, that call's index in the turn.
    positions: tuple[tuple[int | None, int | None], ...] = ()


@dataclass(slots=True)
class _Turn:
    user: str | None
    first_call: int
    call_count: int = 0
    rounds: int = 0
    texts: list[str] = field(default_factory=list)
    # The index in `texts` of the last message without calls.
    answer: int | None = None
    unseen_calls: bool = False

    def hear(self, text: str, calls: int, *, answers: bool) -> None:
        self.rounds += 1
        self.call_count += calls
        self.answer = len(self.texts) if answers else self.answer
        self.texts.append(text)

    def finished(self, pairing: Pairing) -> ImportedTurn:
        remarks = [text for index, text in enumerate(self.texts) if text and index != self.answer]
        return ImportedTurn(
            self.user,
            None if self.answer is None else self.texts[self.answer],
            tuple(pairing.calls[self.first_call : self.first_call + self.call_count]),
            details={"rounds": self.rounds} | ({"remarks": remarks} if remarks else {}),
            known_status="partial" if self.unseen_calls else None,
            notices=(_UNSEEN,) if self.unseen_calls else (),
        )


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and "role" in value


def records_in(record: Record, messages: Sequence[Any]) -> list[Record]:
    if not messages:
        raise InvalidFile("This conversation has no user or assistant message.", record.place)
    return [Record(message, f"{record.place}, message {number}") for number, message in enumerate(messages, 1)]


def read_messages(records: Sequence[Record], *, parse_results: bool = True) -> Dialogue:
    pairing = Pairing(parse_results=parse_results)
    turns: list[_Turn] = []
    system: list[str] = []
    positions: list[tuple[int | None, int | None]] = []
    for record in records:
        role, message = _role(record), record.value
        text, results = text_of(message.get("content") or message.get("refusal")), list(results_in(message))
        if role == "system":
            system.append(text)
            positions.append((None, None))
            continue
        if not turns and (role != "user" or results):
            turns.append(_Turn(None, 0))
        about: set[int | None] = set()
        if role == "assistant":
            requests = [replace(call, round=turns[-1].rounds + 1) for call in requests_in(message)]
            if not all(call.name for call in requests):
                raise InvalidFile("A tool call has no name.", record.place)
            about.update(range(len(pairing.calls), len(pairing.calls) + len(requests)))
            pairing.ask(requests)
            # A tool that the model's provider runs is asked, answered and reported on in one message.
            turns[-1].hear(text, len(requests), answers=len(results) >= len(requests))
        about.update(map(pairing.answer, results))
        if None in about:
            turns[-1].unseen_calls = True
        if role == "user" and (text or not results):
            turns.append(_Turn(text, len(pairing.calls)))
        only, first = about.pop() if len(about) == 1 else None, turns[-1].first_call
        positions.append((len(turns) - 1, only - first if only is not None and only >= first else None))
    if not turns:
        raise InvalidFile("This conversation has no user or assistant message.", records[0].place)
    return Dialogue(tuple(turn.finished(pairing) for turn in turns), "\n\n".join(system), tuple(positions))


def _role(record: Record) -> str:
    typed = record.shaped(_Message).role
    if (role := _ROLES.get(typed.strip().lower())) is None:
        raise InvalidFile(f"The role {typed[:40]!r} is none of system, user, assistant and tool.", record.place)
    return role


def scenario_of(name: str, turns: Sequence[ImportedTurn] = (), goal: str = "") -> ScenarioSpec:
    """The scenario of a conversation that came without one: its user's lines, or a goal if the file names one."""
    script = tuple(turn.user for turn in turns if turn.user and turn.user.strip())[:MAX_TURNS]
    return ScenarioSpec(" ".join(name.split())[:MAX_NAME_LENGTH] or "Conversation", script, goal)


def unless_calls_were_left_out(conversations: list[ImportedConversation], source: Source) -> list[ImportedConversation]:
    """Many logs keep only the words. A file that never shows a tool is no evidence that none was called."""
    if any(c.tools is not None or any(turn.calls or turn.notices for turn in c.turns) for c in conversations):
        return conversations
    source.warnings.append(
        "The file shows no tool call and lists no `tools`, so it does not count as evidence that none was called."
    )
    return [replace(c, turns=tuple(replace(turn, calls=None) for turn in c.turns)) for c in conversations]
