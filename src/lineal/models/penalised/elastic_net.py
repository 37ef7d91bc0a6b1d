"""`elastic_net`, `lasso` and `ridge`: penalised paths and their cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, require_choice, suggestion, warn
from lineal.formula.contrasts import Contrasts
from lineal.formula.design import Design
from lineal.models.core.building import PerRow, build_problem
from lineal.models.core.folds import Folds, fold_error
from lineal.models.glm.settings import family_and_link
from lineal.models.penalised.penalised_model import ElasticNet, checked_lambdas
from lineal.models.penalised.training_data import TrainingData, training_data
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import chosen_seed
from lineal.numerics.penalised.paths import Path, PenalisedLikelihood
from lineal.numerics.runtime.parallel import in_parallel
from lineal.numerics.runtime.progress import with_progress
from lineal.options import Names, as_list
from lineal.prose import say

PenalisedFamily: TypeAlias = Literal["gaussian", "binomial", "poisson"]
MOST_PENALISED_COLUMNS = 100_000
_SEPARATED = (
    "Separation: the unpenalized terms fit some rows perfectly, so their coefficients may be infinite and the fit"
    " arbitrary. Penalise them too."
)


def elastic_net(
    formula: str,
    data: Data,
    *,
    alpha: float | Sequence[float] = 0.5,
    family: PenalisedFamily = "gaussian",
    lambdas: ArrayLike | None = None,
    folds: Folds | None = 10,
    unpenalized: Names = (),
    weights: PerRow = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
    seed: int | None = None,
) -> ElasticNet:
    """Fit a penalised "gaussian", "binomial" or "poisson" model along a path of λ, under glmnet's conventions.

    `alpha` runs from 0 (ridge) to 1 (lasso); a list is searched on the same folds. `folds` is a count, each row's fold,
    or None for no cross-validation. `unpenalized` names terms that are never shrunk.

    >>> fit = li.elastic_net("mpg ~ .", li.dataset("mtcars"), alpha=1, seed=1)
    >>> fit.tidy(lambda_=1.5).query("estimate != 0")["term"].tolist()
    ['(Intercept)', 'cyl', 'hp', 'wt']
    """
    require_choice("family", family, get_args(PenalisedFamily))
    alphas = list(dict.fromkeys(np.atleast_1d(alpha).astype(float).tolist()))
    if not alphas or not all(0 <= each <= 1 for each in alphas) or (len(alphas) > 1 and folds is None):
        raise LinealError("alpha must lie from 0 (ridge) to 1 (lasso), and a list of them needs folds= to choose by.")
    grid = None if lambdas is None else checked_lambdas(lambdas)
    seed = chosen_seed(seed)
    fold_column = folds if isinstance(folds, str) and folds != "loo" else None
    options = {"weights": weights, "subset": subset, "folds": fold_column}
    problem = build_problem(formula, data, options, contrasts=contrasts, most_columns=MOST_PENALISED_COLUMNS)
    factors = _penalty_factors(problem.design, unpenalized)
    training = training_data(problem, *family_and_link(family, None), factors, folds, seed)

    n_folds = len(training.fold_sizes)
    try:
        fits = in_parallel(partial(_fit_paths, training, alphas, grid), [None, *range(n_folds)])
        whole, *by_fold = with_progress(fits, n_folds + 1, "Folds")
    except ArithmeticError:
        raise LinealError(
            "The fit did not converge: at so small a λ the data is separated. Use larger lambdas."
        ) from None
    cv = _cross_validation(training, alphas, whole, by_fold)
    best = alphas.index(cv["alpha"].iloc[int(cv["loss"].argmin())]) if n_folds else 0

    notes = problem.notes()
    if n_folds:
        drawn = apa.seed_remark(seed) if isinstance(folds, int | np.integer) else ""
        notes.append(say("{}-fold cross-validation{}.", int(n_folds), drawn))
    if training.event:
        notes.append(say("The event is {}.", training.event))
    if whole.is_separated:
        notes.append(_SEPARATED)
        warn(_SEPARATED)
    return ElasticNet(training, alphas[best], whole.paths[best], cv, notes)


def lasso(
    formula: str,
    data: Data,
    *,
    family: PenalisedFamily = "gaussian",
    lambdas: ArrayLike | None = None,
    folds: Folds | None = 10,
    unpenalized: Names = (),
    weights: PerRow = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
    seed: int | None = None,
    alpha: None = None,
) -> ElasticNet:
    """Fit the lasso, which is `elastic_net` with alpha=1. It has the same options, but refuses an `alpha`.

    >>> li.lasso("mpg ~ wt + qsec", li.dataset("mtcars"), lambdas=3, folds=None).coef.round(2).tolist()
    [27.26, -2.23, 0.0]
    """
    _refuse_alpha(alpha, "lasso", 1)
    return elastic_net(
        formula,
        data,
        alpha=1,
        family=family,
        lambdas=lambdas,
        folds=folds,
        unpenalized=unpenalized,
        weights=weights,
        subset=subset,
        contrasts=contrasts,
        seed=seed,
    )


def ridge(
    formula: str,
    data: Data,
    *,
    family: PenalisedFamily = "gaussian",
    lambdas: ArrayLike | None = None,
    folds: Folds | None = 10,
    unpenalized: Names = (),
    weights: PerRow = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
    seed: int | None = None,
    alpha: None = None,
) -> ElasticNet:
    """Fit a ridge regression, which is `elastic_net` with alpha=0. It has the same options, but refuses an `alpha`.

    >>> li.ridge("mpg ~ wt + qsec", li.dataset("mtcars"), lambdas=3, folds=None).coef.round(2).tolist()
    [18.13, -3.4, 0.72]
    """
    _refuse_alpha(alpha, "ridge", 0)
    return elastic_net(
        formula,
        data,
        alpha=0,
        family=family,
        lambdas=lambdas,
        folds=folds,
        unpenalized=unpenalized,
        weights=weights,
        subset=subset,
        contrasts=contrasts,
        seed=seed,
    )


def _refuse_alpha(alpha: object, function: str, own_alpha: int) -> None:
    if alpha is not None:
        raise LinealError(
            f"{function} always has alpha={own_alpha}. Leave it out, or use elastic_net to choose alpha. The strength"
            " of the penalty is lambdas=."
        )


@dataclass(frozen=True)
class _Paths:
    """A path for each alpha. A fold's paths keep what its loss is computed from, in place of their coefficients."""

    paths: list[Path]
    held_out: list[Array]
    is_separated: bool = False


