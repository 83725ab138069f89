"""Trying changes with t and r, saving them with w, and never losing one unasked."""

import re
import shutil
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from textwrap import indent
from unittest.mock import patch

import click
import pytest

from tests.support.driving import driving, in_a_loop
from yksched import load_scenario, simulate
from yksched.config.loading import load_config
from ykui.cli import watch
from ykui.tui.dialogs import Confirm

HERE = Path(__file__).parent
CAPPED, NODES_THEN_CONFIG = HERE / "capped.yaml", HERE / "nodes-then-config.yaml"
QUEUES = """\
partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        queues:
          # Agreed in March.
          - name: q
            resources:
              max: {vcore: 3, memory: 9Gi}  # Keep this low.
"""
VALUES = "yunikornDefaults:\n  queues.yaml: |\n" + indent(QUEUES, " " * 4)
WRAPPED = {
    "bare": QUEUES,
    "helm": "image: {tag: scheduler-1.7.0}\n" + VALUES,
    "configmap": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: yunikorn-configs}\ndata:\n  queues.yaml: |\n"
    + indent(QUEUES, " " * 4),
    "argo": "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: yunikorn}\n"
    "spec:\n  source:\n    chart: yunikorn\n    helm:\n      values: |\n" + indent(VALUES, " " * 8),
    "flux": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: yunikorn}\n"
    "spec:\n  chart: {spec: {chart: yunikorn}}\n  values:\n" + indent(VALUES, " " * 4),
}


@asynccontextmanager
async def watching(*arguments):
    """The app as `ykui watch ARGUMENTS --at 1m --paused` opens it."""
    with patch.object(watch, "need_terminal"), patch("ykui.tui.app.run_app", return_value=0) as run_app:
        watch.command.main([*map(str, arguments), "--at", "1m", "--paused"], standalone_mode=False)
    async with driving(run_app.call_args.args[0].feed) as ui:
        await ui.settle()
        yield ui


async def edit(ui, old, new):
    def editor(text, **options):
        assert old in text
        return text.replace(old, new)

    with patch.object(click, "edit", editor), patch.object(ui.app, "suspend", nullcontext):
        await ui.answer("t", "")
        await ui.pilot.pause()
        await ui.settle()


async def take_remedy(ui, words=""):
    await ui.press_in_turn("5", "enter")
    changes = [remedy.change for remedy in ui.app.debugger.body.side.remedies]
    number = next(number for number, change in enumerate(changes, 1) if words in change)
    await ui.press_in_turn("r", str(number))


async def question(ui):
    await ui.until(lambda: isinstance(ui.app.screen, Confirm) and ui.app.screen.query("#question"))
    return "\n".join(str(each.content) for each in ui.app.screen.query("Static"))


async def save(ui, path, reply="y"):
    await ui.answer("w", path)
    asked = await question(ui)
    await ui.press_in_turn(reply)
    return asked


async def pods_at_the_end(ui):
    """How many run, and how many wait."""
    await ui.press_in_turn("end")
    return tuple(map(int, re.search(r"(\d+) run +(\d+) wait", ui.screen).groups()))


