"""A fit to a table of counts, as a fit to the cases that it counts."""

from dataclasses import replace

import numpy as np

from lineal.data.columns import Numeric
from lineal.errors import LinealError
from lineal.models.core.categories import Categories
from lineal.models.core.model import Model

_MOST_CASES = 5_000_000


def by_case(fit: Model, analysis: str) -> Model:
    """Give each case a row of its own, if a categorical fit's weights are counts. Any other fit is returned as it is.

    A row of a table is all the cases that had one outcome, so rows are not what was sampled.
    """
    if fit.capability(Categories) is None or fit.estimates.is_robust:
        return fit
    problem = fit.problem.loaded(analysis)
    if problem.weights is None or (problem.weights % 1).any() or problem.weights.max() == 1:
        return fit
    if problem.weights.sum() > _MOST_CASES:
        raise LinealError(
            f"{analysis} would take the weights as {problem.weights.sum():,.0f} cases, and the limit is "
            f"{_MOST_CASES:,}. If they are sampling weights, refit with vcov='HC0'."
        )
    cases = problem.taking(np.arange(problem.n_rows).repeat(problem.weights.astype(np.intp))).compacted()
    model = replace(cases.model, extras={**cases.model.extras, "weights": Numeric(np.ones(cases.n_rows))})
    note = f"The weights count cases, and each of the {cases.n_rows:,} is taken on its own."
    return fit.refit(cases.with_model(model).with_caveat(note))
