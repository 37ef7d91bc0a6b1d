"""This module has `mediate`, which splits an effect into its direct and indirect parts."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, get_args

import numpy as np
import pandas as pd

from lineal.data.imputed import Imputed
from lineal.data.inputs import Data
from lineal.display import apa
from lineal.errors import LinealError, listing, require_choice, require_proportion, warn, warnings_noted
from lineal.formula.imputed_rows import ImputedRows
from lineal.formula.imputed_terms import flattened_terms
from lineal.formula.labels import named_listing
from lineal.formula.model_frame import ModelFrame, model_frame
from lineal.formula.parse import parse_formula
from lineal.formula.subset import SUBSET, subset_note
from lineal.formula.syntax import quoted
from lineal.formula.terms import expand
from lineal.models.core.building import PerRow
from lineal.models.mediation.effects import Interval, MediationEffects
from lineal.models.mediation.mediation import Mediation
from lineal.models.mediation.mediation_model import MediationModel, Stage
from lineal.models.mediation.pooled_effects import PooledEffects
from lineal.models.mediation.variables import CodedVariable, code_variable, is_ordered, moderator_settings
from lineal.models.pooled.notes import merged_notes
from lineal.models.sem.sem import ROBUST_NOTE, sem
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import checked_replicates, chosen_seed
from lineal.options import Names, as_list, refuse_unused
from lineal.prose import say

StageOption = Literal["first", "second", "both", "direct"]

_MOST_PARALLEL_MEDIATORS = 20
_MOST_SERIAL_MEDIATORS = 6
_DEFAULT_DRAWS = 5000
_FEWEST_DRAWS_EACH = 100
_STAGES: dict[str, set[Stage]] = {
    "first": {"first"},
    "second": {"second"},
    "both": {"first", "second"},
    "direct": {"direct"},
}


def mediate(
    data: Data,
    *,
    x: str,
    m: str | Sequence[str],
    y: str,
    covariates: Names = None,
    subset: PerRow = None,
    serial: bool = False,
    covary: bool = True,
    moderator: str | None = None,
    stage: StageOption | Sequence[str] = "first",
    at: Sequence[float] | None = None,
    interval: Interval | None = None,
    bootstrap: int = _DEFAULT_DRAWS,
    level: float = 0.95,
    seed: int | None = None,
) -> Mediation:
    """Split the effect of `x` on `y` into a direct part and parts through the mediators `m`, parallel or `serial`.

    A `moderator` acts on the "first" or "second" `stage`, on "both", or on a list that may add the "direct" path; a
    numeric one is taken `at` its mean and one SD either side. `interval` is "percentile", "monte_carlo" or "sobel".
    `bootstrap` counts the replicates or draws; the interval is by default "percentile", or "sobel" if that count is 0.
    Parallel mediators' residuals `covary` by default. A binary or ordered mediator or outcome is modelled by probit.
    For imputed data the effects are pooled, and the draws are shared among the imputations. With a moderator, `impute`
    needs the mediators' and the outcome's formulas.

    >>> li.mediate(li.dataset("mroz"), x="educwm", m="educw", y="hearnw", seed=1).tidy()["estimate"].round(3).tolist()
    [-0.057, 0.144, 0.087]
    """
    require_proportion("level", level)
    interval = _chosen_interval(interval, bootstrap)
    n_draws = 0 if interval == "sobel" else checked_replicates(bootstrap)
    stages = _moderated_stages(stage, moderator, at)
    mediators = as_list(m)
    _check_mediators(mediators, serial=serial, covary=covary, is_moderated=bool(stages))
    names = [x, *mediators, y, *as_list(covariates), *as_list(moderator)]
    _require_distinct(names)

    formula = "~ " + " + ".join(map(quoted, names))
    imputed = ImputedRows.of(formula, data, {SUBSET: subset}) if isinstance(data, Imputed) else None
    rows = model_frame(formula, data, {SUBSET: subset}) if imputed is None else imputed.stacked
    ordered = [name for name in (*mediators, y) if is_ordered(rows, name)]
    if ordered and "second" in stages:
        raise LinealError(
            "The probit model cannot moderate the second stage. Use stage='first', or continuous variables."
        )
    coded_x = code_variable(rows, x)
    covariate_columns: dict[str, Array] = {}
    for name in as_list(covariates):
        covariate_columns |= code_variable(rows, name).columns
    coded_moderator = CodedVariable({}, ()) if moderator is None else code_variable(rows, moderator)
    plan = MediationModel(
        x=coded_x.contrasts,
        mediators=mediators,
        y=y,
        covariates=list(covariate_columns),
        serial=serial,
        covary=covary,
        moderators=list(coded_moderator.columns),
        stages=stages,
        settings=moderator_settings(coded_moderator, at, rows.frame.n_copies),
    )

    seed = chosen_seed(seed)
    table = _model_table(rows, plan, coded_x.columns | covariate_columns | coded_moderator.columns)
    if imputed is None:
        effects = _fitted(plan, table, ordered, interval, n_draws, seed)
        notes = rows.dropped_note() + _model_notes(effects)
    else:
        effects, notes = _pooled(
            imputed, partial(_fitted, plan, ordered=ordered, interval=interval), table, n_draws, seed
        )
        if moderator is not None:
            formulas = moderated_formulas(x, mediators, y, as_list(covariates), moderator, stage)
            notes += _warn_of_flattening(imputed, formulas)
    labels = {name: rows.frame.label(name) for name in names}
    notes = subset_note(subset, labels) + rows.frame.reading_note + notes + _probit_note(rows, ordered)
    return Mediation(effects, x, moderator, labels, level, notes, at is None)


def moderated_formulas(
    x: str, mediators: Sequence[str], y: str, covariates: Sequence[str], moderator: str, stage: Names
) -> list[str]:
    """Return the formula of each mediator and then of the outcome, as an imputation needs them."""
    _require_distinct([x, *mediators, y, *covariates, moderator])
    stages = _moderated_stages(stage, moderator, None)

    def path(name: str, own_stage: Stage) -> str:
        return f"{quoted(name)} * {quoted(moderator)}" if own_stage in stages else quoted(name)

    adjusted = [quoted(name) for name in covariates]
    equations = {name: [path(x, "first"), *adjusted] for name in mediators}
    equations[y] = [path(x, "direct"), *(path(name, "second") for name in mediators), *adjusted]
    return [f"{quoted(response)} ~ {' + '.join(terms)}" for response, terms in equations.items()]


def _warn_of_flattening(rows: ImputedRows, formulas: list[str]) -> list[str]:
    """Warn if the imputation did not know of the moderator's products, and return that as a note too."""
    respected = rows.data.respected
    if respected is None:
        return []
    flattened = []
    for formula in formulas:
        flattened += flattened_terms(expand(parse_formula(formula)), respected, rows.filled.get)
    if not flattened:
        return []
    doubt = (
        f"The values were imputed without {listing(dict.fromkeys(flattened))}, which pulls the moderation towards "
        f"zero. Impute again, with formula={formulas!r}."
    )
    warn(doubt)
    return [doubt]


