"""Recognises Spark's event logs, by their first bytes or by the names that Spark gives them (EventLogFileWriters).

`files.py` calls `is_event_log` before it reads a file, since a log may be too large to be read whole.
A *rolling* log is a folder of numbered files. A *codec* is the way in which a log is compressed.
"""

import gzip
import re
import zlib
from pathlib import Path

ROLLING_FOLDER = "eventlog_v2_"  # The start of such a folder's name.
COMPACTED = ".compact"  # The ending of a file that Spark's history server has shortened.
CODECS = (".zstd", ".lz4", ".snappy", ".lzf")
# Each line of a log starts with {"Event":"NAME", perhaps after a byte order mark. The group is the name.
EVENT_NAME = re.compile(rb'(?:\xef\xbb\xbf)?\s{0,20}\{ ?"Event" ?: ?"([\w.$]+)"')
_BYTES_TO_RECOGNISE = 200


def codec_of(path: Path) -> str:
    """The ending of its name, such as .zstd, without what Spark may add after that."""
    return Path(path.name.removesuffix(COMPACTED).removesuffix(".inprogress")).suffix


def is_rolling_folder(path: Path) -> bool:
    return path.is_dir() and path.resolve().name.startswith(ROLLING_FOLDER)


def is_event_log(path: Path) -> bool:
    """Whether the file or folder is a log. A pipe is not checked, since its bytes can be read only once."""
    try:
        if not path.is_file():
            return is_rolling_folder(path)
        return codec_of(path) in CODECS or EVENT_NAME.match(_beginning_of(path)) is not None
    except (OSError, EOFError, zlib.error):
        return False


def _beginning_of(path: Path) -> bytes:
    if path.suffix == ".gz":
        with gzip.open(path) as unpacked:
            return unpacked.read(_BYTES_TO_RECOGNISE)
    with path.open("rb") as stream:
        return stream.read(_BYTES_TO_RECOGNISE)
