"""Decompresses an event log piece by piece, since one can hold gigabytes.

For lz4, snappy and lzf, Spark's Java libraries write block headers that no Python library reads, so they are read here.
"""

import gzip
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
from ykui.importers.sources import codec_of

_LARGEST_BLOCK = 32 * MIB
_LZ4_HEADER = struct.Struct("<8sBIII")  # Signature, method, compressed size, size, checksum.
_LZ4_RAW = 0x10  # In the top four bits of the method.
_SNAPPY_SIGNATURE = b"\x82SNAPPY\0"
_DAMAGE = (ValueError, IndexError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError, cramjam.DecompressionError)


def pieces_of(path: Path) -> Iterator[bytes]:
    """The file's content in pieces. A log that is still being written ends inside a block, which is skipped."""
    codec = codec_of(path)
    try:
        with path.open("rb") as stream, suppress(EOFError):
            yield from _DECOMPRESSORS.get(codec, _plain)(stream)
    except _DAMAGE as error:
        raise InputError(Problem(str(path), f"is not {codec[1:]} data as Spark writes it: {error}")) from None
    except OSError as error:
        raise InputError(Problem(str(path), f"cannot be read: {error.strerror}")) from None


def _plain(stream: BinaryIO) -> Iterator[bytes]:
    while piece := stream.read(MIB):
        yield piece


def _gzip(stream: BinaryIO) -> Iterator[bytes]:
    output = gzip.GzipFile(fileobj=stream)
    while piece := output.read1(MIB):
        yield piece


def _zstd(stream: BinaryIO) -> Iterator[bytes]:
    """Spark ends a frame each time that it flushes, so a log has many."""
    return _plain(zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True))


def _lz4(stream: BinaryIO) -> Iterator[bytes]:
    while True:
        signature, method, compressed_size, size, _ = _LZ4_HEADER.unpack(_exactly(stream, _LZ4_HEADER.size))
        if signature != b"LZ4Block" or size > _LARGEST_BLOCK:
            raise ValueError("a block has a wrong header")
        block = _exactly(stream, compressed_size)
        if method & 0xF0 == _LZ4_RAW:
            yield block
        else:
            yield bytes(cramjam.lz4.decompress_block(block, output_len=size))


def _snappy(stream: BinaryIO) -> Iterator[bytes]:
    """After 16 bytes of signature and versions, each block begins with its size in 4 bytes."""
    if not _exactly(stream, 16).startswith(_SNAPPY_SIGNATURE):
        raise ValueError("it has a wrong header")
    while True:
        block = _exactly(stream, int.from_bytes(_exactly(stream, 4)))
        if cramjam.snappy.decompress_raw_len(block) > _LARGEST_BLOCK:
            raise ValueError("a block is too large")
        yield bytes(cramjam.snappy.decompress_raw(block))


def _lzf(stream: BinaryIO) -> Iterator[bytes]:
    """A block's header is ZV, a byte that says whether it is compressed, and its size in 2 bytes."""
    while True:
        signature, is_compressed, size = struct.unpack(">2s?H", _exactly(stream, 5))
        if signature != b"ZV":
            raise ValueError("a block has a wrong header")
        if is_compressed:
            _exactly(stream, 2)  # The decompressed size.
            yield _lzf_block(_exactly(stream, size))
        else:
            yield _exactly(stream, size)


def _lzf_block(block: bytes) -> bytes:
    """Each part of a block begins with a byte whose top three bits are a length.

    With length 0, literal bytes follow, and the low five bits are their number minus 1.
    Any other part repeats length + 2 earlier bytes, from `distance` bytes back.
    """
    output = bytearray()
    position = 0
    while position < len(block):
        length, low_bits = divmod(block[position], 32)
        position += 1
        if length == 0:
            output += block[position : position + low_bits + 1]
            position += low_bits + 1
            continue
        if length == 7:  # The most that three bits hold. The next byte has the rest of the length.
            length += block[position]
            position += 1
        distance = low_bits * 256 + block[position] + 1
        position += 1
        length += 2
        if distance > len(output):
            raise ValueError("a block repeats what it does not have")
        repeated = output[-distance:][:length]
        # If the length is more than the distance, the same bytes are repeated several times.
        output += (repeated * (length // distance + 1))[:length]
    return bytes(output)


def _exactly(stream: BinaryIO, size: int) -> bytes:
    """Raises EOFError at the end of the file, which is what ends the loops above."""
    if size > _LARGEST_BLOCK:
        raise ValueError("a block is too large")
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


_DECOMPRESSORS = {".zstd": _zstd, ".lz4": _lz4, ".snappy": _snappy, ".lzf": _lzf, ".gz": _gzip}
