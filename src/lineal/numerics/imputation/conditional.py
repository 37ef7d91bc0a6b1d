"""One equation of a chain: a draw of the model of some columns of a completed matrix, given others."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.imputation.categories import CategoryDraw, draw_categories
from lineal.numerics.imputation.linear import (
    Coefficients,
    LinearDraw,
    Variances,
    cluster_products,
    draw_linear,
    draw_two_level,
    independent_predictors,
)
from lineal.numerics.imputation.selection import forward_selection

Method = Literal["pmm", "logistic", "ordinal", "multinomial"]

_MOST_COEFFICIENTS_PER_ROW = 2 / 3
_MOST_MULTINOMIAL_COEFFICIENTS = 400  # The cost of a fit grows with the square of their number.
_FEWEST_SELECTED = 4


class Clusters(NamedTuple):
    """Each row's cluster, and the first row of each cluster."""

    codes: Array
    firsts: Array

    def means(self, columns: Array) -> Array:
        """Return the mean of each row's cluster, in each of some columns."""
        sizes = np.bincount(self.codes)
        return np.array([(np.bincount(self.codes, column) / sizes)[self.codes] for column in columns])


class Completed:
    """A matrix with no gaps, and its cross-products. It is transposed, one column to a row, and column 0 is ones."""

    def __init__(self, matrix: Array, clusters: Clusters | None = None) -> None:
        self.matrix = matrix
        self.clusters = clusters
        self.gram = np.dot(matrix, matrix.T)

    def refresh(self, columns: slice) -> None:
        """Bring the cross-products up to date with some columns that have been changed."""
        products = np.dot(self.matrix[columns], self.matrix.T)
        self.gram[columns] = products
        self.gram[:, columns] = products.T

    def cross_products(self, columns: Array, fitted: Array, others: Array) -> Array:
        """Return the cross-products of some columns on the `fitted` rows. A few `others` are quicker taken away."""
        if len(others) > len(fitted) or 2 * len(columns) < len(self.matrix):
            block = self.block(columns, fitted)
            return np.asarray(np.dot(block, block.T))
        block = self.matrix.take(others, axis=1)
        gram = self.gram - np.dot(block, block.T)
        return np.asarray(gram.take(columns, axis=0).take(columns, axis=1))

    def block(self, columns: Array, rows: Array) -> Array:
        return self.matrix[columns].take(rows, axis=1)


@dataclass(frozen=True)
class Equation:
    """What is regressed on what.

    Attributes:
        method: The kind of model. That of "pmm" is linear.
        targets: The columns of the variable that is modelled. A category has one for each level but the first.
        candidates: The columns that may predict it, beginning with the ones.
        forced: The leading candidates that are kept if there are too many for all to be, as a count.
        fitted: The rows that the model is fitted to.
        others: The other rows.
        slopes: In a two-level model, the columns whose effects vary by cluster, beginning with the ones.
    """

    method: Method
    targets: Array
    candidates: Array
    forced: int
    fitted: Array
    others: Array
    slopes: Array = field(default_factory=lambda: np.zeros(1, np.intp))

    @property
    def most_predictors(self) -> int:
        """The number of columns that the rows can bear."""
        most = _MOST_COEFFICIENTS_PER_ROW * len(self.fitted)
        if self.method != "multinomial":
            return max(int(most), 1)
        shared = min(most, _MOST_MULTINOMIAL_COEFFICIENTS) / len(self.targets)
        return max(int(min(max(shared, self.forced + _FEWEST_SELECTED), most)), 1)

    @property
    def selects(self) -> bool:
        """Whether there are too many candidates for all to be used."""
        return len(self.candidates) > self.most_predictors


class Predictors(NamedTuple):
    """Linear predictors, with a row of `fixed` for each. `random` holds each one's effects, by cluster and slope."""

    fixed: Array
    random: Array | None
    slopes: Array

    @property
    def effects(self) -> Array:
        """The random effects of a model that has them."""
        assert self.random is not None
        return self.random

    def of(self, completed: Completed) -> Array:
        """Return the predictors' values in every row."""
        etas: Array = np.dot(self.fixed, completed.matrix)
        if self.random is not None and completed.clusters is not None:
            for place, column in enumerate(self.slopes):
                etas += self.random[:, :, place].take(completed.clusters.codes, axis=1) * completed.matrix[column]
        return etas

    def shifts(self, columns: Array, changes: Array, clusters: Array | None) -> Array:
        """Return what is added to the predictors by changes in some columns, in rows of the given clusters."""
        etas: Array = np.dot(self.fixed[:, columns], changes)
        if self.random is not None and clusters is not None:
            for place, column in enumerate(self.slopes):
                for change in changes[columns == column]:
                    etas += self.random[:, :, place].take(clusters, axis=1) * change
        return etas


