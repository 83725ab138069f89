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

SCENARIOS = sorted((FOLDER / "reference").glob("*/*.yaml"))
REST = FOLDER / "reference-rest"


def label(path):
    return f"{path.parent.name}/{path.stem}"


def dump_at(second):
    return REST / f"t{second:03}s/debug/fullstatedump.json"
