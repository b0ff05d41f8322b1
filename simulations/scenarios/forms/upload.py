from django import forms

from simulations.scenarios.saving import EXISTING
from simulations.scenarios.uploads import read_upload


class ImportForm(forms.Form):
    file = forms.FileField(
        error_messages={"required": "Choose a file.", "empty": "The file is empty."},
        help_text="Callsheet YAML or JSON, arksim JSON, Arklex JSON, or a spreadsheet saved as CSV with a goal or "
        "script column. Up to 10 MiB and 10,000 scenarios.",
    )
    tags = forms.CharField(label="Tag them", required=False, help_text="Optional. A tag lets you run them together.")
    existing = forms.ChoiceField(label="Where a name is taken", choices=EXISTING)

    def clean(self) -> None:
        if not self.errors:
            self.read = read_upload(self.cleaned_data["file"], self.cleaned_data["tags"])
