from dataclasses import asdict

from simulations.reviews.results import reviewed_tally
from simulations.runs.models import Run
from tests.reviews.conftest import post


def standing(played):
    return [(each["topic"], each["answer"]) for each in played.get("disagreements/")["results"]]


def tally():
    return {name: count for name, count in asdict(reviewed_tally(Run.objects.get())).items() if count}


def test_a_tie_has_no_answer_until_an_owner_resolves_it(api, web, member, played):
    post(web, "annotations", tool_call=played.refund, verdict="wrong", labels=["unsafe_action"])
    post(member, "annotations", tool_call=played.refund, verdict="right")
    assert standing(played) == [("annotation", None)]
    post(api, "annotations", tool_call=played.refund, verdict="right")
    assert standing(played) == [("annotation", "right")]

    post(member, "resolutions", 403, tool_call=played.refund, answer="right")
    post(web, "resolutions", 400, tool_call=played.refund, answer="pass")
    resolution = post(web, "resolutions", tool_call=played.refund, answer="wrong")
    assert standing(played) == [("annotation", "wrong")]
    assert played.get("disagreements/?resolved=false")["results"] == []
    assert member.delete(f"/api/v1/resolutions/{resolution['id']}/").status_code == 403
    assert "Resolved by" in member.get(f"/runs/{played.run}/agreement/").content.decode()


def test_reviewers_can_differ_on_a_label_or_a_finding(web, member, played):
    post(web, "decisions", tool_call=played.repeat, kind="unnecessary_call", accepted=True)
    post(member, "annotations", tool_call=played.repeat, verdict="right")
    post(web, "annotations", tool_call=played.refund, verdict="wrong", labels=["unsafe_action", "wrong_tool"])
    post(member, "annotations", tool_call=played.refund, verdict="wrong", labels=["unsafe_action"])
    assert standing(played) == [("unnecessary_call", None), ("wrong_tool", None)]


def test_the_figures_count_what_reviewers_settled(web, member, played):
    for client, verdicts in ((web, ("right", "wrong", "wrong")), (member, ("right", "wrong", "right"))):
        for call, verdict in zip((played.look_up, played.repeat, played.refund), verdicts, strict=True):
            labels = ["unnecessary_call"] if verdict == "wrong" else []
            post(client, "annotations", tool_call=call, verdict=verdict, labels=labels)

    def figures():
        agreement = played.get("agreement/")
        [kind] = (each for each in agreement["kinds"] if each["kind"] == "unnecessary_call")
        found = (agreement["levels"][0]["percent_agreement"], agreement["levels"][0]["alpha"])
        return [(round(each["value"], 3), each["count"]) for each in (*found, kind["precision"], kind["recall"])]

    # Alpha by hand: 2 unlike pairs observed, against 2 * 3 * 3 / 5 by chance.
    assert figures() == [(0.667, 3), (0.444, 3), (1, 1), (1, 1)]
    post(web, "resolutions", tool_call=played.refund, answer="wrong")
    assert figures() == [(0.667, 3), (0.444, 3), (1, 1), (0.5, 2)]
    assert "Too few to tell" in web.get(f"/runs/{played.run}/agreement/").content.decode()


def test_an_overrule_changes_the_reviewed_result_and_not_the_machines(web, member, played):
    assert post(web, "overrules", 400, conversation=played.failed, verdict="pass", reason=" ")["reason"]
    post(web, "overrules", conversation=played.failed, verdict="pass", reason="The user asked for it.")
    assert tally() == {"overruled": 1, "passed": 2, "inconclusive": 1}
    assert Run.objects.get().evaluations.get().failed == 1

    post(member, "overrules", conversation=played.failed, verdict="fail", reason="Not allowed.")
    assert tally() == {"disputed": 1, "passed": 1, "failed": 1, "inconclusive": 1}
    post(web, "resolutions", conversation=played.failed, topic="verdict", answer="inconclusive")
    assert tally() == {"overruled": 1, "passed": 1, "inconclusive": 2}


def test_the_simulated_users_fault_is_counted_apart(web, member, played):
    post(web, "annotations", turn=played.turn, verdict="wrong", labels=["the simulated user's fault"])
    assert tally() == {"annotated": 1, "users_fault": 1, "passed": 1, "inconclusive": 1}
    post(member, "annotations", conversation=played.failed, verdict="wrong")
    assert standing(played) == [("simulated_user_fault", None)]
    assert tally() == {"annotated": 1, "disputed": 1, "passed": 1, "failed": 1, "inconclusive": 1}
    post(web, "resolutions", conversation=played.failed, topic="simulated_user_fault", answer="yes")
    assert tally()["users_fault"] == 1
