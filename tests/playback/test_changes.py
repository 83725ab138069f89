"""Stacking changes, and what is saved of them, without the screen."""

from tests.support.building import app, config, node, pods, scenario
from yksched.config.loading import config_from_data, load_config
from yksched.scenario.events import Event, Reconfigure
from yksched.variants.overrides import with_overrides
from ykui.playback.changes import changes_by_overrides, config_text, with_edited_config, with_remedy
from ykui.playback.saving import plan_save
from ykui.playback.setup import RunSetup


def capped(cores, **settings):
    return {"name": "q", "resources": {"max": {"vcore": cores}}} | settings


def settings_of(loaded):
    return loaded.default.root.children[0].settings


def edited(setup, old, new):
    assert old in config_text(setup)
    return with_edited_config(setup, config_text(setup).replace(old, new))


def with_reload(setup, queue, at=60_000):
    return with_remedy(setup, [Event(at, Reconfigure(config_from_data(config(queue))))], "A remedy").setup


def test_an_edit_of_another_value_leaves_a_remedy_at_its_time():
    setup = with_reload(RunSetup(scenario(config=config(capped(2, maxapplications=3)))), capped(8, maxapplications=3))
    run = edited(setup, "maxapplications: 3", "maxapplications: 5").setup.scenario
    found = [(each.maximum["vcore"], each.max_apps) for each in map(settings_of, run.all_configs)]
    assert found == [(2000, 5), (8000, 5)]


def test_an_edit_that_relies_on_a_remedy_brings_it_forward_to_the_start():
    setup = with_reload(RunSetup(scenario(config=config(capped(2)))), capped(8))
    run = edited(setup, "max: {vcore: 8}", "{max: {vcore: 8}, guaranteed: {vcore: 6}}").setup.scenario
    found = [(each.maximum["vcore"], each.guarantee["vcore"]) for each in map(settings_of, run.all_configs)]
    assert found == [(8000, 6000), (8000, 6000)]


def test_pinned_apps_get_an_edit_as_a_rollout_and_the_next_edit_builds_on_it(tmp_path):
    pinned = app("x", pods("p", 1), queue="root.q", pinned=True)
    setup = RunSetup(scenario(config=config(capped(2)), nodes=[node("n", 8)], apps=[pinned]))
    setup = edited(edited(setup, "vcore: 2", "vcore: 4").setup, "vcore: 4", "vcore: 6").setup
    assert [settings_of(each).maximum["vcore"] for each in setup.scenario.all_configs] == [2000, 6000]
    plan_save(setup, tmp_path / "new.yaml").write()
    assert settings_of(load_config(tmp_path / "new.yaml")).maximum["vcore"] == 6000


def test_a_later_config_without_the_changed_limit_is_named():
    limit = {"limit": "for bob", "users": ["bob"], "maxapplications": 3}
    built = scenario(config=config(capped(2, limits=[limit])), events=[{"at": "5m", "config": config(capped(2))}])
    trial = edited(RunSetup(built), "maxapplications: 3", "maxapplications: 4")
    assert trial.warnings == [
        "Part of the change ends with the config event at 5m, which has no limit for bob in root.q."
    ]


def test_a_change_to_a_queue_that_only_a_later_config_has_is_saved_as_a_scenario(tmp_path):
    built = scenario(config=config({"name": "first"}), events=[{"at": "5m", "config": config(capped(2))}])
    overrides = {"queues.root.q.max.vcore": "8"}
    changed = with_overrides(built, overrides)
    by_override = RunSetup(changed, changes=changes_by_overrides(built, changed, overrides))
    by_remedy = with_reload(RunSetup(built), capped(8), at=600_000)
    for setup in (by_override, by_remedy):
        assert plan_save(setup, tmp_path / "new.yaml").outcome.startswith("Wrote a scenario")
