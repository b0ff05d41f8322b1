"""Recognise a scenario file from its content and read it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from simulations.scenarios.files.records import clean_records, field_name
from simulations.scenarios.files.table import HEADER_ROWS, find_header, read_table
from simulations.scenarios.files.text import InvalidFile, decode, json_documents, named
from simulations.scenarios.files.yaml_text import yaml_documents
from simulations.scenarios.spec import ScenarioSpec

MAX_BYTES = 10 * 2**20
OWN_FORMAT = "callsheet.scenarios/1"
_OWN_KEYS = {"script", "max_turns", "variables", "tags"}
_JSON_START = re.compile(r'\s*(?://.*\n\s*)*(\{\s*["}]|\[\s*[{\]])')
_YAML_START = re.compile(r"^(---|(scenarios|items|data) *:[ \t]*(#.*|\[.*|&\S+)?\r?$|- +\w+:\s)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class ScenarioFile:
    # A key of FORMATS.
    format: str
    scenarios: tuple[ScenarioSpec, ...]
    warnings: tuple[str, ...] = ()


def read_scenarios(data: bytes, filename: str) -> ScenarioFile:
    """Raises InvalidFile. The name appears in errors, and picks which error a file of no known format gets."""
    with named(filename):
        text = limited_text(data)
        header = None if _JSON_START.match(text) else find_header(text)
        if header and not _is_yaml(text, rows_above_header=header[1] - 1):
            return ScenarioFile("arklex_csv", *clean_records(read_table(text, *header)))
        if filename.lower().endswith((".csv", ".tsv")) and not (_JSON_START.match(text) or _YAML_START.search(text)):
            raise InvalidFile(f"None of the first {HEADER_ROWS} rows is a header with a goal or script column.")
        syntax, documents = read_documents(text)
        records = [record for document in documents for record in records_of(document)]
        scenarios, warnings = clean_records(placed(records))
        return ScenarioFile(_format(syntax, documents[0], records), scenarios, warnings)


def limited_text(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise InvalidFile(f"A scenario file is at most {MAX_BYTES // 2**20} MiB. Split it.")
    return decode(data)


def _is_yaml(text: str, rows_above_header: int) -> bool:
    """A line of YAML such as `- script:` or `tags: [a, goal, b]` can pass for a header, but YAML leads up to it."""
    return bool(_YAML_START.search("\n".join(text.split("\n", rows_above_header + 1)[:-1])))


def read_documents(text: str) -> tuple[str, list[Any]]:
    if _JSON_START.match(text):
        return "json", [value for _, value in json_documents(text)]
    return "yaml", yaml_documents(text)


def records_of(document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    if isinstance(document, Mapping):
        fields = {field_name(key): value for key, value in document.items()}
        for key in ("scenarios", "items", "data"):
            if isinstance(fields.get(key), list):
                return list(fields[key])
        if fields.keys() & {"goal", "script"}:
            return [document]
    raise InvalidFile(
        "No scenarios were found. Expected JSON or YAML with a list under `scenarios`, or CSV with a `goal` column."
    )


def placed(records: list[Any]) -> Iterator[tuple[str, Any]]:
    for number, record in enumerate(records, 1):
        name = (record.get("name") or record.get("scenario_id")) if isinstance(record, Mapping) else None
        yield f"scenario {number} ({name[:60]!r})" if isinstance(name, str) else f"scenario {number}", record


def _format(syntax: str, first: Any, records: list[Any]) -> str:
    if syntax == "yaml":
        return "yaml"
    top = first if isinstance(first, Mapping) else {}
    if top.get("format") == OWN_FORMAT or any(record.keys() & _OWN_KEYS for record in records):
        return "json"
    return "arksim" if "schema_version" in top or "scenario_id" in records[0] else "arklex_json"