@dataclass(frozen=True)
class Conditional:
    """A draw of an equation's parameters.

    Attributes:
        drawn: The linear predictors that were drawn.
        reference: For a linear model, the predictor by which donors are matched.
        linear: The linear model. A two-level model of categories has one for each target, as its working model.
        variances: The variances of each of those.
        categories: The model of the categories, if it is not linear.
    """

    drawn: Predictors
    reference: Predictors
    linear: list[Predictors]
    variances: list[Variances]
    categories: CategoryDraw | None = None


def draw_conditional(
    completed: Completed, equation: Equation, codes: Array, last: Conditional | None, generator: np.random.Generator
) -> Conditional:
    """Draw an equation's parameters, starting from the `last` draw. `codes` has each row's category, if it has one."""
    columns = _selected(completed, equation, generator) if equation.selects else equation.candidates
    draws: list[LinearDraw] = []
    if completed.clusters is not None:
        columns, draws = _two_level_draws(completed, equation, columns, last, generator)
    elif equation.method == "pmm":
        joined = np.concatenate([columns, equation.targets])
        draws = [draw_linear(completed.cross_products(joined, equation.fitted, equation.others), generator)]

    def spread(coefficients: Coefficients) -> Predictors:
        fixed = np.zeros((1, len(completed.matrix)))
        fixed[0, columns] = coefficients.fixed
        return Predictors(fixed, None if coefficients.random is None else coefficients.random[None], equation.slopes)

    linear = [spread(draw.drawn) for draw in draws]
    variances = [draw.variances for draw in draws]
    if equation.method == "pmm":
        return Conditional(linear[0], spread(draws[0].reference), linear, variances)
    drawn, categories = _category_draw(completed, equation, columns, codes, linear, last, generator)
    return Conditional(drawn, drawn, linear, variances, categories)


def _selected(completed: Completed, equation: Equation, generator: np.random.Generator) -> Array:
    """Choose predictors on a random half of the rows.

    The doubt about the choice then shows between imputations, and the other half corrects the fit's optimism.
    """
    half = generator.permutation(equation.fitted)[: (len(equation.fitted) + 1) // 2]
    forced = np.arange(equation.forced)
    block = completed.block(equation.candidates, half)
    chosen = forward_selection(block, completed.block(equation.targets, half), forced, equation.most_predictors)
    return np.asarray(equation.candidates[np.union1d(forced, chosen)[: equation.most_predictors]])


def _two_level_draws(
    completed: Completed, equation: Equation, columns: Array, last: Conditional | None, generator: np.random.Generator
) -> tuple[Array, list[LinearDraw]]:
    """Return the columns that are not collinear, and a draw of each target's two-level linear model on them."""
    assert completed.clusters is not None
    joined = np.concatenate([columns, equation.targets])
    gram = completed.cross_products(joined, equation.fitted, equation.others)
    kept = independent_predictors(gram[: len(columns), : len(columns)])
    clusters = completed.clusters.codes[equation.fitted]
    count = len(completed.clusters.firsts)
    z = completed.block(equation.slopes, equation.fitted)
    z_z = cluster_products(z, z, clusters, count)
    z_xy = cluster_products(z, completed.block(joined, equation.fitted), clusters, count)

    draws = []
    for target in range(len(equation.targets)):
        own = np.append(kept, len(columns) + target)
        variances = last.variances[target] if last else None
        draws.append(draw_two_level(gram[np.ix_(own, own)], z_z, z_xy[:, :, own], variances, generator))
    return columns[kept], draws


def _category_draw(
    completed: Completed,
    equation: Equation,
    columns: Array,
    codes: Array,
    working: list[Predictors],
    last: Conditional | None,
    generator: np.random.Generator,
) -> tuple[Predictors, CategoryDraw]:
    """Draw a model of categories, in which the random effects of the `working` linear models are further predictors.

    A draw of the effects from their posterior has the same joint distribution with the response as the true effects
    have, so regressing on it does not overfit as regressing on the clusters' observed shares would.
    """
    block = completed.block(columns, equation.fitted)
    effects = [each._replace(fixed=0 * each.fixed).of(completed)[:, equation.fitted] for each in working]
    if effects:
        block = np.vstack([block, *effects])
    start = last.categories if last and not equation.selects else None
    is_ordinal = equation.method == "ordinal"
    categories = draw_categories(block, codes[equation.fitted], start, generator, is_ordinal=is_ordinal)

    fixed = np.zeros((len(categories.coef), len(completed.matrix)))
    fixed[:, columns] = categories.coef[:, : len(columns)]
    random = None
    if working:
        stacked = np.concatenate([each.effects for each in working])
        random = np.tensordot(categories.coef[:, len(columns) :], stacked, 1)
    return Predictors(fixed, random, equation.slopes), categories
