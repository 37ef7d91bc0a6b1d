"""Blocks of predictors entered in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lineal.analysis.inference.compare import compare
from lineal.analysis.requirements import regression
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table, tabulate
from lineal.display.numbers import stars
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError
from lineal.formula.contrasts import Contrasts
from lineal.formula.syntax import quoted
from lineal.models.core.regression import Regression
from lineal.models.glm.glm import glm
from lineal.models.linear.lm import lm


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy(Result):
    """The result of `hierarchical`. `models` has each step's fit. A glm's R² is Nagelkerke's."""

    models: list[Regression]
    table: pd.DataFrame
    symbol: str

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    @property
    def coefficients(self) -> pd.DataFrame:
        tables = {step: fit.tidy() for step, fit in enumerate(self.models, 1)}
        return pd.concat(tables, names=["step"]).reset_index(0).reset_index(drop=True)

    def apa(self) -> str:
        lines = []
        for row in self.table.to_dict("records"):
            test = apa.test(
                self.symbol,
                row["statistic"],
                row["p_value"],
                row["df"],
                row["df_residual"] if self.symbol == "F" else np.inf,
            )
            shares = f"R² = {apa.bounded(row['r_squared'])}, ΔR² = {apa.bounded(row['r_squared_change'])}, "
            lines.append(
                f"Step {row['step']}, adding {row['term']}: {shares * (not np.isnan(row['r_squared']))}{test}."
            )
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
        notes = [
            f"All steps use the same {last.n:,} rows.",
            *(["R² is Nagelkerke's."] * last.is_generalised),
            *last.notes(),
        ]
        places = dict.fromkeys(("r_squared", "adj_r_squared", "r_squared_change"), 3) | {"aic": 1}
        names = list(dict.fromkeys(name for fit in self.models for name in fit.problem.design.names))
        cells = [
            {
                row["term"]: f"{apa.value(row['estimate'])} ({apa.value(row['std_error'])}){stars(row['p_value']):3}"
                for row in fit.tidy().to_dict("records")
            }
            for fit in self.models
        ]
        header = ["", *(f"Step {step}   " for step in range(1, len(cells) + 1))]
        columns = [names, *([step.get(name, "") for name in names] for step in cells)]
        return [
            Heading(f"Hierarchical regression of {last.response_label}"),
            tabulate(self.table, headings, notes=notes, stars=True, decimals=places),
            Table(header, columns, frozenset([0]), "Coefficients (standard errors):"),
        ]


def hierarchical(
    response: str,
    blocks: Sequence[str | Sequence[str]],
    data: Data,
    *,
    family: str | None = None,
    link: str | None = None,
    weights: Any = None,
    contrasts: Contrasts = None,
    vcov: str | None = None,
    cluster: Any = None,
) -> Hierarchy:
    """Add blocks of terms in turn, on the rows complete for all, and test each against the step before.

    A block is part of a formula, "age + sex", or a list of terms. With `family`, the steps are glm fits.

    >>> steps = li.hierarchical("lang", ["SES", "IQ"], li.dataset("nlschools"))
    >>> steps.apa().splitlines()[1]
    'Step 2, adding IQ: R² = .40, ΔR² = .27, F(1, 2284) = 1048.18, p < .001.'
    """
    if isinstance(blocks, str) or not blocks:
        raise LinealError("blocks is a list with an entry for each step, such as ['age + sex', 'income'].")
    columns = set(map(str, getattr(data, "columns", ())))
    terms = [[block] if isinstance(block, str) else block for block in (response, *blocks)]
    left, *written = (" + ".join(quoted(term) if term in columns else term for term in block) for block in terms)
    options = {"weights": weights, "contrasts": contrasts, "vcov": vcov, "cluster": cluster}
    whole = f"{left} ~ {' + '.join(written)}"
    last = regression(
        lm(whole, data, **options) if family is None else glm(whole, data, family=family, link=link, **options),
        "hierarchical",
    )
    rights = [" + ".join(written[:step]) or "1" for step in range(len(written))]
    start = "" if last.problem.design.terms.intercept else " - 1"
    fits = [
        *(last.refit(last.problem.updated(f". ~ {right}{start}", within=last.problem.model.rows)) for right in rights),
        last,
    ]
    changes = [compare(fits[step : step + 2]) for step in range(len(written))]
    shares = np.array([fit.figures["r2_nagelkerke" if last.is_generalised else "r_squared"] for fit in fits])
    table: dict[str, Any] = {"step": range(1, len(fits)), "term": written, "r_squared": shares[1:]}
    table |= {} if last.is_generalised else {"adj_r_squared": [fit.figures["adj_r_squared"] for fit in fits[1:]]}
    table |= {"r_squared_change": np.diff(shares), "aic": [fit.figures["aic"] for fit in fits[1:]]}
    table |= {
        "statistic": [change.table["statistic"][1] for change in changes],
        "df": [int(change.table["df"][1]) for change in changes],
    }
    table["df_residual"] = [fit.covariance.df if changes[0].symbol == "F" else fit.df_residual for fit in fits[1:]]
    table["p_value"] = [change.table["p_value"][1] for change in changes]
    return Hierarchy(fits[1:], tidy_frame(table), changes[0].symbol)