def _fitted(
    plan: MediationModel, table: pd.DataFrame, ordered: list[str], interval: Interval, n_draws: int, seed: int
) -> MediationEffects:
    n_replicates = n_draws if interval == "percentile" else None
    model = sem(plan.syntax(), table, ordered=ordered, bootstrap=n_replicates, seed=seed)
    return MediationEffects(plan, model, interval, n_draws, seed)


def _pooled(
    rows: ImputedRows, fit: Callable[..., MediationEffects], table: pd.DataFrame, n_draws: int, seed: int
) -> tuple[MediationEffects, list[str]]:
    """Fit each imputation's part of the stacked table, with its share of the draws, and return the notes too."""
    m = rows.data.m
    share = max(math.ceil(n_draws / m), _FEWEST_DRAWS_EACH) if n_draws else 0
    edges = np.cumsum([0, *(copy.n_rows for copy in rows.copies)]).tolist()
    seeds = np.random.SeedSequence(seed).generate_state(m).tolist()
    copies = []
    with warnings_noted():
        for (start, stop), own_seed in zip(itertools.pairwise(edges), seeds, strict=True):
            copies.append(fit(table.iloc[start:stop], n_draws=share, seed=own_seed))
    first = copies[0]
    notes = merged_notes([_notes_besides_draws(copy) for copy in copies])
    if share:
        kind = "bootstrap replicates" if first.interval == "percentile" else "Monte Carlo draws"
        notes.append(say("{} {} in each imputation{}.", share, kind, apa.seed_remark(seed)))
    return PooledEffects(first.plan, first.model, first.interval, share * m, seed, copies), [*rows.notes(), *notes]


