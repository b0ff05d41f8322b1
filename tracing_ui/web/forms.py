"""How forms look, and fields that several of them share."""

import json
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting

from tracing_ui.web.api import parse_json


class Renderer(TemplatesSetting):
    form_template_name = "web/form.html"
    field_template_name = "web/field.html"


class LinesField(forms.CharField):
    """A list of texts, typed one a line."""

    def __init__(self, *, rows: int = 6, placeholder: str = "", **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows, "placeholder": placeholder}), **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]


class JSONObjectField(forms.CharField):
    """A JSON object, which is empty when nothing is typed."""

    def __init__(self, *, rows: int = 4, placeholder: str = "", **options: Any) -> None:
        attributes = {"rows": rows, "placeholder": placeholder, "class": "mono", "spellcheck": "false"}
        super().__init__(widget=forms.Textarea(attributes), required=False, **options)

    def prepare_value(self, value: Any) -> Any:
        return (json.dumps(value, indent=2, ensure_ascii=False) if value else "") if isinstance(value, dict) else value

    def clean(self, value: Any) -> dict[str, Any]:
        try:
            parsed = parse_json(super().clean(value) or "{}")
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        if not isinstance(parsed, dict):
            raise forms.ValidationError('Give a JSON object, as in {"name": "value"}.')
        return parsed
