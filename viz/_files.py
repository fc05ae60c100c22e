"""Writing a file whole or not at all."""

import os
from contextlib import suppress
from pathlib import Path


def write(path: Path, data: bytes) -> None:
    """A full disk or an interrupt leaves an existing file as it was."""
    target = path.resolve()  # write through a symbolic link, not over it
    draft = target.with_name(f".draft-{os.getpid()}")
    try:
        if not target.parent.exists():
            target.parent.mkdir(parents=True)
        draft.write_bytes(data)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            draft.unlink()
