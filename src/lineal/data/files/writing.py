"""Writing a file so that a failure leaves the old one as it was."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lineal.errors import LinealError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A draft beside the target, which takes its place once it is whole."""
    real = target.expanduser().resolve()
    draft = real.with_name(f".{real.name}.{os.getpid()}.part")
    try:
        yield draft
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)
    except OSError as error:
        cause = error.strerror or error
        raise LinealError(f"Cannot write '{target}': {cause}. Close it if it is open, or choose another.") from None
    finally:
        draft.unlink(missing_ok=True)
