"""This module estimates the statistics to which a model with ordered variables is fitted (Muthén, 1984).

Each ordered variable is taken to be a normal latent response that is cut at thresholds. The statistics are each
variable's regression on the exogenous ones, and the covariances of the residuals.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.sem.latent_correlation import latent_correlation, pair_scores
from lineal.numerics.sem.margins import Margin, continuous_margin, ordered_margin


@dataclass(frozen=True)
class LatentMoments:
    """These are the estimated moments of the latent responses, given the exogenous variables.

    Attributes:
        margins: Each dependent variable's regression.
        correlations: The correlations of their residuals, for the pairs (0, 1), (0, 2), …, (1, 2), and so on.
        weights: The weight of each row of the data.
    """

    margins: list[Margin]
    correlations: Array
    weights: Array

    @classmethod
    def of(
        cls, y: Sequence[Array], levels: Sequence[int], x: Array, weights: Array, start: "LatentMoments | None" = None
    ) -> "LatentMoments":
        """Estimate the moments of the variables y, given the columns of x.

        `levels` has each variable's number of levels, or 0 if it is continuous. `start` gives starting values.
        """
        margins = []
        for j, (column, n_levels) in enumerate(zip(y, levels, strict=True)):
            if n_levels:
                parameters = None if start is None else start.margins[j].parameters
                margins.append(ordered_margin(column.astype(int), n_levels, x, weights, parameters))
            else:
                margins.append(continuous_margin(column, x, weights))

        has_predictors = x.shape[1] > 0
        correlations = []
        for pair, (i, j) in enumerate(itertools.combinations(range(len(y)), 2)):
            rho = 0.0 if start is None else start.correlations[pair]
            if levels[i] and levels[j] and not has_predictors:
                # All the rows in a cell of the pair's table are alike, so one row stands for each cell.
                _, rows, cells = np.unique(y[i] * levels[j] + y[j], return_index=True, return_inverse=True)
                cell_weights = np.bincount(cells, weights)
                correlations.append(latent_correlation(margins[i], margins[j], cell_weights, rho, rows))
            else:
                correlations.append(latent_correlation(margins[i], margins[j], weights, rho))
        return cls(margins, np.array(correlations), weights)

    @property
    def residual_sds(self) -> Array:
        """Return each variable's residual standard deviation, which is 1 if it is ordered."""
        variances = [1 if margin.is_ordered else margin.parameters[-1] for margin in self.margins]
        return np.sqrt(variances)

    @property
    def statistics(self) -> Array:
        """Return each margin's parameters in turn, and then the residual covariance of each pair."""
        sds = self.residual_sds
        pairs = np.triu_indices(len(self.margins), 1)
        covariances = self.correlations * np.outer(sds, sds)[pairs]
        parameters = [margin.parameters for margin in self.margins]
        return np.concatenate([*parameters, covariances])

    def influence(self) -> Array:
        """Return each row's effect on the statistics, times n.

        Hessians are estimated by products of scores, as in lavaan.
        """
        weights = self.weights
        sds = self.residual_sds
        on_margins = []
        for margin in self.margins:
            information = (margin.scores.T * weights) @ margin.scores
            on_margins.append(np.linalg.solve(information, margin.scores.T).T)

        on_covariances = []
        pairs = itertools.combinations(range(len(self.margins)), 2)
        for rho, (i, j) in zip(self.correlations, pairs, strict=True):
            scores = pair_scores(self.margins[i], self.margins[j], rho)
            # A row moves a correlation both directly and through the parameters of the two margins.
            through_margins = np.zeros(len(weights))
            on_log_sds = np.zeros(len(weights))
            for k, by_margin in ((i, scores.by_first), (j, scores.by_second)):
                cross_information = (weights * scores.by_rho) @ self.margins[k].chain_rule(*by_margin)
                through_margins += on_margins[k] @ cross_information
                if not self.margins[k].is_ordered:
                    on_variance = on_margins[k][:, -1]
                    on_log_sds += on_variance / (2 * sds[k] ** 2)
            on_rho = (scores.by_rho - through_margins) / (weights @ scores.by_rho**2)
            on_covariances.append((on_rho + rho * on_log_sds) * sds[i] * sds[j])
        return np.asarray(np.column_stack([*on_margins, *on_covariances]) * weights.sum())