def maxima(scenario):
    return [config.default.root.children[0].settings.maximum["vcore"] // 1000 for config in scenario.all_configs]


def with_event(write, queue):
    """The capped scenario, with a config at 10m whose only leaf is this one."""
    config = f"{{partitions: [{{name: default, queues: [{{name: root, submitacl: '*', queues: [{queue}]}}]}}]}}"
    return write("event.yaml", f"{CAPPED.read_text()}events: [{{at: 10m, config: {config}}}]\n")


@in_a_loop
async def test_an_edit_holds_after_the_config_event_of_a_remedy():
    async with watching(CAPPED) as ui:
        await ui.press_in_turn("5", "enter", "r", "1")
        assert await pods_at_the_end(ui) == (2, 6)
        await edit(ui, "vcore: 4", "vcore: 16")
        assert await pods_at_the_end(ui) == (8, 0)


@in_a_loop
async def test_edits_and_remedies_stack_in_any_order(tmp_path):
    async with watching(CAPPED) as ui:
        await edit(ui, "name: q", "name: q\n      maxapplications: 7")
        await take_remedy(ui)
        await edit(ui, "vcore: 4", "vcore: 6")
        assert await pods_at_the_end(ui) == (3, 5)
        await take_remedy(ui, "root.q")
        raised = maxima(ui.app.feed.setup.scenario)[-1]
        await edit(ui, "maxapplications: 7", "maxapplications: 9")
        assert raised > 6 and await pods_at_the_end(ui) == (raised // 2, 8 - raised // 2)
        scenario = ui.app.feed.setup.scenario
        await ui.answer("w", tmp_path / "new.yaml")
    assert maxima(scenario) == [6, 6, raised]
    assert [config.default.root.children[0].settings.max_apps for config in scenario.all_configs] == [9, 9, 9]
    assert load_config(tmp_path / "new.yaml") == scenario.all_configs[-1]


@in_a_loop
async def test_a_config_from_a_file_changes_the_scenarios_own_events_and_keeps_their_other_values(write):
    scenario = with_event(write, "{name: q, maxapplications: 5, resources: {max: {vcore: 2}}}")
    async with watching(scenario) as ui:
        await ui.answer("t", write("q.yaml", QUEUES.replace("vcore: 3", "vcore: 16")))
        await ui.sees("AFTER")
        assert await pods_at_the_end(ui) == (8, 0)
        later = ui.app.feed.setup.scenario.all_configs[-1].default.root.children[0].settings
    assert (later.max_apps, later.maximum["vcore"]) == (5, 16_000)


@in_a_loop
async def test_the_user_is_told_of_a_later_config_that_cannot_take_the_change(write):
    async with watching(with_event(write, "{name: other}")) as ui:
        await edit(ui, "vcore: 2", "vcore: 16")
        assert "the config event at 10m, which has no queue root.q" in ui.toasts
    async with watching(with_event(write, "{name: q, resources: {guaranteed: {vcore: 2}}}")) as ui:
        await edit(ui, "vcore: 2", "vcore: 1")
        assert "YuniKorn would refuse it" in ui.toasts and "AFTER" not in ui.screen


@in_a_loop
async def test_a_new_file_gets_the_node_and_the_config(tmp_path):
    async with watching(NODES_THEN_CONFIG) as ui:
        await take_remedy(ui, "node")
        await edit(ui, "vcore: 4", "vcore: 16")
        await ui.answer("w", tmp_path / "both.yaml")
        await ui.press("q")
        assert ui.app.return_code == 0
    saved = load_scenario(tmp_path / "both.yaml")
    assert maxima(saved) == [16] and len(saved.all_nodes) == 2
    assert simulate(saved).queues["root.q"].started == 2


@in_a_loop
async def test_a_config_file_gets_its_part_and_the_node_stays_unsaved(write):
    path = write("values.yaml", VALUES)
    async with watching(NODES_THEN_CONFIG) as ui:
        await take_remedy(ui, "node")
        await edit(ui, "vcore: 4", "vcore: 16")
        assert re.search("Not saved.*\n.*1 node", await save(ui, path))
        await ui.press("q")
        asked = await question(ui)
        assert "1 node" in asked and "16" not in asked
    assert path.read_text() == VALUES.replace("vcore: 3", "vcore: 16")


@in_a_loop
async def test_helm_values_stay_helm_values(tmp_path):
    path = Path(shutil.copy(HERE / "values.yaml", tmp_path))
    before = path.read_text()
    async with watching(CAPPED, "--config", path) as ui:
        await edit(ui, "vcore: 100", "vcore: 64")
        asked = await save(ui, path, reply="n")
        assert re.search(r"^- +max: {vcore: 100, .*\n\+ +max: {vcore: 64, ", asked, re.MULTILINE)
        assert path.read_text() == before
        await save(ui, path)
        assert path.read_text() == before.replace("vcore: 100", "vcore: 64")
        await edit(ui, "vcore: 64", "vcore: 100")
        await save(ui, path)
    assert path.read_text() == before


@pytest.mark.parametrize("wrapper", WRAPPED)
@in_a_loop
async def test_a_remedy_and_an_override_change_only_their_values(write, wrapper):
    path = write("kept.yaml", WRAPPED[wrapper])
    async with watching(CAPPED, "--set", "queues.root.q.max.memory=1Gi") as ui:
        await take_remedy(ui)
        await save(ui, path)
    assert path.read_text() == WRAPPED[wrapper].replace("vcore: 3, memory: 9Gi", "vcore: 4, memory: 1Gi")


@in_a_loop
async def test_what_a_config_file_has_no_place_for_is_named(write):
    other = QUEUES.replace("name: q\n", "name: other\n")
    path = write("other.yaml", other)
    async with watching(CAPPED, "--set", "queues.root.q.max.vcore=8", "--set", "nodes.n.count=2") as ui:
        await ui.answer("w", path)
        await ui.until(lambda: "queue root.q" in ui.toasts and "--set nodes.n.count=2" in ui.toasts)
    assert path.read_text() == other


@pytest.mark.parametrize(
    "text",
    [
        QUEUES.replace("max: {", "guaranteed: {vcore: 3}\n              max: {"),  # Above the new maximum.
        "yunikornDefaults: {service.schedulingInterval: 1s}\n",
        "data:\n  queues.yaml: {{ .Values.queues }}\n  {{- end }}\n",
        "shopping: [milk]\n",
    ],
)
@in_a_loop
async def test_a_file_that_cannot_take_the_change_is_left_alone(write, text):
    path = write("kept.yaml", text)
    async with watching(CAPPED, "--set", "queues.root.q.max.vcore=1") as ui:
        await ui.answer("w", path)
        assert "kept.yaml" in str(ui.app.screen.query_one("Static").content)
    assert path.read_text() == text


@in_a_loop
async def test_a_file_that_changes_while_the_diff_is_shown_is_left_alone(write):
    path = write("queues.yaml", QUEUES)
    async with watching(CAPPED, "--set", "queues.root.q.max.vcore=8") as ui:
        await ui.answer("w", path)
        await question(ui)
        path.write_text(QUEUES + "# Newer.\n")
        await ui.press("y")
        await ui.until(lambda: "has changed meanwhile" in ui.toasts)
    assert path.read_text() == QUEUES + "# Newer.\n"


@in_a_loop
async def test_a_scenario_stays_a_scenario(tmp_path):
    path = Path(shutil.copy(CAPPED, tmp_path))
    async with watching(path) as ui:
        await edit(ui, "vcore: 2", "vcore: 16")
        assert "is a scenario" in await save(ui, path)
    assert maxima(load_scenario(path)) == [16]


@in_a_loop
async def test_nothing_drops_an_unsaved_change_without_asking():
    async with watching(CAPPED) as ui:
        await edit(ui, "vcore: 2", "vcore: 16")
        tried = ui.app.feed.setup

        async def refuses(action):
            assert f"{action} and lose it?" in await question(ui)
            await ui.press_in_turn("n")

        for key in ("q", "ctrl+c", "ctrl+q"):
            await ui.press(key)
            await refuses("Quit")
        await ui.answer("o", "pod-slots")
        await refuses("Open pod-slots")
        await ui.press_in_turn("x")
        await edit(ui, "vcore: 2", "vcore: 8")
        await refuses("Start again from the first run")
        await ui.press_in_turn("x")
        assert ui.app.feed.setup is tried and ui.app.return_code is None

        await ui.press("q")
        await question(ui)
        await ui.press("y")
        assert ui.app.return_code == 0


@in_a_loop
async def test_config_files_are_layered_and_the_screen_says_that_they_replace_the_events(write):
    scenario = with_event(write, "{name: q, resources: {max: {vcore: 2}}}")
    on_top = write("prod.yaml", VALUES.replace("vcore: 3", "vcore: 16"))
    async with watching(scenario, "--config", write("values.yaml", VALUES), "--config", on_top) as ui:
        await ui.until(lambda: "also replaces 1 config event" in ui.screen + ui.toasts)
        assert await pods_at_the_end(ui) == (8, 0)


@in_a_loop
async def test_a_remedy_shows_its_edit_command():
    async with watching(CAPPED) as ui:
        await ui.press_in_turn("5", "enter")
        assert re.search(r"ykui edit \S+ --set queues.root.q.max.vcore=4 ", ui.words)
