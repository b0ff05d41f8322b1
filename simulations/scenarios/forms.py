from django import forms

from simulations.scenarios.models import Scenario
from tracing_ui.web.forms import LinesField


class ScenarioForm(forms.ModelForm[Scenario]):
    script = LinesField(
        required=False,
        placeholder="Hi there!\nWhere is my order ORD-12345?",
        help_text="What the user says, one message a line. Each line is one turn.",
    )
    goal = forms.CharField(required=False, widget=forms.HiddenInput)

    class Meta:
        model = Scenario
        fields = ["name", "script", "goal"]
