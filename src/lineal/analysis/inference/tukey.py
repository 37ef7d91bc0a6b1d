"""Tukey's honestly significant differences."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from lineal.analysis.describe.groups import Cells
from lineal.analysis.inference.comparisons import Comparisons, adjustment_note, family_columns
from lineal.analysis.inference.contrast_weights import contrast_weights
from lineal.analysis.inference.emmeans import emmeans, variable_names
from lineal.analysis.requirements import require_least_squares, require_means, require_one_scale
from lineal.data.columns import as_factor
from lineal.errors import LinealError, listing, require_choice
from lineal.models.core.fit import Fit
from lineal.models.core.model import Model
from lineal.models.marginal.grid import Grid
from lineal.prose import say

Means: TypeAlias = Literal["adjusted", "sequential"]


def tukey_hsd(fit: Fit, term: str | None = None, *, means: Means = "adjusted", level: float = 0.95) -> Comparisons:
    """Compare all pairs of a factor's levels, or of an interaction's cells, on the model's own scale.

    The means are "adjusted" for the other terms. "sequential" gives those of R's TukeyHSD, which depend on the order
    of the terms if the design is unbalanced.

    >>> li.tukey_hsd(li.lm("Petal.Width ~ Species", li.dataset("iris"))).tidy()["estimate"].round(2).tolist()
    [1.08, 1.78, 0.7]
    """
    require_choice("means", means, get_args(Means))
    fit = require_means(fit, "tukey_hsd")
    require_one_scale(fit, "tukey_hsd")
    grid = Grid(fit, on_link=True)
    factors = [name for name, variable in grid.variables.items() if variable.levels is not None]
    names = variable_names(grid, term) or factors
    if (term is None and len(factors) != 1) or not set(names) <= set(factors):
        raise LinealError(
            f"tukey_hsd compares the levels of a factor. Name one of the model's: {listing(factors) or 'none'}."
        )
    if means == "adjusted":
        return emmeans(fit, names, scale="link", level=level).pairs()
    return _sequential(fit, grid, names, level)


def _sequential(fit: Model, grid: Grid, names: list[str], level: float) -> Comparisons:
    """Compare the cell means of the term's sequential projection, with the errors of raw means."""
    squares = require_least_squares(fit, "means='sequential'", "Use means='adjusted'.")
    problem = fit.problem.loaded("means='sequential'")
    if fit.estimates.is_robust or problem.weights is not None:
        raise LinealError("means='sequential' would ignore the fit's weights or robust errors. Use means='adjusted'.")
    design = problem.design
    margins = [
        index
        for index, term in enumerate(design.terms.terms)
        if all(node in design.codings and node.names()[0] in names for node in term)
    ]
    if not margins or len(design.terms.terms[margins[-1]]) != len(names):
        raise LinealError(f"{':'.join(names)} is not a term of factors in this model. Use means='adjusted'.")

    solution = squares.solution
    in_margins = np.isin(solution.kept, [j for index in margins for j in design.term_columns[index]])
    projection = problem.matrix.times(
        solution.whitener(problem.width) @ np.where(in_margins, solution.effects[:, 0], 0)
    )
    nodes = reversed(design.terms.terms[margins[-1]])  # The first factor varies fastest, as in R.
    cells = Cells.of([as_factor(problem.model.variables[node]).take(problem.model.positions) for node in nodes], fit.n)
    sizes = np.bincount(cells.codes)
    labels, weights = contrast_weights("pairwise", [":".join(reversed(key)) for key in cells.keys])
    estimate = weights @ (np.bincount(cells.codes, projection) / sizes)
    error = np.sqrt(weights**2 @ (squares.dispersion / sizes))
    columns = family_columns(estimate, error, np.full(len(labels), squares.df_residual), level, "tukey")
    notes = [adjustment_note("tukey", level, len(labels)), "Means are adjusted only for earlier terms.", *fit.notes]
    title = say("Comparisons of {} by {}", problem.response_label, grid.named(names))
    table = {"contrast": labels, **columns, "cohens_d": estimate / np.sqrt(squares.dispersion)}
    return Comparisons(title, {}, table, grid, "", level, notes)
