"""--skip-bad, for rows of tables and for files of any kind."""

import pytest
import yaml

from tests.importers.objects import container, job, pod

MAP = ("--map", "app=Job,at=At,duration=Took,cpu=Cpu")
TABLE = """\
Job,At,Took,Cpu
a,2026-03-04 09:00,1h,1
b,soon,1h,1
c,2026-03-04 09:00,1h,1,5
d,2026-03-04 09:00,,1
e,2026-03-04 09:00,1h,2
"""


def test_bad_rows_are_named_and_skipped_only_on_request(imported, write):
    write("jobs.csv", TABLE)
    assert "(--skip-bad leaves out such rows)" in imported.error("jobs.csv", *MAP)
    scenario = imported.files("jobs.csv", *MAP, "--skip-bad")
    assert [app.id for app in scenario.apps] == ["a", "e"]
    for fault in ("3: column At: 'soon' is not a time", "4: has 5 cells", "5: column Took: is empty"):
        assert f"Skipped jobs.csv:{fault}" in imported.said
    assert any("Rows that cannot be read" in caveat.text for caveat in scenario.caveats)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a,0s,1h,1\nb,0s,90,1\n", "'90' has no unit"), ("a,0s,1h,x\nb,0s,1h,y\n", "jobs.csv:2: column Cpu: 'x'")],
)
def test_an_ambiguity_or_a_table_of_only_bad_rows_is_still_an_error(imported, write, rows, cause):
    assert cause in imported.error(write("jobs.csv", f"Job,At,Took,Cpu\n{rows}").name, *MAP, "--skip-bad")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bad.yaml", "kind: Pod\nspec: [\n"),
        ("bad.json", '{"kind": "Pod", '),
        ("bad.yaml", yaml.safe_dump(pod(containers=[container("2 cores")]))),
        ("bad.yaml", yaml.safe_dump_all([pod(), {"kind": "Deploymnet", "apiVersion": "apps/v1"}])),
    ],
    ids=["yaml", "json", "quantity", "second-document"],
)
@pytest.mark.parametrize("as_folder", [True, False])
def test_a_bad_file_is_named_and_skipped_whole_only_on_request(imported, write, name, content, as_folder):
    write(f"in/{name}", content)
    write("in/good.yaml", yaml.safe_dump(job()))
    files = ["in"] if as_folder else [f"in/{name}", "in/good.yaml"]
    assert f"in/{name}" in imported.error(*files)
    scenario = imported.files(*files, "--skip-bad")
    assert scenario.pod_count == 1
    assert f"Skipped in/{name}" in imported.said
    assert any(f"Files that cannot be read: in/{name}" in caveat.text for caveat in scenario.caveats)


def test_a_file_that_cannot_be_opened_is_skipped_but_never_the_config(imported, write):
    write("good.yaml", yaml.safe_dump(job()))
    write("cut.json.gz", b"\x1f\x8b")
    assert "queues.yaml" in imported.error("good.yaml", "--config", write("queues.yaml", "[").name, "--skip-bad")
    assert "not whole gzip" in imported.error("cut.json.gz", "--skip-bad")
    assert imported.files("cut.json.gz", "good.yaml", "--skip-bad").pod_count == 1
