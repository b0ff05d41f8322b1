"""Comparing runs, and playing their conversations again."""

from tests.reports.playing import get, play_runs, words
from tests.support.inprocess import new_member, signed_in, with_key
from tests.support.spans import created, transcripts
from tracing_ui.accounts.keys import issue_key


def statuses(comparison):
    return [(each["name"], each["status"]) for each in comparison["scenarios"]]


def test_scenarios_are_sorted_into_regressed_fixed_and_noise(api, worker):
    before = {"Broken": "ppp", "Lost": "ppp", "Mended": "fff", "Noisy": "ppf", "Same": "ppp"}
    after = {"Broken": "fff", "Lost": "???", "Mended": "ppp", "Noisy": "pff", "Same": "ppp"}
    baseline, run = play_runs(api, worker, before, after)
    comparison = get(api, f"runs/{run}/comparison")
    assert comparison["baseline"] == baseline
    assert "Fisher" in comparison["test"]
    assert statuses(comparison) == [
        *(("Broken", "regressed"), ("Mended", "fixed"), ("Noisy", "within_noise")),
        *(("Lost", "not_comparable"), ("Same", "unchanged")),
    ]
    assert statuses(get(api, f"runs/{baseline}/comparison", baseline=run))[0] == ("Mended", "regressed")


def test_a_pass_is_aligned_with_a_failure_and_the_first_difference_marked(api, web, worker):
    _, run = play_runs(api, worker, {"Refund": "fpp"}, {"Refund": "pff"})
    [scenario] = get(api, f"runs/{run}/comparison")["scenarios"]
    steps = get(api, f"runs/{run}/comparison/{scenario['id']}")["steps"]
    assert [(step["status"], (step["before"] or step["after"])["name"], step["first"]) for step in steps] == [
        ("same", "look_up", False),
        ("removed", "refund", True),
        ("added", "cancel", False),
    ]
    assert "refund turn 1 order: 1 No call First difference." in words(web, scenario["path"])


def test_a_lost_trace_is_not_shown_as_a_call_that_went_away(api, web, worker):
    _, run = play_runs(api, worker, {"Refund": "p"}, {"Refund": "?"})
    page = words(web, f"/runs/{run}/compare/")
    assert "Not seen" in page
    assert "No call" not in page.replace("No call to refund was seen", "")
    assert "First difference" not in page


def test_a_renamed_scenario_is_still_itself_and_an_edit_is_pointed_out(api, web, worker):
    [baseline] = play_runs(api, worker, {"Refund": "p"})
    scenario = transcripts(api, baseline)[0]["scenario"]
    api.patch(f"/api/v1/scenarios/{scenario}/", {"name": "Money back", "script": ["Pay me"]})
    simulation = get(api, f"runs/{baseline}")["simulation"]
    added = created(api, "scenarios", {"name": "Refund", "script": ["Hello"]})["id"]
    api.patch(f"/api/v1/simulations/{simulation}/", {"scenarios": [scenario, added]})
    run = created(api, f"simulations/{simulation}/runs", {})["id"]
    assert "This run has not been graded yet" in words(web, f"/runs/{run}/compare/")
    worker.finish()
    assert statuses(get(api, f"runs/{run}/comparison")) == [("Money back", "regressed"), ("Refund", "not_comparable")]
    assert "edited between the runs (script)" in words(web, f"/runs/{run}/compare/")


def test_a_baseline_that_cannot_serve_is_refused_with_the_reason(api, web, worker):
    [run] = play_runs(api, worker, {"A": "p"})
    for query, cause in (("", "no earlier run"), (run, "with itself"), ("nonsense", "valid UUID")):
        reply = api.get(f"/api/v1/runs/{run}/comparison/", {"baseline": query})
        assert (reply.status_code, cause in reply.text) == (400, True)
    assert "No earlier run to compare with" in words(web, f"/runs/{run}/compare/")
    assert web.get(f"/runs/{run}/compare/?baseline=nonsense").status_code == 404


def test_another_organization_sees_and_starts_nothing(api, worker, other_organization):
    [ours] = play_runs(api, worker, {"Secret": "f"})
    their_api, their_web = with_key(issue_key(other_organization, "K")), signed_in(new_member(other_organization, "T"))
    [theirs] = play_runs(their_api, worker, {"Other": "p"})
    conversation = transcripts(api, ours)[0]["id"]
    for client, prefix, compare in ((their_api, "/api/v1", "comparison"), (their_web, "", "compare")):
        assert client.get(f"{prefix}/runs/{theirs}/{compare}/?baseline={ours}").status_code == 404
        assert client.get(f"{prefix}/runs/{ours}/{compare}/?baseline={theirs}").status_code == 404
        assert client.post(f"{prefix}/runs/{ours}/rerun-failed/").status_code == 404
        assert client.post(f"{prefix}/conversations/{conversation}/rerun/").status_code == 404
    assert ours not in their_web.get(f"/runs/{theirs}/compare/").text + their_web.get("/").text


def test_running_again_repeats_only_those_conversations(api, web, worker):
    [run] = play_runs(api, worker, {"A": "pf", "B": "?p", "C": "fp"})

    def played(reply):
        rows = get(api, f"{reply.url.strip('/')}/conversations")["results"]
        return [(each["name"], each["repetition"]) for each in rows]

    assert "Run failed again" in words(web, f"/runs/{run}/")
    assert played(web.post(f"/runs/{run}/rerun-failed/")) == [("A", 2), ("C", 1)]
    unseen = transcripts(api, run)[2]["id"]
    assert played(web.post(f"/conversations/{unseen}/rerun/")) == [("B", 1)]
    repeat = created(api, f"conversations/{unseen}/rerun", {})["id"]
    worker.finish()
    assert get(api, f"runs/{repeat}/comparison")["baseline"] == run


def test_a_run_without_failures_has_none_to_run_again(api, web, worker):
    [run] = play_runs(api, worker, {"A": "p?"})
    assert api.post(f"/api/v1/runs/{run}/rerun-failed/").status_code == 400
    assert "No conversation of this run has failed" in web.post(f"/runs/{run}/rerun-failed/", follow=True).text
