import gzip
import re

import pytest

from tests.support.patching import skip_if_compiled
from yksched import assert_matches_golden
from ykui.shipped import FOLDER

NAME = "who-was-preempted"
GOLDEN = (FOLDER.parent / f"golden/{NAME}.jsonl").read_text()
REAL_HEADER = '{"trace":1,"recorded_by":"yunikorn-core be3bb487"}\n'
LINES = GOLDEN.splitlines(keepends=True)


@pytest.fixture
def project(write):
    write(f"scenarios/{NAME}.yaml", (FOLDER / f"{NAME}.yaml").read_text())
    return lambda golden, name=f"{NAME}.jsonl": write(f"golden/{name}", golden)


def moved(text):
    first = next(line for line in text.splitlines() if '"allocate"' in line)
    return text.replace(first, re.sub(r'"node":"[^"]*"', '"node":"elsewhere"', first))


def test_with_no_argument_the_shipped_scenarios_are_checked(ykui):
    result = ykui("verify")
    assert result.code == 0 and "39 of 39 match" in result.out


def test_a_mismatch_shows_both_lines_what_came_before_why_and_how_to_open_it(ykui, project):
    golden = project(moved(GOLDEN))
    result = ykui("verify", "scenarios")
    assert result.code == 1
    assert re.search(r"expected +actual\n.*accept(.*\n)*.*elsewhere +~ .*allocate", result.out)
    assert "There was no node elsewhere." in result.out and "Why this node" in result.out
    assert f"ykui watch scenarios/{NAME}.yaml --golden golden/{NAME}.jsonl --at '#" in result.out
    with pytest.raises(AssertionError, match=r"expected .*elsewhere"):
        assert_matches_golden(golden.parents[1] / f"scenarios/{NAME}.yaml")


def test_other_tried_counts_are_a_change_in_work_and_fail_only_if_strict(ykui, project):
    project(re.sub(r'"nodes_tried":(\d+)', lambda found: f'"nodes_tried":{2 * int(found[1])}', GOLDEN))
    lenient, strict = ykui("verify", "scenarios"), ykui("verify", "scenarios", "--strict")
    assert (lenient.code, strict.code) == (0, 1)
    assert "same decisions, 50% fewer nodes tried" in lenient.out


@pytest.mark.parametrize(
    ("golden", "code", "words"),
    [
        ("".join(LINES[:-3] + LINES[-1:]), 1, "goes on past the golden's end"),
        ("".join(LINES[:-1] + LINES[-2:]), 1, "ends before the golden does"),
        ("".join(LINES[:-1]), 2, "is truncated"),
        (GOLDEN[:-9], 2, "cut short"),
        ("", 2, "is not a trace"),
        (GOLDEN.replace('"trace":1', '"trace":2'), 2, "newer"),
        (GOLDEN.replace('"pod"', '"pdo"', 1), 2, "unknown key 'pdo'; did you mean 'pod'?"),
        (GOLDEN.replace('"root.q"', '""'), 2, "neither empty"),
        (b"\xff\xfe\x00\x01", 2, "not UTF-8"),
        ("\ufeff" + GOLDEN.replace("\n", "\r\n") + "\r\n", 0, "1 of 1 match"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_goldens_that_are_short_long_damaged_or_saved_on_windows(golden, code, words, ykui, project):
    project(golden)
    result = ykui("verify", "scenarios")
    assert result.code == code and words in result.out + result.err


def test_a_missing_golden_and_an_orphan_fail_and_nothing_is_written(ykui, project, tmp_path):
    project(GOLDEN, "gone.jsonl")
    result = ykui("verify", "scenarios")
    assert result.code == 1 and "is missing" in result.out and "gone.jsonl: this golden has no scenario" in result.out
    assert [path.name for path in (tmp_path / "golden").iterdir()] == ["gone.jsonl"]


def test_a_gzipped_golden_is_found_and_a_config_among_scenarios_is_passed_over(ykui, project, write):
    project(gzip.compress(GOLDEN.encode()), f"{NAME}.jsonl.gz")
    write("scenarios/queues.yaml", "partitions: [{name: default, queues: [{name: root}]}]")
    assert ykui("verify", "scenarios").out.endswith("1 of 1 match\n")


def test_a_gzip_bomb_is_refused(ykui, project, monkeypatch):
    skip_if_compiled()
    monkeypatch.setattr("yksched.trace.MAX_TRACE_BYTES", 1 << 20)
    project(gzip.compress(b" " * (8 << 20)), f"{NAME}.jsonl.gz")
    assert "more than the limit of 1 MiB" in ykui("verify", "scenarios").err


def test_update_says_what_changed(ykui, project):
    golden = project(moved(GOLDEN))
    assert "elsewhere" in ykui("verify", "scenarios", "--update").out
    assert golden.read_text() == GOLDEN


@pytest.mark.parametrize("header", [REAL_HEADER, '{"trace":1}\n'])
def test_update_spares_what_ykui_did_not_record(header, ykui, project):
    golden = project(text := moved(header + "".join(LINES[1:])))
    result = ykui("verify", "scenarios", "--update")
    assert result.code == 1 and "refused" in result.out and golden.read_text() == text


def test_a_golden_of_another_release_is_compared_all_the_same_and_update_renames_it(ykui, project):
    golden = project(GOLDEN.replace('"1.9"', '"1.7"'))
    result = ykui("verify", "scenarios")
    assert result.code == 0 and "The golden is of YuniKorn 1.7, and this run was of 1.9." in result.out
    assert "YuniKorn 1.9 in place of 1.7; the same decisions" in ykui("verify", "scenarios", "--update").out
    assert golden.read_text() == GOLDEN


def test_a_mismatch_with_another_releases_golden_suggests_that_release(ykui, project):
    project(moved(GOLDEN).replace('"1.9"', '"master"'))
    assert "add --yunikorn master" in ykui("verify", "scenarios").out
    assert "The golden is of" not in ykui("verify", "scenarios", "--yunikorn", "master").out
