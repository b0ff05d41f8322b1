"""Signs that a turn's spans do not show everything."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from tracing_ui.dialects.rounds import Round, Timeline
from tracing_ui.dialects.spans import Node
from tracing_ui.dialects.tree import Tree
from tracing_ui.dialects.values import as_count

ASKS_FOR_TOOLS = {"tool_calls", "tool_call", "tool_use", "function_call"}


def tree_gaps(tree: Tree) -> set[str]:
    topped = {node.span.trace_id for node in tree.tops}
    lost_parents: dict[str, set[str]] = defaultdict(set)
    gaps = set()
    for node in tree.nodes:
        if node not in tree.attached:
            gaps.add("parent_missing" if node.span.trace_id in topped else "root_missing")
            if tree.parent[node] is None:
                lost_parents[node.span.trace_id].add(node.span.parent_id)
    # A lost top span explains one absent parent, and no more.
    if any(len(parents) > 1 for parents in lost_parents.values()):
        gaps.add("parent_missing")
    return gaps


def hides_calls(tree: Tree, rounds: Sequence[Round], timeline: Timeline) -> bool:
    return (
        _rounds_lack_calls(tree, rounds, timeline) or _rounds_are_missing(tree, rounds) or _lacks_answer(tree, rounds)
    )


def _lacks_answer(tree: Tree, rounds: Sequence[Round]) -> bool:
    """Whether an agent that answers through a tool ended well, and yet the turn shows no call at all."""
    ended = (node for node in tree.of_kind("agent") if not node.span.failed)
    needed = any(dialect.answers_by_tool for node in ended for dialect in node.dialects)
    return needed and not tree.of_kind("tool") and not any(each.requests for each in rounds)


def _rounds_are_missing(tree: Tree, rounds: Sequence[Round]) -> bool:
    """Whether an agent counted more tokens than the model spans show, so that a response was lost."""
    seen = [each.model_call.output_tokens for each in rounds]
    counted = (node.read("run_output_tokens", as_count) or 0 for node in tree.of_kind("agent"))
    return None not in seen and max(counted, default=0) > sum(filter(None, seen))


def _rounds_lack_calls(tree: Tree, rounds: Sequence[Round], timeline: Timeline) -> bool:
    """Whether a round whose requests cannot be read is followed by fewer tool spans than it must have caused."""
    ran = Counter(timeline.round_before(node) for node in tree.of_kind("tool", "handoff"))
    batched = {timeline.round_before(node) for node in tree.of_kind("batch")}
    continued = _continued(tree, rounds)
    for number, each in enumerate(rounds, 1):
        if each.requests:
            continue
        unread = each.model_call.outputs is None
        asks = (each.model_call.finish_reason or "").lower().replace("-", "_") in ASKS_FOR_TOOLS
        least = 2 if unread and number in batched else int(asks or (unread and number in continued))
        if ran[number] < least or (unread and each.cut_by_limit and not ran):
            return True
    return False


def _continued(tree: Tree, rounds: Sequence[Round]) -> set[int]:
    """The rounds after which their agent asked again, in a framework that does so only to give results."""
    agents = tree.nearest({"agent"})
    latest: dict[Node, int] = {}
    continued = set()
    for number, each in enumerate(rounds, 1):
        node = each.nodes[0]
        if node in agents and not node.span.failed and any(d.loops_for_tools_only for d in node.dialects):
            if agents[node] in latest:
                continued.add(latest[agents[node]])
            latest[agents[node]] = number
    return continued
