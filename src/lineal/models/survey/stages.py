"""From a survey's columns of strata, clusters and population sizes to its stages of sampling."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lineal.data.columns import Column, Factor, Matrix, as_factor, missing_rows
from lineal.data.frame import Frame
from lineal.errors import LinealError, counted, listing
from lineal.formula.model_frame import refuse_numbers_stored_as_text
from lineal.formula.operators import numbers
from lineal.numerics.arrays import Array
from lineal.numerics.survey.stage import Lonely, Stage

_SINGLE_PRECISION = 1e-6  # A file may store one fraction with different rounding in different rows.
_DROP_OR_FILL = "Fill it in, or drop those rows if they are no part of the sample."


def _refuse_rows(is_wrong: Array, frame: Frame, fault: str, remedy: str) -> None:
    rows = np.flatnonzero(is_wrong)
    if len(rows):
        raise LinealError(
            f"{fault} in {counted(len(rows), 'row')} (first at index {frame.row_name(rows[0])}). {remedy}"
        )


def _amounts(column: Column, role: str, frame: Frame, if_missing: str) -> Array:
    refuse_numbers_stored_as_text(role, column)
    values = numbers(column, role).astype(float)
    _refuse_rows(np.isnan(values), frame, f"{role} is missing", if_missing)
    _refuse_rows(values < 0, frame, f"{role} is negative", "Use zero or more, and check for a code of missing values.")
    return values


def checked_weights(column: Column, frame: Frame) -> Array:
    """Return the sampling weights, which must be finite, and zero or more."""
    remedy = "Give a weight of 0 to rows outside the sample that the weights are for, which keeps them in the design."
    weights = _amounts(column, "weights", frame, remedy)
    _refuse_rows(np.isinf(weights), frame, "weights is infinite", "A weight is one over a positive probability.")
    if not weights.any():
        raise LinealError("All weights are zero, so no rows are left. Give some rows a positive weight.")
    return weights


def checked_strata(column: Column | None, frame: Frame) -> Factor:
    """Return each row's stratum. Without any, all the rows are in one."""
    if column is None:
        return Factor(np.zeros(frame.n_rows, np.intp), ("",))
    _refuse_rows(missing_rows(column), frame, "strata is missing", _DROP_OR_FILL)
    strata = as_factor(column)
    return strata.with_levels(strata.used_levels())


def _units_within(outer: Array, cluster: Column | None, frame: Frame) -> Array:
    """Number the clusters. One label in two outer groups names two clusters, as public files restart the numbering."""
    if cluster is None:
        return np.arange(frame.n_rows)
    _refuse_rows(missing_rows(cluster), frame, "cluster is missing", _DROP_OR_FILL)
    is_coded = isinstance(cluster, Factor | Matrix)
    labels = as_factor(cluster).codes if is_coded else pd.factorize(cluster.values)[0]  # type: ignore[union-attr]
    return np.asarray(pd.factorize(outer.astype(np.int64) * (int(labels.max()) + 1) + labels)[0])


def _of_groups(values: Array, groups: Array) -> Array:
    """Return one of each group's values."""
    chosen = np.empty(groups.max() + 1, values.dtype)
    chosen[groups] = values
    return chosen


def _fractions(fpc: Column, outer: Array, sizes: Array, frame: Frame, group: str) -> Array:
    """Return each stratum's sampling fraction, from the fractions themselves or from the population's numbers."""
    values = _amounts(fpc, "fpc", frame, _DROP_OR_FILL)
    given = _of_groups(values, outer)
    _refuse_rows(
        ~np.isclose(values, given[outer], rtol=_SINGLE_PRECISION, atol=0),
        frame,
        f"fpc varies within {group}",
        "It is the number of clusters (or of people, without clusters) that the sample was drawn from there, or the "
        "fraction of them that was drawn, so it has one value. Check the column, and that strata= is given.",
    )
    if given.max() <= 1:
        return given
    _refuse_rows(
        (given < sizes)[outer],
        frame,
        f"fpc is less than the number of units sampled from {group}",
        "Give the population's numbers in every row, or fractions of at most 1 in every row.",
    )
    return np.asarray(sizes / given)


def stages_of(
    strata: Factor, clusters: Sequence[Column | None], fpcs: Sequence[Column], frame: Frame, lonely: Lonely
) -> tuple[Stage, ...]:
    """Return the stages. Without `fpcs` the first is with replacement, and its variance then includes the others'."""
    stages: list[Stage] = []
    outer = strata.codes
    chances = np.ones(len(strata.levels))
    for depth, cluster in enumerate(clusters[: max(len(fpcs), 1)]):
        units = _units_within(outer, cluster, frame)
        of_units = _of_groups(outer, units)
        sizes = np.bincount(of_units)
        fractions = np.zeros(len(sizes))
        if fpcs:
            group = "a cluster of the stage before" if depth else "a stratum" if strata.levels[0] else "the population"
            fractions = _fractions(fpcs[depth], outer, sizes, frame, group)
        stages.append(Stage(units, of_units, sizes, fractions, chances, lonely))
        outer = units
        chances = (chances * fractions)[of_units]
    _require_variances(stages, strata, "row" if clusters[0] is None else "cluster")
    return tuple(stages)


def _require_variances(stages: Sequence[Stage], strata: Factor, unit: str) -> None:
    first = stages[0]
    if all((stage.fractions == 1).all() for stage in stages):
        raise LinealError("fpc says that the whole population was sampled, so nothing has an error. Check it.")
    if first.n_units == 1:
        raise LinealError(f"The sample has only one {unit}, so it has no standard errors. Check the design's columns.")
    if first.n_units == first.n_strata:
        raise LinealError(f"Every stratum has only one {unit}, so none has a variance. Merge the strata in pairs.")
    if first.lonely != "refuse":
        return
    choices = (
        "or choose lonely='adjust' (to measure it from the overall mean, which is conservative), 'average' (to give it "
        "the mean variance of the others) or 'certainty' (to give it none, if it was sure to be sampled)."
    )
    if first.is_lonely.any():
        names = [strata.levels[stratum] for stratum in np.flatnonzero(first.is_lonely)]
        subject = f"Stratum {listing(names)} has" if len(names) == 1 else f"Strata {listing(names)} each have"
        raise LinealError(
            f"{subject} only one {unit}, so no variance can be estimated there. If you filtered the rows, give them "
            f"all and use .where(). Otherwise merge it with a similar stratum, {choices}"
        )
    for stage in stages[1:]:
        if count := int(np.count_nonzero(stage.is_lonely & (stage.chances > 0))):
            raise LinealError(
                f"Only one unit was sampled within {counted(count, 'cluster')}, so no variance can be estimated there. "
                f"Leave out fpc=, {choices}"
            )


def inverse_chances(stages: Sequence[Stage]) -> Array:
    """Return the weights that the sampling fractions imply."""
    last = stages[-1]
    chances = (last.chances * last.fractions)[last.strata][last.units]
    if not chances.all():
        raise LinealError("A sampling fraction of zero implies no weight. Give weights=.")
    return np.asarray(1 / chances)
