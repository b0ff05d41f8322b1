"""Showing values that came from an agent or a span. Whatever they hold stays text."""

import json
from typing import Any

from django import template
from django.utils.html import format_html, format_html_join

register = template.Library()

FOLD_TEXT_AT = 600
FOLD_LINES_AT = 10
OPEN_DEPTH = 2
OPEN_ITEMS = 12
TREE_DEPTH = 12


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


@register.filter
def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


@register.filter
def one_line(value: Any, length: int = 120) -> str:
    """The gist of a value, as in `order_id: "ORD-1", notify: true`."""
    if isinstance(value, dict):
        text = ", ".join(f"{key}: {_json(item)}" for key, item in value.items())
    else:
        text = value if isinstance(value, str) else "" if value is None else _json(value)
    text = " ".join(text[: length * 4].split())
    return text if len(text) <= length else text[: length - 1] + "…"


@register.filter
def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return ""
    if milliseconds >= 60_000:
        return "{} min {} s".format(*divmod(round(milliseconds / 1000), 60))
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.2f} s"
    return f"{milliseconds:.0f} ms" if milliseconds >= 10 else f"{milliseconds:.1f} ms"


def _text(text: str, kind: str) -> str:
    if len(text) <= FOLD_TEXT_AT and text.count("\n") < FOLD_LINES_AT:
        return format_html('<span class="{}">{}</span>', kind, text)
    return format_html(
        '<details class="folded"><summary><span class="{0}">{1}</span> <span class="size">{2} characters</span>'
        '</summary><span class="{0}">{3}</span></details>',
        kind,
        one_line(text, 160),
        f"{len(text):,}",
        text,
    )


def _members(value: dict[str, Any] | list[Any], depth: int) -> str:
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return format_html_join("", "<li>{}</li>", ((_member(str(key), item, depth),) for key, item in items))


def _member(key: str, value: Any, depth: int) -> str:
    name = format_html('<span class="key">{}</span>', key)
    if not value or not isinstance(value, dict | list) or depth >= TREE_DEPTH:
        is_text = isinstance(value, str)
        return format_html(
            "{} {}", name, _text(f'"{value}"' if is_text else _json(value), "text" if is_text else "literal")
        )
    return format_html(
        '<details{}><summary>{} <span class="size">{}</span></summary><ul>{}</ul></details>',
        " open" if depth < OPEN_DEPTH and len(value) <= OPEN_ITEMS else "",
        name,
        f"{{{len(value)}}}" if isinstance(value, dict) else f"[{len(value)}]",
        _members(value, depth + 1),
    )


@register.filter
def value_tree(value: Any) -> str:
    """JSON as a collapsible tree, and text as itself, folded when long."""
    if value and isinstance(value, dict | list):
        return format_html('<ul class="value">{}</ul>', _members(value, 0))
    is_text = isinstance(value, str) and value != ""
    return format_html(
        '<div class="value">{}</div>', _text(value, "plain") if is_text else _text(_json(value), "literal")
    )
