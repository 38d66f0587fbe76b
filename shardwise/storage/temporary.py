"""The temporary folder, which holds a file on its way to or from another file system."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_MEMORY_SIZE = 8 << 20


@contextmanager
def naming_temporary_folder() -> Iterator[None]:
    """A lack of room that names no file is put down to the temporary folder, and not to the file's destination."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM or error.filename:
            raise
        reason = f"{error.strerror} in this temporary folder, which remote files pass through. Set TMPDIR to another"
        raise OSError(error.errno, reason, tempfile.gettempdir()) from None


@contextmanager
def upload_buffer() -> Iterator[IO[bytes]]:
    """A file without a name, which is in memory while it is small."""
    with naming_temporary_folder(), tempfile.SpooledTemporaryFile(_MEMORY_SIZE) as file:
        yield file
