"""Reading files with a limit on their size, and writing them so that nothing is lost."""

import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from yksched.errors import InputError, Problem

MIB = 1 << 20
_BYTES_TO_RECOGNISE = 64 * 1024


def read_file(path: Path, limit: int) -> bytes:
    """Raises InputError if the file cannot be read, or holds more than `limit` bytes."""
    try:
        with path.open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size  # A pipe has none.
            _check_size(size, str(path), limit)
            return stream.read(size) if size else read_stream(stream, str(path), limit)
    except OSError as error:
        raise InputError(Problem(str(path), f"cannot be read: {error.strerror}")) from None


def read_unzipped(path: Path, limit: int) -> bytes:
    """As `read_file`, but a file whose name ends in .gz is decompressed. The limit also holds for what comes out."""
    data = read_file(path, limit)
    return gunzip(data, str(path), limit) if path.suffix == ".gz" else data


def read_stream(stream: BinaryIO | io.BufferedIOBase, name: str, limit: int) -> bytes:
    """Read to the end, and stop as soon as the limit is passed."""
    data = io.BytesIO()
    while chunk := stream.read(MIB):
        data.write(chunk)
        _check_size(data.tell(), name, limit)
    return data.getvalue()


def gunzip(data: bytes, name: str, limit: int) -> bytes:
    try:
        return read_stream(gzip.GzipFile(fileobj=io.BytesIO(data)), name, limit)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(Problem(name, f"is not whole gzip data: {error}")) from None


def _check_size(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise InputError(Problem(name, f"holds more than the limit of {limit // MIB} MiB"))


class OutputKind(NamedTuple):
    """A kind of file that ykui writes."""

    description: str  # It completes the sentence "This file is not ...".
    # Whether a file is of this kind. It is given the first 64 KiB, after decompressing if the file is gzipped.
    recognises: Callable[[bytes], bool]


def check_replaceable(
    path: Path, kind: OutputKind, *, force: bool = False, advice: str = "Choose another name, or add --force"
) -> None:
    """Raise InputError if writing to `path` would destroy anything but ykui's own earlier output of this kind.

    Call it before the output is computed, so that the user gets the error early.
    A new file, an empty file, a pipe and a device are always allowed, because no data is lost.
    """
    if force or not path.is_file() or path.stat().st_size == 0:
        return
    if not kind.recognises(beginning_of(path)):
        raise InputError(Problem(str(path), f"already exists, and is not {kind.description}. {advice}"))


def beginning_of(path: Path) -> bytes:
    """Empty if the file cannot be read."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            return stream.read(_BYTES_TO_RECOGNISE)
    except (OSError, EOFError, zlib.error):
        return b""


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path`, but only if the `with` block ends without an error."""
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device cannot be replaced, so it is written to directly.
            with path.open("wb") as stream:
                yield stream
        else:
            with _draft_for(path.resolve()) as stream:
                yield stream
    except BrokenPipeError:  # The program that read the pipe has closed it. That is not a fault in the input.
        raise
    except OSError as error:
        raise InputError(Problem(str(path), f"cannot be written: {error.strerror}")) from None


@contextmanager
def _draft_for(target: Path) -> Iterator[BinaryIO]:
    """A temporary file beside `target`. It is renamed to `target` when it is whole, and deleted otherwise."""
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        if draft.exists():  # It does not if the folder is missing, or is a file.
            draft.unlink()
