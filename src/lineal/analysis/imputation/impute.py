"""Multiple imputation by chained equations."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from lineal.analysis.describe.selection import column_names
from lineal.analysis.imputation import wording
from lineal.analysis.imputation.chain import Chain, Run
from lineal.analysis.imputation.convergence import Traces
from lineal.analysis.imputation.filling import completed_frames
from lineal.analysis.imputation.imputation import Imputation
from lineal.analysis.imputation.plan import Plan
from lineal.analysis.imputation.roles import Roles, assign_roles
from lineal.analysis.power.quantities import checked_count
from lineal.analysis.scales.items import Scales, checked_scales, scale_items
from lineal.analysis.scales.limits import LimitsOption
from lineal.analysis.scales.score import score
from lineal.data.frame import Frame
from lineal.data.imputed import Imputed
from lineal.data.inputs import Data, as_frame
from lineal.errors import LinealError, warn, warnings_held, warnings_noted
from lineal.formula.imputed_terms import respected_by
from lineal.numerics.distributions.resampling import chosen_seed
from lineal.numerics.imputation.conditional import Method
from lineal.numerics.runtime.parallel import in_parallel, one_blas_thread
from lineal.numerics.runtime.progress import with_progress
from lineal.options import Names, as_list, refuse_unused

_MOST_IMPUTATIONS = 1_000
_MOST_ITERATIONS = 10_000
_MOST_COLUMNS = 2_000
_MOST_IMPUTED_CELLS = 500_000_000
_FEWEST_ROWS = 3
_FEWEST_CELLS_FOR_THREADS = 250_000  # On less, threads only take turns at the interpreter.


def impute(
    data: Data,
    *,
    m: int = 20,
    iterations: int = 10,
    seed: int | None = None,
    formula: Names = None,
    cluster: str | None = None,
    scales: Scales | None = None,
    limits: LimitsOption = None,
    methods: Mapping[str, Method] | None = None,
    exclude: Names = None,
) -> Imputation:
    """Fill the missing values `m` times by chained equations, and return `data` whose analyses are pooled.

    Numbers are imputed by predictive mean matching, and categories by logistic, ordinal or multinomial regression,
    unless `methods` says otherwise for a column. Every other column is a predictor, but for identifiers, constants,
    free text, dates, functions of other columns and those in `exclude`.

    Give the analysis's `formula` if it has interactions, curves or random slopes, which would otherwise be flattened.
    For a moderated mediation, give a list of formulas: each mediator's in causal order, and then the outcome's.
    Give a `cluster` if rows come in groups; a formula's random term implies it. `scales` and `limits` are as in
    `score`: the items are imputed, and the formula may use their means.

    >>> filled = li.impute(li.dataset("bfi")[["age", "education", "A1", "N4"]], m=5, seed=1)
    >>> li.lm("age ~ education + N4", filled).n
    2800
    """
    m = checked_count("m", m, 2, _MOST_IMPUTATIONS)
    iterations = checked_count("iterations", iterations, 1, _MOST_ITERATIONS)
    seed = checked_count("seed", chosen_seed(seed), 0, 2**63)
    refuse_unused("there are no scales=", limits=limits is not None and scales is None)
    _require_types(data, formula, cluster, methods)
    unscored = as_frame(data)
    if unscored.n_rows < _FEWEST_ROWS:
        raise LinealError(f"An imputation needs at least {_FEWEST_ROWS} rows. Check the filter or the file.")

    with warnings_noted() as doubts:
        scales = None if scales is None else checked_scales(scales)
        frame = _scored(unscored, scales, limits)
        items = scale_items(frame, scales, limits) if scales else {}
        roles = assign_roles(frame, as_list(formula), cluster, items, methods or {}, column_names(exclude))
        _require_bearable(roles, frame, m)
        plan = Plan(roles.completion, roles.clusters, roles.model)
        runs = _run_chains(plan, m, iterations, seed)
        traces = Traces.of([run.trace for run in runs])
        for doubt in wording.doubts(frame, roles, plan, traces):
            warn(doubt)

    frames = completed_frames(frame, roles.completion, runs)
    if scales:
        with warnings_held():
            frames = [_scored(_without(each, list(scales)), scales, limits) for each in frames]
    as_numbers = [each for each in plan.variables.values() if each.method == "pmm" and len(each.examples) > 2]
    ratings = [each.name for each in as_numbers if each.is_rating]
    numbers = [each.name for each in as_numbers if not each.is_rating]
    options: dict[str, object] = {"m": m, "iterations": iterations, "seed": seed, "formula": formula}
    options |= {"cluster": cluster, "scales": scales, "limits": limits, "methods": methods, "exclude": exclude}
    written = "".join(f", {name}={value!r}" for name, value in options.items() if value is not None)
    return Imputation(
        frames=tuple(frames),
        incomplete=frame,
        method=wording.method(iterations, seed),
        remarks=tuple(wording.remarks(frame, roles, plan)),
        source_code=f"li.impute({unscored.source_code or 'your_table'}{written})",
        respected=respected_by(roles.terms, roles.mediators, roles.cluster, ratings, numbers),
        seed=seed,
        iterations=iterations,
        treatments=wording.treatments(frame, roles, plan),
        traces=traces,
        doubts=tuple(doubts),
    )


def _require_types(data: Data, formula: object, cluster: object, methods: object) -> None:
    if isinstance(data, Imputed):
        raise LinealError("This data has been imputed already. To start again, give data.original.")
    is_list = isinstance(formula, list | tuple) and all(isinstance(each, str) for each in formula)
    if not is_list and not isinstance(formula, str | None):
        raise LinealError("formula= is the text of the analysis's formula, such as 'y ~ x * z', or a list of them.")
    if not isinstance(cluster, str | None):
        raise LinealError("cluster= is the name of one column, whose values are the groups.")
    if not isinstance(methods, Mapping | None):
        raise LinealError("methods= is a dict from columns to their methods, such as {'stage': 'ordinal'}.")


def _scored(frame: Frame, scales: Scales | None, limits: LimitsOption) -> Frame:
    return as_frame(score(frame, scales, limits=limits)) if scales else frame


def _without(frame: Frame, names: Sequence[str]) -> Frame:
    return frame.with_table(frame.table.drop(columns=list(names)))


def _require_bearable(roles: Roles, frame: Frame, m: int) -> None:
    variables = roles.completion.variables.values()
    width = sum(len(variable.coding) for variable in variables)
    if width > _MOST_COLUMNS:
        raise LinealError(
            f"The variables make {width:,} predictors, and an imputation takes {_MOST_COLUMNS:,} at most. Keep "
            "those of the analysis, and a few that are related to them."
        )
    cells = m * frame.n_rows * sum(len(variable.missing) > 0 for variable in variables)
    if cells > _MOST_IMPUTED_CELLS:
        raise LinealError(
            f"{m} copies of the incomplete columns would have {cells:,} cells, and the limit is "
            f"{_MOST_IMPUTED_CELLS:,}. Use a smaller m, or fewer columns."
        )


def _run_chain(plan: Plan, iterations: int, seed: int, number: int) -> Run:
    """Each chain has its own stream of random numbers, so the order in which they are run changes nothing."""
    return Chain(plan, np.random.Generator(np.random.SFC64([seed, number]))).run(iterations)


def _run_chains(plan: Plan, m: int, iterations: int, seed: int) -> list[Run]:
    work = partial(_run_chain, plan, iterations, seed)
    is_large = plan.width * plan.n_rows >= _FEWEST_CELLS_FOR_THREADS
    with one_blas_thread:
        return list(with_progress(in_parallel(work, range(m)) if is_large else map(work, range(m)), m, "Imputing"))
