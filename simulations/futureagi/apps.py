from django.apps import AppConfig


class FutureAgiConfig(AppConfig):
    name = "simulations.futureagi"

    def ready(self) -> None:
        from simulations.futureagi.expiry import expire_silent_runs
        from simulations.futureagi.linking import link_traces
        from tracing_ui.background.queues import sweeping
        from tracing_ui.traces.linking import linking

        linking.connect(link_traces)
        sweeping.connect(expire_silent_runs)
