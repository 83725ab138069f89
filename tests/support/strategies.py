"""The small scenarios of `ykui fuzz`, for Hypothesis. To make one that fails smaller, give it to `ykui shrink`."""

from hypothesis import strategies as st

from yksched import scenario_from_data
from yksched.workbench.generator import SMALL, generate


def scenarios(until="70s"):
    def of_seed(seed):
        return scenario_from_data(generate(seed, SMALL) | {"until": until}, f"seed {seed}")

    return st.integers(0, 2**32).map(of_seed)
