"""Blocks of predictors entered in turn."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lineal.analysis.inference.compare import compare
from lineal.analysis.requirements import require_model
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table, tabulate
from lineal.display.numbers import stars
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError
from lineal.formula.contrasts import Contrasts
from lineal.formula.syntax import quoted
from lineal.models.core.building import PerRow
from lineal.models.core.model import Model
from lineal.models.core.vcov_options import Clusters, Vcov
from lineal.models.glm.glm import FamilyName, LinkName, glm
from lineal.models.linear.lm import lm
from lineal.options import as_list, refuse_unused

_DECIMALS = {"r_squared": 3, "adj_r_squared": 3, "r_squared_change": 3, "aic": 1}


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy(Result):
    """The result of `hierarchical`. `models` has each step's fit. A glm's R² is Nagelkerke's."""

    models: list[Model]
    table: pd.DataFrame
    symbol: str

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    @property
    def coefficients(self) -> pd.DataFrame:
        """Every step's coefficients, one step under another."""
        tables = {step: fit.tidy() for step, fit in enumerate(self.models, 1)}
        return pd.concat(tables, names=["step"]).reset_index(0).reset_index(drop=True)

    def apa(self) -> str:
        lines = []
        for row in self.table.to_dict("records"):
            df_residual = row["df_residual"] if self.symbol == "F" else math.inf
            figures = apa.test(self.symbol, row["statistic"], row["p_value"], row["df"], df_residual)
            if not math.isnan(row["r_squared"]):
                change = apa.bounded(row["r_squared_change"])
                figures = f"R² = {apa.bounded(row['r_squared'])}, ΔR² = {change}, {figures}"
            lines.append(f"Step {row['step']}, adding {row['term']}: {figures}.")
        return "\n".join(lines)

    def blocks(self) -> list[Block]:
        last = self.models[-1]
        headings = {
            "step": "Step",
            "term": "Added",
            "r_squared_change": "ΔR²",
            "statistic": f"{self.symbol} change",
            "aic": "AIC",
        }
        notes = [f"All steps use the same {last.n:,} rows."]
        if "r2_nagelkerke" in last.statistics:
            notes.append("R² is Nagelkerke's.")
        return [
            Heading(f"Hierarchical regression of {last.problem.response_label}"),
            tabulate(self.table, headings, notes=[*notes, *last.notes], stars=True, decimals=_DECIMALS),
            self._coefficient_table(),
        ]

    def _coefficient_table(self) -> Table:
        names = list(dict.fromkeys(name for fit in self.models for name in fit.estimates.names))
        header = [""]
        columns = [names]
        for step, fit in enumerate(self.models, 1):
            cells = {
                row["term"]: f"{apa.value(row['estimate'])} ({apa.value(row['std_error'])}){stars(row['p_value']):3}"
                for row in fit.tidy().to_dict("records")
            }
            header.append(f"Step {step}   ")
            columns.append([cells.get(name, "") for name in names])
        return Table(header, columns, frozenset([0]), "Coefficients (standard errors):")


def hierarchical(
    response: str,
    blocks: Sequence[str | Sequence[str]],
    data: Data,
    *,
    family: FamilyName | None = None,
    link: LinkName | None = None,
    weights: PerRow = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
    vcov: Vcov | None = None,
    cluster: Clusters = None,
) -> Hierarchy:
    """Add blocks of terms in turn, on the rows complete for all, and test each against the step before.

    A block is part of a formula, "age + sex", or a list of terms. With `family`, the steps are glm fits.

    >>> steps = li.hierarchical("lang", ["SES", "IQ"], li.dataset("nlschools"))
    >>> steps.apa().splitlines()[1]
    'Step 2, adding IQ: R² = .40, ΔR² = .27, F(1, 2284) = 1048.18, p < .001.'
    """
    if isinstance(blocks, str) or not blocks:
        raise LinealError("blocks is a list with an entry for each step, such as ['age + sex', 'income'].")
    refuse_unused("there is no family=", link=link is not None and family is None)
    column_names = set(map(str, getattr(data, "columns", ())))

    def written(block: str | Sequence[str]) -> str:
        return " + ".join(quoted(term) if term in column_names else term for term in as_list(block))

    steps = [written(block) for block in blocks]
    formula = f"{written(response)} ~ {' + '.join(steps)}"
    options: dict[str, Any] = {
        "weights": weights,
        "subset": subset,
        "contrasts": contrasts,
        "vcov": vcov,
        "cluster": cluster,
    }
    whole = lm(formula, data, **options) if family is None else glm(formula, data, family=family, link=link, **options)
    last = require_model(whole, "hierarchical")

    fits = []
    for count in range(len(steps)):
        right_side = " + ".join(steps[:count]) or "1"
        if not last.problem.terms.intercept:
            right_side += " - 1"
        fits.append(last.refit(last.problem.updated(f". ~ {right_side}", rows_of=[last.problem])))
    fits.append(last)
    return _hierarchy(fits, steps)


def _hierarchy(fits: list[Model], steps: list[str]) -> Hierarchy:
    """The first of the fits has none of the blocks."""
    changes = [compare(pair) for pair in itertools.pairwise(fits)]
    symbol = changes[0].symbol
    figures = [fit.statistics for fit in fits]
    shares = np.array([each.get("r_squared", each.get("r2_nagelkerke")) for each in figures])
    columns: dict[str, Any] = {"step": range(1, len(fits)), "term": steps, "r_squared": shares[1:]}
    if "adj_r_squared" in figures[0]:
        columns["adj_r_squared"] = [each["adj_r_squared"] for each in figures[1:]]
    columns["r_squared_change"] = np.diff(shares)
    columns["aic"] = [each["aic"] for each in figures[1:]]
    columns["statistic"] = [change.table["statistic"][1] for change in changes]
    columns["df"] = [int(change.table["df"][1]) for change in changes]
    if symbol == "F":
        columns["df_residual"] = [np.ravel(change.df_denominator)[1] for change in changes]
    else:
        columns["df_residual"] = [each["df_residual"] for each in figures[1:]]
    columns["p_value"] = [change.table["p_value"][1] for change in changes]
    return Hierarchy(fits[1:], tidy_frame(columns), symbol)
