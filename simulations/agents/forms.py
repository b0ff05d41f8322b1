from typing import Any

from django import forms

from simulations.agents.models import Agent, validate_headers
from tracing_ui.web.forms import JSONObjectField, LinesField


class AgentForm(forms.ModelForm[Agent]):
    headers = LinesField(
        required=False,
        rows=2,
        placeholder="Authorization: Bearer …",
        help_text="One a line. They are stored encrypted, never shown again, and sent to this host alone.",
    )
    forget_headers = forms.BooleanField(required=False, label="Remove the stored headers")
    body = JSONObjectField(
        label="Extra body fields",
        placeholder='{"model": "my-agent"}',
        help_text="A JSON object, sent with every request beside the messages.",
    )

    class Meta:
        model = Agent
        fields = ["name", "url", "headers", "forget_headers", "body", "timeout_seconds", "traces_only_tools"]
        labels = {
            "url": "Endpoint",
            "timeout_seconds": "Timeout (seconds)",
            "traces_only_tools": "Traces only its tools",
        }
        help_texts = {
            "url": "The full address that takes a POST in the chat-completions shape.",
            "traces_only_tools": "For an agent with no model spans, so that a turn with no call can be complete.",
        }
        widgets = {"url": forms.URLInput({"placeholder": "http://localhost:9000/v1/chat/completions"})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if names := self.instance.header_names:
            self.fields["headers"].help_text += f" Leave this empty to keep {', '.join(names)}."
        else:
            del self.fields["forget_headers"]

    def clean_headers(self) -> dict[str, str]:
        lines = [line.partition(":") for line in self.cleaned_data["headers"]]
        if not all(colon for _, colon, _ in lines):
            raise forms.ValidationError("Write each header as Name: value.")
        headers = {name.strip(): value.strip() for name, _, value in lines}
        validate_headers(headers)
        return headers

    def save(self, commit: bool = True) -> Agent:
        if self.cleaned_data["headers"] or self.cleaned_data.get("forget_headers"):
            self.instance.set_headers(self.cleaned_data["headers"])
        return super().save(commit)
