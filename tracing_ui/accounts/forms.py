from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.password_validation import validate_password

from tracing_ui.accounts.models import Membership, OneTimeLink, Organization, Role, User


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "That email and password do not match."}


class JoinForm(forms.Form):
    organization = forms.CharField(max_length=100, help_text="Your team or company. It owns agents, traces and runs.")
    name = forms.CharField(label="Your name", max_length=100, widget=forms.TextInput({"autocomplete": "name"}))
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "username"}))
    password = forms.CharField(
        strip=False,
        validators=[validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="At least 8 characters.",
    )

    def __init__(self, link: OneTimeLink, data: Any) -> None:
        # `callsheet create-key` may have made the organization before anyone signed in.
        unclaimed = Organization.objects.exclude(pk__in=Membership.objects.values("organization")).first()
        super().__init__(data, initial={"organization": unclaimed.name if unclaimed else ""})
        if link.organization:
            del self.fields["organization"]

    def clean_email(self) -> str:
        email: str = self.cleaned_data["email"].lower()
        if User.objects.filter(email=email).exists():
            raise forms.ValidationError("This email has an account. Sign in, then open this link again.")
        return email

    def new_user(self) -> User:
        user = User(email=self.cleaned_data["email"], name=self.cleaned_data["name"])
        user.set_password(self.cleaned_data["password"])
        return user


class KeyForm(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"placeholder": "Staging agent"}))
    traces_only = forms.BooleanField(
        required=False,
        label="Only for sending traces",
        help_text="Right for an agent's environment: such a key cannot read transcripts or start runs.",
    )
    keep_all = forms.BooleanField(
        required=False,
        label="Keep all traces",
        help_text="Otherwise only traces that belong to a simulation are kept.",
    )


class InviteForm(forms.Form):
    role = forms.ChoiceField(
        choices=Role, initial=Role.MEMBER, help_text="Owners also manage keys, members and settings."
    )
