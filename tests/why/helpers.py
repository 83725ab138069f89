"""What the tests of `why` share."""

import json
import os
import random
import re
from pathlib import Path

from tests.support.recorded import SCENARIOS
from yksched import Op, Simulation, parse_scenario

CASES = Path(__file__).parent / "cases"
# Enough that no test depends on the speed of the machine.
NO_HURRY = ("--remedy-time", "1h")


def sample_of_scenarios(count, seed, among=SCENARIOS):
    """HYPOTHESIS_PROFILE=thorough takes them all."""
    if os.environ.get("HYPOTHESIS_PROFILE") == "thorough":
        return among
    return sorted(random.Random(seed).sample(among, count))


def with_events(text, events):
    """The text of a scenario with more events typed at its end. `events` must be its last key, if it has that."""
    existing = re.search(r"^events:\n( *)- ", text, re.MULTILINE)
    indent = ""
    if existing:
        indent = existing[1]
    else:
        text += "\nevents:\n"
    return text + "".join(f"{indent}- {json.dumps(event)}\n" for event in events)


def start_of(pod, text, file="scenario", rules=None):
    """When the pod starts in a fresh run of this scenario. None if it never does."""
    for decision in Simulation(parse_scenario(text, str(file), rules)).run():
        if decision.op is Op.ALLOCATE and decision.pod == pod:
            return decision.t
    return None
