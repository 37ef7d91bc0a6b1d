"""The values of a moderator at which an effect is significant (Johnson and Neyman, 1936)."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from lineal.analysis.effects.conditional import ConditionalEffect
from lineal.analysis.effects.curves import as_polynomial
from lineal.analysis.effects.significance_curve import Region, SignificanceCurve
from lineal.analysis.requirements import require_means, require_one_scale
from lineal.display import apa
from lineal.display.blocks import Block, Heading, Paragraph
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import tabulate
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.models.core.fit import Fit
from lineal.models.marginal.grid import Grid
from lineal.models.marginal.variable import Variable
from lineal.prose import Text, capitalised, either, join, paper_only, paper_string, say, series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DIFFERENCES = 15
_HEADINGS = {
    "from": "From",
    "to": "To",
    "effect": "Significant effect",
    "share": "% of data",
    "contrast": paper_only("Contrast"),
}


@dataclass(frozen=True, eq=False, repr=False)
class JohnsonNeyman(Result):
    """The result of `johnson_neyman`."""

    effect: ConditionalEffect
    moderator: Variable
    curves: list[SignificanceCurve]

    def _table(self, rows: list[tuple[Any, ...]], names: tuple[str, ...]) -> pd.DataFrame:
        """Each row begins with its difference's name, which is left out for a slope."""
        columns = {name: [row[i] for row in rows] for i, name in enumerate(("contrast", *names))}
        if not self.effect.labels:
            del columns["contrast"]
        return tidy_frame(columns)

    def tidy(self) -> pd.DataFrame:
        """Return a row for each bound: on which side the effect is `significant`, and the `share` of the data there."""
        low, high = self.moderator.range
        rows = []
        for curve in self.curves:
            sides = itertools.pairwise(curve.regions)
            for bound, critical, (below, above) in zip(curve.bounds, curve.critical(curve.bounds), sides, strict=True):
                side = "above" if below.effect == "none" else "below"
                region = above if side == "above" else below
                rows.append(
                    (curve.label, bound, side, region.effect, region.share, bool(low <= bound <= high), critical)
                )
        return self._table(rows, ("bound", "significant", "effect", "share", "in_range", "critical"))

    @property
    def regions(self) -> pd.DataFrame:
        """The stretches between the bounds. The effect is "positive", "negative" or "none" (not significant)."""
        rows = [
            (curve.label, region.start, region.stop, region.effect, region.share)
            for curve in self.curves
            for region in curve.regions
        ]
        return self._table(rows, ("from", "to", "effect", "share"))

    def _value(self, z: float) -> Text:
        return apa.fixed(z, apa.decimals_alone(self.moderator.sd))

    def _region_words(self, region: Region) -> Text:
        low, high = self.moderator.range
        if region.start <= low:
            where = say("below {}", self._value(region.stop))
        elif region.stop >= high:
            where = say("above {}", self._value(region.start))
        else:
            where = say("between {} and {}", self._value(region.start), self._value(region.stop))
        return say(
            "{} for {} {} ({} of the data)", region.effect, self.moderator.label, where, apa.percent(region.share)
        )

    def _statement(self, curve: SignificanceCurve) -> Statement:
        low, high = self.moderator.range
        label = self.moderator.label
        span = say("{} to {}", self._value(low), self._value(high))
        observed = [region for region in curve.regions if region.stop > low and region.start < high]
        if len(observed) > 1:
            significant = series([self._region_words(region) for region in observed if region.effect != "none"])
            words = say("significantly {}, within an observed range of {}", significant, span)
        elif observed[0].effect == "none":
            words = say("not significant anywhere in the observed range of {}, {}", label, span)
        else:
            words = say("significantly {} throughout the observed range of {}, {}", observed[0].effect, label, span)

        sentence = say("The {} was {}.", self.effect.subject(curve.label), words)
        outside = [self._value(bound) for bound in curve.bounds if not low <= bound <= high]
        if len(outside) == 1:
            sentence += say(" The bound at {} lies outside the data.", outside[0])
        elif outside:
            sentence += say(" The bounds at {} lie outside the data.", series(outside))
        if not len(curve.bounds):
            sentence += " There is no bound." if curve.has_closed_form else " There is no bound in that range."
        return Statement(sentence, words, [str(curve.label or self.effect.x.name), self.effect.x.name])

    def _statements(self) -> list[Statement]:
        return list(map(self._statement, self.curves))

    def blocks(self) -> list[Block]:
        first = self.curves[0]
        control = "with the false discovery rate controlled" if first.controls_fdr else "at each value on its own"
        alpha = f"{1 - first.level:.3g}"
        notes = [
            say("Tested at α = {}, {}.", either(alpha, alpha.removeprefix("0")), control),
            *self.effect.scale_note(),
            *self.effect.notes([self.moderator.name]),
        ]
        columns: dict[str, Any] = {str(name): values for name, values in self.regions.items()}
        columns["share"] = 100 * columns["share"]
        if self.effect.labels:
            columns["contrast"] = [curve.label for curve in self.curves for _ in curve.regions]
        return [
            Heading(say("Johnson-Neyman regions for the {} by {}", self.effect.name, self.moderator.label)),
            tabulate(columns, _HEADINGS, meanings={"share": "percent"}, notes=notes),
            Paragraph(join("\n", (statement.sentence for statement in self._statements()))),
        ]

    def plot(self, *, bands: bool = True) -> "Figure":
        """Draw the effect along the moderator, with `bands` for its interval, in colour where it is significant."""
        from matplotlib.lines import Line2D

        from lineal.display.plots import style

        count = len(self.curves)
        with style.panels(count, size=(5.4, 3.4) if count == 1 else (3.1, 3.1)) as (figure, panels):
            for axes, curve in zip(panels, self.curves, strict=True):
                _draw_curve(axes, curve, bands)
            keys = {
                "Significant": Line2D([], [], color=style.BLUE),
                "Not significant": Line2D([], [], color=style.GREY, ls=":"),
                "Observed range": Line2D([], [], color="black", lw=2.5),
            }
            figure.legend(keys.values(), keys.keys(), loc="outside lower center", ncols=3)
        return figure


