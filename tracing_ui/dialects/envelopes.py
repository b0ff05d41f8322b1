"""Wrappers that several frameworks put around a tool's arguments and result."""

from collections.abc import Sequence
from typing import Any

from tracing_ui.dialects.values import as_label, parse_value

PYTHON_CALL_KEYS = {"args", "kwargs", "sanitize_inputs_outputs"}
MCP_RESULT_KEYS = {"content", "structuredContent", "structured_content", "isError", "is_error", "_meta", "resultType"}


def python_arguments(value: Any, names: Sequence[str] = ()) -> Any:
    """The arguments in `{args, kwargs}`. Positional ones take `names`, and without names stay a list."""
    if not isinstance(value, dict) or not value.keys() <= PYTHON_CALL_KEYS:
        return value
    positional, named = value.get("args", []), value.get("kwargs", {})
    if not isinstance(positional, list) or not isinstance(named, dict):
        return value
    if len(positional) == 1 and not named and isinstance(positional[0], dict) and positional[0].keys() <= set(names):
        return positional[0]
    if len(positional) <= len(names):
        return dict(zip(names, positional, strict=False)) | named
    return [*positional, named] if named else positional


def marks_failure(holder: dict[str, Any]) -> bool:
    return holder.get("status") == "error" or holder.get("is_error") is True or holder.get("isError") is True


def block_value(content: Any) -> Any:
    """A tool's value, out of the text blocks that carry it to a model."""
    content = parse_value(content)
    if _are_text_blocks(content):
        values = [parse_value(block["text"]) for block in content]
        return values[0] if len(values) == 1 else values
    return content


def mcp_value(value: Any) -> tuple[Any, bool]:
    """The value in an MCP result, which most frameworks pass on whole, and whether it is marked as a failure."""
    if isinstance(value, dict) and value.keys() <= MCP_RESULT_KEYS and _are_text_blocks(value.get("content")):
        return block_value(value["content"]), marks_failure(value)
    return value, False


def _are_text_blocks(content: Any) -> bool:
    return (
        isinstance(content, list)
        and bool(content)
        and all(
            isinstance(block, dict) and as_label(block.get("type")) in ("text", "input_text") and "text" in block
            for block in content
        )
    )
