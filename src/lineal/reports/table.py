"""Models side by side, as a paper prints them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from lineal.analysis.inference.standardize import standardize
from lineal.analysis.requirements import require_fit, require_model
from lineal.data.spreadsheet import to_csv
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Table
from lineal.display.result import Result
from lineal.errors import LinealError, require_choice
from lineal.models.core.capabilities import CoefficientList
from lineal.models.core.fit import Fit
from lineal.models.core.model import Model
from lineal.models.core.wording import readable_names

Uncertainty: TypeAlias = Literal["se", "interval"]
_STARS_WIDTH = 3


def _count(value: float) -> str:
    return f"{value:,}"


def _one_decimal(value: float) -> str:
    return f"{value:.1f}"


def _index(value: float) -> str:
    return apa.bounded(value, 3)


_FIT_ROWS: dict[str, tuple[str, Callable[[float], str]]] = {
    "n": ("N", _count),
    "r_squared": ("R²", _index),
    "adj_r_squared": ("Adjusted R²", _index),
    "r2_nagelkerke": ("Nagelkerke R²", _index),
    "chisq": ("χ²", apa.value),
    "df_model": ("df", _count),
    "cfi": ("CFI", _index),
    "rmsea": ("RMSEA", _index),
    "srmr": ("SRMR", _index),
    "aic": ("AIC", _one_decimal),
    "bic": ("BIC", _one_decimal),
}


@dataclass(frozen=True, eq=False, repr=False)
class ModelTable(Result):
    """The result of `table`."""

    grid: Table
    estimates: pd.DataFrame

    def blocks(self) -> list[Block]:
        return [self.grid]

    def tidy(self) -> pd.DataFrame:
        """Return every model's coefficients at full precision, one under another."""
        return self.estimates.copy()

    def to_csv(self) -> str:
        cells = [[cell.strip() for cell in row] for row in self.grid.rows]
        return to_csv(pd.DataFrame(cells, columns=list(self.grid.header)))


class _ModelCoefficients(CoefficientList):
    """The column of any model that implements the protocol."""

    def __init__(self, fit: Model) -> None:
        self._fit = fit
        self.name = fit.formula
        self.response_label = fit.problem.response_label
        self.ratio = fit.predictors[0].scale.coefficient_ratio

    def rows(self, level: float, *, standardized: bool) -> pd.DataFrame:
        return standardize(self._fit, level=level).tidy() if standardized else self._fit.tidy(level=level)

    def readable_names(self, labels: Mapping[str, str]) -> dict[str, str]:
        return readable_names(self._fit, labels)

    @property
    def statistics(self) -> Mapping[str, Any]:
        return self._fit.statistics

    @property
    def notes(self) -> list[str]:
        return self._fit.notes


def _coefficient_list(given: object) -> CoefficientList:
    own = require_fit(given, "table").capability(CoefficientList)
    return own or _ModelCoefficients(require_model(given, "table"))


@dataclass(frozen=True)
class _Column:
    """A heading, and a cell for each of some terms or figures of fit."""

    heading: str
    cells: dict[str, str]
    figures: list[str]


@dataclass(frozen=True)
class _Style:
    uncertainty: Uncertainty
    stars: bool
    standardized: bool
    digits: int | None
    level: float

    def number(self, value: float) -> str:
        return apa.value(value) if self.digits is None else numbers.fixed(value, self.digits)

    def with_stars(self, text: str, p_value: float = math.nan) -> str:
        """Every cell leaves the same room for stars, so that the numbers line up."""
        return text + apa.stars(p_value).ljust(_STARS_WIDTH) if self.stars else text

    def columns(self, name: str, rows: pd.DataFrame, ratio: str, figures: list[str]) -> list[_Column]:
        """Return a model's column of estimates, and that of their uncertainty if they have any."""
        symbol = "β" if self.standardized else "b"
        if ratio:
            symbol = "OR" if ratio == "odds ratio" else "Ratio"
        as_interval = bool(ratio) or self.uncertainty == "interval"
        estimates = {}
        spreads = {}
        for row in rows.to_dict("records"):
            term = row["term"]
            if math.isnan(row["estimate"]):
                estimates[term] = "—"
                continue
            estimates[term] = self.with_stars(self.number(row["estimate"]), row.get("p_value", math.nan))
            if math.isnan(row.get("std_error", math.nan)):
                continue
            if as_interval:
                spreads[term] = f"[{self.number(row['conf_low'])}, {self.number(row['conf_high'])}]"
            else:
                spreads[term] = f"({self.number(row['std_error'])})"
        heading = f"{name}: {symbol}" if name else symbol
        columns = [_Column(heading, estimates, [self.with_stars(figure) for figure in figures])]
        if "std_error" in rows:
            heading = f"{numbers.percent(self.level)} CI" if as_interval else "SE"
            columns.append(_Column(heading, spreads, [""] * len(figures)))
        return columns


