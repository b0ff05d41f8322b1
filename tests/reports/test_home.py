from tests.reports.playing import play_runs, words


def test_a_new_organization_is_shown_the_first_steps(web):
    page = words(web, "/")
    assert "Capture your first tool call" in page
    assert "Needs attention" not in page


def test_the_latest_run_says_what_needs_attention(api, web, worker):
    play_runs(api, worker, {"A": "ppp"}, {"A": "pf?"})
    page = words(web, "/")
    for part in ("fell from 100% to 50%", "1 conversation failed", "No traces came for 1", "could not be judged"):
        assert part in page
    assert "Capture your first tool call" not in page
    assert "1 passed 1 failed 1 inconclusive" in words(web, "/simulations/")


def test_a_later_clean_run_clears_the_concerns(api, web, worker):
    play_runs(api, worker, {"A": "f?"}, {"A": "pp"})
    page = words(web, "/")
    assert "Needs attention" not in page
    assert "run 2 2 passed 100%" in page