def _notes_besides_draws(effects: MediationEffects) -> list[str]:
    """Leave out the note that gives one imputation's own seed."""
    return [note for note in _model_notes(effects) if apa.seed_remark(effects.seed) not in note]


def _chosen_interval(interval: Interval | None, bootstrap: int) -> Interval:
    """Return the kind of interval, and refuse a number of draws that does not go with it."""
    if interval is None:
        return "percentile" if bootstrap else "sobel"
    require_choice("interval", interval, get_args(Interval))
    if interval == "sobel":
        refuse_unused("interval='sobel' draws nothing", bootstrap=bootstrap not in (0, _DEFAULT_DRAWS))
    elif not bootstrap:
        raise LinealError(f"interval={interval!r} needs draws, and bootstrap={bootstrap} gives none. Leave one out.")
    return interval


def _moderated_stages(stage: Names, moderator: str | None, at: Sequence[float] | None) -> frozenset[Stage]:
    """Return the paths that are moderated, and refuse a moderator's options if there is no moderator."""
    stages: set[Stage] = set()
    for name in as_list(stage):
        require_choice("stage", name, get_args(StageOption))
        stages |= _STAGES[name]
    if moderator is None:
        refuse_unused("there is no moderator", stage=stages != {"first"}, at=at is not None)
        return frozenset()
    if not stages:
        raise LinealError("stage= names no path for the moderator to act on. Use 'first', 'second' or 'both'.")
    return frozenset(stages)


def _check_mediators(mediators: list[str], *, serial: bool, covary: bool, is_moderated: bool) -> None:
    """Refuse an arrangement of mediators that cannot be fitted, or options that it would ignore."""
    most = _MOST_SERIAL_MEDIATORS if serial else _MOST_PARALLEL_MEDIATORS
    if len(mediators) == 1:
        refuse_unused("there is only one mediator", serial=serial, covary=not covary)
    if not 1 <= len(mediators) <= most or (serial and is_moderated):
        raise LinealError(
            f"mediate takes 1 to {_MOST_PARALLEL_MEDIATORS} parallel mediators, or up to {_MOST_SERIAL_MEDIATORS} in "
            "series without a moderator. Use sem for others."
        )
    if serial:
        refuse_unused("serial mediators are joined by paths", covary=not covary)


def _require_distinct(names: list[str]) -> None:
    repeated = [name for name in dict.fromkeys(names) if names.count(name) > 1]
    if repeated:
        raise LinealError(f"{listing(repeated)} has two roles in the mediation. Give each variable one.")


def _model_table(rows: ModelFrame, plan: MediationModel, predictors: dict[str, Array]) -> pd.DataFrame:
    """Return the path model's data: the mediators and the outcome as they are, the predictors, and their products."""
    dependent = {name: rows.frame.series(name).array[rows.positions] for name in plan.equations}
    table = pd.DataFrame({**dependent, **predictors})
    table.attrs["labels"] = rows.frame.labels
    for stage in plan.stages:
        for name, (moderated, moderator) in plan.products(stage).items():
            table[name] = table[moderated] * table[moderator]
    return table


def _model_notes(effects: MediationEffects) -> list[str]:
    """Return the notes on the fit, among which are all the path model's warnings."""
    notes = [note for note in effects.model.notes if note != ROBUST_NOTE]
    if effects.interval == "monte_carlo":
        notes.append(say("{} Monte Carlo draws{}.", effects.n_draws, apa.seed_remark(effects.seed)))
    return notes


def _probit_note(rows: ModelFrame, ordered: list[str]) -> list[str]:
    if not ordered:
        return []
    names = named_listing(ordered, rows.frame.labels)
    return [names + ": binary or ordered, so modelled by probit. Effects are on the latent responses."]
