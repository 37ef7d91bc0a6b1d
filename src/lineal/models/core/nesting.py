"""Whether two fits can be compared: they need the same rows and response, and one model inside the other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lineal.data.columns import as_factor
from lineal.data.frame import Frame
from lineal.errors import LinealError, listing
from lineal.formula.design import response_column
from lineal.formula.subset import SUBSET
from lineal.formula.zero_part import ZERO
from lineal.models.core.imputations import Imputations
from lineal.models.core.model import Model
from lineal.models.core.observed import observed_response
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.protocol import ModelProtocol
from lineal.models.core.residuals import Residuals, WorkingModel
from lineal.models.streamed.problem import StreamedProblem
from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.linalg.least_squares import solve
from lineal.numerics.linalg.row_summary import Summary, merged, summarise
from lineal.numerics.linalg.triangular import orthogonal_complement

_COMPLETE_ROWS = "Drop the rows that are incomplete for any of the models, then fit them all again."


@dataclass(frozen=True)
class Restriction:
    """The smaller model as a hypothesis on the larger's coefficients: contrasts @ coef = rhs.

    The contrasts are orthonormal under weighted least squares, so their departures square to a sum of squares.
    """

    contrasts: Array
    rhs: Array


def require_same_rows(first: ModelProtocol, other: ModelProtocol) -> None:
    """Refuse fits of different rows, responses or weights. Streamed rows are checked later, part by part."""
    if first.problem.n_rows != other.problem.n_rows:
        raise LinealError(
            f"The models are fitted to different rows: {first.problem.n_rows:,} for '{first.formula}' and "
            f"{other.problem.n_rows:,} for '{other.formula}'. {_COMPLETE_ROWS}"
        )
    if pairs := _imputations_of(first, other):
        for pair in pairs:
            require_same_rows(*pair)
        return
    if first.problem.is_streamed != other.problem.is_streamed:
        raise LinealError("One model is of streamed data and the other is not. Fit both to the same data.")
    if not first.problem.is_streamed:
        _require_same_values(_Values.of_fit(first), _Values.of_fit(other))


def _imputations_of(first: ModelProtocol, other: ModelProtocol) -> list[tuple[ModelProtocol, ModelProtocol]]:
    """Pair the fits of each imputation, if the models are pooled. They can then be compared by coefficients alone."""
    own = first.capability(Imputations)
    others = other.capability(Imputations)
    if own is None and others is None:
        return []
    if own is None or others is None or len(own.fits) != len(others.fits):
        raise LinealError("The models are not of the same imputations. Fit both to the same imputed data.")
    if _besides_coefficients(own.fits[0]) != _besides_coefficients(others.fits[0]):
        raise LinealError(
            "Pooled fits are compared by their coefficients alone, and these differ in their random terms or their "
            "options too. Fit both alike, or compare the fits of each imputation, in fit.fits."
        )
    return list(zip(own.fits, others.fits, strict=True))


def _besides_coefficients(fit: Model) -> tuple[object, ...]:
    options = {role: given for role, given in fit.problem.options.items() if role not in (SUBSET, ZERO)}
    plain = replace(fit, problem=replace(fit.problem, options=options, contrasts=None))
    return fit.problem.terms.random, plain.call.replace(repr(fit.formula), "")


@dataclass(frozen=True)
class _Values:
    """What two fits must share on each row."""

    problem: LoadedProblem
    response: Array
    weights: Array

    @classmethod
    def of_fit(cls, fit: ModelProtocol) -> "_Values":
        problem = fit.problem.loaded()
        observed = observed_response(fit, problem)
        response = observed.values
        if response is None:
            response = problem.model.used(as_factor(response_column(problem.model)[1]).codes)
        return cls(problem, response, observed.case_weights)

    @classmethod
    def of_part(cls, rows: Residuals) -> "_Values":
        return cls(rows.problem, rows.response, rows.case_weights)


def _require_same_values(first: _Values, other: _Values) -> None:
    one = first.problem.model
    two = other.problem.model
    if one.n_rows != two.n_rows:
        raise LinealError(f"The models are fitted to different rows. {_COMPLETE_ROWS}")
    if one.frame.index.equals(two.frame.index) and not np.array_equal(one.positions, two.positions):
        raise LinealError(f"The models use as many rows, but not the same rows. {_COMPLETE_ROWS}")
    if not np.allclose(first.response, other.response, rtol=1e-12, atol=0):
        raise LinealError(
            f"'{one.terms.formula.text}' and '{two.terms.formula.text}' have different responses, or different rows. "
            "Fit both to the same response on the same data."
        )
    if not np.allclose(first.weights, other.weights, rtol=1e-12, atol=0):
        raise LinealError("The models have different weights. Fit both with the same weights.")


def restriction(small: ModelProtocol, large: ModelProtocol) -> Restriction:
    """Return the hypothesis under which the larger model is the smaller, or refuse if there is none.

    Nesting is judged on the columns themselves, so that x lies inside poly(x, 2).
    """
    if pairs := _imputations_of(small, large):
        # The models must be nested in each imputation. These share one coding, so all give the same hypothesis.
        hypotheses = [restriction(*pair) for pair in pairs]
        return hypotheses[0]
    if len(small.predictors) > 1 or len(large.predictors) > 1:
        raise LinealError(f"anova cannot compare fits of a {large.title}. Test the terms with anova(fit, type=2).")
    (inner,) = small.predictors
    (outer,) = large.predictors
    inner_kept = ~small.estimates.aliased[inner.columns]
    outer_kept = ~large.estimates.aliased[outer.columns]
    summary = _joint_summary(small, large)

    # The matrices share their column of ones. The smaller model's other columns follow the larger's.
    inner_columns = inner.design.columns[inner_kept]
    inner_columns = np.where(inner_columns > 0, inner_columns + large.problem.width - 1, 0)
    explained = np.append(inner_columns, len(summary.root) - 1)
    on_large = solve(summary, outer.design.columns[outer_kept], explained, np.zeros(outer_kept.sum()))
    allowed = 1e-6 * column_norms(summary.root[1:, explained]) + 1e-12 * column_norms(summary.root[:, explained])
    outside = np.flatnonzero(np.sqrt(on_large.rss) > allowed)
    if len(outside):
        names = [*np.array(inner.design.names)[inner_kept], "the offset"]
        raise LinealError(
            f"The models are not nested: {listing(names[j] for j in outside)} of '{small.formula}' lies outside "
            f"'{large.formula}'. Compare them by AIC in glance(), or add that to the larger model."
        )

    added = orthogonal_complement(on_large.effects[:, :-1]).T
    contrasts = np.zeros((len(added), len(large.estimates.coef)))
    contrasts[:, outer.columns[outer_kept]] = added @ on_large.factor
    return Restriction(contrasts, added @ on_large.effects[:, -1])


def _joint_summary(small: ModelProtocol, large: ModelProtocol) -> Summary:
    """Summarise the larger model's columns, the smaller's, and the difference of their offsets."""
    if not isinstance(small.problem, StreamedProblem):
        outer = large.problem.loaded()
        return _summarise_both(small.problem.loaded(), outer, observed_response(large, outer).weights)
    if not set(small.problem.frame.names) <= set(large.problem.frame.names):
        raise LinealError(
            f"The models are not nested: '{small.formula}' uses other columns than '{large.formula}'. Compare their"
            " AIC."
        )
    inner_model = small.capability(WorkingModel)
    outer_model = large.capability(WorkingModel)
    if inner_model is None or outer_model is None:
        small.problem.loaded("Comparing these models")
    return merged(outer_model.each(large.problem, partial(_summarise_part, inner_model, small.problem.part_builder)))


def _summarise_part(inner_model: WorkingModel, build: Callable[[Frame], LoadedProblem], outer: Residuals) -> Summary:
    inner = inner_model.on(build(outer.problem.frame))
    _require_same_values(_Values.of_part(inner), _Values.of_part(outer))
    return _summarise_both(inner.problem, outer.problem, outer.prior_weights)


def _summarise_both(inner: LoadedProblem, outer: LoadedProblem, weights: Array | None) -> Summary:
    matrix = outer.matrix.compacted().beside(inner.matrix.compacted())
    return summarise(matrix.with_columns([_offset(inner) - _offset(outer)]), weights)


def _offset(problem: LoadedProblem) -> Array:
    offset = problem.used_offset
    return np.zeros(problem.n_rows) if offset is None else offset
