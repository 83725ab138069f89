"""Unpacks an event log piece by piece, since one can hold gigabytes."""

import gzip
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import cramjam
import zstandard

from yksched.errors import InputError, Problem
from yksched.files import MIB

# WAS importers.spark_logs.finding
# Recognises Spark's event logs, by their first bytes or by the names that Spark gives them (EventLogFileWriters).
#
# `files.py` calls `is_event_log` before it reads a file, since a log may be too large to be read whole.
# A *rolling* log is a folder of numbered files. A *codec* is the way in which a log is compressed.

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


# WAS importers.spark_logs.unpacking
# Unpacks an event log piece by piece, since one can hold gigabytes.
#
# `events.py` calls `pieces_of`. A *codec* is a way to compress data, and the ending of the file's name tells which it
# is.
# For lz4, snappy and lzf, Spark's Java libraries write blocks with headers that no Python library reads.
# So those headers are read here. Each of these loops ends when `_exactly` raises EOFError, which `pieces_of` catches.
# A log that is still being written ends in the middle of a block. That block is skipped.

_LARGEST_BLOCK = 32 * MIB
_LZ4_HEADER = struct.Struct("<8sBIII")  # LZ4Block, the method, the packed size, the unpacked size and a checksum.
_LZ4_NOT_PACKED = 0x10  # A method. Only the top four bits of the header's byte name the method.
_SNAPPY_SIGNATURE = b"\x82SNAPPY\0"
_DAMAGE = (ValueError, IndexError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError, cramjam.DecompressionError)


def pieces_of(path: Path) -> Iterator[bytes]:
    """The unpacked bytes of the file, in pieces. Raises InputError if the file cannot be read, or is damaged."""
    codec = codec_of(path)
    try:
        with path.open("rb") as stream, suppress(EOFError):
            yield from _UNPACKERS.get(codec, _plain)(stream)
    except _DAMAGE as error:
        raise InputError(Problem(str(path), f"is not {codec[1:]} data as Spark writes it: {error}")) from None
    except OSError as error:
        raise InputError(Problem(str(path), f"cannot be read: {error.strerror}")) from None


def _plain(stream: BinaryIO) -> Iterator[bytes]:
    while piece := stream.read(MIB):
        yield piece


def _gzip(stream: BinaryIO) -> Iterator[bytes]:
    unpacked = gzip.GzipFile(fileobj=stream)
    while piece := unpacked.read1(MIB):
        yield piece


def _zstd(stream: BinaryIO) -> Iterator[bytes]:
    """A log has many zstd frames, since Spark ends one each time that it flushes. All of them are read."""
    return _plain(zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True))


def _lz4(stream: BinaryIO) -> Iterator[bytes]:
    while True:
        signature, method, packed_size, size, _ = _LZ4_HEADER.unpack(_exactly(stream, _LZ4_HEADER.size))
        if signature != b"LZ4Block" or size > _LARGEST_BLOCK:
            raise ValueError("a block has a wrong header")
        block = _exactly(stream, packed_size)
        if method & 0xF0 == _LZ4_NOT_PACKED:
            yield block
        else:
            yield bytes(cramjam.lz4.decompress_block(block, output_len=size))


def _snappy(stream: BinaryIO) -> Iterator[bytes]:
    """The first 16 bytes are the signature and two version numbers. Then each block has 4 bytes with its size first."""
    if not _exactly(stream, 16).startswith(_SNAPPY_SIGNATURE):
        raise ValueError("it has a wrong header")
    while True:
        block = _exactly(stream, int.from_bytes(_exactly(stream, 4)))
        if cramjam.snappy.decompress_raw_len(block) > _LARGEST_BLOCK:
            raise ValueError("a block is too large")
        yield bytes(cramjam.snappy.decompress_raw(block))


def _lzf(stream: BinaryIO) -> Iterator[bytes]:
    """A block's header has the letters ZV, a byte that says whether it is packed, and 2 bytes with its size."""
    while True:
        signature, is_packed, size = struct.unpack(">2s?H", _exactly(stream, 5))
        if signature != b"ZV":
            raise ValueError("a block has a wrong header")
        if is_packed:
            _exactly(stream, 2)  # Skips the unpacked size, which only a packed block has.
            yield _lzf_block(_exactly(stream, size))
        else:
            yield _exactly(stream, size)


def _lzf_block(block: bytes) -> bytes:
    """Unpacks one block, which is a row of parts. Each part begins with a byte whose top three bits are a length.

    With length 0, new bytes follow, and the low five bits are their number minus 1.
    Any other part repeats length + 2 bytes that were unpacked before, from `distance` bytes back.
    """
    unpacked = bytearray()
    position = 0
    while position < len(block):
        length, low_bits = divmod(block[position], 32)
        position += 1
        if length == 0:
            unpacked += block[position : position + low_bits + 1]
            position += low_bits + 1
            continue
        if length == 7:  # The most that three bits hold. The next byte has the rest of the length.
            length += block[position]
            position += 1
        distance = low_bits * 256 + block[position] + 1
        position += 1
        length += 2
        if distance > len(unpacked):
            raise ValueError("a block repeats what it does not have")
        repeated = unpacked[-distance:][:length]
        # If the length is more than the distance, the same bytes are repeated several times.
        unpacked += (repeated * (length // distance + 1))[:length]
    return bytes(unpacked)


def _exactly(stream: BinaryIO, size: int) -> bytes:
    """Reads exactly `size` bytes. Raises EOFError if the file has fewer left."""
    if size > _LARGEST_BLOCK:
        raise ValueError("a block is too large")
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


_UNPACKERS = {".zstd": _zstd, ".lz4": _lz4, ".snappy": _snappy, ".lzf": _lzf, ".gz": _gzip}
