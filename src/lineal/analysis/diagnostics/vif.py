"""Variance inflation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lineal.analysis.inference.term_tests import columns_of, term_names, terms_of_predictors
from lineal.analysis.requirements import require_model
from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.columns import Meaning
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, records, tidy_frame
from lineal.errors import LinealError, listing, warn
from lineal.models.core.information import Information
from lineal.models.core.linear_predictor import LinearPredictor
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
    design = model.problem.design
    estimates = model.estimates
    if estimates.aliased_names:
        raise LinealError(
            f"The VIF is infinite, as other columns determine {listing(estimates.aliased_names)}. Drop those terms."
        )
    if not any(part.widths for part in design.parts):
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

    components: dict[str, list[LinearPredictor]] = {}
    for predictor in model.predictors:
        components.setdefault(predictor.component, []).append(predictor)
    values = np.concatenate([_of_component(estimates.information, members) for members in components.values()])
    df = np.array([width for members in components.values() for width in members[0].design.widths])
    if any(len(members) > 1 and not members[0].has_threshold for members in components.values()):
        notes.append("A term's VIF is the geometric mean over the outcomes' equations.")
    columns = {
        "term": term_names(model),
        "vif": values,
        "df": df,
        "tolerance": 1 / values,
        "se_factor": values ** (0.5 / df),
    }
    return Inflation(columns, notes)


def _of_component(information: Information, predictors: Sequence[LinearPredictor]) -> Array:
    """Return the VIFs of the terms that some predictors share, from the covariance of all their slopes."""
    terms = terms_of_predictors(predictors)
    if not terms:
        return np.zeros(0)
    slopes = np.sort(columns_of(terms, range(len(terms))))
    if slopes[0] + len(slopes) == len(information.root):
        factor = information.root[slopes[0] :, slopes[0] :]
    else:  # The determinants' product is the same for a matrix as for its inverse.
        factor = triangular_factor(information.inverse[slopes].T)
    n_equations = len(slopes) / sum(predictors[0].design.widths)
    return inflation(factor, [slopes.searchsorted(term.columns).tolist() for term in terms]) ** (1 / n_equations)
