from django.apps import AppConfig


class EvaluationsConfig(AppConfig):
    name = "simulations.evaluations"

    def ready(self) -> None:
        from simulations.evaluations.progress import follow_run, sweep_evaluations
        from simulations.runs.progress import run_collected
        from tracing_ui.background.queues import sweeping

        run_collected.connect(follow_run)
        sweeping.connect(sweep_evaluations)
