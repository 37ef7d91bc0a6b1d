"""The rows of an ordinal or multinomial fit, in the forms that its checks need."""

import math
from functools import cached_property

import numpy as np

from lineal.analysis.diagnostics.plain_residuals import PlainResiduals
from lineal.models.core.categories import Categories
from lineal.models.core.model import Model
from lineal.models.core.predicting import LinearPrediction, outcome_means
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.linalg.sandwich import sums_by_cluster
from lineal.numerics.mixed.threshold_scores import ThresholdScores
from lineal.numerics.vector_glm.score_tests import ScoreTest
from lineal.numerics.vector_glm.working_rows import working_rows

_MOST_CELLS = 4_000_000
_LEAST_ROWS_PER_COEFFICIENT = 10


class CategoryRows:
    """The rows that have weight, or a fixed sample of very many, among which only a departure's size matters.

    Attributes:
        rows: Their positions among the rows in use.
        codes: Their categories.
        weights: Their weights.
        probabilities: Each one's probability of each category.
        loadings: The working rows' loadings on the predictors, as rows × categories × predictors.
        residuals: The working residuals, as rows × categories.
    """

    def __init__(self, model: Model, categories: Categories) -> None:
        self.model = model
        self.categories = categories
        self.problem = model.problem.loaded()
        weights = np.ones(self.problem.n_rows) if self.problem.weights is None else self.problem.weights
        self.rows = np.flatnonzero(weights)
        rank = model.estimates.rank
        most = max(_MOST_CELLS // (len(categories.names) * rank), _LEAST_ROWS_PER_COEFFICIENT * rank)
        if len(self.rows) > most:
            self.rows = np.sort(np.random.default_rng(0).choice(self.rows, most, replace=False))
        sample = self.problem.taking(self.rows)
        self.block = sample.matrix.block(slice(None))
        self.codes = categories.codes(sample)
        self.weights = weights[self.rows]
        etas = np.column_stack([LinearPrediction(model.estimates, each).eta(sample) for each in model.predictors])
        self.probabilities, jacobian = model.mean(etas)
        self.loadings, self.residuals = working_rows(self.probabilities, jacobian, self.codes, self.weights)

    @property
    def n_cases(self) -> float:
        """Weights count as cases, unless the fit's robust errors show them to be sampling weights."""
        return len(self.rows) if self.model.estimates.is_robust else float(self.weights.sum())

    @cached_property
    def basis(self) -> Array:
        """An orthonormal basis of the model's working rows, as rows × categories × rank."""
        inverse = self.model.estimates.information.inverse
        whitened = np.stack([self.block.T @ each.on_matrix(inverse) for each in self.model.predictors], axis=1)
        stacked = (self.loadings @ whitened).reshape(self.residuals.size, -1)
        sizes, directions = np.linalg.eigh(stacked.T @ stacked)
        is_seen = sizes > 1e-10 * sizes[-1]  # A sample may lack a rare level.
        return np.asarray(stacked @ (directions[:, is_seen] / np.sqrt(sizes[is_seen]))).reshape(
            *self.residuals.shape, -1
        )

    def score_test(self, columns: Array, patterns: Array) -> ScoreTest:
        """Test adding each of some columns, given as columns × rows, to each pattern of the predictors.

        `patterns` is predictors × patterns. The added coefficients are by column, and then by pattern.
        """
        added = columns.T[:, None, :, None] * (self.loadings @ patterns)[:, :, None, :]
        return ScoreTest.of(self.basis, self.residuals, added)

    def curve_test(self, columns: list[Array]) -> ScoreTest:
        """Test letting the latent variable bend along some columns, or each outcome's log odds."""
        count = len(self.model.predictors)
        return self.score_test(np.array(columns), np.ones((count, 1)) if self.categories.is_ordered else np.eye(count))

    def statistic(self, test: ScoreTest) -> float:
        """Return a test's χ², which trusts the likelihood only if the fit's own errors do."""
        return self.sandwich_statistic(test) if self.model.estimates.is_robust else test.statistic

    def sandwich_statistic(self, test: ScoreTest) -> float:
        if not self.model.estimates.is_robust:  # A row stands for as many independent cases as its weight.
            return test.sandwich_statistic(test.scores / np.sqrt(self.weights)[:, None])
        ways = [way[self.rows] for way in self.model.units.ways(self.problem)] or [np.arange(len(self.rows))]
        ones = np.ones(len(self.rows))
        return min(test.sandwich_statistic(sums_by_cluster(way, ones, test.scores)[1]) for way in ways)

    def p_value(self, test: ScoreTest) -> float:
        return float(chisq_p_value(self.statistic(test), test.df)) if test.df else math.nan


def category_residuals(model: Model, categories: Categories) -> PlainResiduals:
    """Score categories by their mid-ranks if they are ordered, and otherwise as the commonest against the rest."""
    problem = model.problem.loaded()
    counts = categories.counts
    scores = (
        counts.cumsum() - counts / 2 if categories.is_ordered else 1.0 * (np.arange(len(counts)) == counts.argmax())
    )
    probabilities = outcome_means(model, problem)
    means = probabilities @ scores
    return PlainResiduals(problem, scores[categories.codes(problem)], means, probabilities @ scores**2 - means**2)


class GroupedCategoryRows(CategoryRows):
    """All the rows of an ordinal mixed model, whose score tests are those of its marginal likelihood."""

    def __init__(self, model: Model, categories: Categories, scores: ThresholdScores) -> None:
        self.model = model
        self.categories = categories
        self.problem = model.problem.loaded()
        self.block = self.problem.matrix.block(slice(None))
        self.codes = categories.codes(self.problem)
        self.weights = np.ones(self.problem.n_rows) if self.problem.weights is None else self.problem.weights
        self._scores = scores

    def score_test(self, columns: Array, patterns: Array) -> ScoreTest:
        return self._scores.test(columns, patterns)
