"""Whether two fits can be compared: they need the same rows and response, and one model inside the other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from lineal.data.columns import Numeric, as_factor
from lineal.data.frame import Frame
from lineal.errors import LinealError, listing
from lineal.formula.design import Design, response_column
from lineal.formula.subset import SUBSET
from lineal.formula.zero_part import ZERO
from lineal.models.core.imputations import Imputations
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.model import Model
from lineal.models.core.observed import observed_response
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.protocol import ModelProtocol
from lineal.models.core.residuals import WorkingModel
from lineal.models.core.row_scores import RowScores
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
    if (
        first.problem.sampling
        and other.problem.sampling
        and not first.problem.sampling.is_same_as(other.problem.sampling)
    ):
        raise LinealError("The models are of samples with different designs. Fit both to the same li.survey(...).")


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
        if observed.values is not None:
            return cls(problem, observed.values, observed.case_weights)
        return cls.as_given(problem)

    @classmethod
    def as_given(cls, problem: LoadedProblem) -> "_Values":
        """Take a numeric response as it is, and categories by their codes."""
        column = problem.model.used_column(response_column(problem.model)[1])
        response = column.floats if isinstance(column, Numeric) else as_factor(column).codes
        return cls(problem, response, np.ones(problem.n_rows) if problem.weights is None else problem.weights)


_Reader: TypeAlias = Callable[[LoadedProblem], _Values]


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
    inner_of = {predictor.component: predictor for predictor in small.predictors}
    contrasts = []
    rhs = []
    for component, inner in inner_of.items():
        outers = [predictor for predictor in large.predictors if predictor.component == component]
        summary = _joint_summary(small, large, inner.design, outers[0].design)
        for outer in outers[:1] if inner.has_threshold else outers:  # Thresholds share their slopes.
            hypothesis = _restriction_on(small, large, inner, outer, summary)
            contrasts.append(hypothesis.contrasts)
            rhs.append(hypothesis.rhs)
    return Restriction(np.concatenate(contrasts), np.concatenate(rhs))


def _restriction_on(
    small: ModelProtocol, large: ModelProtocol, inner: LinearPredictor, outer: LinearPredictor, summary: Summary
) -> Restriction:
    """Return the hypothesis under which one of the larger model's predictors is the smaller's."""
    inner_kept = ~small.estimates.aliased[inner.columns]
    outer_kept = ~large.estimates.aliased[outer.columns]

    # The matrices share their column of ones. The smaller model's other columns follow the larger's.
    inner_columns = inner.design.columns[inner_kept]
    inner_columns = np.where(inner_columns > 0, inner_columns + sum(outer.design.widths), 0)
    explained = np.append(inner_columns, len(summary.root) - 1)
    on_large = solve(summary, outer.design.columns[outer_kept], explained, np.zeros(outer_kept.sum()))
    allowed = 1e-6 * column_norms(summary.root[1:, explained]) + 1e-12 * column_norms(summary.root[:, explained])
    outside = np.flatnonzero(np.sqrt(on_large.rss) > allowed)
    if len(outside):
        names = [*np.array(inner.design.names)[inner_kept], "the offset"]
        remedy = "Add" if large.problem.sampling else "Compare them by AIC in glance(), or add"
        raise LinealError(
            f"The models are not nested: {listing(names[j] for j in outside)} of '{small.formula}' lies outside "
            f"'{large.formula}'. {remedy} that to the larger model."
        )

    added = orthogonal_complement(on_large.effects[:, :-1]).T
    contrasts = np.zeros((len(added), len(large.estimates.coef)))
    contrasts[:, outer.columns[outer_kept]] = added @ on_large.factor
    return Restriction(contrasts, added @ on_large.effects[:, -1])


def _joint_summary(small: ModelProtocol, large: ModelProtocol, inner: Design, outer: Design) -> Summary:
    """Summarise a design of the larger model, one of the smaller, and the difference of their offsets."""
    if not isinstance(small.problem, StreamedProblem):
        rows = large.problem.loaded()
        weights = observed_response(large, rows).weights
        return _summarise_both(_with_design(small.problem.loaded(), inner), _with_design(rows, outer), weights)
    if not set(small.problem.frame.names) <= set(large.problem.frame.names):
        raise LinealError(
            f"The models are not nested: '{small.formula}' uses other columns than '{large.formula}'. Compare their"
            " AIC."
        )
    readers = _reader_of_parts(small), _reader_of_parts(large)
    return merged(large.problem.each(partial(_summarise_part, readers, small.problem.part_builder, inner, outer)))


def _with_design(problem: LoadedProblem, design: Design) -> LoadedProblem:
    return problem if problem.design is design else problem.with_design(design)


def _reader_of_parts(fit: ModelProtocol) -> _Reader:
    """Return a function from a part of a stream to its values, which is light enough to send to the part."""
    if working := fit.capability(WorkingModel):
        return partial(_working_values, working)
    if fit.capability(RowScores) is None:
        fit.problem.loaded("Comparing these models")
    return _Values.as_given


def _working_values(working: WorkingModel, part: LoadedProblem) -> _Values:
    rows = working.on(part)
    return _Values(part, rows.response, rows.case_weights)


def _summarise_part(
    readers: tuple[_Reader, _Reader],
    build: Callable[[Frame], LoadedProblem],
    inner: Design,
    outer: Design,
    part: LoadedProblem,
) -> Summary:
    read_small, read_large = readers
    small = read_small(build(part.frame))
    large = read_large(part)
    _require_same_values(small, large)
    return _summarise_both(_with_design(small.problem, inner), _with_design(part, outer), large.weights)


def _summarise_both(inner: LoadedProblem, outer: LoadedProblem, weights: Array | None) -> Summary:
    matrix = outer.matrix.compacted().beside(inner.matrix.compacted())
    return summarise(matrix.with_columns([_offset(inner) - _offset(outer)]), weights)


def _offset(problem: LoadedProblem) -> Array:
    offset = problem.used_offset
    return np.zeros(problem.n_rows) if offset is None else offset
