"""Tukey's honestly significant differences."""

from typing import Any

import numpy as np

from lineal.analysis.describe.groups import Cells
from lineal.analysis.inference.contrasts import Comparisons, adjustment_note, contrast_weights, family_columns
from lineal.analysis.inference.emmeans import emmeans, variable_names
from lineal.analysis.requirements import linear, regression
from lineal.data.columns import as_factor
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, listing, require_choice
from lineal.models.core.grid import Grid


def tukey_hsd(fit: Any, term: str | None = None, *, means: str = "adjusted", level: float = 0.95) -> Comparisons:
    """Compare all pairs of a factor's levels, or of an interaction's cells, on the model's own scale.

    The means are "adjusted" for the other terms. "sequential" gives those of R's TukeyHSD, which depend on the order
    of the terms if the design is unbalanced.

    >>> li.tukey_hsd(li.lm("Petal.Width ~ Species", li.dataset("iris"))).tidy()["estimate"].round(2).tolist()
    [1.08, 1.78, 0.7]
    """
    require_choice("means", means, ("adjusted", "sequential"))
    model = regression(fit, "tukey_hsd")
    grid = Grid(model)
    factors = [name for name, variable in grid.variables.items() if variable.levels is not None]
    names = variable_names(grid, term) or factors
    if (term is None and len(factors) != 1) or not set(names) <= set(factors):
        raise LinealError(
            f"tukey_hsd compares the levels of a factor. Name one of the model's: {listing(factors) or 'none'}."
        )
    if means == "adjusted":
        return emmeans(model, names, scale="link", level=level).pairs()
    return _sequential(model, grid, names, level)


def _sequential(fit: Any, grid: Grid, names: list[str], level: float) -> Comparisons:
    """Cell means of the term's sequential projection, with the errors of raw means."""
    model = linear(fit, "means='sequential'", "Use means='adjusted'.", gls=False)
    if model.robust or model.prior_weights is not None:
        raise LinealError("means='sequential' would ignore the fit's weights or robust errors. Use means='adjusted'.")
    design, solution, rows = model.problem.design, model.solution, model.problem.model
    inside = [
        i
        for i, term in enumerate(design.terms.terms)
        if all(n in design.codings and n.names()[0] in names for n in term)
    ]
    if not inside or len(design.terms.terms[inside[-1]]) != len(names):
        raise LinealError(f"{':'.join(names)} is not a term of factors in this model. Use means='adjusted'.")
    effects = solution.effects[:, 0] * np.isin(solution.kept, [j for i in inside for j in design.term_columns[i]])
    projection = model.problem.matrix.times(design.padded(solution.spread(solution.inverse @ effects)))
    cells = Cells.of(
        [as_factor(rows.variables[n]).take(rows.positions) for n in reversed(design.terms.terms[inside[-1]])], model.n
    )
    sizes = np.bincount(cells.codes)
    labels, weights = contrast_weights("pairwise", [":".join(reversed(key)) for key in cells.keys])
    estimate, error = (
        weights @ (np.bincount(cells.codes, projection) / sizes),
        np.sqrt(weights**2 @ (model.dispersion / sizes)),
    )
    table = tidy_frame({"contrast": labels, **family_columns(estimate, error, model.df_residual, level, "tukey")})
    notes = [adjustment_note("tukey", level, len(labels)), "Means are adjusted only for earlier terms.", *model.notes()]
    return Comparisons(
        f"Comparisons of {model.response_label} by {', '.join(names)}", table, grid, [], "", level, notes
    )
