"""Starting a run: a snapshot of the simulation, and a queued conversation for each scenario and repetition."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db.models import Max

from simulations.agents.endpoints import snapshot_of
from simulations.agents.models import Agent
from simulations.runs.models import MAX_CONVERSATIONS, Conversation, Run, ScenarioSnapshot, Simulation
from simulations.runs.progress import advance_run
from simulations.scenarios.models import Scenario
from tracing_ui.db.transactions import write_transaction
from tracing_ui.traces.models import CaptureStatus

SETTINGS = ("repetitions", "concurrency", "capture_tool_calls", "trace_wait_seconds", "finish_early")

# A scenario and the number of its repetition.
Play = tuple[Scenario, int]


def check_size(scenarios: int, repetitions: int) -> None:
    if not scenarios:
        raise ValidationError({"scenarios": "Choose at least one scenario."})
    if (count := scenarios * repetitions) > MAX_CONVERSATIONS:
        raise ValidationError(
            {"repetitions": f"That makes {count:,} conversations. A run holds {MAX_CONVERSATIONS:,}."}
        )


def _every_play(simulation: Simulation) -> list[Play]:
    scenarios = simulation.scenarios.order_by("name", "created_at")
    check_size(len(scenarios), simulation.repetitions)
    return [(scenario, number) for scenario in scenarios for number in range(1, simulation.repetitions + 1)]


def start_run(simulation: Simulation, *, plays: Sequence[Play] = (), label: str = "", agent_url: str = "") -> Run:
    """Play all of a simulation, or only `plays`. `agent_url` stands in for the agent's endpoint in this run alone."""
    plays = plays or _every_play(simulation)
    agent = snapshot_of(simulation.agent) | ({"url": agent_url} if agent_url else {})
    run = Run(
        organization_id=simulation.organization_id,
        simulation=simulation,
        agent=simulation.agent,
        name=simulation.name,
        label=label,
        settings={name: getattr(simulation, name) for name in SETTINGS} | {"agent": agent},
    )
    snapshots = {
        scenario: ScenarioSnapshot(run=run, scenario=scenario, name=scenario.name, spec=scenario.as_json())
        for scenario in dict(plays)
    }
    conversations = [
        Conversation(
            organization_id=run.organization_id,
            run=run,
            snapshot=snapshots[scenario],
            position=position,
            repetition=repetition,
            capture_status=CaptureStatus.COLLECTING if simulation.capture_tool_calls else CaptureStatus.OFF,
        )
        for position, (scenario, repetition) in enumerate(plays, 1)
    ]
    with write_transaction():
        Simulation.objects.select_for_update().get(pk=simulation.pk)
        run.number = simulation.runs.aggregate(last=Max("number", default=0))["last"] + 1
        run.save()
        ScenarioSnapshot.objects.bulk_create(snapshots.values())
        Conversation.objects.bulk_create(conversations)
        advance_run(run.pk)
    run.refresh_from_db()
    return run


def is_started_here(simulation: Simulation) -> bool:
    """Future AGI's client starts its runs itself."""
    return simulation.agent.kind != Agent.Kind.FUTURE_AGI


def run_again(simulation: Simulation, *, plays: Sequence[Play] = (), label: str = "", agent_url: str = "") -> Run:
    if not is_started_here(simulation):
        raise ValidationError("Future AGI's client starts this simulation. Run the snippet on its page.")
    return start_run(simulation, plays=plays, label=label, agent_url=agent_url)
