"""Builders of small transcript files."""

import json
from pathlib import Path

from simulations.imports.formats import read_files

FIXTURES = Path(__file__).parents[2] / "fixtures" / "transcripts"


def fixture(name):
    return name, (FIXTURES / name).read_bytes()


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()


def read(*values):
    return read_files([("log.jsonl", lines(*values))])


def turns(*values):
    (conversation,) = read(*values).conversations
    return conversation.turns


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def asks(*ids, name="look_up", arguments='{"id": 1}'):
    calls = [{"id": id, "type": "function", "function": {"name": name, "arguments": arguments}} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}
