"""`why` under the releases of YuniKorn, and what it says of causes that a later one has fixed."""

import pytest

from tests.support.recorded import FOLDER
from tests.why.helpers import NO_HURRY, start_of, with_events
from yksched.rules.releases import RELEASES

STORIES = FOLDER / "reference/releases"


@pytest.fixture
def ask(ykui):
    def run(story, pod, release):
        return ykui("why", STORIES / f"{story}.yaml", pod, "--yunikorn", release, "--json", *NO_HURRY).json

    return run


def fixes(answer):
    return [(fix["quirk"], fix["fixed_in"], fix["starts_at"]) for fix in answer.get("fixed_later", [])]


def test_a_pod_that_never_gets_an_attempt_is_promised_no_preemption(ask):
    answer = ask("every-miss-spends-an-attempt", "web/server-0", "1.7")
    assert answer["preemption"]["not_tried"] == "no_attempt_left"
    assert "fixed in 1.8 (YUNIKORN-3139)" in answer["message"]
    # It arrives at 10s. Its preemption delay is 30s, and its victim takes a second to leave.
    assert fixes(answer) == [("every_miss_spends_an_attempt", "1.8", 41_000)]


def test_the_release_with_the_fix_names_none(ask):
    answer = ask("every-miss-spends-an-attempt", "web/server-0", "1.8")
    assert (answer["reason"], fixes(answer)) == ("running", [])


def test_only_the_quirk_that_matters_is_named(ask):
    answer = ask("credit-is-judged-whole", "web/server-0", "1.6")
    assert fixes(answer) == [("credit_is_judged_whole", "1.8", 41_000)]


def test_a_victim_is_told_that_a_later_release_would_spare_it(ask):
    answer = ask("only-exact-maximum-fences", "bystander/main-0", "1.8")
    assert "fixed in 1.9 (YUNIKORN-3241). In a run without it, this pod is not preempted." in answer["message"]


def test_a_fix_that_is_not_released_is_called_so(ask):
    answer = ask("former-parent-sorts-fair", "etl/executor-0", "1.9")
    assert answer["reason"] == "rejected"
    assert "fixed in master, which is not released yet (YUNIKORN-3245)" in answer["message"]


def test_a_pod_that_a_daemon_has_stranded(ask):
    answers = [ask("daemon-strands-a-swap", f"etl/executor-{number}", "1.7") for number in (0, 1)]
    [stranded] = [answer for answer in answers if answer["reason"] != "running"]
    assert stranded["stranded"]
    assert fixes(stranded) == [("daemon_preempts_leaving_placeholder", "1.8", 10_000)]


@pytest.mark.parametrize(
    ("release", "victim", "order"),
    [
        ("1.8", "etl/executor-0", "Originators and non-preemptible pods go last."),
        ("1.9", "etl/driver-0", "Non-preemptible pods and originators go first."),
    ],
)
def test_the_order_of_quota_victims_is_that_of_the_release(ykui, release, victim, order):
    assert order in ykui("why", STORIES / "quota-spares-originators.yaml", victim, "--yunikorn", release).out


def test_remedies_work_under_the_release_that_they_were_found_for(ask):
    text = (STORIES / "credit-is-judged-whole.yaml").read_text()
    remedies = ask("credit-is-judged-whole", "web/server-0", "1.7")["remedies"]
    assert remedies
    for remedy in remedies:
        start = start_of("web/server-0", with_events(text, remedy["events"]), rules=RELEASES["1.7"])
        assert start == remedy["starts_at"]
