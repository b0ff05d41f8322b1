"""What holds for every kind of connector."""

import json
from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulations.agents.connectors import CONNECTORS, call_setup, send
from simulations.agents.connectors.exchange import AgentError, Prompt
from simulations.agents.variables import fill, names_in
from simulations.outbound.guard import Policy
from tests.agents.connectors.talking import ask, endpoint
from tests.servers import Raw, scripted_agent, stream

every_kind = pytest.mark.parametrize("kind", CONNECTORS)
KEY = {"Authorization": "Bearer sk-secret/key"}


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("chat_completions", {"history": "some"}),
        ("chat_completions", {"sesion": "id"}),
        ("custom_http", {"reply_path": "$.["}),
        ("custom_http", {"calls_path": 3}),
        ("a2a", {"version": "2"}),
    ],
)
def test_bad_option_is_named(kind, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))}: "):
        CONNECTORS[kind].clean_options(options)


@every_kind
def test_secrets_are_hidden_even_when_the_agent_repeats_them(kind):
    echo = Raw({"error": "Neither sk-secret/key nor in/the/query is valid"}, 401)
    with scripted_agent(echo) as agent, pytest.raises(AgentError, match="401") as caught:
        ask(agent.url + "?key=in%2Fthe%2Fquery", kind, headers=KEY)
    assert agent.requests[-1].headers["Authorization"] == KEY["Authorization"]
    shown = f"{caught.value} {caught.value.exchange}"
    assert "sk-secret" not in shown
    assert "query" not in shown


@every_kind
def test_refused_request_is_never_sent(kind):
    with scripted_agent() as agent:
        with pytest.raises(AgentError, match="private address"):
            send(replace(endpoint(agent.url, kind), policy=Policy(allow_private=False)), Prompt("Hi"))
        with pytest.raises(AgentError, match="line break"):
            ask(agent.url, kind, Prompt("Hi", variables={"who": "a\r\nX-Admin: 1"}), headers={"X-User": "{{who}}"})
    assert not agent.requests


def test_set_up_gets_the_stored_headers_only_on_the_agent_s_origin():
    with scripted_agent({}) as agent, scripted_agent({}, Raw(status=500)) as other:
        for server in (agent, other):
            call_setup(endpoint(agent.url, headers=KEY), server.origin + "/reset", "c-1", {"order": 7})
        with pytest.raises(AgentError, match=r"set-up call failed.*500"):
            call_setup(endpoint(agent.url), other.url, "c-1", {})
    assert agent.requests[0].json == {"conversation_id": "c-1", "variables": {"order": 7}}
    assert [s.requests[0].headers["Authorization"] for s in (agent, other)] == [KEY["Authorization"], None]


def test_variables_are_filled_in_one_pass():
    template = {"{{a}}": ["{{a}}", "{{b}} and {{a}}", "{{b}}", "{{c}}", None]}
    assert fill(template, {"a": [True], "b": "{{a}}"}) == {
        "{{a}}": [[True], "{{a}} and [true]", "{{a}}", "{{c}}", None]
    }
    assert names_in(template) == {"a", "b", "c"}


WORDS = st.sampled_from(
    "choices message delta content text tool_calls function name arguments id index type role candidates parts "  # noqa: SIM905
    "functionCall functionResponse args error result status state completed input-required artifacts metadata data "
    "history user tool tool_use tool_result content_block content_block_start calls total_turns messages url".split()
)
NONSENSE = st.recursive(
    WORDS | st.sampled_from([None, True, 0, 1.5, float("nan"), "", "\ud800", "//[", "/%3F"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


@every_kind
def test_nonsense_gives_strict_json_or_an_agent_error(kind):
    steps = []
    options = {"calls_path": "$.calls"} if kind == "custom_http" else {}

    @settings(derandomize=True, max_examples=40, deadline=None, database=None)
    @given(NONSENSE)
    def check(value):
        task = {"status": {"state": "completed"}, "artifacts": [value, {"parts": [value]}]}
        body = {"choices": [{"message": value}], "calls": [value], "result": task, "url": value}
        for step in (Raw(json.dumps(value)), body, stream(json.dumps(value), {"choices": [{"delta": value}]})):
            steps.append(step)
            try:
                outcome = asdict(ask(agent.url, kind, **options))
            except AgentError as error:
                outcome = [str(error), asdict(error.exchange)]
            assert json.dumps(outcome, allow_nan=False, ensure_ascii=False).encode()

    with scripted_agent(lambda _: steps[-1]) as agent:
        check()
