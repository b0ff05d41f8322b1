"""An agent's tools: those it was seen to call or to offer, and which of them a scenario has exercised."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from simulations.agents.models import MAX_TOOL_NAME, MAX_TOOLS, Agent, Tool
from tracing_ui.accounts.models import Organization
from tracing_ui.db.fields import storable
from tracing_ui.db.transactions import write_transaction
from tracing_ui.traces.models import Capture, ToolCall

# Imports and kept traces have no agent to record their tools, so a sample of the calls stands in.
SAMPLED_CALLS = 5000


@dataclass(frozen=True)
class KnownTool:
    name: str
    destructive: bool
    # False for one that was only marked by hand.
    seen: bool = False
    called_at: datetime | None = None
    turn_label: str = ""
    turn_url: str = ""

    @property
    def exercised(self) -> bool:
        return self.called_at is not None


def known_tool_names(organization: Organization) -> list[str]:
    """The tools that the organization's agents offer or have called, in alphabetical order."""
    recorded = Tool.objects.filter(organization=organization).values_list("name", flat=True)
    called = ToolCall.objects.filter(organization=organization).order_by().values_list("name", flat=True)
    marked = Agent.objects.filter(organization=organization).values_list("destructive_tools", flat=True)
    names = {*recorded, *_usable(called[:SAMPLED_CALLS]), *(name for names in marked for name in names)}
    return sorted(names, key=str.casefold)


def tools_of(agent: Agent) -> list[KnownTool]:
    marked = set(agent.destructive_tools)
    tools = {name: KnownTool(name, destructive=True) for name in marked}
    for name, called_at, label, url in agent.tools.values_list(
        "name", "called_at", "called_in__label", "called_in__url"
    ):
        tools[name] = KnownTool(name, name in marked, True, called_at, label or "", url or "")
    return sorted(tools.values(), key=lambda tool: tool.name.casefold())


def mark_destructive(agent: Agent, names: Iterable[str]) -> None:
    agent.destructive_tools = sorted(set(names))
    with write_transaction():
        agent.save(update_fields=["destructive_tools"])


def forget_tool(agent: Agent, name: str) -> None:
    """For a tool that the agent no longer has. It is listed again when it is next seen."""
    with write_transaction():
        agent.tools.filter(name=name).delete()
        mark_destructive(agent, set(agent.destructive_tools) - {name})


def _usable(names: Iterable[str]) -> set[str]:
    return {storable(name) for name in set(names) if 0 < len(name) <= MAX_TOOL_NAME}


def record_tools(captures: Sequence[Capture], **_: Any) -> None:
    """Receives `group_settled`. It writes only for a tool that is new, or called for the first time in a run."""
    offered = _usable(name for capture in captures for each in capture.rounds for name in each["tools"] or ())
    calling = {capture.pk: capture for capture in captures if capture.call_count}
    if not offered and not calling:
        return
    # A capture's scope is its run, or the agent itself when it is a tracing check's.
    scope, agents = captures[0].scope, Agent.objects.filter(organization=captures[0].organization_id).only("pk")
    if not (agent := agents.filter(runs=scope).first() or agents.filter(pk=scope).first()):
        return
    calls = ToolCall.objects.current().filter(capture__in=list(calling)).order_by().values_list("name", "capture")
    turns = {name: calling[pk] for name, pk in sorted(calls, key=lambda call: calling[call[1]].created_at)[::-1]}
    latest = dict(agent.tools.values_list("name", "called_in__scope"))
    new = sorted((offered | _usable(turns)) - latest.keys())[: max(0, MAX_TOOLS - len(latest))]
    owner = captures[0].organization_id
    Tool.objects.bulk_create([Tool(organization_id=owner, agent=agent, name=n) for n in new], ignore_conflicts=True)
    due = [name for name in turns if scope != agent.pk and latest.get(name) != scope]
    # A row that another worker holds is being given a turn that is just as good.
    for tool in agent.tools.filter(name__in=due).select_for_update(skip_locked=True):
        turn = turns[tool.name]
        if not tool.called_at or tool.called_at <= turn.created_at:
            tool.called_in, tool.called_at = turn, turn.created_at
            tool.save(update_fields=["called_in", "called_at"])
