"""This module chooses starting values for a path model's free parameters.

Equations among observed variables start at least squares, which in a recursive model is the answer itself. Parameters
that involve a latent variable start at guesses of about the right size and sign.
"""

from collections.abc import Sequence

import numpy as np

from lineal.numerics.arrays import Array, diagonals
from lineal.numerics.sem.path_model import PathModel

# These are guesses on the standardised scale.
_LOADING = 0.7
_SHARED_LOADING = 0.2  # This is for a variable that several latent variables point at.
_INDICATOR_RESIDUAL_VARIANCE = 0.5


def starting_theta(models: Sequence[PathModel], tables: Sequence[Array]) -> Array:
    """Return the free parameters, given a value for every row of each group's table. Equal ones are averaged."""
    totals = sum(model.spread(values[..., model.free >= 0]) for model, values in zip(models, tables, strict=True))
    counts = sum(model.spread(np.ones(len(model.free_entries.kinds))) for model in models)
    return np.asarray(totals / counts)


def starting_values(model: PathModel, covariance: Array, means: Array) -> Array:
    """Return a value for each row of the table, from the observed variables' moments, which may have leading axes."""
    n_observed = model.n_observed
    batch_shape = covariance.shape[:-2]
    markers, sds = _markers_and_sds(model, covariance)
    values = np.broadcast_to(model.fixed, (*batch_shape, len(model.fixed))).copy()
    # This becomes I − A for the observed variables, which turns them into their residuals.
    to_residuals = np.broadcast_to(np.eye(n_observed), (*batch_shape, n_observed, n_observed)).copy()

    paths = model.rows["~"]
    agreement = _agreement(covariance) if model.size > n_observed else covariance
    for target in np.unique(model.targets[paths]).tolist():
        incoming = paths[model.targets[paths] == target]
        is_free = model.free[incoming] >= 0
        from_latent = model.sources[incoming] >= n_observed

        regressions = incoming[is_free & ~from_latent]
        if target < n_observed and len(regressions):
            x = model.sources[regressions]
            slopes = np.linalg.solve(covariance[..., x[:, None], x], covariance[..., x, target, None])[..., 0]
            values[..., regressions] = slopes
            to_residuals[..., target, x] = -slopes

        loading = _LOADING if from_latent.sum() == 1 else _SHARED_LOADING
        for row in incoming[is_free & from_latent]:
            source = model.sources[row]
            sign = np.where(agreement[..., markers[target], markers[source]] < 0, -1, 1)
            values[..., row] = sign * sds[..., target] / sds[..., source] * loading

    residual_covariance = to_residuals @ covariance @ to_residuals.mT
    values[..., model.rows["~~"]] = _starting_covariances(model, residual_covariance, markers, sds)

    residual_means = (to_residuals @ means[..., None])[..., 0]
    targets = model.targets[model.rows["~1"]]
    values[..., model.rows["~1"]] = np.where(targets < n_observed, residual_means[..., markers[targets]], 0)
    values[..., model.rows["~*~"]] = 1
    return values


def _agreement(covariance: Array) -> Array:
    """Return a matrix whose signs say whether two variables run together.

    A weak item's own correlation with another is noisy, so their correlations with all the others count too.
    """
    sds = np.sqrt(diagonals(covariance))
    correlations = covariance / sds[..., None] / sds[..., None, :]
    others = correlations - np.eye(covariance.shape[-1])
    return np.asarray(correlations / 2 + others @ others)


def _starting_covariances(model: PathModel, residual_covariance: Array, markers: Array, sds: Array) -> Array:
    """Return a starting value for each variance and covariance in the model's table."""
    paths = model.rows["~"]
    paths_from_latent = paths[model.sources[paths] >= model.n_observed]
    variables = np.arange(model.size)
    is_indicator = np.isin(variables, model.targets[paths_from_latent])
    has_known_residual = (variables < model.n_observed) & ~is_indicator

    first = model.targets[model.rows["~~"]]
    second = model.sources[model.rows["~~"]]
    guessed_variances = sds[..., first] ** 2 * np.where(is_indicator[first], _INDICATOR_RESIDUAL_VARIANCE, 1)
    guesses = np.where(first == second, guessed_variances, 0)
    from_residuals = residual_covariance[..., markers[first], markers[second]]
    return np.where(has_known_residual[first] & has_known_residual[second], from_residuals, guesses)


def _markers_and_sds(model: PathModel, covariance: Array) -> tuple[Array, Array]:
    """Return, for each variable, the observed variable that stands for it and a guess at its standard deviation.

    That is negative for a factor that runs against its marker.
    """
    n_observed = model.n_observed
    paths = model.rows["~"]
    markers = np.arange(model.size)
    sds = np.ones((*covariance.shape[:-2], model.size))
    sds[..., :n_observed] = np.sqrt(diagonals(covariance))
    signs = np.ones(model.size)
    variances = model.rows["~~"][model.targets[model.rows["~~"]] == model.sources[model.rows["~~"]]]
    fixed_variances = np.bincount(model.targets[variances], model.fixed[variances], model.size)

    # A higher-order factor gets its marker only after the factors below it, so this may take several rounds.
    for _ in range(model.size - n_observed):
        for latent in np.flatnonzero(markers >= n_observed):
            target_has_marker = markers[model.targets[paths]] < n_observed
            candidates = paths[(model.sources[paths] == latent) & target_has_marker]
            if not len(candidates):
                continue
            # Take the first loading that is fixed and not zero, or failing that the first of all.
            row = candidates[(model.fixed[candidates] != 0).argmax()]
            indicator = model.targets[row]
            markers[latent] = markers[indicator]
            if model.fixed[row]:
                sds[..., latent] = _LOADING * sds[..., indicator] / abs(model.fixed[row])
                signs[latent] = np.sign(model.fixed[row]) * signs[indicator]
            elif fixed_variances[latent] > 0:
                sds[..., latent] = np.sqrt(fixed_variances[latent])
    # A factor that leads to no observed variable takes the last one.
    return np.minimum(markers, n_observed - 1), sds * signs