def _draw_curve(axes: Any, curve: SignificanceCurve, has_band: bool) -> None:
    from lineal.display.plots import diagnostics, style

    low, high = curve.moderator.range
    padding = (high - low) * 0.12 if curve.has_closed_form else 0
    for region in curve.regions:
        start = max(region.start, low - padding)
        stop = min(region.stop, high + padding)
        if start < stop:
            z = np.linspace(start, stop, 80)
            colour = style.GREY if region.effect == "none" else style.BLUE
            estimate, error = curve.at(z)
            margin = curve.critical(z) * error
            if has_band:
                axes.fill_between(z, estimate - margin, estimate + margin, color=colour, alpha=0.22, lw=0)
            axes.plot(z, estimate, color=colour, ls=":" if region.effect == "none" else "-")
    for bound in curve.bounds:
        if low - padding < bound < high + padding:
            axes.axvline(bound, color=style.BLUE, ls="--", lw=0.9)
            axes.text(
                bound, 1.01, paper_string(apa.value(bound)), transform=axes.get_xaxis_transform(), ha="center", size=8
            )
    diagnostics.zero_line(axes)
    axes.plot([low, high], [0, 0], color="black", lw=2.5, solid_capstyle="butt")
    axes.set(
        xlabel=style.wrapped(curve.moderator.label, 50),
        ylabel=style.wrapped(capitalised(curve.effect.subject(curve.label))),
    )


def johnson_neyman(
    fit: Fit,
    x: str,
    *,
    by: str,
    at: Mapping[str, Any] | None = None,
    adjust: Literal["none", "fdr"] = "none",
    level: float = 0.95,
) -> JohnsonNeyman:
    """Find the values of the numeric moderator `by` at which the effect of `x` becomes significant.

    `adjust="fdr"` controls the false discovery rate over the range. `at` fixes other variables. If the effect is not
    a polynomial in the moderator, as under log(z) or a spline, or if its df vary along it, bounds are sought only
    within the data.

    >>> fit = li.lm("bdi ~ stateanx * epiNeur", li.dataset("epi_bfi"))
    >>> li.johnson_neyman(fit, "epiNeur", by="stateanx").tidy()[["bound", "significant"]].round(1).tail(1)
       bound significant
    1   22.2       above
    """
    require_choice("adjust", adjust, ("none", "fdr"))
    require_proportion("level", level)
    fit = require_means(fit, "johnson_neyman")
    require_one_scale(fit, "johnson_neyman")
    grid = Grid(fit, at, on_link=True)
    effect = ConditionalEffect(grid, grid.variable(x))
    moderator = grid.variable(by)
    effect.require_moderator(moderator)
    if moderator.levels is not None:
        raise LinealError(f"'{by}' has only groups, with no values between them to search. Use simple_slopes.")
    if moderator.name in grid.given:
        raise LinealError(f"at= cannot fix '{by}', whose whole range is searched. Leave it out, or use simple_slopes.")
    if len(effect.labels) > _MOST_DIFFERENCES:
        raise LinealError(f"'{x}' has too many pairs of groups. Choose some with at={{'{x}': [...]}}.")
    powers = as_polynomial(lambda z: effect.rows({moderator.name: z}), *moderator.range)
    curves = []
    for i in range(len(effect.labels) or 1):
        curve = SignificanceCurve(
            effect, moderator, i, None if powers is None else powers[:, i], level, adjust == "fdr"
        )
        _, errors = curve.at(np.linspace(*moderator.range, 4))
        if np.isnan(errors).any():
            raise LinealError(
                f"The {effect.name} cannot be estimated, or has no errors, in this model. Drop aliased terms."
            )
        curves.append(curve)
    return JohnsonNeyman(effect, moderator, curves)
