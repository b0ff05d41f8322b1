"""The recorded OTLP traffic in `fixtures/recordings`: one folder a case, found by its `expected.json`."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tracing_ui.otlp.stored import read_spans

FOLDER = Path(__file__).parent / "fixtures" / "recordings"
CASES = sorted(path.parent.name for path in FOLDER.glob("*/expected.json"))


@dataclass(frozen=True)
class Recording:
    name: str
    expected: dict
    # The export requests in arrival order, and the spans of each.
    files: tuple
    requests: tuple

    @property
    def turns(self):
        return self.expected["turns"]

    def spans_of(self, turn, without_request=None):
        """The spans of the traces that link to a turn, by trace id or by a capture id on any of their spans."""
        spans = [span for number, batch in enumerate(self.requests) if number != without_request for span in batch]
        traces = {span.trace_id for span in spans if turn["capture_id"] in span.attributes.values()}
        return [span for span in spans if span.trace_id == turn["trace_id"] or span.trace_id in traces]


@cache
def load(name):
    files = tuple(sorted((FOLDER / name).glob("[0-9]*")))
    requests = tuple(
        tuple(read_spans(file.read_bytes(), "json" if file.suffix == ".json" else "protobuf")) for file in files
    )
    return Recording(name, json.loads((FOLDER / name / "expected.json").read_text()), files, requests)


def _as_value(value):
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def same_call(want, call):
    """Whether a Call is the one that `expected.json` describes. JSON text equals the value that it spells."""
    if (want["name"], want["arguments"]) != (call.name, call.arguments):
        return False
    if want["error"]:
        return want["error"] in (call.error or "")
    return not call.error and (want["result"] is None or _as_value(want["result"]) == _as_value(call.result))
