"""The `lineal` command."""

import gc
import io
import os
import sys
import warnings

from lineal.errors import LinealError


def main() -> None:
    """Exit with 1 on a mistake in the data or the model, and with 2 on a mistake in the command."""
    gc.set_threshold(100_000)  # Imports make many objects and little garbage.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    from lineal.cli.commands import app
    from lineal.cli.messages import in_shell_syntax

    warnings.formatwarning = lambda message, *_, **__: f"Warning: {in_shell_syntax(str(message))}\n"
    try:
        # On Windows, Click would expand a pattern even in quotes, and the * of a formula with it.
        app(prog_name="lineal", windows_expand_args=False)
    except LinealError as error:
        sys.exit("Error: " + " ".join(in_shell_syntax(str(error)).removesuffix("^").split()))
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # What is left unwritten would fail again.
        sys.exit(f"Error: Cannot write: {error.strerror or error}. Check that the disk has room.")
    finally:
        gc.freeze()  # There is no need to sweep on the way out.


# CPython keeps frames in 16 kB chunks, and asks the system for a chunk anew whenever a call crosses the end of one.
# An import that happened to loop there did so 25,000 times, which was 0.25 s. A large first frame gets a large chunk.
main.__code__ = main.__code__.replace(co_stacksize=2**16)
