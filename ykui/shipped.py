"""Finds the scenarios and policies that come with ykui, so that a user can type `spark-teams` in place of a path."""

from pathlib import Path

from yksched.errors import InputError, Problem
from yksched.reading.scalars import suggestion

# The largest shipped scenario, which the debugger opens when it is given none.
LIVELY = "spark-teams"


def _find_folder() -> Path:
    """An installed wheel has the scenarios inside the package. A git clone has them beside it."""
    package = Path(__file__).parent
    in_a_wheel = package / "scenarios"
    return in_a_wheel if in_a_wheel.is_dir() else package.parent / "scenarios"


FOLDER = _find_folder()
_FULL_BACKLOG = Path(__file__).parent / "bench/workloads/full-backlog.yaml"  # A benchmark, which the manual uses too.


def shipped_paths() -> list[Path]:
    return sorted(FOLDER.glob("*.yaml"))


def find_scenario(argument: str) -> Path:
    """The file that the user means by a path, or by the name of a shipped scenario. Raises InputError."""
    if Path(argument).suffix.lower() == ".ykr":
        cause = "is a recording, and not a scenario. Open it with ykui watch, or make a scenario of it with ykui import"
        raise InputError(Problem(argument, cause))
    return _find(argument, [*shipped_paths(), _FULL_BACKLOG], "scenario")


def find_policy(argument: str) -> Path:
    """The file that the user means by a path, or by the name of a shipped policy. Raises InputError."""
    return _find(argument, sorted(FOLDER.glob("policies/*.py")), "policy")


def _find(argument: str, paths: list[Path], kind: str) -> Path:
    """If a file of the user has the name of a shipped one, the user's file is chosen."""
    shipped = {path.stem: path for path in paths}
    path = Path(argument)
    if argument in shipped and not path.is_file():
        return shipped[argument]
    is_a_bare_name = path.name == argument and not path.suffix
    if is_a_bare_name and not path.exists():
        hint = suggestion(argument, shipped)
        raise InputError(Problem(argument, f"is neither a file nor the name of a shipped {kind}{hint}"))
    return path


def short_name(path: Path) -> str:
    """What the user can type to name this scenario or policy."""
    is_hidden_by_a_file = Path(path.stem).is_file()
    return path.stem if path.parent in (FOLDER, FOLDER / "policies") and not is_hidden_by_a_file else str(path)
