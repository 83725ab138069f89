"""Which release a config is judged by, and whether older releases would refuse it.

`verdicts.py` calls these for a config file that is not a scenario.
A `source` is a config that has been found in a file. Its `version` is the YuniKorn version that the file installs.
"""

from collections.abc import Iterator
from itertools import takewhile

from attrs import evolve

from yksched.config import ConfigSource, build_config
from yksched.errors import InputError, Problem
from yksched.rules import DEFAULT_RULES, RELEASES, Rules, nearest_release
from ykui.text import listing


def rules_of_install(source: ConfigSource) -> Rules | None:
    """The rules of the modelled release that is closest to the installed version. None if the file names no version."""
    nearest = nearest_release(source.version or "")
    if nearest is None:
        return None
    return nearest.rules


def version_traps(source: ConfigSource) -> Iterator[Problem]:
    """Warns if the file installs a version of YuniKorn that ykui does not model."""
    nearest = nearest_release(source.version or "")
    if nearest is not None and not nearest.exact:
        cause = f"ykui does not model YuniKorn {source.version}, so it judged by the nearest, {nearest.rules.release}"
        yield Problem(source.file, cause)


def older_release_traps(source: ConfigSource) -> Iterator[Problem]:
    """Warns of each fault for which a release older than the default one would refuse the config.

    It is for users who have not said which release they run.
    """
    refusing: dict[Problem, list[str]] = {}  # For each fault, the releases that refuse the config for it.
    # RELEASES has the oldest first.
    for rules in takewhile(lambda each: each != DEFAULT_RULES, RELEASES.values()):
        try:
            build_config(source, rules)
        except InputError as error:
            for problem in error.problems:
                refusing.setdefault(problem, []).append(rules.release)
    for problem, releases in refusing.items():
        cause = f"YuniKorn {listing(releases)} would not start: {problem.cause}. Name your release with --yunikorn"
        yield evolve(problem, cause=cause)
