from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "simulations.agents"

    def ready(self) -> None:
        from simulations.agents.tools import record_tools
        from tracing_ui.traces.settling import group_settled

        group_settled.connect(record_tools)
