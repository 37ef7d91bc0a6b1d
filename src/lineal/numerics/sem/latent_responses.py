"""This module estimates the statistics to which a model with ordered variables is fitted (Muthén, 1984).

Each ordered variable is taken to be a normal latent response that is cut at thresholds. The statistics are each
variable's regression on the exogenous ones, and the covariances of the residuals.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.sem.latent_correlation import latent_correlation, pair_scores
from lineal.numerics.sem.margins import Margin, continuous_margin, ordered_margin
from lineal.numerics.sem.polychoric import PairTables


@dataclass(frozen=True)
class LatentMoments:
    """These are the estimated moments of the latent responses, given the exogenous variables.

    Attributes:
        margins: Each dependent variable's regression.
        correlations: The correlations of their residuals, for the pairs (0, 1), (0, 2), …, (1, 2), and so on.
        weights: The weight of each row of the data.
        tables: The tables of the pairs of ordered variables, or None if there are none or they do not suffice.
        is_tabled: Whether each pair is among those.
    """

    margins: list[Margin]
    correlations: Array
    weights: Array
    tables: PairTables | None
    is_tabled: Array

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

        first, second = np.triu_indices(len(y), 1)
        is_ordered = np.array(levels) > 0
        is_tabled = is_ordered[first] & is_ordered[second] & (x.shape[1] == 0)
        correlations = np.zeros(len(first)) if start is None else start.correlations.copy()
        tables = None
        if is_tabled.any():
            ordered = np.flatnonzero(is_ordered).tolist()
            codes = np.array([y[j] for j in ordered], int)
            tables = PairTables(codes, np.array(levels)[ordered], [margins[j].parameters for j in ordered], weights)
            correlations[is_tabled] = tables.correlations(None if start is None else correlations[is_tabled])
        for pair in np.flatnonzero(~is_tabled):
            one, other = margins[first[pair]], margins[second[pair]]
            correlations[pair] = latent_correlation(one, other, weights, correlations[pair])
        return cls(margins, correlations, weights, tables, is_tabled)

    @property
    def has_empty_cell(self) -> Array:
        """Say which pairs have a 2 × 2 table with an empty cell, into which half a case was moved."""
        flags = np.zeros(len(self.correlations), bool)
        if self.tables is not None:
            flags[self.is_tabled] = self.tables.has_empty_cell
        return flags

    @property
    def is_perfectly_ordered(self) -> Array:
        """Say which other pairs have a table that a correlation of ±1 would fit best."""
        flags = np.zeros(len(self.correlations), bool)
        if self.tables is not None:
            flags[self.is_tabled] = self.tables.is_perfectly_ordered
        return flags

    @property
    def residual_sds(self) -> Array:
        """Return each variable's residual standard deviation, which is 1 if it is ordered."""
        variances = [1 if margin.is_ordered else margin.parameters[-1] for margin in self.margins]
        return np.sqrt(variances)

    @property
    def covariance(self) -> Array:
        """Return the covariance matrix of the residuals."""
        first, second = np.triu_indices(len(self.margins), 1)
        correlations = np.eye(len(self.margins))
        correlations[first, second] = self.correlations
        correlations[second, first] = self.correlations
        return np.asarray(correlations * np.outer(self.residual_sds, self.residual_sds))

    @property
    def statistics(self) -> Array:
        """Return each margin's parameters in turn, and then the residual covariance of each pair."""
        covariances = self.covariance[np.triu_indices(len(self.margins), 1)]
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

        n_marginal = sum(effects.shape[1] for effects in on_margins)
        influence = np.empty((n_marginal + len(self.correlations), len(weights)))
        influence[:n_marginal] = np.column_stack(on_margins).T
        on_covariances = influence[n_marginal:]
        if self.tables is not None:
            ordered = [effects for effects, margin in zip(on_margins, self.margins, strict=True) if margin.is_ordered]
            by_level = [
                effects[np.unique(codes, return_index=True)[1]]
                for effects, codes in zip(ordered, self.tables.codes, strict=True)
            ]
            rows = [on_covariances[pair] for pair in np.flatnonzero(self.is_tabled)]
            self.tables.influence(self.correlations[self.is_tabled], by_level, rows)

        first, second = np.triu_indices(len(self.margins), 1)
        for pair in np.flatnonzero(~self.is_tabled):
            i, j = first[pair], second[pair]
            rho = self.correlations[pair]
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
            on_covariances[pair] = (on_rho + rho * on_log_sds) * sds[i] * sds[j]
        influence *= weights.sum()
        return influence.T
