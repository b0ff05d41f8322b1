from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse

from simulations.scenarios.spec import DEFAULT_MAX_TURNS, MAX_NAME_LENGTH, InvalidScenario, ScenarioSpec, clean_spec
from tracing_ui.accounts.models import Owned
from tracing_ui.db.fields import ValueField

SPEC_FIELDS = tuple(ScenarioSpec.__dataclass_fields__)


class Scenario(Owned):
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    script = ValueField(default=list, blank=True)
    goal = models.TextField(default="", blank=True)
    user_profile = models.TextField(default="", blank=True)
    agent_context = models.TextField(default="", blank=True)
    knowledge = ValueField(default=list, blank=True)
    goal_checklist = ValueField(default=list, blank=True)
    max_turns = models.PositiveSmallIntegerField(default=DEFAULT_MAX_TURNS)
    variables = ValueField(default=dict, blank=True)
    tags = ValueField(default=list, blank=True)
    assertions = ValueField(default=list, blank=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("scenario", args=[self.pk])

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SPEC_FIELDS}

    def clean(self) -> None:
        try:
            spec = clean_spec(self.as_json())
        except InvalidScenario as error:
            raise ValidationError({error.field: str(error)}) from None
        for name, value in spec.as_json().items():
            setattr(self, name, value)
