"""Each config that the real scheduler has judged gets the same verdict."""

import json

import pytest

from tests.support.recorded import FOLDER

VERDICTS = [json.loads(line) for line in (FOLDER / "configs/verdicts.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("verdict", VERDICTS, ids=lambda verdict: verdict["name"])
def test_check_agrees_with_the_real_scheduler(verdict, ykui, write):
    result = ykui("check", write("queues.yaml", verdict["yaml"]), "--json")
    assert result.json["valid"] == verdict["valid"]
    assert result.code == {True: 0, False: 1}[verdict["valid"]]
    assert all(error["line"] for error in result.json["files"][0]["errors"])
