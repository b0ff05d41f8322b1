"""An agent's reply as sanitised Markdown. Raw HTML stays text, and an image is only ever a link."""

import nh3
from django import template
from django.utils.safestring import mark_safe
from markdown_it import MarkdownIt

register = template.Library()

_renderer = (
    MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")
)
_cleaner = nh3.Cleaner(attributes={"a": {"href", "title"}, "ol": {"start"}}, url_schemes={"http", "https", "mailto"})


@register.filter
def markdown(text: str) -> str:
    return mark_safe(_cleaner.clean(_renderer.render(text)))
