"""Reading with a size limit, and writing whole or not at all."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from yksched.errors import InputError, Problem

MIB = 1 << 20


def read_file(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as stream:
            _check_size(os.fstat(stream.fileno()).st_size, str(path), limit)
            return read_stream(stream, str(path), limit)
    except OSError as error:
        raise InputError(Problem(str(path), f"cannot be read: {error.strerror}")) from None


def read_unzipped(path: Path, limit: int) -> bytes:
    """A file whose name ends in .gz is unpacked, under the same limit."""
    data = read_file(path, limit)
    return gunzip(data, str(path), limit) if path.suffix == ".gz" else data


def read_stream(stream: BinaryIO | gzip.GzipFile, name: str, limit: int) -> bytes:
    data = io.BytesIO()
    while chunk := stream.read(MIB):
        data.write(chunk)
        _check_size(data.tell(), name, limit)
    return data.getvalue()


def _check_size(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise InputError(Problem(name, f"holds more than the limit of {limit // MIB} MiB"))


def gunzip(data: bytes, name: str, limit: int) -> bytes:
    try:
        return read_stream(gzip.GzipFile(fileobj=io.BytesIO(data)), name, limit)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(Problem(name, f"is not whole gzip data: {error}")) from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` only if the block ends well."""
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must be written to, not replaced.
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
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
            if draft.exists():
                draft.unlink()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(Problem(str(path), f"cannot be written: {error.strerror}")) from None
