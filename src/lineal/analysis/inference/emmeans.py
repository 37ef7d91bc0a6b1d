"""Estimated marginal means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from lineal.analysis.inference.comparisons import Comparisons, FamilyAdjustment, compared
from lineal.analysis.inference.contrast_weights import ContrastMethod
from lineal.analysis.inference.joint_tests import JointTests, joint_tests
from lineal.analysis.requirements import require_means
from lineal.display.blocks import Block, Heading
from lineal.display.tabulate import tabulate
from lineal.errors import LinealError
from lineal.formula.labels import named_listing
from lineal.formula.parse import parse_formula
from lineal.formula.terms import expand
from lineal.models.core.capabilities import ResponseSpread
from lineal.models.core.component import Component, component_of
from lineal.models.core.fit import Fit
from lineal.models.core.wording import level_note
from lineal.models.marginal.grid import Averaging, Grid, Settings, crossed
from lineal.models.marginal.predicted_grid import ScaleName, chosen_scale, keyed, keyed_table, with_df_if_varying
from lineal.models.marginal.predictions import PredictionPlot, Predictions
from lineal.numerics.distributions.multiplicity import Adjustment
from lineal.options import Names, as_list
from lineal.prose import console_only, either, join, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def variable_names(grid: Grid, given: Names) -> list[str]:
    """Return the variables in a name, a term such as "a:b" or "factor(cyl)", or a list of these."""
    names = []
    for text in as_list(given):
        if text not in grid.variables and any(sign in str(text) for sign in ":*+`"):
            names += [node.label for node in expand(parse_formula(f"~ {text}")).variables]
        else:
            names.append(text)
    return list(dict.fromkeys(grid.variable(name).name for name in names))


def cell_names(grid: Grid, settings: Settings) -> list[str]:
    written = [grid.variables[name].in_words(values, briefly=True) for name, values in settings.items()]
    if len(written) == 1:
        return written[0]
    return [either(":".join(cell), say("({})", join(", ", cell))) for cell in zip(*written, strict=True)]


@dataclass(frozen=True, eq=False, repr=False)
class MarginalMeans(Predictions):
    """The result of `emmeans`. The variables in `by`, which come last, divide the means into families."""

    by: Sequence[str] = ()

    def tidy(self) -> pd.DataFrame:
        return keyed(self.grid, *self._rows({**self.columns, "df": self.df}))

    @property
    def _compared(self) -> list[str]:
        return [name for name in self.values if name not in self.by]

    @property
    def notes(self) -> list[str]:
        return [*self.grid.notes(list(self.values)), *self.interaction_note, *self.grid.fit.notes]

    @property
    def interaction_note(self) -> list[str]:
        """A sentence on any other variables that the model lets change the effect."""
        grid = self.grid
        notes: list[str] = []
        others = [name for name in grid.variables if name not in self.values]
        moderators = [
            other
            for other in others
            if any(grid.together(other, name) and not grid.is_nested(other, name) for name in self._compared)
        ]
        if moderators:
            names = named_listing(grid.variables[name].named for name in moderators)
            advice = console_only("; consider by=")
            notes.append(say("The effect depends on {}, through an interaction{}.", names, advice))
        return notes

    def blocks(self) -> list[Block]:
        notes: list[str] = [level_note(self.level)]
        if self.scale.name:
            notes.append(f"Back-transformed from the {self.scale.name} scale.")
        settings, columns = self._rows({**self.columns, "df": self.df})
        table = tabulate(
            with_df_if_varying(columns, self.grid),
            {"estimate": "Probability" if self.grid.has_probabilities else either("Mean", say("M"))},
            notes=[*notes, *self.doubts, *self.notes],
            level=self.level,
            marks_missing=True,
        )
        return [Heading(self.title), keyed_table(self.grid, settings, table)]

    @property
    def title(self) -> str:
        is_adjusted = len(self.grid.variables) > len(self.values)
        if self.grid.has_probabilities:
            return say("Adjusted {}" if is_adjusted else "Predicted {}", self.subject)
        kind = say("Adjusted means") if is_adjusted else either("Adjusted means", say("Means"))
        return say("{} of {}", kind, self.subject)

    def plot(self, kind: PredictionPlot = "lines", *, points: bool = True, bands: bool = True) -> "Figure":
        """Draw the means with error bars, over the data's `points`."""
        if len(self.values) > 3:
            raise LinealError("The plot shows up to three variables. Name fewer.")
        return super().plot(kind, points=points, bands=bands)

    def contrast(
        self, method: ContrastMethod = "pairwise", *, adjust: FamilyAdjustment | None = None, reference: object = None
    ) -> Comparisons:
        """Compare the means within each `by` group: "pairwise", with a "control", "consecutive", "poly", or by weights.

        Weights are {"name": [-1, 1, 0]} or {"name": {"a": -1, "b": 1}}. The control is the first level or `reference`.
        `adjust` is "tukey" for all pairs, "dunnett" for a control, "holm", "bonferroni", "fdr" or "none".
        On a log or logit scale, contrasts are ratios.
        """
        settings = crossed(self.values)
        spread = self.grid.fit.capability(ResponseSpread)
        return compared(
            self.grid,
            self.rows,
            cell_names(self.grid, crossed({name: self.values[name] for name in self._compared})),
            crossed({name: self.values[name] for name in self.by}),
            method,
            adjust=adjust,
            level=self.level,
            title=say("Comparisons of {}", self.subject),
            notes=self.notes,
            reference=reference,
            scale=self.scale,
            exists=self.grid.exists(settings),
            sd=None if spread is None else spread.sd,
        )

    def pairs(self, *, adjust: FamilyAdjustment = "tukey") -> Comparisons:
        """Compare each mean with each other in its `by` group."""
        return self.contrast("pairwise", adjust=adjust)

    def joint_tests(self, *, adjust: Adjustment = "none") -> JointTests:
        """Test the term's main effects and interactions in each `by` group, which are its simple effects.

        `adjust` is "none", "holm", "bonferroni" or "fdr", over all the tests.
        """
        return joint_tests(self, self.by, adjust, self.notes)


