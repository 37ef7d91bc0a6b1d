"""This module holds the result of `mediate`, with its tables, its printout and its diagram."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.models.mediation.effects import Interval, MediationEffects
from lineal.models.mediation.mediation_model import Effect, MediationModel, Setting
from lineal.models.sem.structural_model import StructuralModel
from lineal.options import refuse_unused

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INTERVAL_NAMES: dict[Interval, str] = {
    "percentile": "percentile bootstrap",
    "monte_carlo": "Monte Carlo",
    "sobel": "normal-theory",
}
_HEADINGS = {
    "effect": "",
    "response": "Outcome",
    "term": "Predictor",
    "std_partial": "Part. std.",
    "std_all": "Std.",
    "proportion": "Proportion",
}
_DECIMALS = {"std_partial": 3, "std_all": 3, "proportion": 3}
_OPPOSITE_SIGNS = "Some effects have opposite signs, so their proportions of the total are hard to interpret."
_CAUTION = "The effects are causal only if no unmeasured variable confounds any path; the data cannot show that."


@dataclass(frozen=True, eq=False, repr=False)
class Mediation(Result):
    """This is the result of `mediate`.

    Attributes:
        level: The confidence level of the intervals.
        notes: What a reader of the tables must know about the data and the fit.
    """

    _effects: MediationEffects
    _x: str
    _moderator: str | None
    _labels: dict[str, str]
    level: float
    notes: list[str]

    @property
    def model(self) -> StructuralModel:
        """Return the underlying `sem` fit."""
        return self._effects.model

    @property
    def paths(self) -> pd.DataFrame:
        """Return each equation's coefficients."""
        responses = [outcome for outcome, _ in self._effects.positions]
        terms = [predictor for _, predictor in self._effects.positions]
        return tidy_frame({"response": responses, "term": terms, **self._effects.path_columns(self.level)})

    def tidy(self) -> pd.DataFrame:
        """Return the effects.

        The statistic and p-value do not depend on the kind of interval. They are least-squares t tests for the direct
        and total effects, where those are coefficients of a linear regression. Otherwise they are by the delta method,
        which for an indirect effect is Sobel's test.

        `std_partial` is in SDs of y, `std_all` is also per SD of x, and `proportion` is the share of the total effect.
        """
        return self._table.copy()

    def blocks(self) -> list[Block]:
        mediators = ", ".join(self._plan.mediators)
        title = f"Mediation of {self._x} → {self._plan.y} through {mediators}, n = {self.model.estimator.sample.n:,}"
        headings = _HEADINGS | {"contrast": self._x, "moderator": self._moderator or ""}
        paths = self.paths.drop(columns=["conf_low", "conf_high"])
        effects = self._table.drop(columns="statistic").dropna(axis=1, how="all")

        notes = [self._interval_note(), self._test_note()]
        proportions = self._table["proportion"]
        if ((proportions < 0) | (proportions > 1)).any():
            notes.append(_OPPOSITE_SIGNS)
        return [
            Heading(title),
            tabulate(paths, headings, title="Paths:", stars=True),
            tabulate(effects, headings, title="Effects:", decimals=_DECIMALS),
            Paragraph("\n".join([*notes, *self.notes, _CAUTION])),
        ]

    def apa(self) -> str:
        """Return a sentence for each effect."""
        lines = []
        for effect, row in zip(self._effects.estimates, self._table.to_dict("records"), strict=True):
            interval = apa.interval(row["conf_low"], row["conf_high"], self.level)
            lines.append(f"The {self._description(effect)} was {apa.value(row['estimate'])}, {interval}.")
        return "\n".join(lines)

    def plot(self, *, covariates: bool = False) -> "Figure":
        """Draw the path diagram. Covariates are named in its note, or are drawn if `covariates` is true."""
        from lineal.display.plots.path_diagram import Arrow, path_diagram

        if not self._plan.covariates:
            refuse_unused("the mediation has none", covariates=covariates)
        hidden = [] if covariates else self._plan.covariates
        labels = {}
        arrows = []
        for row in self.paths.to_dict("records"):
            if row["term"] in hidden:
                continue
            for name in (row["term"], row["response"]):
                labels[name] = self._labels.get(name, name)
            arrows.append(Arrow(row["term"], row["response"], apa.starred(row["estimate"], row["p_value"])))
        adjustment = f", adjusted for {', '.join(hidden)}" if hidden else ""
        return path_diagram(labels, arrows, note=f"Unstandardised paths{adjustment}.")

    @property
    def _plan(self) -> MediationModel:
        return self._effects.plan

    @cached_property
    def _table(self) -> pd.DataFrame:
        estimates = self._effects.estimates
        keys: dict[str, list[Setting]] = {"effect": [effect.name for effect in estimates]}
        if any(self._plan.x.values()):
            keys["contrast"] = [self._plan.x[effect.x] for effect in estimates]
        if self._moderator:
            keys["moderator"] = [effect.setting for effect in estimates]

        columns = self._effects.effect_columns(self.level)
        sds = self._effects.sds()
        columns["std_partial"] = columns["estimate"] / sds[self._plan.y]
        columns["std_all"] = columns["std_partial"] * sds.get(self._x, np.nan)  # A factor has no SD.
        totals = np.full(len(estimates), np.nan)
        for j, effect in enumerate(estimates):
            if effect.kind == "indirect":
                totals[j] = estimates[effect._replace(kind="total", route=())]
        columns["proportion"] = columns["estimate"] / totals
        return tidy_frame({**keys, **columns})

    def _interval_note(self) -> str:
        interval = self._effects.interval
        note = f"Intervals are {numbers.percent(self.level)} {_INTERVAL_NAMES[interval]}"
        if interval == "sobel":
            return f"{note}."
        return f"{note}. The effects' errors are from the same draws, but their p-values are not."

    def _test_note(self) -> str:
        """Say which test gives each effect its p-value."""
        effects = self._effects
        if effects.is_probit and effects.total_is_least_squares:
            t_tests = "The total effect has a least-squares t test"
        elif effects.is_probit:
            return "The effects have z tests by the delta method (Sobel's test, for an indirect effect)."
        elif effects.total_is_least_squares:
            t_tests = "Direct and total effects have least-squares t tests"
        else:
            t_tests = "Direct effects have least-squares t tests"
        return f"{t_tests}; the others have z tests by the delta method (Sobel's test)."

    def _description(self, effect: Effect) -> str:
        """Return the words that name an effect in a sentence."""
        if effect.kind == "index":
            words = "index of moderated mediation"
        else:
            words = f"{effect.kind} effect of {self._labels[self._x]} on {self._labels[self._plan.y]}"
        contrast = self._plan.x[effect.x]
        if contrast:
            words += f" ({contrast})"
        words += effect.via
        if isinstance(effect.setting, str):
            words += f" at {self._moderator} = {effect.setting}"
        elif not np.isnan(effect.setting):
            words += f" at {self._moderator} = {apa.value(effect.setting)}"
        return words
