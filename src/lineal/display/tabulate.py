"""From a tidy table, whose columns have the names that all results share, to a table of values with their meaning."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.columns import Column, Meaning, Numbers, Precision, Stub, Stubs, Words, intervals
from lineal.display.tidy import Columns
from lineal.errors import LinealError
from lineal.prose import either, paper_only, say

MOST_ROWS_SHOWN = 5_000

_VOCABULARY: dict[str, tuple[str, Meaning]] = {
    "estimate": ("Estimate", "estimate"),
    "std_error": (either("Std. Error", say("SE")), "estimate"),
    "statistic": ("Statistic", "statistic"),
    "df": (either("Df", say("df")), "df"),
    "df_residual": (either("Res. Df", say("Residual df")), "df"),
    "p_value": (say("p"), "p"),
    "sumsq": (either("Sum Sq", say("SS")), "amount"),
    "meansq": (either("Mean Sq", say("MS")), "amount"),
    "r_squared": (say("R²"), "index"),
    "adj_r_squared": (either("Adj. R²", say("Adjusted R²")), "index"),
    "r_squared_change": (say("ΔR²"), "index"),
    "cohens_d": (say("d"), "statistic"),
    "fmi": ("FMI", "bounded"),
    "aic": ("AIC", "criterion"),
    "bic": ("BIC", "criterion"),
    "log_lik": (either("Log-lik.", "Log-likelihood"), "criterion"),
    "deviance": ("Deviance", "amount"),
    "n": (say("n"), "count"),
    "mean": (say("M"), "descriptive"),
    "sd": (say("SD"), "descriptive"),
    "median": (either("Median", say("Mdn")), "descriptive"),
    "percent": ("%", "percent"),
}


def tabulate(
    tidy: Columns | pd.DataFrame,
    headings: Mapping[str, str] | None = None,
    *,
    meanings: Mapping[str, Meaning] | None = None,
    title: str = "",
    notes: Sequence[str] = (),
    level: float = 0.95,
    stars: bool = False,
    marks_missing: bool = False,
    units: Sequence[str] | None = None,
    not_in_paper: Collection[str] = (),
    not_in_console: Collection[str] = (),
) -> Table:
    """Give each column of a tidy table the heading and the meaning that its name calls for.

    Args:
        tidy: The table. A column holds numbers, booleans, text or stubs.
        headings: Headings by column name, which add to or replace the usual ones.
        meanings: Meanings by column name, likewise. That of "estimate" is also its error's and its limits'.
        title: The caption above the table.
        notes: The sentences below it.
        level: The level of the interval from `conf_low` to `conf_high`.
        stars: Whether the console puts stars after the p-values.
        marks_missing: Whether a missing number is marked, or left blank.
        units: Each estimate's unit, if they differ. In a paper, only those in one unit share their decimals.
        not_in_paper: The columns that only the console shows.
        not_in_console: The columns that only a paper shows.
    """
    if "fmi" in tidy:
        notes = [*notes, paper_only("FMI is the fraction of missing information.")]
    notes = [*notes, *_shortened_note(max(len(column) for _, column in tidy.items()))]
    values = {str(name): _listed(column[:MOST_ROWS_SHOWN]) for name, column in tidy.items()}
    headings = headings or {}
    meanings = meanings or {}
    of_estimates = meanings.get("estimate", "estimate")
    precision = None
    if "estimate" in values:
        error, low, high = map(values.get, ("std_error", "conf_low", "conf_high"))
        precision = Precision(values["estimate"], error, low, high, units and units[:MOST_ROWS_SHOWN])

    columns: list[Column] = []
    for name, cells in values.items():
        usual_heading, usual_meaning = _VOCABULARY.get(name, ("" if name == "term" else name, "amount"))
        heading = headings.get(name, usual_heading)
        column: Column
        if name == "conf_high":
            continue
        if name == "conf_low":
            column = intervals(cells, values["conf_high"], level, of_estimates, precision)
        elif name in ("estimate", "std_error", "bias"):
            column = Numbers(heading, cells, of_estimates, precision, marks_missing=marks_missing)
        elif name in ("sumsq", "meansq") and "meansq" in values:  # The two columns share their decimals.
            column = Numbers(heading, cells, usual_meaning, Precision(values["meansq"]), marks_missing=marks_missing)
        elif usual_meaning == "descriptive":
            column = Numbers(heading, cells, usual_meaning, Precision(values.get("sd", cells)))
        else:
            column = column_of(heading, cells, meanings.get(name, usual_meaning), marks_missing=marks_missing)
        if name in not_in_paper:
            column = replace(column, only="console")
        elif name in not_in_console:
            column = replace(column, only="paper")
        columns.append(column)
    return Table(columns, title, list(notes), has_stars=stars)


def _listed(column: Any) -> list[Any]:
    return list(column.tolist() if hasattr(column, "tolist") else column)


def column_of(heading: str, cells: list[Any], meaning: Meaning, *, marks_missing: bool = False) -> Column:
    """Return the kind of column that suits some cells."""
    if cells and isinstance(cells[0], Stub):
        return Stubs(heading, cells)
    if all(isinstance(cell, bool | np.bool_) for cell in cells):
        return Words(heading, [either(str(cell), "Yes" if cell else "No") for cell in cells])
    if all(isinstance(cell, int | float | np.number) for cell in cells):
        return Numbers(heading, cells, meaning, marks_missing=marks_missing)
    return Words(heading, [_as_words(cell) for cell in cells])


def _as_words(cell: object) -> str:
    if isinstance(cell, str):
        return apa.level_name(cell)
    return "" if pd.isna(cell) is True else apa.level_name(str(cell))


def in_order(tidy: Columns | pd.DataFrame, *last: str) -> dict[str, Any]:
    """Return the columns with the named ones, or those of them that there are, at the end in the order given."""
    first = {str(name): column for name, column in tidy.items() if name not in last}
    return first | {name: tidy[name] for name in last if name in tidy}


def frame_table(frame: pd.DataFrame, title: str, notes: Sequence[str]) -> Table:
    """Return a table of the user's own. Its index is shown unless it only counts the rows."""
    labels = frame.attrs.get("labels")
    labels = labels if isinstance(labels, Mapping) else {}
    if not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.reset_index(allow_duplicates=True).rename(columns={"index": ""})
    if not len(frame.columns):
        raise LinealError("A data frame with no columns cannot be a table. Check how it was made.")
    columns = []
    for key, values in frame.head(MOST_ROWS_SHOWN).items():
        name = str(key)
        cells = values.to_numpy(float, na_value=np.nan) if values.dtype.kind in "fiu" else values
        heading = either(name, labels.get(name) or name)
        columns.append(column_of(heading, _listed(cells), "p" if name == "p_value" else "estimate"))
    return Table(columns, title, [*notes, *_shortened_note(len(frame))])


def _shortened_note(n_rows: int) -> list[str]:
    if n_rows <= MOST_ROWS_SHOWN:
        return []
    return [say("These are the first {} of {} rows.", MOST_ROWS_SHOWN, n_rows)]