def emmeans(
    fit: Fit,
    term: str | Sequence[str],
    *,
    by: Names = None,
    at: Mapping[str, Any] | None = None,
    weights: Averaging = "equal",
    scale: ScaleName = "response",
    component: Component | None = None,
    level: float = 0.95,
) -> MarginalMeans:
    """Give the model's means at each level of `term`, with covariates at their means or `at` given values.

    Other factors are averaged with "equal" or "proportional" `weights`. A logged response or a glm's link is
    back-transformed unless `scale="link"`. The result's `contrast` and `pairs` compare the means.

    An ordinal or multinomial fit gives each outcome's probability. Its link's scale is the latent variable, or the
    log odds against the reference outcome. A zero-inflated fit gives the mean count, or that of one `component`: the
    "count" part's mean, or the "zero" part's probability of a structural zero.

    >>> means = li.emmeans(li.lm("cty ~ drv + displ", li.dataset("mpg")), "drv")
    >>> means.pairs().tidy()["contrast"].tolist()
    ['f - 4', 'r - 4', 'r - f']
    """
    model = component_of(require_means(fit, "emmeans"), component)
    grid = Grid(model, at, weights, on_link=scale == "link", averages_means=True)
    groups = variable_names(grid, by)
    names = [name for name in variable_names(grid, term) if name not in groups]
    grid.ties.require_together([*names, *groups, *grid.given])
    if not names:
        raise LinealError("Name a term whose means to give, other than those in by=.")
    variables = grid.with_outcome([*names, *groups])
    values = {name: grid.typical(grid.variables[name]) for name in variables}
    means = MarginalMeans.at_values(grid, values, chosen_scale(grid, scale), level)
    return replace(means, by=variables[len(names) :])
