"""This module has `sem`, `cfa` and `growth`, which fit structural equation models."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from lineal.data.inputs import Data
from lineal.display import apa
from lineal.errors import LinealError, warn
from lineal.formula.labels import named, named_listing
from lineal.models.core.building import PerRow
from lineal.models.sem import options as o
from lineal.models.sem.constraints import build_structure
from lineal.models.sem.estimation import Estimator
from lineal.models.sem.likelihood_estimator import MaximumLikelihood
from lineal.models.sem.loading import load_sample
from lineal.models.sem.ordinal_estimator import DiagonallyWeighted
from lineal.models.sem.sample import Sample
from lineal.models.sem.specification import Roles, roles_in
from lineal.models.sem.structural_model import StructuralModel
from lineal.models.sem.syntax import Syntax, parse_model
from lineal.numerics.distributions.resampling import chosen_seed, without_failures
from lineal.numerics.sem.discrepancy import GroupPoint
from lineal.options import Names, as_list
from lineal.prose import say, series

ROBUST_NOTE = "Standard errors are robust."
_LEAST_PROPER_EIGENVALUE = -1e-8  # This allows for rounding in a correlation matrix that is singular.


def sem(
    model: str,
    data: Data,
    *,
    group: str | None = None,
    equal: Names = None,
    partial: Names = None,
    std_lv: bool = False,
    orthogonal: bool = False,
    meanstructure: bool | Literal["latent"] = False,
    estimator: o.Method | None = None,
    missing: o.Missing = "listwise",
    ordered: Collection[str] | bool = (),
    parameterization: o.Parameterization = "delta",
    n: int | Mapping[Any, int] | None = None,
    means: Any = None,
    subset: PerRow = None,
    se: o.StandardErrors | None = None,
    bootstrap: int | None = None,
    seed: int | None = None,
) -> StructuralModel:
    """Fit a model in lavaan's syntax, with the defaults of lavaan::sem.

    Args:
        model: The model's text.
        data: The rows or, with `n`, a covariance matrix.
        group: A column in each of whose levels the model is fitted.
        equal: The families of parameters that the groups share, such as "loadings" and "intercepts".
        partial: The members of those families that they do not share, such as "f =~ x2" or "x3 ~ 1".
        std_lv: Whether a factor's scale comes from a variance of 1, and not from a first loading of 1.
        orthogonal: Whether the factors are uncorrelated, unless the model says otherwise.
        meanstructure: Whether to fit the means. "latent" frees the factors' in place of their indicators'.
        estimator: "ML", or the robust "MLR" or "MLM", which also scale the test of fit. Ordered variables get "WLSMV".
        missing: "listwise" drops incomplete rows, and "fiml" keeps them by full-information maximum likelihood.
        ordered: The binary or ordinal variables, which get probit latent responses, or True for all dependent ones.
        parameterization: Whether those responses have scaling factors ("delta") or residual variances ("theta").
        n: The number of cases behind a covariance matrix. For groups, `data`, `n` and `means` are dicts.
        means: The means that go with a covariance matrix, by name.
        subset: A condition that chooses the rows.
        se: "standard", "robust" (the estimator MLM) or "bootstrap".
        bootstrap: The number of bootstrap replicates.
        seed: The bootstrap's seed.

    >>> fit = li.sem("educw ~ a*educwm; hearnw ~ b*educw + educwm; ab := a*b", li.dataset("mroz"))
    >>> fit.tidy().query("op == ':='")["estimate"].round(3).item()
    0.144
    """
    options = o.Options(
        group=group,
        equal=o.checked_families(equal),
        partial=as_list(partial),
        std_lv=std_lv,
        orthogonal=orthogonal,
        meanstructure=meanstructure,
        estimator=o.checked_method(estimator, se),
        missing=o.checked_missing(missing),
        ordered=ordered if isinstance(ordered, bool) else as_list(ordered),
        parameterization=parameterization,
        n=n,
        means=means,
        subset=subset,
        se=se,
        n_replicates=o.replicate_count(se, bootstrap),
        seed=seed,
    )
    syntax = parse_model(model)
    roles = roles_in(syntax)
    return fit_structure(syntax, roles, load_sample(data, syntax, roles, options), options)


def cfa(model: str, data: Data, **options: Any) -> StructuralModel:
    """Fit a confirmatory factor model. As in lavaan, this has the options and the defaults of `sem`.

    >>> li.cfa("agree =~ A2 + A3 + A4 + A5", li.dataset("bfi"), missing="fiml").glance()["n"].item()
    2800
    """
    return sem(model, data, **options)


def growth(model: str, data: Data, **options: Any) -> StructuralModel:
    """Fit a latent growth curve: a `sem` whose factors have free means, and their indicators intercepts of zero.

    >>> weeks = li.dataset("sleepstudy").pivot(index="Subject", columns="Days", values="Reaction").add_prefix("d")
    >>> fit = li.growth("i =~ 1*d1 + 1*d3 + 1*d5 + 1*d7; s =~ 1*d1 + 3*d3 + 5*d5 + 7*d7", weeks)
    >>> fit.tidy().query("lhs == 's' and op == '~1'")["estimate"].round(1).item()
    9.4
    """
    if options.pop("meanstructure", True) not in (True, "latent"):
        raise LinealError("A growth curve is a model of the means. Leave meanstructure= out.")
    return sem(model, data, meanstructure="latent", **options)


# Help, and the check of a call's options, then show those of `sem`.
cfa.__signature__ = growth.__signature__ = inspect.signature(sem)  # type: ignore[attr-defined]


def fit_structure(syntax: Syntax, roles: Roles, sample: Sample, options: o.Options) -> StructuralModel:
    """Complete the table of parameters with lavaan's defaults, and fit it by the estimator that suits the sample."""
    if any(map(sample.has_gaps, range(len(roles.dependent), len(roles.observed)))):
        roles = replace(roles, exogenous=[], random=roles.exogenous)
    notes = sample.notes + group_note(sample, options) + predictor_note(roles, sample)
    thresholds = {name: count - 1 for name, count in zip(roles.observed, sample.levels, strict=True) if count}
    method = options.method(is_ordinal=bool(thresholds))
    structure = build_structure(syntax, roles, thresholds, options, len(sample.groups), sample.labels)
    if options.n is not None and options.means is None and structure.models[0].has_means:
        raise LinealError("The model has means or intercepts, and the covariance matrix has none. Give means=.")
    kind = DiagonallyWeighted if thresholds else MaximumLikelihood
    estimator: Estimator[GroupPoint] = kind(structure, sample, method, is_fiml=options.is_fiml)
    notes += structure.notes + estimator.notes
    if estimator.binding:
        template = "The estimates only just meet {}. Errors treat that as an equality, so tests are rough."
        notes.append(say(template, series(estimator.binding)))

    draws = None
    if options.n_replicates:
        seed = chosen_seed(options.seed)
        template = "Errors and percentile intervals are from {} bootstrap replicates{}."
        notes.append(say(template, options.n_replicates, apa.seed_remark(seed)))
        draws = without_failures(estimator.replicates(options.n_replicates, seed), notes)
    elif estimator.is_robust:
        _ = estimator.vcov  # This refuses streamed data at once, and not when the fit is printed.
        notes.append(ROBUST_NOTE)
    for impropriety in _improprieties(estimator):
        warn(impropriety)
        notes.append(impropriety)
    return StructuralModel(estimator, draws, options, notes)


