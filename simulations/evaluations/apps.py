from typing import Any
from uuid import UUID

from django.apps import AppConfig


def finish(run_id: UUID, **_: Any) -> None:
    from simulations.runs.models import Run
    from simulations.runs.progress import mark_graded

    mark_graded(run_id, Run.objects.get(pk=run_id).revision)


class EvaluationsConfig(AppConfig):
    name = "simulations.evaluations"

    def ready(self) -> None:
        from simulations.runs.progress import run_collected

        run_collected.connect(finish)
