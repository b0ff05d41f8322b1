"""The tools that a file says the model was offered."""

from typing import Any

from tracing_ui.dialects.calls import OfferedTool


def is_tool(value: Any) -> bool:
    """Tells a file of tool schemas from a transcript."""
    definition = _definition(value)
    return "name" in definition and any(key in definition for key in ("parameters", "input_schema", "description"))


def read_tools(values: Any) -> tuple[OfferedTool, ...] | None:
    if not isinstance(values, list):
        return None
    return tuple(
        _tool(definition) for definition in map(_definition, values) if isinstance(definition.get("name"), str)
    )


def _definition(value: Any) -> dict[str, Any]:
    definition = value.get("function", value) if isinstance(value, dict) else None
    return definition if isinstance(definition, dict) else {}


def _tool(definition: dict[str, Any]) -> OfferedTool:
    schema = definition.get("parameters") or definition.get("input_schema")
    description = str(definition.get("description") or "")
    return OfferedTool(definition["name"], description, schema if isinstance(schema, dict) else None)
