"""The pieces in which a result describes itself. All their strings are plain text, never markup."""

import io
import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lineal.display import numbers

MOST_ROWS_SHOWN = 5_000


@dataclass(frozen=True)
class Heading:
    """Level 1 is a document's title and 2 a section's. Level 0, a result's own, stays out of the outline."""

    text: str
    level: int = 0


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Table:
    """Cells already formatted, column by column. Columns in `left` hold words; the others hold numbers."""

    header: Sequence[str]
    columns: Sequence[Sequence[str]]
    left: frozenset[int] = frozenset()
    title: str = ""
    notes: Sequence[str] = ()

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns, strict=True))


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Picture:
    """A matplotlib figure."""

    figure: Any
    caption: str = ""

    def image(self, format: str) -> bytes:
        content = io.BytesIO()
        self.figure.savefig(content, format=format, dpi=170)
        return content.getvalue()


Block = Heading | Paragraph | Table | Code | Picture


def printable(text: str) -> str:
    """A label must not break a line, steer a terminal or spoil a document."""
    return (
        text
        if text.isprintable()
        else "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)
    )


HEADINGS = {
    "term": "",
    "estimate": "Estimate",
    "std_error": "Std. Error",
    "statistic": "Statistic",
    "df": "Df",
    "df_residual": "Res. Df",
    "p_value": "p",
    "conf_low": "Lower",
    "conf_high": "Upper",
    "sumsq": "Sum Sq",
    "meansq": "Mean Sq",
    "r_squared": "R²",
    "adj_r_squared": "Adj. R²",
}


def tabulate(
    tidy: pd.DataFrame,
    headings: Mapping[str, str] | None = None,
    *,
    title: str = "",
    notes: Sequence[str] = (),
    stars: bool = False,
    missing: str = "",
    decimals: Mapping[str, int] | None = None,
) -> Table:
    """Format a tidy table, each column as its name in the common vocabulary calls for."""
    if len(tidy) > MOST_ROWS_SHOWN:
        notes = [*notes, f"The first {MOST_ROWS_SHOWN:,} of {len(tidy):,} rows; tidy() has them all."]
        tidy = tidy.head(MOST_ROWS_SHOWN)
    names = HEADINGS | dict(headings or {})
    header: list[str] = []
    columns: list[list[str]] = []
    left = set()
    for key, series in tidy.items():
        name, values = str(key), series.tolist()
        header.append(names.get(name, name))
        if series.dtype.kind not in "fiu":
            left.add(len(columns))
            columns.append(["" if pd.isna(value) else str(value) for value in values])
            continue
        columns.append(_numeric_cells(name, values, tidy, missing, (decimals or {}).get(name)))
        if stars and name == "p_value":
            left.add(len(columns))
            header.append("")
            columns.append([numbers.stars(value) for value in values])
    legend = [numbers.STAR_LEGEND] if stars and (tidy["p_value"] < 0.1).any() else []
    return Table(header, columns, frozenset(left), title, [*legend, *notes])


def _numeric_cells(name: str, values: list[Any], tidy: pd.DataFrame, missing: str, decimals: int | None) -> list[str]:
    if name.startswith("p_"):
        return [missing if math.isnan(value) else numbers.p_value(value) for value in values]
    if decimals is not None or name == "statistic":
        places = 3 if decimals is None else decimals
        return [missing if math.isnan(value) else numbers.fixed(value, places) for value in values]
    if name in ("estimate", "std_error", "conf_low", "conf_high") and "std_error" in tidy:
        # The errors say how many decimals of the estimates mean anything.
        errors = [error for error in tidy["std_error"].tolist() if 0 < error < math.inf]
        if errors:
            smallest = min(errors)
            shown = [abs(x) for x in tidy.get("estimate", ()) if smallest / 1000 < abs(x) < math.inf]
            places = max(3 - math.floor(math.log10(min([smallest, *shown]))), 1)
            if places + max(math.log10(max(errors + shown)), 0) <= 10:
                return [missing if math.isnan(value) else numbers.fixed(value, places) for value in values]
            return [missing if math.isnan(value) else f"{value:.3e}" for value in values]
    return numbers.aligned_numbers(values, missing=missing)
