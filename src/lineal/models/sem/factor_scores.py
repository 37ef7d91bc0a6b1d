"""This module finds factor scores: the most probable values of the factors, given a row's observed variables."""

import numpy as np
import pandas as pd

from lineal.errors import LinealError
from lineal.models.sem.estimation import Estimator
from lineal.numerics.arrays import Array
from lineal.numerics.sem.discrepancy import GroupPoint, inverse_information
from lineal.numerics.sem.margins import normal_density, normal_probability
from lineal.numerics.sem.minimise import is_positive_definite
from lineal.numerics.sem.path_model import Implied, PathModel
from lineal.numerics.sem.patterns import Completed, Patterns

_MOST_STEPS = 100
_TOLERANCE = 1e-10
_FAR = 1e3  # This stands for an infinite threshold.


def factor_scores(estimator: Estimator[GroupPoint]) -> pd.DataFrame:
    """Return a column for each factor. For continuous variables these are the regression method's scores."""
    frame = estimator.sample.frame
    factors = estimator.structure.roles.latent
    if not factors:
        raise LinealError("The model has no factors to score. Define one with =~.")
    if frame is None:
        raise LinealError("Factor scores need the rows in memory, and not a stream or a covariance matrix.")
    scores = np.full((frame.n_rows, len(factors)), np.nan)
    for group, model, implied in zip(estimator.sample.groups, estimator.models, estimator.implied, strict=True):
        if len(model.ordered):
            scores[group.positions] = _posterior_modes(model, estimator.theta, group.values)
        else:
            means = implied.means if model.has_means else _saturated_means(implied, group.moments.means)
            scores[group.positions] = means[model.n_observed :] + _shifts(implied, means, group.values)
    return pd.DataFrame(scores, frame.index, factors)


def _saturated_means(implied: Implied, observed: Array) -> Array:
    """Return every variable's mean, if the observed ones have free intercepts and the factors' are zero."""
    p = len(observed)
    return np.asarray(implied.total[:, :p] @ np.linalg.solve(implied.total[:p, :p], observed))


def _shifts(implied: Implied, means: Array, values: Array) -> Array:
    """Return how far each row's observed values, whichever it has, move the factors from their means."""
    p = values.shape[1]
    precision = inverse_information(implied.covariance[:p, :p])
    residuals = Completed.of(Patterns(values), means[:p], precision).residuals
    return np.asarray(residuals @ precision @ implied.covariance[:p, p:])


def _posterior_modes(model: PathModel, theta: Array, values: Array) -> Array:
    """Maximise the log posterior, which is concave, by Newton's method. Given the factors, items are independent."""
    p = model.n_dependent
    factors = slice(model.n_observed, None)
    implied = model.implied(theta)
    prior = implied.covariance[factors, factors]
    if not is_positive_definite(prior):
        raise LinealError("The factors' covariance matrix is improper, so they have no scores. Revise the model.")
    prior_precision = inverse_information(prior)
    loadings = implied.covariance[:p, factors] @ prior_precision
    unique = implied.covariance[:p, :p] - loadings @ implied.covariance[factors, :p]
    sds = np.sqrt(np.maximum(unique.diagonal(), 0))
    if not sds.all() or np.abs(unique / sds / sds[:, None] - np.eye(p)).max() > 1e-8:
        raise LinealError(
            "Factor scores of ordered variables are not supported where residuals covary, or have no variance. "
            "Model a covariance as a further factor."
        )

    means = implied.means + values[:, p:] @ implied.total[:, model.exogenous].T
    low = values[:, :p].copy()
    high = low.copy()
    rows = model.rows["|"][np.argsort(model.sources[model.rows["|"]], kind="stable")]
    for j in model.ordered:
        cuts = np.array([-_FAR, *model.values(theta)[rows[model.targets[rows] == j]], _FAR])
        codes = values[:, j].astype(int)
        low[:, j] = cuts[codes]
        high[:, j] = cuts[codes + 1]

    slopes = loadings / sds[:, None]
    squares = (slopes[:, :, None] * slopes[:, None, :]).reshape(p, -1)
    shifts = np.zeros((len(values), len(prior)))
    for _ in range(_MOST_STEPS):
        centres = means[:, :p] + shifts @ loadings.T
        pulls, curvatures = _item_derivatives((low - centres) / sds, (high - centres) / sds, model.ordered)
        hessians = (curvatures @ squares).reshape(-1, *prior.shape) + prior_precision
        steps = np.linalg.solve(hessians, (pulls @ slopes - shifts @ prior_precision)[..., None])[..., 0]
        shifts += steps
        if (np.abs(steps) < _TOLERANCE * np.sqrt(prior.diagonal())).all():
            return np.asarray(means[:, factors] + shifts)
    raise LinealError("The factor scores did not converge. Look for an item with almost no residual variance.")


def _item_derivatives(low: Array, high: Array, ordered: Array) -> tuple[Array, Array]:
    """Return the first and the negative second derivative of each answer's log-likelihood, by its standardised mean."""
    pulls = low.copy()
    curvatures = np.ones(low.shape)
    low = low[:, ordered]
    high = high[:, ordered]
    probability = normal_probability(low, high)
    at_low = normal_density(low) / probability
    at_high = normal_density(high) / probability
    pulls[:, ordered] = at_low - at_high
    curvatures[:, ordered] = (at_low - at_high) ** 2 + high * at_high - low * at_low
    return pulls, curvatures
