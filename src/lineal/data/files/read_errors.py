"""This module turns whatever goes wrong in reading a file into an error that names the file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lineal.errors import LinealError

_LINE_OPTION = re.compile(r"\b(?P<option>(?:drop|keep)_lines)=(?P<lines>\[[\d, ]+\])")


@contextmanager
def errors_naming(path: Path, key: str = "") -> Iterator[None]:
    """Name the file in any error that comes of reading it. `key` stands for the file if it is one of several."""
    try:
        yield
    except LinealError as error:
        message = str(error)
        if f"'{path}'" in message:
            raise
        if key:
            message = _with_lines_under_key(message, key)
        raise LinealError(f"Cannot read '{path}': {message[0].lower()}{message[1:]}") from None
    except (MemoryError, Warning):
        raise
    except PermissionError:
        raise LinealError(f"Cannot read '{path}': it cannot be opened. Check its permissions.") from None
    except NotImplementedError as error:
        raise LinealError(
            f"Cannot read '{path}': it uses a feature that lineal does not read ({error}). Export the data as CSV."
        ) from error
    except Exception as error:  # Each library has errors of its own, which do not tell these causes apart.
        raise LinealError(
            f"Cannot read '{path}': it is cut short, is protected by a password, or is not of the kind or version "
            f"that its name says ({error}). Save or download it again."
        ) from error


def _with_lines_under_key(message: str, key: str) -> str:
    """Rewrite a remedy such as drop_lines=[3] as drop_lines={'a.csv': [3]}, which is the form for several files."""

    def under_key(match: re.Match[str]) -> str:
        return f"{match['option']}={{{key!r}: {match['lines']}}}"

    return _LINE_OPTION.sub(under_key, message)
