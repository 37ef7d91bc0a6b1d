"""Models side by side, as a paper prints them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lineal.analysis.inference.standardize import standardize
from lineal.analysis.requirements import regression
from lineal.data.spreadsheet import to_csv
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Table
from lineal.display.result import Result
from lineal.errors import LinealError, require_choice
from lineal.formula.design import INTERCEPT
from lineal.models.core.regression import Regression
from lineal.models.glm.glm import GeneralisedModel

_FIT_ROWS = {
    "n": "N",
    "r_squared": "R²",
    "adj_r_squared": "Adjusted R²",
    "r2_nagelkerke": "Nagelkerke R²",
    "aic": "AIC",
    "bic": "BIC",
}


@dataclass(frozen=True, eq=False, repr=False)
class ModelTable(Result):
    """The result of `table`."""

    grid: Table
    estimates: pd.DataFrame

    def blocks(self) -> list[Block]:
        return [self.grid]

    def tidy(self) -> pd.DataFrame:
        """Every model's coefficients at full precision, one under another."""
        return self.estimates.copy()

    def to_csv(self) -> str:
        return to_csv(
            pd.DataFrame([[cell.strip() for cell in row] for row in self.grid.rows], columns=list(self.grid.header))
        )


def readable_names(fit: Regression, labels: Mapping[str, str]) -> dict[str, str]:
    """Each coefficient's name with variable labels, levels in brackets and × for an interaction."""
    design, names = fit.problem.design, [INTERCEPT] * fit.problem.design.terms.intercept
    labels = {**fit.problem.model.frame.labels, **labels}
    for term, suffixes in zip(design.terms.terms, design.suffixes, strict=True):
        pieces = []
        for node, ends in zip(term, suffixes, strict=True):
            plain = (
                node.children[0].label
                if node.value in ("factor", "as.factor", "relevel", "ordered", "C") and node.children
                else node.label
            )
            pieces.append([labels.get(node.text, labels.get(plain, plain)) + f" [{end}]" * bool(end) for end in ends])
        names += [" × ".join(reversed(combination)) for combination in itertools.product(*reversed(pieces))]
    return {
        raw: labels.get(raw, name) if raw not in fit.problem.model.frame else name
        for raw, name in zip(design.names, names, strict=True)
    }


def table(
    *models: Any,
    names: Sequence[str] | None = None,
    uncertainty: str = "se",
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
    require_choice("uncertainty", uncertainty, ("se", "interval"))
    fits = [
        regression(each, "table")
        for model in models
        for each in (model if isinstance(model, list | tuple) else [model])
    ]
    headings = list(names or ([f"Model {i + 1}" for i in range(len(fits))] if len(fits) > 1 else [""]))
    if not fits or len(headings) != len(fits):
        raise LinealError(
            f"table has {len(fits)} models and {len(headings)} names. Give at least one model, and a name to each."
        )
    if exponentiate and not any(isinstance(fit, GeneralisedModel) and fit.scale.ratio for fit in fits):
        raise LinealError("exponentiate= is for a glm with a log or logit link, and there is none. Leave it out.")

    def write(value: float) -> str:
        return apa.value(value) if digits is None else numbers.fixed(value, digits)

    header, columns, frames = [""], [], []
    readable = {raw: name for fit in reversed(fits) for raw, name in readable_names(fit, labels or {}).items()}
    terms = list(dict.fromkeys(name for fit in fits for name in fit.problem.design.names))
    for heading, fit in zip(headings, fits, strict=True):
        rows = standardize(fit, level=level).tidy() if standardized else fit.tidy(level=level)
        ratio = exponentiate and fit.is_generalised and fit.scale.ratio
        if ratio:
            rows = rows.assign(
                **{key: rows[key].map(lambda x: math.exp(min(x, 700))) for key in ("estimate", "conf_low", "conf_high")}
            )
        ranged, estimates, spreads = bool(ratio) or uncertainty == "interval", {}, {}
        for row in rows.to_dict("records"):
            mark = f"{apa.stars(row['p_value']):3}" * stars
            estimates[row["term"]] = "—" if math.isnan(row["estimate"]) else write(row["estimate"]) + mark
            spread = (
                f"[{write(row['conf_low'])}, {write(row['conf_high'])}]" if ranged else f"({write(row['std_error'])})"
            )
            spreads[row["term"]] = "" if math.isnan(row["estimate"]) else spread
        symbol = ("OR" if ratio == "odds ratio" else "Ratio") if ratio else "β" if standardized else "b"
        header += [f"{heading}: {symbol}".removeprefix(": "), f"{numbers.percent(level)} CI" if ranged else "SE"]
        columns += [[estimates.get(term, "") for term in terms], [spreads.get(term, "") for term in terms]]
        frames.append(rows.assign(model=heading or fit.formula)[["model", *rows.columns]])
    first = [readable[term] for term in terms]
    for label, cells in _fit_rows(fits):
        first.append(label)
        for i, cell in enumerate(cells):
            columns[2 * i].append(cell + "   " * stars)
            columns[2 * i + 1].append("")
    grid = Table(header, [first, *columns], frozenset([0]), title, _notes(fits, headings, stars))
    return ModelTable(grid, pd.concat(frames, ignore_index=True))


def _fit_rows(fits: list[Regression]) -> list[tuple[str, list[str]]]:
    rows, figures = [], [fit.figures for fit in fits]
    if len({fit.response_label for fit in fits}) > 1:
        rows.append(("Response", [fit.response_label for fit in fits]))
    for key, label in _FIT_ROWS.items():
        values = [each.get(key, math.nan) for each in figures]
        if not all(map(math.isnan, values)):
            write = (
                "{:,}".format
                if key == "n"
                else "{:.1f}".format
                if key in ("aic", "bic")
                else lambda x: apa.bounded(x, 3)
            )
            rows.append((label, ["" if math.isnan(value) else write(value) for value in values]))
    return rows


def _notes(fits: list[Regression], headings: list[str], stars: bool) -> list[str]:
    """A note that holds for only some of the models names them."""
    about: dict[str, list[str]] = {}
    for heading, fit in zip(headings, fits, strict=True):
        method = [f"Fitted by {fit.method}."] if hasattr(fit, "method") else []
        for note in (*fit.notes(), *method):
            about.setdefault(note, []).append(heading)
    notes = [note if len(models) == len(fits) else f"{', '.join(models)}: {note}" for note, models in about.items()]
    notes += ["The models use different rows, so their AIC and BIC cannot be compared."] * (
        len({fit.n for fit in fits}) > 1
    )
    return notes + [apa.STARS_KEY] * stars
