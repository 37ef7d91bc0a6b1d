"""This module writes a file so that a failure leaves the old one as it was, and so that no input is replaced."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lineal.data.files.stamps import is_input
from lineal.errors import LinealError


def require_folder(target: Path) -> None:
    """Refuse a file to write whose folder does not exist, before any work is done for it."""
    if not target.parent.is_dir():
        raise LinealError(f"Cannot write '{target}': there is no folder '{target.parent}'. Make it first.")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a draft beside the target, which takes the target's place once it is whole."""
    real = target.expanduser().resolve()
    draft = real.with_name(f".{real.name}.{os.getpid()}.{threading.get_ident()}.part")
    try:
        if is_input(real):
            raise LinealError(f"'{target}' is a data file that was read. Write the results under another name.")
        if real.exists() and not real.is_file():  # Renaming the draft over a device or a pipe would destroy it.
            raise LinealError(f"'{target}' is a folder, a device or a pipe. Give the name of an ordinary file.")
        yield draft
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)
    except OSError as error:
        raise LinealError(
            f"Cannot write '{target}': {error.strerror or error}. Check that the disk has room and that the file is "
            "not open elsewhere."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()
