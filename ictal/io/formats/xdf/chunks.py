"""An XDF file is a row of chunks, each of which is its length, a tag and its content."""

import io
import logging
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from logging.handlers import BufferingHandler
from typing import IO, Any

from ictal.io.contents import MAX_SPOOLED_BYTES, check_limits
from ictal.io.recording import RecordingFile

BOUNDARY = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")


class Tag(IntEnum):
    FILE_HEADER = 1
    STREAM_HEADER = 2
    SAMPLES = 3
    CLOCK_OFFSET = 4
    BOUNDARY = 5
    STREAM_FOOTER = 6


def chunk_of(tag: Tag, content: bytes) -> bytes:
    return packed_count(len(content) + 2) + struct.pack("<H", tag) + content


def packed_count(value: int) -> bytes:
    return struct.pack("<BI", 4, value)


class _Prefix(io.RawIOBase):
    """A stream's first `length` bytes."""

    def __init__(self, stream: IO[bytes], length: int) -> None:
        self._stream, self._length = stream, length

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        content = self._stream.read(max(min(len(buffer), self._length - self._stream.tell()), 0))
        buffer[: len(content)] = content
        return len(content)


@contextmanager
def whole_chunks(file: RecordingFile, notes: list[str]) -> Iterator[io.BufferedReader]:
    """The file without any last chunk that is cut. Damage, also what pyxdf logs and skips, goes into `notes`.

    pyxdf fails on a file that ends inside a chunk's head, makes up the last sample of one that ends inside that, and
    allocates for as many channels as a header claims. So the chunks are walked first, by their lengths alone.
    """
    logger, log = logging.getLogger("pyxdf"), BufferingHandler(capacity=1 << 30)
    with file.open_bytes() as stream:
        cut_at = _find_cut(stream)
        stream.seek(0)
        logger.addHandler(log)
        try:
            yield io.BufferedReader(_Prefix(stream, cut_at or MAX_SPOOLED_BYTES), 1 << 16)
        finally:
            logger.removeHandler(log)
    if cut_at or any(entry.levelno >= logging.ERROR and entry.thread == threading.get_ident() for entry in log.buffer):
        notes.append("the file is truncated or damaged in places; what is whole is read")


def _find_cut(stream: IO[bytes]) -> int | None:
    """Where the chunk begins inside which the file ends, if it does."""
    start = stream.seek(len(b"XDF:"))
    with suppress(EOFError):  # from gzip
        while (width := stream.read(1)) in (b"\x01", b"\x04", b"\x08"):
            length = int.from_bytes(stream.read(width[0]), "little")
            end = stream.tell() + length
            if not 2 < length < MAX_SPOOLED_BYTES:
                return None if stream.read(1) else start
            if int.from_bytes(stream.read(2), "little") == Tag.STREAM_HEADER and (
                claim := re.search(rb"<channel_count>\s*(\d+)", stream.read(min(length - 3, 1 << 16)))
            ):
                check_limits(channels=int(claim[1]))
            stream.seek(end - 1)
            if not stream.read(1):
                return start
            start = end
        return None
    return start
