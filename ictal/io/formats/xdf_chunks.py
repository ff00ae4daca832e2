"""The whole chunks of an XDF.

pyxdf fails on a file that ends inside a chunk's head, makes up the last sample of one that ends inside that, and
allocates for as many channels as a header claims. So the chunks are walked first, by their lengths alone.
"""

import io
import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import BufferingHandler
from typing import Any

from ictal.io.contents import MAX_SPOOLED_BYTES, check_limits
from ictal.io.recording import RecordingFile

_MAGIC_BYTES = 4
_STREAM_HEADER = b"\x02\x00"
_HEADER_BYTES = 1 << 16
_CHANNEL_COUNT = re.compile(rb"<channel_count>\s*(\d+)")


class _Prefix(io.RawIOBase):
    """A stream's first `length` bytes."""

    def __init__(self, stream: io.BufferedIOBase, length: int) -> None:
        self._stream, self._length = stream, length

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        return self._stream.readinto(memoryview(buffer)[: max(self._length - self._stream.tell(), 0)])


@contextmanager
def whole_chunks(file: RecordingFile, notes: list[str]) -> Iterator[io.BufferedIOBase]:
    """The file without any last chunk that is cut. Damage, also what pyxdf logs and skips, goes into `notes`."""
    logger, log = logging.getLogger("pyxdf"), BufferingHandler(capacity=1 << 30)
    with file.open_bytes() as stream:
        cut_at = _find_cut(stream)
        stream.seek(0)
        logger.addHandler(log)
        try:
            yield io.BufferedReader(_Prefix(stream, cut_at or MAX_SPOOLED_BYTES))
        finally:
            logger.removeHandler(log)
    if cut_at or any(entry.levelno >= logging.ERROR and entry.thread == threading.get_ident() for entry in log.buffer):
        notes.append("the file is truncated or damaged in places; what is whole is read")


def _find_cut(stream: io.BufferedIOBase) -> int | None:
    """Where the chunk begins inside which the file ends, if it does."""
    start = stream.seek(_MAGIC_BYTES)
    with suppress(EOFError):  # from gzip
        while (width := stream.read(1)) in (b"\x01", b"\x04", b"\x08"):
            length = int.from_bytes(stream.read(width[0]), "little")
            end = stream.tell() + length
            if not 2 < length < MAX_SPOOLED_BYTES:
                return None if stream.read(1) else start
            if stream.read(2) == _STREAM_HEADER and (
                claim := _CHANNEL_COUNT.search(stream.read(min(length - 3, _HEADER_BYTES)))
            ):
                check_limits(channels=int(claim[1]))
            stream.seek(end - 1)
            if not stream.read(1):
                return start
            start = end
        return None
    return start
