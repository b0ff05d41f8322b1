"""Starting a run: a snapshot of the simulation, and a queued conversation for each scenario and repetition."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Max

from simulations.agents.endpoints import snapshot_of
from simulations.agents.models import Agent, origin_of
from simulations.assertions.wording import series
from simulations.outbound.asking import model_for
from simulations.runs.models import MAX_CONVERSATIONS, Conversation, Run, ScenarioSnapshot, Simulation
from simulations.runs.progress import advance_run
from simulations.scenarios.models import Scenario
from tracing_ui.accounts.models import Organization
from tracing_ui.db.transactions import write_transaction
from tracing_ui.traces.models import CaptureStatus

SETTINGS = ("repetitions", "concurrency", "capture_tool_calls", "trace_wait_seconds", "finish_early")

# A scenario as it will be played, and the number of its repetition.
Play = tuple[ScenarioSnapshot, int]


def check_size(scenarios: int, repetitions: int) -> None:
    if not scenarios:
        raise ValidationError({"scenarios": "Choose at least one scenario."})
    if (count := scenarios * repetitions) > MAX_CONVERSATIONS:
        raise ValidationError(
            {"repetitions": f"That makes {count:,} conversations. A run holds {MAX_CONVERSATIONS:,}."}
        )


def missing_model(organization: Organization, goal_names: Sequence[str]) -> str:
    """Why the scenarios that have no script cannot be played, or nothing if they can."""
    if not goal_names or model_for(organization):
        return ""
    names = series([f"“{name}”" for name in goal_names], most=4)
    return f"No model is set to play the user in {names}. Add one under Settings, or give each scenario a script."


def _snapshot(scenario: Scenario) -> ScenarioSnapshot:
    return ScenarioSnapshot(scenario=scenario, name=scenario.name, spec=scenario.as_json())


def _every_play(simulation: Simulation) -> list[Play]:
    check_size(simulation.scenarios.count(), simulation.repetitions)
    snapshots = map(_snapshot, simulation.scenarios.order_by("name", "created_at"))
    return [(snapshot, number) for snapshot in snapshots for number in range(1, simulation.repetitions + 1)]


def _agent_settings(agent: Agent, url: str) -> dict[str, Any]:
    """A set-up URL on the agent's own server moves with it."""
    settings = snapshot_of(agent)
    if url and agent.setup_url and (origin := origin_of(agent.setup_url)) == origin_of(agent.url):
        settings["setup_url"] = origin_of(url) + agent.setup_url[len(origin) :]
    return settings | {"url": url or agent.url}


def _start(simulation: Simulation, plays: Sequence[Play], label: str, agent_url: str, **settings: Any) -> Run:
    snapshots = list(dict(plays))
    if why := missing_model(simulation.organization, [each.name for each in snapshots if not each.spec["script"]]):
        raise ValidationError(why)
    settings |= {name: getattr(simulation, name) for name in SETTINGS}
    run = Run(
        organization_id=simulation.organization_id,
        simulation=simulation,
        agent=simulation.agent,
        name=simulation.name,
        label=label,
        settings=settings | {"agent": _agent_settings(simulation.agent, agent_url), "agent_url": agent_url},
    )
    for snapshot in snapshots:
        snapshot.run = run
    conversations = [
        Conversation(
            organization_id=run.organization_id,
            run=run,
            snapshot=snapshot,
            position=position,
            repetition=repetition,
            capture_status=CaptureStatus.COLLECTING if simulation.capture_tool_calls else CaptureStatus.OFF,
        )
        for position, (snapshot, repetition) in enumerate(plays, 1)
    ]
    with write_transaction():
        Simulation.objects.select_for_update().get(pk=simulation.pk)
        run.number = simulation.runs.aggregate(last=Max("number", default=0))["last"] + 1
        run.save()
        ScenarioSnapshot.objects.bulk_create(snapshots)
        Conversation.objects.bulk_create(conversations)
        advance_run(run.pk)
    run.refresh_from_db()
    return run


def start_run(simulation: Simulation, *, label: str = "", agent_url: str = "") -> Run:
    """`agent_url` stands in for the agent's endpoint in this run alone. Raises ValidationError."""
    return _start(simulation, _every_play(simulation), label, agent_url)


def is_started_here(simulation: Simulation) -> bool:
    """Future AGI's client starts its runs itself."""
    return simulation.agent.kind != Agent.Kind.FUTURE_AGI


def _check_started_here(simulation: Simulation) -> None:
    if not is_started_here(simulation):
        raise ValidationError("Future AGI's client starts this simulation. Run the snippet on its page.")


def run_again(simulation: Simulation, *, label: str = "", agent_url: str = "") -> Run:
    _check_started_here(simulation)
    return start_run(simulation, label=label, agent_url=agent_url)


def repeat_conversations(run: Run, conversation_ids: Iterable[UUID]) -> Run:
    """A new run of only these, by their scenarios as they are now, or as they were if deleted since."""
    if not run.simulation:
        raise ValidationError("An imported run has no agent to play against. Use “Replay these lines” instead.")
    _check_started_here(run.simulation)
    chosen = run.conversations.filter(pk__in=list(conversation_ids)).order_by("position")
    if not (rows := list(chosen.values_list("snapshot", "repetition"))):
        raise ValidationError("There is no conversation to run again.")
    snapshots = {
        old.pk: _snapshot(old.scenario) if old.scenario else ScenarioSnapshot(name=old.name, spec=old.spec)
        for old in run.snapshots.filter(pk__in=dict(rows)).select_related("scenario")
    }
    plays = [(snapshots[old], repetition) for old, repetition in rows]
    agent_url = run.settings.get("agent_url", "")
    return _start(run.simulation, plays, f"Repeat of run {run.number}", agent_url, repeat_of=run.number)
