"""The score test for non-constant variance."""

import numpy as np

from lineal.analysis.classical.result import HypothesisTest
from lineal.analysis.requirements import require_model, require_residuals
from lineal.display import apa
from lineal.display.statements import claimed
from lineal.errors import LinealError, warnings_noted
from lineal.formula.design import build_design
from lineal.formula.labels import named_expression
from lineal.formula.model_frame import model_frame
from lineal.models.core.model import Model
from lineal.models.core.residuals import Residuals
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.correlation import column_matrix
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.least_squares import Solution, alias_floors, solve
from lineal.numerics.linalg.row_summary import summarise
from lineal.prose import say

_LEVEL = 0.95


def auxiliary_regression(values: Array, matrix: ImplicitMatrix) -> Solution:
    """Regress a value for each row on all of a matrix's columns."""
    summary = summarise(matrix.with_values([values]), None)
    columns = np.arange(matrix.width)
    return solve(summary, columns, np.array([matrix.width]), alias_floors(summary, columns))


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
    squares = residuals.pearson[residuals.counted] ** 2
    with warnings_noted() as warnings:
        matrix = _variance_predictors(residuals, on)
    solution = auxiliary_regression(squares / squares.mean(), matrix)
    df = solution.rank - 1
    if not df:
        raise LinealError(f"{on or 'The fitted value'} is constant, so the variance cannot depend on it. Give on=.")

    explained = float(np.sum(solution.effects[1:] ** 2))
    if studentize:
        name = "Koenker"
        statistic = model.n * explained / (explained + solution.rss[0])
    else:
        name = "Breusch-Pagan"
        statistic = explained / 2
    p_value = float(chisq_p_value(statistic, df))

    predictors = (on or "the fitted values").lstrip("~ ")
    verdict = apa.significantly(p_value, _LEVEL, "depended", "did not depend")
    figures = apa.test("χ²", statistic, p_value, df)
    in_words = predictors if on is None else named_expression(predictors, model.problem.frame.labels)
    claim = say("The residual variance {} significantly on {}", verdict, in_words)
    return HypothesisTest(
        title=f"{name} test: variance against {predictors}, in {model.formula}",
        symbol="χ²",
        figures={"statistic": statistic, "df": df, "p_value": p_value, "n": model.n},
        statement=claimed(claim, figures, predictors, "residuals"),
        notes=list(dict.fromkeys([*model.problem.notes(), *warnings])),
        draw=model.plot,
        usual_plot="scale_location",
    )


def _variance_predictors(residuals: Residuals, on: str | None) -> ImplicitMatrix:
    """Return the columns on which the variance may depend, for the rows that have weight."""
    if on is None:
        return column_matrix([residuals.means[residuals.counted]])
    formula = on if "~" in on else f"~ {on}"
    fitted = residuals.problem.model
    predictors = model_frame(formula, fitted.frame, within=fitted.positions[residuals.counted])
    terms = predictors.terms
    if terms.formula.response is not None or terms.offsets or not terms.intercept:
        raise LinealError(
            f"on={on!r} may only list terms, as in '~ x + g'. A response, an offset or a '- 1' would change nothing."
        )
    if predictors.n_rows < residuals.fit.n:
        raise LinealError(f"'{on}' is missing in some of the fit's rows. Drop those, and fit again.")
    return build_design(predictors).matrix(predictors.variables, predictors.n_rows, predictors.rows)
