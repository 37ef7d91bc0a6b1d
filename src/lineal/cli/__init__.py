"""The `lineal` command."""

import gc
import io
import sys
import warnings

from lineal.errors import LinealError


def main() -> None:
    """Exits with 1 on a mistake in the data or the model, and with 2 on a mistake in the command."""
    gc.set_threshold(100_000)  # Imports make many objects and little garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    from lineal.cli.commands import app

    try:
        app(prog_name="lineal")
    except LinealError as error:
        sys.exit("Error: " + " ".join(str(error).removesuffix("^").split()))
    finally:
        gc.freeze()  # No need to sweep on the way out.
