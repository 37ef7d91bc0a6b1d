"""Variance inflation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lineal.analysis.requirements import require_model, require_one_predictor
from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.columns import Meaning
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, records, tidy_frame
from lineal.errors import LinealError, listing, warn
from lineal.formula.labels import named_term
from lineal.models.core.model import Model
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.triangular import invert_upper, triangular_factor
from lineal.prose import either, paper_only, say


@dataclass(frozen=True, eq=False, repr=False)
class Inflation(Result):
    """The result of `vif`."""

    columns: Columns
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each term.

        `se_factor` is vif^(1 / 2df): how much wider the term's intervals are, which is comparable between terms.
        """
        return tidy_frame(self.columns)

    def blocks(self) -> list[Block]:
        headings = {
            "term": paper_only("Predictor"),
            "vif": "VIF",
            "tolerance": "Tolerance",
            "se_factor": either("VIF^(1/2Df)", say("SE inflation")),
        }
        meanings: dict[str, Meaning] = {"vif": "statistic", "tolerance": "bounded", "se_factor": "statistic"}
        return [
            Heading(say("Variance inflation")),
            tabulate(self.columns, headings, meanings=meanings, notes=self.notes),
        ]

    def _statements(self) -> list[Statement]:
        return [labelled(row["term"], say("VIF = {}", apa.value(row["vif"]))) for row in records(self.columns)]


def inflation(factor: Array, spans: Sequence[Sequence[int]]) -> Array:
    """Return Fox and Monette's (1992) generalised VIF of each span of columns.

    It is det(G) det(G⁻¹) on the span's block of G = factor'factor.
    """
    inverse = invert_upper(factor)
    logs = [_log_determinant(factor[:, span]) + _log_determinant(inverse[span].T) for span in map(list, spans)]
    return np.exp(logs)


def _log_determinant(columns: Array) -> float:
    """Return the logarithm of the determinant of the columns' cross-products."""
    return 2 * float(np.log(np.abs(triangular_factor(columns).diagonal())).sum())


def vif(fit: Model) -> Inflation:
    """Return each term's variance inflation factor, generalised for factors, and its tolerance.

    >>> li.vif(li.lm("mpg ~ wt + hp + qsec", li.dataset("mtcars"))).tidy()["vif"].round(2).tolist()
    [2.53, 4.92, 2.87]
    """
    model = require_model(fit, "vif")
    require_one_predictor(model, "vif")
    design = model.problem.design
    estimates = model.estimates
    if estimates.aliased_names:
        raise LinealError(
            f"The VIF is infinite, as other columns determine {listing(estimates.aliased_names)}. Drop those terms."
        )
    if not design.widths:
        raise LinealError("The model has no predictors, so nothing is inflated. Add some.")

    notes = []
    if not design.terms.intercept:
        warning = "The model has no intercept, so its VIFs count the predictors' means as collinearity."
        warn(warning)
        notes.append(warning)
    if any(design.terms.reuses_columns):
        notes.append("Products and powers inflate their own parts harmlessly; centring shows what is left.")
    if estimates.is_robust:
        notes.append("VIFs describe the predictors, so the fit's robust errors play no part.")

    first = 1 if design.terms.intercept else 0
    spans = [[column - first for column in span] for span in design.term_columns]
    values = inflation(estimates.information.root[first:, first:], spans)
    df = np.array(design.widths)
    columns = {
        "term": [named_term(term, model.problem.frame.labels) for term in design.terms.terms],
        "vif": values,
        "df": df,
        "tolerance": 1 / values,
        "se_factor": values ** (0.5 / df),
    }
    return Inflation(columns, notes)
