"""The full clusters of `ykui fuzz`. Most of their cycles fail, as the shortcuts expect."""

from yksched import RELEASES, scenario_from_data
from yksched.workbench.generator import FULL, generate


def full_cluster(seed, yunikorn="1.9", **keys):
    return scenario_from_data(generate(seed, FULL, [RELEASES[yunikorn]]) | keys, f"seed {seed}")
