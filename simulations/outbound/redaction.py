"""Keeps keys out of what is shown, even when the other side repeats them."""

import json
from collections.abc import Iterable

from tracing_ui.dialects.values import as_text, dig, parse_value

HIDDEN = "[hidden]"
# A shorter value, such as "1" or "json", would blank out ordinary words.
_SHORTEST_SECRET = 6
_EXCERPT_CHARS = 300


def redact(text: str, secrets: Iterable[str]) -> str:
    """Also hides the token of `Bearer token` alone, and a secret as JSON spells it."""
    pieces = {piece for secret in secrets for piece in (secret, secret.rpartition(" ")[2], secret.partition("=")[2])}
    pieces |= {json.dumps(piece)[1:-1].replace("/", slash) for piece in pieces for slash in ("/", "\\/")}
    for piece in sorted(pieces, key=len, reverse=True):
        if len(piece) >= _SHORTEST_SECRET:
            text = text.replace(piece, HIDDEN)
    return text


def complaint(body: str, secrets: Iterable[str]) -> str:
    """What an error reply says, on one short line."""
    value = parse_value(body)
    places = (("error", "message"), ("error",), ("detail",), ("message",))
    said = next(filter(None, (dig(value, *place) for place in places)), value)
    line = " ".join(redact(as_text(said), secrets).replace("\0", " ").split())
    return line if len(line) <= _EXCERPT_CHARS else line[:_EXCERPT_CHARS] + "…"
