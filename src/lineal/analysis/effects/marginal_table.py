"""Average marginal effects as a result: their table, their sentences and their plot."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from lineal.analysis.effects.average_effects import AverageEffects
from lineal.analysis.effects.marginal_request import Focus, Key
from lineal.analysis.effects.marginal_wording import Wording
from lineal.analysis.inference.comparisons import FamilyAdjustment, adjustment_note, comparison_figures, family_columns
from lineal.analysis.inference.contrast_weights import MOST_COMPARED, pair_names
from lineal.display import numbers
from lineal.display.blocks import Block, Heading
from lineal.display.columns import Stub
from lineal.display.result import Result
from lineal.display.statements import Statement, claimed, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import records, tidy_frame
from lineal.errors import LinealError, require_choice
from lineal.models.core.wording import exponentiated, level_note
from lineal.models.marginal.predicted_grid import t_heading, with_df_if_varying
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS
from lineal.prose import capitalised, either, join, paper_only, paper_string, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SERIES = 5


class Row(NamedTuple):
    """What one effect is of.

    Attributes:
        focus: The variable.
        level: The level that is compared with its reference. A slope has none.
        outcome: The outcome's position, which is 0 if the model has only one.
        place: The position of its group and setting among the keys' values.
    """

    focus: Focus
    level: str
    outcome: int
    place: int

    @property
    def stub(self) -> Stub:
        focus = self.focus
        if not focus.levels or focus.is_condition:
            return Stub(focus.term, focus.label)
        return Stub(f"{focus.term} {self.level}", self.level, focus.label, focus.levels[0])


@dataclass(frozen=True, eq=False, repr=False)
class MarginalEffects(Result):
    """The result of `marginal_effects`, or of its `differences`.

    Attributes:
        wording: How the effects are named.
        rows: What each effect is of.
        keys: The groups and settings, or the pairs of them that are compared.
        effects: The effects with their gradients.
        level: The level of the intervals.
        notes: The notes under the table. The first says what its figures are.
        adjust: For differences between groups, the adjustment within each effect's family of pairs.
    """

    wording: Wording
    rows: Sequence[Row]
    keys: Sequence[Key]
    effects: AverageEffects
    level: float
    notes: list[str]
    adjust: FamilyAdjustment | None = None

    @cached_property
    def _n_places(self) -> int:
        return len({row.place for row in self.rows})

    @cached_property
    def columns(self) -> dict[str, Array]:
        """The estimates, tests and limits. A ratio is tested, and has its interval made, on the log scale."""
        n_families = len(self.rows) // self._n_places if self.adjust else 1
        by_family = zip(*(np.split(each, n_families) for each in self.effects.tested()), strict=True)
        families = [
            family_columns(estimate, error, df, self.level, self.adjust or "none") for estimate, error, df in by_family
        ]
        columns = {key: np.concatenate([family[key] for family in families]) for key in families[0]}
        if self.wording.ratio:
            columns |= {key: exponentiated(columns[key]) for key in ("estimate", "conf_low", "conf_high")}
            columns["std_error"] = columns["std_error"] * columns["estimate"]
        return columns

    def _contrast(self, row: Row) -> str:
        if not row.focus.levels:
            return "per unit" if self.wording.ratio else "slope"
        return f"{row.level} {'/' if self.wording.ratio else '-'} {row.focus.levels[0]}"

    def tidy(self) -> pd.DataFrame:
        """Return a row for each effect. A variable of `by` or `at` named like a column ends in an underscore."""
        rows = self.rows
        names = {"term": [row.focus.term for row in rows], "contrast": list(map(self._contrast, rows))}
        if self.wording.outcomes:
            names["response"] = [self.wording.outcomes[row.outcome] for row in rows]
        for key in self.keys:
            name = f"{key.name}_" if key.name in names or key.name in self.columns else key.name
            names[name] = [key.values[row.place] for row in rows]
        return tidy_frame({**names, **self.columns})

    def _place(self, row: Row) -> str:
        """Name a row's group and setting, as in "sex = female, age = 40"."""
        if self.adjust:
            return self.keys[0].words[row.place]
        return join(", ", [say("{} = {}", key.label, key.words[row.place]) for key in self.keys])

    def _part(self, row: Row) -> str:
        """Name what tells a row from the others of the same effect."""
        outcome = self.wording.outcome_words[row.outcome : row.outcome + 1]
        return join(", ", [*outcome, self._place(row)])

    def _stub(self, row: Row) -> Stub:
        """An effect that has several outcomes or groups is a heading above them."""
        if self.keys or self.wording.outcomes:
            return Stub("", self._part(row), row.stub.in_full)
        name = f"{row.focus.term}: {self._contrast(row)}" if row.focus.levels else row.focus.term
        if len(row.focus.levels) == 2:
            return Stub(name, row.stub.in_full)
        return row.stub._replace(name=name)

    @property
    def _heading(self) -> str:
        if self.adjust:
            return "Ratio of ratios" if self.wording.ratio else "Difference"
        return self.wording.heading

    def blocks(self) -> list[Block]:
        wording = self.wording
        headings = {
            "term": paper_only("Predictor and outcome" if wording.outcomes else "Predictor"),
            "estimate": self._heading,
            "statistic": t_heading(wording.grid),
        }
        table = tabulate(
            {"term": list(map(self._stub, self.rows)), **with_df_if_varying(self.columns, wording.grid)},
            headings,
            meanings={"estimate": "ratio" if wording.ratio else "estimate"},
            notes=self.notes if self.adjust else [level_note(self.level), *self.notes],
            level=self.level,
            stars=True,
            marks_missing=True,
            units=["" if row.focus.levels else row.focus.term for row in self.rows],
            not_in_paper=["std_error"] if wording.ratio else [],
        )
        title = wording.title
        if self.adjust:
            title = say("Differences in the {} by {}", wording.subject, self.keys[0].label)
        return [Heading(title), table]

    def _statements(self) -> list[Statement]:
        rows = zip(self.rows, records(self.columns), strict=True)
        return [self._statement(row, figures) for row, figures in rows]

    def _statement(self, row: Row, columns: Mapping[str, Any]) -> Statement:
        wording = self.wording
        part = self._part(row)
        term = row.focus.term
        terms = [term, row.focus.label, row.stub.in_full, f"{term}{row.level}", str(part), paper_string(part)]
        terms.append(":".join([f"{term}{row.level}", *self._brief(row)]))
        name = self._heading.lower() if self.adjust else wording.name_of(row.focus)
        figures = comparison_figures(columns, self.level, wording.ratio, name)
        if self.adjust or np.isnan(columns["p_value"]):
            subject = say("the average effect of {} on {}", row.stub.in_full, wording.mean(row.outcome))
            if self.keys:
                subject = say("{} ({})", subject, self._place(row))
            return labelled(subject, figures, *terms)
        opening = say("at {}, on average", self._place(row)) if self.keys else say("on average")
        claim = wording.claim(row.focus, row.level, row.outcome, columns, self.level)
        return claimed(say("{}, {}", opening, claim), figures, *terms)

    def _brief(self, row: Row) -> list[str]:
        outcome = self.wording.outcomes[row.outcome : row.outcome + 1]
        return [*outcome, *(str(key.words[row.place]) for key in self.keys)]

    def differences(self, *, adjust: FamilyAdjustment = "tukey") -> "MarginalEffects":
        """Test each effect in each group of `by`, or at each value in `at`, against the same effect in the others."""
        require_choice("adjust", adjust, [*ADJUSTMENTS, "tukey"])
        count = self._n_places
        if self.adjust or not 2 <= count <= MOST_COMPARED:
            raise LinealError(
                f"Differences are between an effect's values in 2 to {MOST_COMPARED} groups. Give by= or at= to "
                "marginal_effects."
            )
        earlier, later = np.array(list(itertools.combinations(range(count), 2))).T
        sign = "/" if self.wording.ratio else "-"
        names = [join(", ", [key.words[row.place] for key in self.keys]) for row in self.rows[:count]]
        pairs = pair_names(names, earlier, later, sign)
        label = join(say(" and "), [either(key.name, key.label) for key in self.keys])
        words = [say("{}: {}", label, pair) for pair in pairs]
        starts = np.arange(0, len(self.rows), count)[:, None]
        return replace(
            self,
            rows=[row._replace(place=i) for row in self.rows[::count] for i in range(len(pairs))],
            keys=[Key("between", label, pairs, words)],
            effects=self.effects.differences((starts + earlier).ravel(), (starts + later).ravel()),
            notes=[adjustment_note(adjust, self.level, len(pairs)), *self.notes[1:]],
            adjust=adjust,
        )

    def plot(self) -> "Figure":
        """Draw a forest plot. A few outcomes or groups share each row, in different markers."""
        from lineal.display.plots.forest import Series, forest

        wording = self.wording
        marks_outcomes = 0 < len(wording.outcomes) <= _MOST_SERIES
        marks_places = not marks_outcomes and self._n_places <= _MOST_SERIES and not self.adjust
        stubs: dict[str, Stub] = {}
        series: dict[str, dict[str, tuple[float, float, float]]] = {}
        for row, columns in zip(self.rows, records(self.columns), strict=True):
            outcome = wording.outcome_words[row.outcome] if wording.outcomes else ""
            place = self._place(row)
            parts = [row.stub.in_full, "" if marks_outcomes else outcome, "" if marks_places else place]
            name = join(", ", parts)
            key = f"{row.stub.name} {name}"
            stubs[key] = Stub(key, name)
            marker = join("", [outcome if marks_outcomes else "", place if marks_places else ""])
            series.setdefault(marker, {})[key] = (columns["estimate"], columns["conf_low"], columns["conf_high"])
        subject = say("{} for {}", self._heading, wording.mean()) if wording.ratio else wording.subject
        if self.adjust and not wording.ratio:
            subject = say("difference in the {}", subject)
        label = say("{}, with\u00a0{}\u00a0CI", capitalised(subject), numbers.percent(self.level))
        drawn = [Series(name, estimates) for name, estimates in series.items()]
        return forest(list(stubs.values()), drawn, label, is_ratio=bool(wording.ratio))