def _fit_paths(training: TrainingData, alphas: list[float], grid: Array | None, fold: int | None) -> _Paths:
    penalised = training.without(fold)
    if fold is None:
        has_unpenalised = not training.factors.all()
        is_separated = has_unpenalised and isinstance(penalised, PenalisedLikelihood) and penalised.separated
        return _Paths([penalised.path(alpha, grid) for alpha in alphas], [], is_separated)
    paths = []
    held_out = []
    for alpha in alphas:
        path = penalised.path(alpha, grid)
        held_out.append(training.held_out(fold, path))
        paths.append(replace(path, coef=path.coef[:0].copy()))
    return _Paths(paths, held_out)


def _cross_validation(
    training: TrainingData, alphas: list[float], whole: _Paths, by_fold: list[_Paths]
) -> pd.DataFrame:
    """Return the held-out loss at each alpha and λ. As in glmnet, a fold's path is interpolated to the whole's λ."""
    columns: dict[str, list[float]] = {key: [] for key in ("alpha", "lambda_", "loss", "std_error", "n_nonzero")}
    if not by_fold:
        return tidy_frame(columns)
    sizes = training.fold_sizes
    for i, (alpha, path) in enumerate(zip(alphas, whole.paths, strict=True)):
        losses = np.empty((len(by_fold), len(path.lambdas)))
        for fold, fitted in enumerate(by_fold):
            losses[fold] = training.loss(fold, fitted.paths[i].weights_at(path.lambdas) @ fitted.held_out[i])
        columns["alpha"] += [alpha] * len(path.lambdas)
        columns["lambda_"] += path.lambdas.tolist()
        columns["loss"] += (sizes @ losses / sizes.sum()).tolist()
        columns["std_error"] += fold_error(losses, sizes).tolist()
        columns["n_nonzero"] += np.count_nonzero(path.coef[:, 1:], axis=1).tolist()
    return tidy_frame(columns)


def _penalty_factors(design: Design, unpenalized: Names) -> Array:
    """Return 0 or 1 for each column but the intercept, rescaled to average 1."""
    terms = design.terms
    if not terms.intercept:
        raise LinealError("The columns are centred, so the model needs its intercept. Take 0 or -1 out of the formula.")
    factors = np.ones(len(design.columns))
    for name in as_list(unpenalized):
        is_found = False
        for term, label, columns in zip(terms.terms, terms.labels, design.term_columns, strict=True):
            if name == label or (len(term) == 1 and term[0].names() == [name]):
                factors[columns] = 0
                is_found = True
        if not is_found:
            raise LinealError(f"unpenalized names '{name}', which is not a term. {suggestion(name, terms.labels)}")
    if not factors[1:].any():
        raise LinealError("There is no term to penalise. Add some, or use lm or glm.")
    return np.asarray(factors[1:] / factors[1:].mean())
