"""Standardised coefficients, from a refit on standardised variables."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.requirements import regression
from lineal.data.columns import Column, Numeric
from lineal.data.frame import Frame
from lineal.display.blocks import Block, Heading, tabulate
from lineal.display.result import Result
from lineal.formula.evaluate import Scope
from lineal.formula.operators import numbers
from lineal.formula.syntax import Node
from lineal.models.core.regression import Regression
from lineal.models.linear.gls import VarianceModel
from lineal.models.linear.lm import LinearModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Standardised(Result):
    """The result of `standardize`."""

    _refit: Regression
    notes: list[str]
    level: float

    @property
    def coef(self) -> "pd.Series[float]":
        return self._refit.coef

    def tidy(self) -> pd.DataFrame:
        return self._refit.tidy(level=self.level)

    def blocks(self) -> list[Block]:
        table = tabulate(self.tidy(), {"estimate": "β"}, notes=self.notes, stars=True, missing="NA")
        return [Heading(f"Standardised coefficients: {self._refit.formula}"), table]

    def _slopes(self) -> pd.DataFrame:
        return self.tidy()[int(self._refit.problem.design.terms.intercept) :]

    def apa(self) -> str:
        rows = self._slopes().to_dict("records")
        return "\n".join(f"{row['term']}: {self._refit.estimate_words(row, self.level, 'β')}." for row in rows)

    def plot(self) -> "Figure":
        from lineal.display.plots.estimates import interval_rows

        table = self._slopes()
        estimate, low, high = table[["estimate", "conf_low", "conf_high"]].to_numpy().T
        return interval_rows(list(table["term"]), estimate, low, high, "Standardised coefficient", 0)


def standardize(fit: Any, *, level: float = 0.95) -> Standardised:
    """Refit with numeric variables at mean 0 and SD 1 on the rows used; not factors, nor a glm's response.

    Products and powers are made from the standardised variables; a transform such as log(x) is standardised whole.

    >>> li.standardize(li.lm("mpg ~ wt * hp", li.dataset("mtcars"))).coef.round(2).tolist()
    [-0.2, -0.67, -0.35, 0.31]
    """
    original = regression(fit, "standardize")
    problem, model, terms = original.problem, original.problem.model, original.problem.design.terms

    def moments(column: Column) -> tuple[float, float]:
        values, weights = model.used(numbers(column, "standardize")), problem.weights
        mean = float(np.average(values, weights=weights))
        if weights is None:
            return mean, float(values.std(ddof=1)) or 1
        shares = weights / weights.sum()
        return mean, float(np.sqrt(shares @ (values - mean) ** 2 / (1 - shares @ shares))) or 1

    def scored(column: Column) -> Numeric:
        mean, sd = moments(column)
        return Numeric((numbers(column, "standardize") - mean) / sd)

    variables = dict(model.variables)
    numeric = [
        n
        for n in terms.predictors
        if n not in problem.design.codings and (n not in problem.design.basis_names or n.calls("poly"))
    ]
    bare = {n.value for n in numeric if n.kind == "name"} | {
        name for n in numeric if n.calls("poly") and n.children[0].kind == "name" for name in n.children[0].names()
    }
    scope = Scope(Frame.of_columns({name: scored(model.frame.column(name)) for name in bare}, model.frame.n_rows))
    for node in numeric:
        if _is_product(node, bare) or (node.calls("poly") and "raw" in node.marks and node.children[0].value in bare):
            variables[node] = scope.variable(node)
        elif not node.calls("poly"):
            variables[node] = scored(variables[node])
    if terms.formula.response and not original.is_generalised:
        sd = moments(variables[terms.formula.response])[1]
        variables |= {node: Numeric(numbers(variables[node], node.text) / sd) for node in terms.offsets}
        variables[terms.formula.response] = scored(variables[terms.formula.response])
    changed = replace(model, variables=variables)
    if isinstance(original, VarianceModel):  # The variance function belongs to the original units.
        weights = np.ones(model.frame.n_rows)
        weights[model.positions] = 1 if original.weights is None else original.weights
        refit: Regression = LinearModel.fitted_to(
            replace(problem, model=replace(changed, extras={"weights": Numeric(weights)})), "classical"
        )
    else:
        refit = original.refit(replace(problem, model=changed))
    notes = [
        "Per SD of each numeric predictor, in"
        f" {'units of the link' if original.is_generalised else 'SDs of the response'}."
    ]
    if not terms.intercept or not all(map(all, terms.margins_present)):
        notes.append("The model lacks an intercept or a lower-order term, so centring may change it.")
    return Standardised(refit, notes + original.notes(), level)


def _is_product(node: Node, of: set[str]) -> bool:
    """A name, or products and whole powers of names."""
    if node.kind == "name":
        return node.value in of
    if node.kind == "group" or node.calls("I"):
        return _is_product(node.children[0], of)
    if node.marks == ("^",):
        return _is_product(node.children[0], of) and node.children[1].value.isdigit()
    return node.kind == "chain" and set(node.marks) == {"*"} and all(_is_product(child, of) for child in node.children)
