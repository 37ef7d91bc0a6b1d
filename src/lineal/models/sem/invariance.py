"""This module has `invariance`, which tests whether factors are measured alike in several groups."""

import itertools
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.data.inputs import Data
from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.columns import Meaning
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import records, tidy_frame
from lineal.errors import LinealError, warn, warnings_held
from lineal.formula.syntax import quoted
from lineal.models.core.building import PerRow
from lineal.models.sem import options as o
from lineal.models.sem.across_groups import family_of, family_words
from lineal.models.sem.comparison import difference_notes, difference_statistic
from lineal.models.sem.loading import load_sample, require_plain_data
from lineal.models.sem.sample import Sample
from lineal.models.sem.sem import fit_structure, group_note, predictor_note
from lineal.models.sem.specification import Roles, roles_in
from lineal.models.sem.structural_model import StructuralModel
from lineal.models.sem.syntax import Statement as Parameter
from lineal.models.sem.syntax import Syntax, parse_model, parse_parameters
from lineal.models.sem.wording import fit_statement, method_words, scaling_notes
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.runtime.parallel import one_blas_thread
from lineal.options import Names, as_list
from lineal.prose import either, paper_only, say, series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each step adds a family of parameters to those that are held equal.
_STEPS: dict[str, o.Family] = {
    "thresholds": "thresholds",
    "metric": "loadings",
    "scalar": "intercepts",
    "strict": "residuals",
}
_MOST_CFI_DROP = 0.01  # This is Cheung and Rensvold's (2002) criterion.
_MEANINGS: dict[str, Meaning] = {
    **dict.fromkeys(("cfi", "rmsea", "srmr", "cfi_change", "rmsea_change"), "index"),
    "chisq": "statistic",
    "chisq_change": "statistic",
    "df_change": "df",
}
_HEADINGS = {
    "model": paper_only("Model"),
    "chisq": "χ²",
    "cfi": "CFI",
    "rmsea": "RMSEA",
    "srmr": "SRMR",
    "chisq_change": "Δχ²",
    "df_change": say("Δdf"),
    "cfi_change": "ΔCFI",
    "rmsea_change": "ΔRMSEA",
}


@dataclass(frozen=True, eq=False, repr=False)
class Invariance(Result):
    """This is the result of `invariance`. `fits` has each step's `sem`, under the name that the table gives it.

    With a robust estimator, the table's χ² is the scaled one, and its indices are those that the fits print.
    """

    fits: Mapping[str, StructuralModel]
    _notes: list[str]

    @property
    def notes(self) -> list[str]:
        method = self.fits["configural"].estimator.method
        return self._notes + scaling_notes(method) + difference_notes(method, self._columns["chisq_change"][1:])

    @cached_property
    def _columns(self) -> dict[str, Any]:
        figures = [fit.reported for fit in self.fits.values()]
        columns: dict[str, Any] = {"model": list(self.fits)}
        for key in ("chisq", "df", "cfi", "tli", "rmsea", "srmr", "aic", "bic"):
            if key in figures[0]:
                columns[key] = np.array([each[key] for each in figures])
        pairs = itertools.pairwise(fit.estimator for fit in self.fits.values())
        with one_blas_thread:
            columns["chisq_change"] = np.array([np.nan, *itertools.starmap(difference_statistic, pairs)])
        columns["df_change"] = np.diff(columns["df"], prepend=np.nan)
        columns["p_value"] = chisq_p_value(columns["chisq_change"], columns["df_change"])
        for key in ("cfi", "rmsea"):
            columns[f"{key}_change"] = np.diff(columns[key], prepend=np.nan)
        return columns

    def tidy(self) -> pd.DataFrame:
        """Return a row for each step. The changes and the p-value are against the step above."""
        return tidy_frame(self._columns)

    def _statements(self) -> list[Statement]:
        configural = self.fits["configural"]
        fit = fit_statement(configural.reported, configural.estimator.method)
        statements = [labelled("Configural model", fit.figures, "configural")]
        rows = records(self._columns)[1:]
        for row in rows:
            changes = (apa.bounded(row[key], 3) for key in ("cfi_change", "rmsea_change"))
            figures = say("ΔCFI = {}, ΔRMSEA = {}", *changes)
            if not math.isnan(row["chisq_change"]):
                figures = say("{}, {}", apa.test("Δχ²", row["chisq_change"], row["p_value"], row["df_change"]), figures)
            statements.append(labelled(f"{self._title(row['model']).capitalize()} invariance", figures, row["model"]))
        return [*statements, Statement(self._verdict(rows))]

    def _title(self, step: str) -> str:
        name = "threshold" if step == "thresholds" else step
        return f"partial {name}" if self.fits[step].options.partial else name

    def _verdict(self, rows: list[dict[str, Any]]) -> str:
        held = list(itertools.takewhile(lambda row: row["cfi_change"] >= -_MOST_CFI_DROP, rows))
        parts = []
        if held:
            parts.append(f"{self._title(held[-1]['model'])} invariance held")
        if len(held) < len(rows):
            parts.append(f"{self._title(rows[len(held)]['model'])} invariance did not{'' if held else ' hold'}")
        return say("By the criterion that CFI fall by no more than .010, {}.", ", but ".join(parts))

    def blocks(self) -> list[Block]:
        columns = {name: values for name, values in self._columns.items() if name not in ("tli", "aic", "bic")}
        columns["model"] = [either(step, self._title(step).capitalize()) for step in self.fits]
        table = tabulate(columns, _HEADINGS, meanings=_MEANINGS, notes=self.notes)
        return [Heading(say("Tests of measurement invariance")), table]

    def plot(self) -> "Figure":
        """Draw the CFI and the RMSEA at each step, with the fall in CFI that is usually tolerated."""
        from lineal.display.plots.invariance_steps import invariance_steps

        steps = [self._title(step).capitalize() for step in self.fits]
        return invariance_steps(steps, self._columns["cfi"], self._columns["rmsea"], _MOST_CFI_DROP)


