"""A deterministic simulator of Apache YuniKorn's scheduling decisions. docs/golden-traces.md describes this API."""

from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.errors import InputError
from yksched.golden import Verification, assert_matches_golden, scenarios_in, verify
from yksched.scenario.reader import load_scenario, parse_scenario
from yksched.trace.files import read_trace, write_trace

__all__ = [
    "Decision",
    "InputError",
    "Op",
    "Simulation",
    "Verification",
    "assert_matches_golden",
    "load_scenario",
    "parse_scenario",
    "read_trace",
    "scenarios_in",
    "verify",
    "write_trace",
]