def group_note(sample: Sample, options: o.Options) -> list[str]:
    """Return a sentence that lists the groups, if there are several."""
    if len(sample.groups) == 1:
        return []
    sizes = series([say("{} (n = {})", apa.level_name(group.name), group.n) for group in sample.groups])
    if options.group is None:
        return [say("The groups are, in order, {}.", sizes)]
    return [say("The groups by {} are, in order, {}.", named(options.group, sample.labels), sizes)]


def predictor_note(roles: Roles, sample: Sample) -> list[str]:
    """Return a sentence on the predictors that have missing values, if any has."""
    incomplete = [name for name in roles.random if sample.has_gaps(roles.observed.index(name))]
    if not incomplete:
        return []
    template = "To keep the rows with no value for {}, the predictors were modelled as normal variables."
    return [say(template, named_listing(incomplete, sample.labels))]


def _improprieties(estimator: Estimator[GroupPoint]) -> list[str]:
    """Say of each group why no population could have its estimated variances and covariances, if none could."""
    reasons: list[str] = []
    for group, implied in zip(estimator.sample.groups, estimator.implied, strict=True):
        variances = implied.residual.diagonal()
        is_negative = variances < _LEAST_PROPER_EIGENVALUE * np.abs(implied.covariance.diagonal())
        negative = [estimator.structure.roles.everything[j] for j in np.flatnonzero(is_negative)]
        sds = np.sqrt(np.where(variances > 0, variances, np.inf))
        if negative:
            template = "The variance of {} is negative{}, so the solution is improper. The model may be wrong."
            reasons.append(say(template, named_listing(negative, estimator.sample.labels), group.where))
        elif np.linalg.eigvalsh(implied.residual / sds / sds[:, None])[0] < _LEAST_PROPER_EIGENVALUE:
            template = (
                "The estimated covariances are impossible{}, as with a correlation beyond 1. Merge similar factors."
            )
            reasons.append(say(template, group.where))
    return reasons
