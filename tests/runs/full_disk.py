from contextlib import contextmanager
from unittest import mock

import pytest


@contextmanager
def files_limited_to(size):
    """The system itself refuses to let any file grow past `size` bytes, and cuts the write that gets there."""
    resource = pytest.importorskip("resource")
    earlier = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, earlier[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # An import would leave half a .pyc, which none can load.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, earlier)
