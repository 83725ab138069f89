"""What was recorded from the real scheduler, unpacked."""

import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
_folder = TemporaryDirectory()
FOLDER = Path(_folder.name)
with tarfile.open(ROOT / "tests/data/recorded.tar.xz") as archive:
    archive.extraction_filter = getattr(tarfile, "data_filter", None)
    archive.extractall(FOLDER)

ALL_SCENARIOS = sorted((FOLDER / "reference").glob("*/*.yaml"))
# Those that are neither about one release nor about an autoscaler.
SCENARIOS = [path for path in ALL_SCENARIOS if path.parent.name not in ("releases", "autoscale")]
CLUSTER = FOLDER / "cluster"
REST = FOLDER / "reference-rest"


def label(path):
    return f"{path.parent.name}/{path.stem}"


def recorded_trace(path, release):
    """The decisions of a real release, as lines of text. None if that release refuses the scenario's config."""
    own = path.parent / release / path.name
    if own.with_suffix(".refused").exists():
        return None
    if own.with_suffix(".jsonl").exists():
        path = own
    return path.with_suffix(".jsonl").read_text().splitlines()[1:]


def dump_at(second):
    return REST / f"t{second:03}s/debug/fullstatedump.json"
