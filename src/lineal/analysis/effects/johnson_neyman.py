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
from lineal.analysis.requirements import require_model, require_one_predictor
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.models.core.model import Model
from lineal.models.marginal.grid import Grid
from lineal.models.marginal.variable import Variable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DIFFERENCES = 15
_HEADINGS = {"from": "From", "to": "To", "effect": "Significant effect", "share": "Share of data", "contrast": ""}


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

    def _region_words(self, region: Region) -> str:
        low, high = self.moderator.range
        if region.start <= low:
            where = f"below {apa.value(region.stop)}"
        elif region.stop >= high:
            where = f"above {apa.value(region.start)}"
        else:
            where = f"between {apa.value(region.start)} and {apa.value(region.stop)}"
        share = numbers.percent(round(region.share, 3))
        return f"{region.effect} for {self.moderator.label} {where} ({share} of the data)"

    def _sentences(self, curve: SignificanceCurve) -> str:
        low, high = self.moderator.range
        span = f"{apa.value(low)} to {apa.value(high)}"
        observed = [region for region in curve.regions if region.stop > low and region.start < high]
        if len(observed) > 1:
            significant = " and ".join(self._region_words(region) for region in observed if region.effect != "none")
            words = f"significantly {significant}, within an observed range of {span}"
        elif observed[0].effect == "none":
            words = f"not significant anywhere in the observed range of {self.moderator.label}, {span}"
        else:
            words = (
                f"significantly {observed[0].effect} throughout the observed range of {self.moderator.label}, {span}"
            )
        sentences = [f"The {self.effect.subject(curve.label)} was {words}."]

        outside = [apa.value(bound) for bound in curve.bounds if not low <= bound <= high]
        if outside:
            verb = "lies" if len(outside) == 1 else "lie"
            sentences.append(f"The bound at {' and that at '.join(outside)} {verb} outside the data.")
        if not len(curve.bounds):
            sentences.append("There is no bound." if curve.has_closed_form else "There is no bound in that range.")
        return " ".join(sentences)

    def apa(self) -> str:
        return "\n".join(map(self._sentences, self.curves))

    def blocks(self) -> list[Block]:
        first = self.curves[0]
        control = "with the false discovery rate controlled" if first.controls_fdr else "at each value on its own"
        lines = [
            self.apa(),
            f"Tested at α = {1 - first.level:.3g}, {control}.",
            *self.effect.scale_note(),
            *self.effect.notes([self.moderator.name]),
        ]
        return [
            Heading(f"Johnson-Neyman regions: the {self.effect.name} by {self.moderator.label}"),
            tabulate(self.regions, _HEADINGS, decimals={"share": 3}),
            Paragraph("\n".join(lines)),
        ]

    def plot(self) -> "Figure":
        from matplotlib.lines import Line2D
        from matplotlib.patches import Patch

        from lineal.display.plots import style

        count = len(self.curves)
        with style.panels(count, size=(5.4, 3.9) if count == 1 else (3.1, 3.1)) as (figure, panels):
            for axes, curve in zip(panels, self.curves, strict=True):
                _draw_curve(axes, curve)
            keys = {
                "Significant": Patch(color=style.BLUE, alpha=0.3),
                "Not significant": Patch(color=style.GREY, alpha=0.3),
                "Observed range": Line2D([], [], color="black", lw=2.5),
            }
            figure.legend(keys.values(), keys.keys(), loc="outside lower center", ncols=3)
        return figure


def _draw_curve(axes: Any, curve: SignificanceCurve) -> None:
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
            axes.fill_between(z, estimate - margin, estimate + margin, color=colour, alpha=0.22, lw=0)
            axes.plot(z, estimate, color=colour)
    for bound in curve.bounds:
        if low - padding < bound < high + padding:
            axes.axvline(bound, color=style.BLUE, ls="--", lw=0.9)
            axes.text(bound, 1.01, apa.value(bound), transform=axes.get_xaxis_transform(), ha="center", size=8)
    diagnostics.zero_line(axes)
    axes.plot([low, high], [0, 0], color="black", lw=2.5, solid_capstyle="butt")
    axes.set(
        xlabel=style.wrapped(curve.moderator.label, 50),
        ylabel=style.wrapped(f"The {curve.effect.subject(curve.label)}"),
    )


def johnson_neyman(
    fit: Model,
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
    fit = require_model(fit, "johnson_neyman")
    require_one_predictor(fit, "johnson_neyman")
    grid = Grid(fit, at)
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
