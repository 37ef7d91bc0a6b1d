"""The result of `repeated_anova`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Meaning
from lineal.display.statements import Prose, Statement, labelled, stated
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, one_row, records, tidy_frame
from lineal.errors import require_choice, require_proportion
from lineal.formula.labels import named_term, variable_label
from lineal.formula.syntax import Node
from lineal.formula.terms import Term
from lineal.models.core.anova_table import DENOMINATOR_DF, Anova, EffectColumn
from lineal.models.core.capabilities import RepeatedMeasures
from lineal.models.core.fit import Fit
from lineal.models.marginal.grid import Grid
from lineal.models.marginal.predicted_grid import PredictedGrid
from lineal.models.marginal.within_subjects import bars_note, default_factors, with_within_subject_limits
from lineal.models.repeated import wording
from lineal.models.repeated.cell_means import CellMeansModel
from lineal.models.repeated.layout import Layout
from lineal.models.repeated.strata import Correction, Stratum, TermTest
from lineal.options import Names, as_list
from lineal.prose import Run, either, join, of_runs, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Bars: TypeAlias = Literal["within", "between", "none"]

_HEADINGS = {
    "term": paper_only("Source"),
    "df_residual": DENOMINATOR_DF,
    "mse": of_runs([Run("MSE", "italic")]),
    "statistic": either("F value", say("F")),
    "p_value": either("Pr(>F)", say("p")),
    "partial_eta_squared": say("Partial η²"),
    "generalized_eta_squared": either("Gen. η²", say("Generalised η²")),
}
_SPHERICITY_HEADINGS = {
    "term": paper_only("Source"),
    "statistic": say("Mauchly's W"),
    "chisq": either("Chisq", say("χ²")),
    "gg_epsilon": either("GG ε", "Greenhouse–Geisser ε"),
    "hf_epsilon": either("HF ε", "Huynh–Feldt ε"),
}
_SHARES: dict[str, Meaning] = {"partial_eta_squared": "bounded", "generalized_eta_squared": "bounded"}


@dataclass(frozen=True, eq=False, repr=False)
class RepeatedAnova(Fit):
    """The table of a repeated-measures ANOVA. `emmeans` follows it up, and `report` writes the whole analysis.

    Attributes:
        formula: The formula as it was given.
        call: The code that gives this fit.
        correction: The correction of the degrees of freedom.
    """

    formula: str
    call: str
    correction: Correction
    _layout: Layout
    _strata: Mapping[Term, Stratum]
    _tests: Sequence[TermTest]
    _observed: Sequence[Node]
    _doubts: Sequence[str]

    title = wording.TITLE

    @property
    def n(self) -> int:
        """The number of subjects used."""
        return self._layout.n_subjects

    @property
    def within(self) -> list[str]:
        """The factors that vary within subjects."""
        return [node.label for node in self._layout.roles.within]

    @property
    def between(self) -> list[str]:
        """The factors that vary between subjects."""
        return [node.label for node in self._layout.roles.between]

    @property
    def covariates(self) -> list[str]:
        """The numeric predictors, which are constant within each subject."""
        return [node.label for node in self._layout.roles.covariates]

    @property
    def incomplete(self) -> list[str]:
        """The subjects that were left out for missing values."""
        return list(self._layout.cells.incomplete)

    @property
    def mixed_formula(self) -> str:
        """The formula with which `lmer` would use the incomplete subjects too, on data in long form."""
        return wording.mixed_formula(self._layout)

    @property
    def notes(self) -> list[str]:
        return [wording.roles_note(self._layout), *self._data_notes]

    @property
    def _data_notes(self) -> list[str]:
        layout = self._layout
        return [*layout.measurements.notes, *wording.averaging_note(layout), *self._doubts]

    @cached_property
    def _columns(self) -> Columns:
        tests = self._tests
        sumsq = np.array([each.sumsq for each in tests])
        error = np.array([each.stratum.sumsq if each.stratum.has_error else np.nan for each in tests])
        df_residual = np.array([each.test.df_residual for each in tests])
        # Olejnik and Algina's total has all the variation among people: the errors, and the measured variables' terms.
        is_observed = np.array([not set(each.term).isdisjoint(self._observed) for each in tests])
        among_people = sum(stratum.sumsq for stratum in self._strata.values()) + sumsq[is_observed].sum()
        return {
            "term": [named_term(each.term, self._layout.labels) for each in tests],
            "df": np.array([each.test.df for each in tests]),
            "df_residual": df_residual,
            "sumsq": sumsq,
            "sumsq_error": error,
            "mse": error / df_residual,
            "statistic": np.array([each.test.statistic for each in tests]),
            "p_value": np.array([each.test.p_value for each in tests]),
            "epsilon": np.array([each.stratum.epsilon for each in tests]),
            "partial_eta_squared": sumsq / (sumsq + error),
            "generalized_eta_squared": sumsq / (among_people + np.where(is_observed, 0, sumsq)),
        }

    def tidy(self) -> pd.DataFrame:
        """Return a row for each term. `df`, `df_residual` and `mse` are corrected by the factor `epsilon`."""
        return tidy_frame(self._columns)

    def glance(self) -> pd.DataFrame:
        """Return the numbers of subjects used and left out, of each one's cells, and of the observations in them."""
        cells = self._layout.cells
        counts = {"n": self.n, "n_incomplete": len(cells.incomplete), "n_cells": cells.counts.shape[1]}
        return one_row({**counts, "n_observations": int(cells.counts.sum())})

    @cached_property
    def _sphericity_columns(self) -> Columns:
        measured = {term: stratum.sphericity for term, stratum in self._strata.items() if stratum.sphericity}
        return {
            "term": [named_term(term, self._layout.labels) for term in measured],
            "statistic": np.exp([each.log_w for each in measured.values()]),
            "chisq": np.array([each.chi_squared for each in measured.values()]),
            "df": np.array([each.df for each in measured.values()], int),
            "p_value": np.array([each.p_value for each in measured.values()]),
            "gg_epsilon": np.array([each.greenhouse_geisser for each in measured.values()]),
            "hf_epsilon": np.array([each.huynh_feldt for each in measured.values()]),
        }

    @property
    def sphericity(self) -> pd.DataFrame:
        """Mauchly's W with its test, and both estimates of ε, for each within-subject term of more than one df.

        A term's row holds for its interactions with between-subject terms too.
        """
        return tidy_frame(self._sphericity_columns)

    def _sphericity_table(self) -> list[Table]:
        columns = self._sphericity_columns
        if not columns["term"]:
            return []
        notes = []
        if np.isnan(columns["statistic"]).any():
            notes.append("Mauchly's test needs more subjects than contrasts, and no contrast that others determine.")
        meanings: dict[str, Meaning] = {"chisq": "statistic"}
        meanings |= dict.fromkeys(("statistic", "gg_epsilon", "hf_epsilon"), "index")
        title = either("Sphericity:", say("Tests of sphericity"))
        return [
            tabulate(columns, _SPHERICITY_HEADINGS, meanings=meanings, title=title, notes=notes, marks_missing=True)
        ]

    def _table(self) -> list[Block]:
        layout = self._layout
        notes: list[str] = [either(f"{self.n:,} subjects. Type III tests.", say("N = {}. Type III tests.", self.n))]
        if self._sphericity_columns["term"]:
            notes.append(wording.correction_note(self.correction))
        notes += [*wording.covariates_note(layout), wording.observed_note(self._observed, layout)]
        shown = ["term", "df", "df_residual", "mse", "statistic", "p_value", *_SHARES]
        table = tabulate(
            {name: self._columns[name] for name in shown},
            _HEADINGS,
            meanings={"mse": "estimate", **_SHARES},
            notes=[*notes, *self.notes],
            marks_missing=True,
        )
        title = say("Repeated-measures ANOVA for {}", variable_label(layout.response, layout.labels))
        return [Heading(either(f"Repeated-measures ANOVA: {self.formula}", title)), table]

    def blocks(self) -> list[Block]:
        return [*self._table(), *self._sphericity_table()]

    def apa(self, term: str | None = None) -> Prose:
        """Return the design and each term's test in APA style, or the figures of one term, or of "sphericity"."""
        for each, name in zip(self._tests, self._columns["term"], strict=True):
            if sorted(str(term).split(":")) == sorted(node.label for node in each.term):
                term = str(name)
                break
        return stated(self._statements(), term)

    def _introduction(self) -> list[Statement]:
        layout = self._layout
        sentences = [wording.design_sentence(layout), *wording.averaging_note(layout), *wording.incomplete_note(layout)]
        statements = [Statement(join(" ", sentences))]
        sphericity = wording.sphericity_sentence(layout, self._strata, self.correction)
        if sphericity:
            statements.append(Statement(sphericity, sphericity, ["sphericity"]))
        return statements

    def _statements(self) -> list[Statement]:
        statements = self._introduction()
        for row in records(self._columns):
            figures = say("no test, as it has no error variance")
            if not math.isnan(row["statistic"]):
                figures = say(
                    "{}, partial η² = {}, generalised η² = {}",
                    apa.test("F", row["statistic"], row["p_value"], row["df"], row["df_residual"]),
                    apa.bounded(row["partial_eta_squared"]),
                    apa.bounded(row["generalized_eta_squared"]),
                )
            statements.append(labelled(row["term"], figures))
        return statements

    @cached_property
    def _repeated_measures(self) -> RepeatedMeasures:
        layout = self._layout
        model = CellMeansModel(layout.crossed(), layout, self.correction, self._data_notes, self.call)
        place = {each.term: position for position, each in enumerate(self._tests)}
        order = [place[layout.as_typed(term)] for term in model.problem.terms.terms]
        columns: dict[str, Any] = {name: [values[j] for j in order] for name, values in self._columns.items()}
        effect = EffectColumn("partial η²", np.array(columns["partial_eta_squared"]), is_share=True)
        return RepeatedMeasures(
            model=model,
            within=layout.model.frame.columns_behind(name for node in layout.roles.within for name in node.names()),
            tests=Anova(self.title, columns, "F", np.array(columns["df_residual"]), [], effect=effect),
            introduction=self._introduction(),
            table=self._table(),
            checks=self._sphericity_table(),
        )

    def _offer(self, kind: object) -> object:
        return self._repeated_measures if kind is RepeatedMeasures else None

    def plot(
        self,
        x: str | None = None,
        *,
        by: Names = None,
        bars: Bars = "within",
        points: bool = False,
        level: float = 0.95,
    ) -> "Figure":
        """Draw the means along `x`, with lines for the first factor in `by` and panels for a second.

        By default these are the first within-subject factor and up to two others, and the rest are averaged over.
        The `bars` are intervals for comparing means "within" subjects, by Cousineau and Morey's method, or each mean's
        own interval, for comparing "between" them, or "none". `points` adds the subjects' own cell means.
        """
        from lineal.models.marginal.plots import captioned, lines

        require_choice("bars", bars, get_args(Bars))
        require_proportion("level", level)
        measures = self._repeated_measures
        grid = Grid(measures.model)
        if x is None and by is None:
            names = default_factors(grid, measures.within)
        else:
            others = [grid.variable(name).name for name in as_list(by)]
            names = [x or next((name for name in measures.within if name not in others), measures.within[0]), *others]
        means = PredictedGrid.along(grid, names, grid.scale, level)
        if bars == "none":
            return lines(means, points=points, bands=False)
        within = measures.within if bars == "within" else []
        figure = lines(with_within_subject_limits(means, within), points=points)
        return captioned(figure, bars_note(means, within))