def table(
    *models: Fit | Sequence[Fit],
    names: Sequence[str] | None = None,
    uncertainty: Uncertainty = "se",
    stars: bool = True,
    standardized: bool = False,
    exponentiate: bool = False,
    labels: Mapping[str, str] | None = None,
    digits: int | None = None,
    level: float = 0.95,
    title: str = "",
) -> ModelTable:
    """Set fits side by side, each estimate with its "se" or its "interval", above the figures of fit.

    `exponentiate` gives a glm's odds or rate ratios, with intervals. `labels` rename variables or coefficients, beside
    the file's own labels. By default small numbers keep two significant digits; `digits` fixes the decimals.

    >>> cars = li.dataset("mtcars")
    >>> li.table(li.lm("mpg ~ wt", cars), li.lm("mpg ~ wt + hp", cars)).to_csv().splitlines()[2]
    'wt,-5.34***,(0.56),-3.88***,(0.63)'
    """
    require_choice("uncertainty", uncertainty, get_args(Uncertainty))
    fits: list[CoefficientList] = []
    for given in models:
        fits += map(_coefficient_list, given if isinstance(given, list | tuple) else [given])
    headings = _headings(names, len(fits))
    if exponentiate and not any(fit.ratio for fit in fits):
        raise LinealError("exponentiate= is for a glm with a log or logit link, and there is none. Leave it out.")

    style = _Style(uncertainty, stars, standardized, digits, level)
    figures = _figures_of_fit(fits)
    columns = []
    frames = []
    readable: dict[str, str] = {}
    for i, (heading, fit) in enumerate(zip(headings, fits, strict=True)):
        rows = fit.rows(level, standardized=standardized)
        ratio = fit.ratio if exponentiate else ""
        if ratio:
            rows = _exponentiated(rows)
        columns += style.columns(heading, rows, ratio, [cells[i] for cells in figures.values()])
        frames.append(rows.assign(model=heading or fit.name)[["model", *rows.columns]])
        readable = fit.readable_names(labels or {}) | readable
    estimates = pd.concat(frames, ignore_index=True)
    terms = list(dict.fromkeys(estimates["term"]))

    notes = _notes(fits, headings)
    if stars and "p_value" in estimates:
        notes.append(apa.STARS_KEY)
    stubs = [*(readable[term] for term in terms), *figures]
    cells = [[*(column.cells.get(term, "") for term in terms), *column.figures] for column in columns]
    header = ["", *(column.heading for column in columns)]
    return ModelTable(Table(header, [stubs, *cells], frozenset([0]), title, notes), estimates)


def _headings(names: Sequence[str] | None, count: int) -> list[str]:
    numbered = [f"Model {i + 1}" for i in range(count)] if count > 1 else [""]
    headings = list(names or numbered)
    if len(headings) != count:
        raise LinealError(
            f"table has {count} models and {len(headings)} names. Give at least one model, and a name to each."
        )
    return headings


def _exponentiated(rows: pd.DataFrame) -> pd.DataFrame:
    keys = [key for key in ("estimate", "conf_low", "conf_high") if key in rows]
    with np.errstate(over="ignore"):
        return rows.assign(**{key: np.exp(rows[key]) for key in keys})


def _figures_of_fit(fits: list[CoefficientList]) -> dict[str, list[str]]:
    """Return the rows under the coefficients, each with a cell for each model."""
    rows = {}
    if len({fit.response_label for fit in fits}) > 1:
        rows["Response"] = [fit.response_label for fit in fits]
    statistics = [fit.statistics for fit in fits]
    for key, (label, write) in _FIT_ROWS.items():
        values = [figures.get(key, math.nan) for figures in statistics]
        if not all(map(math.isnan, values)):
            rows[label] = ["" if math.isnan(value) else write(value) for value in values]
    return rows


def _notes(fits: list[CoefficientList], headings: list[str]) -> list[str]:
    """A note that holds for only some of the models names them."""
    models_of: dict[str, list[str]] = {}
    for heading, fit in zip(headings, fits, strict=True):
        for note in fit.notes:
            models_of.setdefault(note, []).append(heading)
    notes = [note if len(names) == len(fits) else f"{', '.join(names)}: {note}" for note, names in models_of.items()]
    if len({fit.statistics["n"] for fit in fits}) > 1:
        notes.append("The models use different rows, so their AIC and BIC cannot be compared.")
    return notes
