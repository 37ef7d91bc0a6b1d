"""Reaching a generalised linear mixed model's maximum, or saying why there is none."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lineal.errors import LinealError
from lineal.models.core.estimates import Estimates
from lineal.models.core.information import Information
from lineal.models.core.linear_predictor import Centred
from lineal.models.core.problem import LoadedProblem
from lineal.models.glm.fitting import LikelihoodRule, Maximum, design_summary, fit_design
from lineal.models.glm.response import Response
from lineal.models.glm.settings import Settings
from lineal.models.mixed.fitted_effects import FittedEffects
from lineal.models.mixed.glmer_settings import MixedSettings
from lineal.models.mixed.glmer_steps import (
    approximation_doubt,
    convergence_failure,
    covariance_root,
    marginal_deviance,
    refuse_constant_groups,
    refuse_quadrature,
    refuse_unidentified,
    unseparated_directions,
)
from lineal.models.mixed.random_part import RandomPart
from lineal.numerics.arrays import Array, column_norms, weighted_sum
from lineal.numerics.curves.roots import monotone_root
from lineal.numerics.glm.families import Binomial, Gamma, Gaussian, NegativeBinomial, Poisson
from lineal.numerics.glm.likelihood import LoadedLikelihood
from lineal.numerics.glm.links import LINKS
from lineal.numerics.glm.losses import BinomialLosses, GammaLosses, Losses, NegativeBinomialLosses, PoissonLosses
from lineal.numerics.linalg.least_squares import Solution, solve
from lineal.numerics.linalg.row_summary import choose_shift
from lineal.numerics.mixed.laplace import FixedPart, LaplacePoint, MarginalDeviance
from lineal.numerics.mixed.laplace_search import at_point, maximised
from lineal.numerics.mixed.optimiser import Optimum
from lineal.numerics.runtime.parallel import one_blas_thread

_AS_GOOD = 1e-8  # A rise in deviance that is as good as none.
_LINKS_WITHOUT_UNITS = ("logit", "probit", "cloglog", "log")


@dataclass(frozen=True, eq=False)
class MixedMaximum:
    """A fit of all the parameters.

    Attributes:
        optimum: Where the search ended.
        estimates: The coefficients, with their covariance from the Hessian in all the parameters.
        centred: The coefficients on the shifted columns, for a model with one predictor.
        effects: The random effects.
        doubts: What the user is warned of.
        coordinate_root: How the search's coordinates of the fixed part move with each column of the estimates' root.
    """

    optimum: Optimum[LaplacePoint]
    estimates: Estimates
    centred: Centred | None
    effects: FittedEffects
    doubts: tuple[str, ...]
    coordinate_root: Array

    @property
    def losses(self) -> Losses:
        """The rows' losses, at the estimates of the family's parameters."""
        return self.optimum.point.mode.conditional.losses


@dataclass(frozen=True, eq=False)
class _Basis:
    """Columns that span the fixed effects, and are orthonormal under the prior weights.

    Attributes:
        solution: The factorisation of the design from which they come.
        on_shifted: Their coefficients on the matrix's shifted columns.
        columns: Their values, p × n.
    """

    solution: Solution
    on_shifted: Array
    columns: Array

    @classmethod
    def of(cls, likelihood: LoadedLikelihood, pooled: Solution) -> "_Basis":
        predictors = pooled.predictors
        solution = solve(design_summary(likelihood), predictors, predictors[:0], np.where(pooled.aliased, np.inf, 0))
        on_shifted = likelihood.point(solution.whitener(likelihood.width)).shifted
        columns = np.zeros((0, len(likelihood.y)))
        if solution.rank:
            columns = likelihood.matrix.times(on_shifted, likelihood.shift).T
        return cls(replace(solution, floors=pooled.floors), on_shifted, columns)

    def information(self, covariance_root: Array) -> Information:
        """Return the information on the design's coefficients, given a root of the covariance of the basis's."""
        design = Information.of_solution(self.solution)
        if not design.rank:
            return design
        own = Information.of_covariance_root(covariance_root)
        root = own.root @ design.root
        return Information(
            root, design.inverse @ own.inverse, design.kept, design.floors * column_norms(root) / design.scales
        )


def fit_mixed(problem: LoadedProblem, part: RandomPart, response: Response, settings: MixedSettings) -> MixedMaximum:
    """Fit the model without random effects, which finds any aliasing or separation, and go on from there."""
    conditional = settings.conditional
    refuse_quadrature(part, settings.n_nodes)
    is_binomial = isinstance(conditional.family, Binomial)
    if is_binomial:
        _refuse_separating_groups(problem, part, response)
    likelihood = _likelihood(problem, response, conditional)
    with one_blas_thread:
        pooled = _pooled_fit(likelihood, problem, conditional.theta)
        basis = _Basis.of(likelihood, pooled.solution)
        has_residual = isinstance(conditional.family, Gamma) or (is_binomial and likelihood.case_weights.max() <= 1)
        refuse_unidentified(part, basis.columns, likelihood.weights, likelihood.y if has_residual else None)
        eta = likelihood.eta(pooled.optimum.point)
        free, held = _directions(likelihood, pooled, eta, basis.columns)
        losses = _starting_losses(likelihood, eta, conditional)
        deviance = marginal_deviance(part, losses, FixedPart(eta, basis.columns, free), settings.n_nodes)
        optimum, doubts = _optimum(deviance, conditional)
        if np.isin(losses.y, (0, 1)).mean() >= 0.5:
            doubts += approximation_doubt(optimum, settings.n_nodes)
        return _maximum_at(optimum, problem, part, pooled, basis, held, doubts)


def _likelihood(problem: LoadedProblem, response: Response, settings: Settings) -> LoadedLikelihood:
    shift = choose_shift(problem.matrix, response.weights)
    return LikelihoodRule(settings.starting_family, settings.link, shift, ()).on(problem, response)


def _pooled_fit(likelihood: LoadedLikelihood, problem: LoadedProblem, theta: float | None) -> Maximum:
    try:
        return fit_design(likelihood, problem, Settings(likelihood.family, likelihood.link, theta=theta))
    except LinealError:
        if not isinstance(likelihood.family, Gamma) or likelihood.link.name != "log":
            raise
    # Groups whose means differ by orders of magnitude defeat scoring, so the start is least squares on the logarithms.
    of_logs = replace(likelihood, family=Gaussian(), link=LINKS["identity"], y=np.log(likelihood.y))
    return fit_design(of_logs, problem, Settings(of_logs.family, of_logs.link))


def log_lik_without_effects(problem: LoadedProblem, response: Response, settings: Settings) -> float:
    """Return the greatest log-likelihood with no random term. Unlike `glm`'s, a Gamma's is at its best dispersion."""
    likelihood = _likelihood(problem, response, settings)
    pooled = fit_design(likelihood, problem, settings)
    if not isinstance(settings.family, Gamma):
        return pooled.likelihood.goodness_of_fit(pooled.optimum.point).log_lik
    eta = likelihood.eta(pooled.optimum.point)
    losses = _starting_losses(likelihood, eta, settings)

    def slope(log_dispersion: float) -> float:
        return float(losses.at(np.array([log_dispersion])).dispersion_slopes(eta)[0].value.sum())

    best = losses.at(np.array([monotone_root(slope, losses.parameters[0], 0.5, rising=True)]))
    return -float(best.derivatives(eta).value.sum()) - best.constant


def _refuse_separating_groups(problem: LoadedProblem, part: RandomPart, response: Response) -> None:
    weights = np.ones(len(response.y)) if response.weights is None else response.weights
    outcomes = np.repeat([0, 1], len(weights))
    refuse_constant_groups(problem, part, outcomes, np.concatenate([weights * (1 - response.y), weights * response.y]))


def _directions(likelihood: LoadedLikelihood, pooled: Maximum, eta: Array, basis: Array) -> tuple[Array, Array]:
    if pooled.optimum.divergence is None:
        return np.eye(len(basis)), np.zeros((len(basis), 0))
    return unseparated_directions(basis, likelihood.working_values(eta).weights, pooled.doubts[-1])


def _starting_losses(likelihood: LoadedLikelihood, eta: Array, settings: Settings) -> Losses:
    """A dispersion starts at half of what the fit without random effects leaves."""
    family = settings.family
    y = likelihood.y
    weights = likelihood.case_weights
    given = (y, likelihood.weights, likelihood.link)
    if isinstance(family, Binomial):
        return BinomialLosses(*given, trials=likelihood.weights if likelihood.trials is None else likelihood.trials)
    if settings.theta is not None:
        return NegativeBinomialLosses(*given, theta=settings.theta)
    if isinstance(family, Poisson) and not isinstance(family, NegativeBinomial):
        return PoissonLosses(*given)
    mu = likelihood.link.inverse(eta)
    if isinstance(family, NegativeBinomial):
        excess = max(weighted_sum(weights, (y - mu) ** 2 - y), weighted_sum(weights, mu) / 5)
        return NegativeBinomialLosses(*given, np.sqrt([excess / weighted_sum(weights, mu * mu) / 2]))
    mean_deviance = weighted_sum(weights, family.deviances(y, mu)) / weights.sum()
    if mean_deviance < 1e-14:
        raise LinealError("The fixed effects fit the response exactly, so nothing is left to vary. Check the data.")
    return GammaLosses(*given, np.log([mean_deviance / 2]))


def _optimum(deviance: MarginalDeviance, settings: Settings) -> tuple[Optimum[LaplacePoint], list[str]]:
    link = settings.link.name
    optimum = maximised(deviance, 1.0 if link in _LINKS_WITHOUT_UNITS else math.inf)
    safest = "logit" if isinstance(settings.family, Binomial) else "log"
    is_bounded = link not in (safest, "probit", "cloglog")
    if optimum is None or (is_bounded and not optimum.converged):
        hint = f"Try link='{safest}'" if is_bounded else "Use fewer terms, or rescale extreme values"
        raise LinealError(
            f"The fit did not converge: under the {link} link, the likelihood has no maximum at which every group's "
            f"means are possible. {hint}."
        )
    if settings.estimates_theta:
        poisson = at_point(optimum, optimum.chart.roots, np.append(optimum.extras[:-1], 0))
        if poisson.point.value <= optimum.point.value + _AS_GOOD:
            return poisson, [
                "Theta is infinite: the counts are not overdispersed. This is the fit of family='poisson'."
            ]
    # Differences of the gradient magnify any error in the mode, which one more step takes to rounding.
    return at_point(optimum, optimum.chart.roots, optimum.extras), []


def _maximum_at(
    optimum: Optimum[LaplacePoint],
    problem: LoadedProblem,
    part: RandomPart,
    pooled: Maximum,
    basis: _Basis,
    held: Array,
    doubts: list[str],
) -> MixedMaximum:
    point = optimum.point
    steps = point.deviance.fixed.steps
    size = steps.shape[1]
    root = covariance_root(optimum, size)
    failures = [*pooled.doubts, *convergence_failure(optimum)]

    change = steps @ optimum.extras[:size]
    start = pooled.optimum.point
    columns = problem.design.columns
    information = basis.information(np.hstack([steps @ root, held]))
    divergence = pooled.optimum.divergence
    estimates = Estimates(
        names=problem.design.names,
        coef=start.coef[columns] + basis.solution.spread(basis.solution.inverse @ change),
        root=information.inverse,
        degrees=math.inf,
        model_information=information,
        failure=failures[0] if failures else "",
        divergence=None if divergence is None else divergence.coef[columns],
    )
    centred = Centred(start.shifted + basis.on_shifted @ change, pooled.likelihood.shift)
    root_on_basis = basis.solution.factor @ information.inverse[information.kept]
    modes = part.structure.scaled(optimum.roots, point.mode.spherical)
    effects = FittedEffects(part, point.factor, modes, 1.0, point.coupling @ root_on_basis)
    coordinate_root = np.linalg.solve(np.hstack([steps, held]), root_on_basis)[:size]
    return MixedMaximum(optimum, estimates, centred, effects, (*failures, *doubts), coordinate_root)
