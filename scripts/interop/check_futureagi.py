"""Future AGI's simulation client and traceAI, unchanged but for their address and keys."""

from collections.abc import Iterator
from dataclasses import replace

from scripts.interop.programs import Program
from scripts.interop.tap import Tape
from simulations.futureagi.snippets import SCRIPT
from tests.interop import cases
from tests.servers import scripted_model
from tests.support.live import Site

PATIENCE = 300


def check(site: Site, program: Program, tape: Tape) -> Iterator[str]:
    def simulation(name: str, case: cases.Case) -> str:
        return str(cases.create(site.api, name, case)["id"])

    def play(name: str, module: str = "futureagi_client", url: str = site.url, **variables: str) -> int:
        keys = {"FI_BASE_URL": url, "FI_API_KEY": site.key, "FI_SECRET_KEY": "any text"}
        with program.running(module, name, **keys, **variables) as process:
            return process.wait(PATIENCE)

    def finished(simulation_id: str) -> list[dict]:
        return site.finished(site.api(f"simulations/{simulation_id}/")["latest_run"])

    def other(*scenarios: object, **agent: object) -> cases.Case:
        return replace(cases.FUTURE_AGI, agent=cases.FUTURE_AGI.agent | agent, scenarios=scenarios)

    # First, since expiry takes a minute.
    vanishing = simulation("Vanishing", other(*[["Vanish"]] * 6, timeout_seconds=1))
    play("Vanishing")

    support = simulation(cases.FUTURE_AGI_NAME, cases.FUTURE_AGI)
    with tape.tapping(site.url) as url:
        assert play(cases.FUTURE_AGI_NAME, url=url) == 0
    cases.FUTURE_AGI.check(site.api, finished(support))
    yield "five conversations at once, reported calls, the history trap and a callback that raises"

    skewed = simulation("Skewed", cases.FUTURE_AGI)
    assert play("Skewed", CLOCK_OFF_SECONDS="-3600") == 0
    cases.FUTURE_AGI.check(site.api, finished(skewed))
    yield "the same from a client whose clock is an hour behind"

    assert play("skewed") != 0
    assert "404: No simulation is named 'skewed'" in program.log.read_text()
    yield "a name that does not match exactly gives 404"

    with scripted_model("Where is ORD-7?", "###STOP###") as user:
        site.api("model/", {"base_url": user.url, "name": "scripted"}, "PUT")
        played = simulation("Played", other({"goal": "Find order 7"}))
        assert play("Played") == 0
    (conversation,) = finished(played)
    assert (conversation["end_reason"], cases.orders_in(conversation)) == ("user_done", [["ORD-7"]])
    yield "a user played by a model"

    snippet = simulation("Snippet", other(["Hi", "Bye"]))
    (program.home / "snippet.py").write_text(SCRIPT.format(project="snippet", name="Snippet"))
    assert play("Snippet", "snippet") == 0
    turns = finished(snippet)[0]["turns"]
    assert [(turn["agent"], turn["capture"]["span_count"]) for turn in turns] == [
        *(("You said: Hi", 1), ("You said: Bye", 1))
    ]
    yield "the script on the simulation's page"

    assert [each["end_reason"] for each in finished(vanishing)] == ["expired"] * 6
    yield "the conversations of a client that vanishes expire"
