"""Scenario files as requests bring them and responses carry them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse

from simulations.scenarios.files import FORMATS, MAX_BYTES, InvalidFile, ScenarioFile, read_scenarios, write_scenarios
from simulations.scenarios.models import Scenario
from simulations.scenarios.spec import InvalidScenario, ScenarioSpec, clean_tags


def upload_bytes(headers: Mapping[str, str]) -> int:
    """With room for the form around the file."""
    return MAX_BYTES + 64 * 1024


def read_upload(upload: Any, tags: str = "") -> ScenarioFile:
    """Every scenario gains the `tags`. Raises ValidationError."""
    try:
        added, read = clean_tags(tags), read_scenarios(upload.read(MAX_BYTES + 1), upload.name)
    except InvalidFile as error:
        raise ValidationError({"file": str(error)}) from None
    except InvalidScenario as error:
        raise ValidationError({"tags": str(error)}) from None
    tagged = (replace(spec, tags=tuple(dict.fromkeys(spec.tags + added))) for spec in read.scenarios)
    return replace(read, scenarios=tuple(tagged))


def specs_of(scenarios: Iterable[Scenario]) -> list[ScenarioSpec]:
    return [ScenarioSpec(**scenario.as_json()) for scenario in scenarios]


def download(specs: list[ScenarioSpec], format: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="scenarios.{FORMATS[format].extension}"'}
    return HttpResponse(write_scenarios(specs, format), FORMATS[format].content_type, headers=headers)
