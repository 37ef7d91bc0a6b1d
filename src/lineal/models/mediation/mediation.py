"""This module holds the result of `mediate`, with its tables, its printout and its diagram."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Stub
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import in_order, tabulate
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError
from lineal.models.mediation.effects import Interval, MediationEffects
from lineal.models.mediation.mediation_model import Effect, MediationModel, Setting
from lineal.models.mediation.pooled_effects import PooledEffects
from lineal.models.sem.structural_model import StructuralModel
from lineal.options import refuse_unused
from lineal.prose import Text, console_only, either, paper_only, paper_string, say, series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INTERVAL_NAMES: dict[Interval, str] = {
    "percentile": "percentile bootstrap",
    "monte_carlo": "Monte Carlo",
    "sobel": "normal-theory",
}
_HEADINGS = {
    "effect": paper_only("Effect"),
    "std_partial": either("Part. std.", "Partly standardised"),
    "std_all": either("Std.", "Standardised"),
    "proportion": "Proportion",
}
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
    _has_usual_settings: bool

    @property
    def model(self) -> StructuralModel:
        """Return the underlying `sem` fit."""
        if self._is_pooled:
            raise LinealError("Each imputation has its own path model. The pooled coefficients are in paths.")
        return self._effects.model

    @property
    def _is_pooled(self) -> bool:
        return isinstance(self._effects, PooledEffects)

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
        n = self._effects.n
        title = f"Mediation of {self._x} → {self._plan.y} through {', '.join(self._plan.mediators)}, n = {n:,}"
        return [Heading(console_only(title)), self._paths_table(), self._effects_table()]

    def _paths_table(self) -> Table:
        pairs = self._effects.positions
        stubs = [Stub(f"{outcome} ~ {term}", self._label(term), self._label(outcome)) for outcome, term in pairs]
        columns = {"term": stubs, **self._effects.path_columns(self.level)}
        return tabulate(
            in_order(columns, "fmi", "df", "statistic", "p_value"),
            {
                "term": paper_only("Outcome and predictor"),
                "estimate": either("Estimate", say("b")),
                "statistic": either("Statistic", say("z" if self._effects.is_probit and not self._is_pooled else "t")),
            },
            title=either("Paths:", say("Paths of the mediation model")),
            notes=[paper_only(say("N = {}.", self._effects.n))],
            level=self.level,
            stars=True,
            not_in_console=["conf_low"],
        )

    def _effects_table(self) -> Table:
        table = self._table.drop(columns=["statistic", "df", "fmi"], errors="ignore").dropna(axis=1, how="all")
        columns: dict[str, Any] = in_order(table, "p_value", "std_partial", "std_all", "proportion")
        columns["effect"] = [either(effect.name, self._short_name(effect)) for effect in self._effects.estimates]
        if "contrast" in columns:
            columns["contrast"] = [self._contrast(effect) for effect in self._effects.estimates]
        if self._moderator:
            columns["moderator"] = [self._setting(effect) for effect in self._effects.estimates]
        notes = [self._interval_note(), self._test_note()]
        proportions = self._table["proportion"]
        if ((proportions < 0) | (proportions > 1)).any():
            notes.append(_OPPOSITE_SIGNS)
        headings = {**_HEADINGS, "contrast": self._named(self._x), "moderator": self._named(self._moderator or "")}
        title = say("Effects of {} on {}", self._label(self._x), self._label(self._plan.y))
        return tabulate(
            columns,
            headings,
            meanings=dict.fromkeys(("std_partial", "std_all", "proportion"), "statistic"),
            title=either("Effects:", title),
            notes=[*notes, *self.notes, _CAUTION],
            level=self.level,
            not_in_paper=["std_partial"] if "std_all" in columns else [],
        )

    def _statements(self) -> list[Statement]:
        statements = []
        for effect, row in zip(self._effects.estimates, self._table.to_dict("records"), strict=True):
            figures = apa.with_interval(row["estimate"], row["conf_low"], row["conf_high"], self.level)
            sentence = say("The {} was {}.", self._description(effect), figures)
            statements.append(Statement(sentence, figures, [effect.name, effect.kind, *effect.route]))
        return statements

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
                labels[name] = self._label(name)
            text = paper_string(apa.starred(row["estimate"], row["p_value"], row["std_error"]))
            arrows.append(Arrow(row["term"], row["response"], text))
        adjustment = f", adjusted for {', '.join(map(self._label, hidden))}" if hidden else ""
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
        if self._is_pooled:
            return note + say(", drawn within each imputation and widened by the differences between them.")
        return note + say(". The effects' errors are from the same draws, but their p-values are not.")

    def _test_note(self) -> str:
        """Say which test gives each effect its p-value."""
        effects = self._effects
        if self._is_pooled:
            return say("Errors and t tests are pooled, from those of the delta method for an indirect effect.")
        if effects.is_probit and effects.total_is_least_squares:
            t_tests = "The total effect has a least-squares t test"
        elif effects.is_probit:
            return say("The effects have z tests by the delta method (Sobel's test, for an indirect effect).")
        elif effects.total_is_least_squares:
            t_tests = "Direct and total effects have least-squares t tests"
        else:
            t_tests = "Direct effects have least-squares t tests"
        return say(f"{t_tests}; the others have z tests by the delta method (Sobel's test).")

    def _description(self, effect: Effect) -> str:
        """Return the words that name an effect in a sentence."""
        if effect.kind == "index":
            words = "index of moderated mediation"
        else:
            words = f"{effect.kind} effect of {self._labels[self._x]} on {self._labels[self._plan.y]}"
        if contrast := self._contrast(effect):
            words += " (" + contrast + ")"
        words += self._through(effect)
        if setting := self._setting(effect):
            words += say(" at {} = {}", self._label(self._moderator or ""), setting)
        return words

    def _through(self, effect: Effect) -> str:
        """Name an indirect effect's mediators. One that is not specific to a route passes through them all."""
        if effect.route:
            return " through " + " and then ".join(map(self._label, effect.route))
        if effect.kind in ("direct", "total"):
            return ""
        mediators = [self._label(name) for name in self._plan.mediators]
        return say(" through {}{}", series(mediators), " together" if len(mediators) > 1 else "")

    def _short_name(self, effect: Effect) -> str:
        kind = "Index of moderated mediation" if effect.kind == "index" else effect.kind.capitalize()
        if effect.kind == "indirect" and not effect.route and len(self._plan.mediators) > 1:
            return "Indirect, in all"
        return kind + self._through(effect)

    def _setting(self, effect: Effect) -> str:
        if isinstance(effect.setting, str):
            return apa.level_name(effect.setting)
        if np.isnan(effect.setting):
            return ""
        value = apa.fixed(effect.setting, apa.decimals_alone(float(np.std(self._numeric_settings))))
        if not self._has_usual_settings or len(self._numeric_settings) != len(apa.AROUND_THE_MEAN):
            return value
        return either(value, apa.beside_the_mean(value, self._numeric_settings.index(effect.setting)))

    @cached_property
    def _numeric_settings(self) -> list[float]:
        settings = (effect.setting for effect in self._effects.estimates)
        return sorted({setting for setting in settings if not isinstance(setting, str) and not np.isnan(setting)})

    def _contrast(self, effect: Effect) -> Text:
        contrast = self._plan.x[effect.x]
        return either(contrast, contrast.replace(" - ", " vs. "))

    def _label(self, name: str) -> str:
        """Return a column's label. That of a product is made of its parts'."""
        if name in self._labels:
            return self._labels[name]
        parts = [part.partition(": ") for part in name.split(" × ")]  # A factor's column is "name: level".
        return " × ".join(self._labels.get(column, column) + colon + level for column, colon, level in parts)

    def _named(self, name: str) -> Text:
        return either(name, self._label(name))
