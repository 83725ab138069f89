"""A deterministic simulator of Apache YuniKorn's scheduling decisions. docs/python.md describes this API."""

from yksched.config.editing import ConfigEditor
from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.errors import InputError
from yksched.golden import Verification, assert_matches_golden, scenarios_in, verify
from yksched.policy import Policy, PolicyError, load_policy
from yksched.results.model import Result
from yksched.results.sources import simulate
from yksched.rules.releases import RELEASES
from yksched.scenario.model import Scenario
from yksched.scenario.reading import load_scenario, parse_scenario, scenario_from_data, validated
from yksched.scenario.writing import scenario_to_data, scenario_to_yaml
from yksched.scheduler.views import AppView, NodeView, PodView, QueueView, VictimView
from yksched.trace import read_trace, write_trace
from yksched.variants.overrides import with_overrides

__all__ = [
    "RELEASES",
    "AppView",
    "ConfigEditor",
    "Decision",
    "InputError",
    "NodeView",
    "Op",
    "PodView",
    "Policy",
    "PolicyError",
    "QueueView",
    "Result",
    "Scenario",
    "Simulation",
    "Verification",
    "VictimView",
    "assert_matches_golden",
    "load_policy",
    "load_scenario",
    "parse_scenario",
    "read_trace",
    "scenario_from_data",
    "scenario_to_data",
    "scenario_to_yaml",
    "scenarios_in",
    "simulate",
    "validated",
    "verify",
    "with_overrides",
    "write_trace",
]