def invariance(
    model: str,
    data: Data,
    *,
    group: str | None = None,
    partial: Names = None,
    std_lv: bool = False,
    estimator: o.Method | None = None,
    missing: o.Missing = "listwise",
    ordered: Collection[str] | bool = (),
    n: Mapping[Any, int] | None = None,
    means: Any = None,
    subset: PerRow = None,
) -> Invariance:
    """Fit a factor model in each `group`, and then hold equal its loadings, intercepts and residual variances in turn.

    These are the configural, metric, scalar and strict models. Ordered items have their thresholds held equal first.
    `partial` names the parameters to leave free, such as "x3 ~ 1". The other options are those of `sem`.

    >>> table = li.invariance("agree =~ A2 + A3 + A4 + A5", li.dataset("bfi"), group="gender").tidy()
    >>> table["df"].tolist()
    [4, 7, 10, 14]
    """
    require_plain_data(data)
    if group is None and not isinstance(n, Mapping):
        raise LinealError("invariance compares groups. Name their column with group=.")
    if n is not None and means is None:
        raise LinealError("The scalar step needs each group's means. Give means=, or use cfa with equal='loadings'.")
    options = o.Options(
        group=group,
        std_lv=std_lv,
        estimator=o.checked_method(estimator, None),
        missing=o.checked_missing(missing),
        ordered=ordered if isinstance(ordered, bool) else as_list(ordered),
        n=n,
        means=means,
        subset=subset,
    )
    syntax = parse_model(model)
    roles = roles_in(syntax)
    if not roles.latent:
        raise LinealError("invariance is about factors, and the model has none. Define one with =~.")
    released = [row for text in as_list(partial) for row in parse_parameters(text)]
    sample = load_sample(data, syntax, roles, options)
    fits, warnings = _fitted_steps(syntax, roles, sample, options, released)
    for message in warnings:
        warn(message)

    configural = fits["configural"].estimator
    added = series([family_words(_STEPS[step]) for step in fits if step != "configural"])
    notes = [
        say("N = {}. The models were fitted by {}.", sample.n, method_words(configural)),
        say("They hold equal the {} in turn, and each is tested against the one above it.", added),
        *sample.notes,
        *group_note(sample, options),
        *predictor_note(configural.structure.roles, sample),
    ]
    if released:
        words = [row.in_sentence(sample.labels) for row in released]
        notes.append(say("These were left free: {}.", series(words)))
    return Invariance(fits, notes + warnings)


def _fitted_steps(
    syntax: Syntax, roles: Roles, sample: Sample, options: o.Options, released: list[Parameter]
) -> tuple[dict[str, StructuralModel], list[str]]:
    """Return each step's fit, and the warnings that the steps raised. A step that adds nothing is left out."""
    steps = dict(_STEPS)
    if any(sample.levels):
        _refuse_binary_items(roles, sample)
        options = replace(options, parameterization="theta")  # Only this has residual variances to hold equal.
    else:
        del steps["thresholds"]
    for row in released:
        if family_of(row, roles) not in steps.values():
            raise LinealError(f"partial= names '{row.text}', which no step holds equal. Check it, or leave it out.")

    fits: dict[str, StructuralModel] = {}
    raised: dict[str, list[str]] = {}
    for count, step in enumerate(["configural", *steps]):
        equal = list(steps.values())[:count]
        partial = [_as_written(row) for row in released if family_of(row, roles) in equal]
        with warnings_held() as held:
            try:
                fit = fit_structure(syntax, roles, sample, replace(options, equal=equal, partial=partial))
            except LinealError as error:
                raise LinealError(f"In the {step} model: {error}") from None
        if not fits or fit.estimator.df > next(reversed(fits.values())).estimator.df:
            fits[step] = fit
            for message in held:
                raised.setdefault(message, []).append(step)
    if len(fits) == 1:
        raise LinealError("The model leaves nothing to hold equal. Take out the labels that the groups share.")
    return fits, list(itertools.starmap(_in_steps, raised.items()))


def _as_written(row: Parameter) -> str:
    """Return a parameter's text with any odd name in backticks, so that it can be parsed again."""
    return replace(row, lhs=quoted(row.lhs), rhs=quoted(row.rhs)).text


def _in_steps(message: str, steps: list[str]) -> str:
    return say("In the {} {}: {}", series(steps), "model" if len(steps) == 1 else "models", message)


def _refuse_binary_items(roles: Roles, sample: Sample) -> None:
    if 2 in sample.levels:
        raise LinealError(
            f"'{roles.observed[sample.levels.index(2)]}' is binary, so its threshold, loading and intercept cannot be "
            "tested in turn. Test them together: compare two cfa fits, one with all three in equal=."
        )
