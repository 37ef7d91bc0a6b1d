"""This module shows a progress bar for runs that turn out to be long."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
_SECONDS_BEFORE_BAR = 1.0


def with_progress(items: Iterable[Item], total: int | None, label: str) -> Iterator[Item]:
    """Yield the items, and show a progress bar if that takes long.

    The bar shows only in a terminal or a notebook, and goes when the run ends or is interrupted.
    """
    start = time.monotonic()
    is_rendering = "QUARTO_FIG_WIDTH" in os.environ  # Quarto would print each state of the bar in its document.
    interactive = (sys.stderr.isatty() or "ipykernel" in sys.modules) and not is_rendering
    bar = None
    try:
        for done, item in enumerate(items, 1):
            if bar is not None:
                bar.update()
            elif interactive and time.monotonic() - start > _SECONDS_BEFORE_BAR:
                from tqdm import tqdm

                bar = tqdm(total=total, initial=done, desc=label, leave=False)
            yield item
    finally:
        if bar is not None:
            bar.close()
        if hasattr(items, "close"):
            items.close()  # Stop the threads behind a generator at once.
