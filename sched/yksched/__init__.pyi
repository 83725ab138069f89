from .config.editing import ConfigEditor
from .decisions import Decision, Op
from .engine.simulation import Simulation
from .errors import InputError
from .golden import Verification, assert_matches_golden, scenarios_in, verify
from .results.model import Result
from .results.sources import simulate
from .rules.releases import RELEASES
from .scenario.model import Scenario
from .scenario.reader import load_scenario, parse_scenario, scenario_from_data, validated
from .scenario.writing import scenario_to_data, scenario_to_yaml
from .trace.files import read_trace, write_trace
from .variants.overrides import with_overrides

__all__ = [
    "RELEASES",
    "ConfigEditor",
    "Decision",
    "InputError",
    "Op",
    "Result",
    "Scenario",
    "Simulation",
    "Verification",
    "assert_matches_golden",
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
