"""This package bundles classic teaching data. Each set keeps the licence of its source."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NotRequired, TypedDict

import pandas as pd

from lineal.errors import LinealError, suggestion

_FOLDER = Path(__file__).parent


class CatalogueEntry(TypedDict):
    """What is known of a data set. `columns` gives each column's meaning, and `index` is the column of row names."""

    title: str
    source: str
    licence: str
    columns: dict[str, str]
    factors: NotRequired[list[str]]
    index: NotRequired[str]


@cache
def catalogue() -> dict[str, CatalogueEntry]:
    """Return the entry of each data set, by its name."""
    return tomllib.loads((_FOLDER / "catalogue.toml").read_text("utf-8"))


def dataset(name: str) -> pd.DataFrame:
    """Load a teaching data set. Its `attrs` hold its title, source, licence and the meaning of each column.

    The sets are anscombe, bfi, birthwt, cbpp, epi_bfi, insect_sprays, iris, mpg, mroz, mtcars, nlschools, sleepstudy
    and states.

    >>> cars = li.dataset("mtcars")
    >>> cars.shape, cars.attrs["columns"]["wt"]
    ((32, 11), 'weight, thousands of pounds')
    """
    if name not in catalogue():
        raise LinealError(f"There is no data set '{name}'. {suggestion(str(name), catalogue())}")
    entry = catalogue()[name]
    table = pd.read_csv(_FOLDER / f"{name}.csv", index_col=entry.get("index"))
    for column in entry.get("factors", ()):
        table[column] = table[column].astype("category")
    table.attrs = {
        "title": entry["title"],
        "source": entry["source"],
        "licence": entry["licence"],
        "columns": dict(entry["columns"]),
        "call": f"li.dataset({name!r})",
    }
    return table.copy()  # The copy gathers columns of one type, which makes snapshots quicker.
