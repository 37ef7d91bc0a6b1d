"""The score test for non-constant variance."""

import numpy as np

from lineal.analysis.classical.result import HypothesisTest
from lineal.analysis.requirements import (
    require_model,
    require_residuals,
)
from lineal.display import apa
from lineal.errors import LinealError
from lineal.formula.design import build_design
from lineal.formula.model_frame import model_frame
from lineal.models.core.model import Model
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.correlation import column_matrix
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.least_squares import Solution, alias_floors, solve
from lineal.numerics.linalg.row_summary import summarise


def regressed(values: Array, on: ImplicitMatrix, weights: Array | None = None) -> Solution:
    """Of a value for each row in use, on all the matrix's columns."""
    summary, columns = summarise(on.with_values([values]), weights), np.arange(on.width)
    return solve(summary, columns, np.array([on.width]), alias_floors(summary, columns))


def ncv_test(fit: Model, on: str | None = None, *, studentize: bool = False) -> HypothesisTest:
    """Breusch and Pagan's test that the variance depends on the fitted values, or `on` terms such as "~ x + g".

    It is car's ncvTest. `studentize` gives Koenker's form, lmtest's bptest, which does not lean on normality.

    >>> li.ncv_test(li.lm("cty ~ hwy", li.dataset("mpg"))).tidy()["df"].item()
    1
    """
    model = require_model(fit, "ncv_test")
    residuals = require_residuals(model, "ncv_test")
    if residuals.fit.is_generalised:
        raise LinealError(
            "ncv_test is for a fit from lm or gls. A glm's variance follows its mean; use check for overdispersion."
        )
    rows, squares = residuals.problem.model, residuals.pearson[residuals.counted] ** 2
    if on is None:
        matrix = column_matrix([residuals.means[residuals.counted]])
    else:
        terms = model_frame(on if "~" in on else f"~ {on}", rows.frame, within=rows.positions[residuals.counted])
        if terms.n_rows < model.n:
            raise LinealError(f"'{on}' is missing in some of the fit's rows. Drop those, and fit again.")
        matrix = build_design(terms).matrix(terms.variables, terms.n_rows, terms.rows)
    solution = regressed(squares / squares.mean(), matrix)
    explained, df = float(np.sum(solution.effects[1:] ** 2)), solution.rank - 1
    if not df:
        raise LinealError(f"{on or 'The fitted value'} is constant, so the variance cannot depend on it. Give on=.")
    statistic = model.n * explained / (explained + solution.rss[0]) if studentize else explained / 2
    p_value, of = float(chisq_p_value(statistic, df)), (on or "the fitted values").lstrip("~ ")
    verdict = apa.significantly(p_value, 0.95, "depended", "did not depend")
    return HypothesisTest(
        f"{'Koenker' if studentize else 'Breusch-Pagan'} test of variance against {of}: {model.formula}",
        "χ²",
        {"statistic": statistic, "df": df, "p_value": p_value, "n": model.n},
        f"The residual variance {verdict} significantly on {of}, {apa.test('χ²', statistic, p_value, df)}.",
        notes=model.problem.notes(),
        draw=model.plot,
        usual_plot="scale_location",
    )
