"""The scenarios that ship with the package."""

from pathlib import Path

from yksched.errors import InputError, Problem
from yksched.reading.fields import suggestion

FOLDER = Path(__file__).with_name("scenarios")
LIVELY = "spark-teams"


def shipped_paths() -> list[Path]:
    return sorted(FOLDER.glob("*.yaml"))


def find_scenario(argument: str) -> Path:
    """A path, or else the name of a shipped scenario."""
    shipped = {path.stem: path for path in shipped_paths()}
    path = Path(argument)
    if argument in shipped and not path.is_file():
        return shipped[argument]
    if path.name == argument and not path.suffix and not path.exists():
        hint = suggestion(argument, shipped)
        raise InputError(Problem(argument, f"is neither a file nor the name of a shipped scenario{hint}"))
    return path


def short_name(path: Path) -> str:
    """What to type for this scenario."""
    return path.stem if path.parent == FOLDER and not Path(path.stem).is_file() else str(path)
