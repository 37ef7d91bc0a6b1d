"""The values of a moderator at which an effect is significant (Johnson and Neyman, 1936)."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.effects.conditional import ConditionalEffect
from lineal.analysis.effects.curves import as_polynomial, crossings, from_unit, real_roots
from lineal.analysis.requirements import regression
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.models.core.grid import Grid, Variable
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.multiplicity import adjusted
from lineal.numerics.distributions.tails import t_critical, t_p_value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FDR_POINTS = 1001
_MOST_DIFFERENCES = 15


@dataclass(frozen=True)
class _Curve:
    """One effect along the moderator. If it is a polynomial, `terms` are its rows' coefficients."""

    effect: ConditionalEffect
    moderator: Variable
    index: int
    terms: Array | None
    level: float
    adjust: str

    def at(self, z: Array) -> tuple[Array, Array]:
        low, high = self.moderator.range
        if self.terms is None:
            rows = self.effect.rows({self.moderator.name: z})[:, self.index]
        else:
            rows = np.vander((2 * z - low - high) / (high - low), len(self.terms), increasing=True) @ self.terms
        estimate, error = self.effect.fit.estimates.combine(rows[:, :-1])
        return estimate + rows[:, -1], error

    @cached_property
    def critical(self) -> float:
        """For FDR control, by Benjamini and Hochberg's rule over the range (Esarey and Sumner, 2018)."""
        df, alpha = self.effect.fit.estimates.df, 1 - self.level
        if self.adjust == "fdr":
            estimate, error = self.at(np.linspace(*self.moderator.range, _FDR_POINTS))
            discoveries = int((adjusted(t_p_value(estimate / error, df), "fdr") <= alpha).sum())
            alpha *= max(discoveries, 1) / _FDR_POINTS
        return float(t_critical(1 - alpha, df))

    def margin(self, z: Array) -> Array:
        estimate, error = self.at(z)
        return np.asarray(np.abs(estimate) - self.critical * error)

    @cached_property
    def bounds(self) -> Array:
        """The roots of estimate² − critical² × variance."""
        if self.terms is None:
            return crossings(self.margin, *self.moderator.range)
        estimates = self.effect.fit.estimates
        mean, spreads = self.terms[:, :-1] @ estimates.coef + self.terms[:, -1], self.terms[:, :-1] @ estimates.root
        form = np.fliplr(np.outer(mean, mean) - self.critical**2 * spreads @ spreads.T)
        coefficients = np.array([form.trace(k) for k in range(len(form) - 1, -len(form), -1)])
        return from_unit(real_roots(coefficients), *self.moderator.range)

    @cached_property
    def regions(self) -> list[dict[str, Any]]:
        low, high = self.moderator.range
        edges = [low, *self.bounds, high] if self.terms is None else [-math.inf, *self.bounds, math.inf]
        reach = max(high - low, np.abs(self.bounds - low).max(initial=0))
        stops = np.clip(edges, low - 2 * reach, high + 2 * reach)
        probes = (stops[1:] + stops[:-1]) / 2
        below = np.array([0, *self.moderator.shares_below(self.bounds), 1])
        return [
            {
                "from": start,
                "to": stop,
                "effect": "none" if margin <= 0 else "positive" if estimate > 0 else "negative",
                "share": count,
            }
            for (start, stop), margin, estimate, count in zip(
                itertools.pairwise(edges), self.margin(probes), self.at(probes)[0], np.diff(below), strict=True
            )
        ]


@dataclass(frozen=True, eq=False, repr=False)
class JohnsonNeyman(Result):
    """The result of `johnson_neyman`."""

    effect: ConditionalEffect
    moderator: Variable
    curves: list[_Curve]

    def _table(self, rows: list[list[dict[str, Any]]], keys: tuple[str, ...]) -> pd.DataFrame:
        labels = {"contrast": [label for label, each in zip(self.effect.labels, rows, strict=False) for _ in each]}
        return tidy_frame(
            (labels if self.effect.labels else {}) | {key: [row[key] for each in rows for row in each] for key in keys}
        )

    def tidy(self) -> pd.DataFrame:
        """A row for each bound: on which side the effect is `significant`, and the `share` of the data there."""
        (low, high), rows = self.moderator.range, []
        for curve in self.curves:
            sides = [
                ("below", left) if left["effect"] != "none" else ("above", right)
                for left, right in itertools.pairwise(curve.regions)
            ]
            rows.append(
                [
                    {
                        **region,
                        "bound": bound,
                        "significant": side,
                        "in_range": bool(low <= bound <= high),
                        "critical": curve.critical,
                    }
                    for bound, (side, region) in zip(curve.bounds, sides, strict=True)
                ]
            )
        return self._table(rows, ("bound", "significant", "effect", "share", "in_range", "critical"))

    @property
    def regions(self) -> pd.DataFrame:
        """The stretches between the bounds. The effect is "positive", "negative" or "none" (not significant)."""
        return self._table([curve.regions for curve in self.curves], ("from", "to", "effect", "share"))

    def _subject(self, curve: _Curve) -> str:
        labels = self.effect.labels
        return f"difference {labels[curve.index]} in {self.effect.x.label}" if labels else self.effect.name

    def _sentence(self, curve: _Curve) -> str:
        (low, high), name = self.moderator.range, self.moderator.label
        seen, span = (
            [r for r in curve.regions if r["to"] > low and r["from"] < high],
            f"{apa.value(low)} to {apa.value(high)}",
        )
        if len(seen) == 1:
            how = (
                "not significant anywhere in"
                if seen[0]["effect"] == "none"
                else f"significantly {seen[0]['effect']} throughout"
            )
            words = f"{how} the observed range of {name}, {span}"
        else:
            parts = []
            for region in (region for region in seen if region["effect"] != "none"):
                start, stop = apa.value(region["from"]), apa.value(region["to"])
                where = (
                    f"below {stop}"
                    if region["from"] <= low
                    else f"above {start}"
                    if region["to"] >= high
                    else f"between {start} and {stop}"
                )
                parts.append(
                    f"{region['effect']} for {name} {where} ({numbers.percent(round(region['share'], 3))} of the data)"
                )
            words = f"significantly {' and '.join(parts)}, within an observed range of {span}"
        outside = [apa.value(bound) for bound in curve.bounds if not low <= bound <= high]
        rest = (
            f" The bound at {' and that at '.join(outside)} {'lies' if len(outside) == 1 else 'lie'} outside the data."
            if outside
            else ""
        )
        none = f" There is no bound{' in that range' * (curve.terms is None)}." * (not len(curve.bounds))
        return f"The {self._subject(curve)} was {words}.{rest}{none}"

    def apa(self) -> str:
        return "\n".join(map(self._sentence, self.curves))

    def blocks(self) -> list[Block]:
        first = self.curves[0]
        control = "with the false discovery rate controlled" if first.adjust == "fdr" else "at each value on its own"
        notes = [f"Tested at α = {1 - first.level:.3g}, {control}.", *self.effect.notes([self.moderator.name])]
        headings = {
            "from": "From",
            "to": "To",
            "effect": "Significant effect",
            "share": "Share of data",
            "contrast": "",
        }
        return [
            Heading(f"Johnson-Neyman regions: the {self.effect.name} by {self.moderator.label}"),
            tabulate(self.regions, headings, decimals={"share": 3}),
            Paragraph("\n".join([self.apa(), *notes])),
        ]

    def plot(self) -> "Figure":
        from matplotlib.lines import Line2D
        from matplotlib.patches import Patch

        from lineal.display.plots import diagnostics, style

        (low, high), count = self.moderator.range, len(self.curves)
        with style.panels(count, size=(5.4, 3.9) if count == 1 else (3.1, 3.1)) as (figure, panels):
            for axes, curve in zip(panels, self.curves, strict=True):
                pad = (high - low) * 0.12 * (curve.terms is not None)
                for region in curve.regions:
                    if (start := max(region["from"], low - pad)) < (stop := min(region["to"], high + pad)):
                        z, colour = (
                            np.linspace(start, stop, 80),
                            style.GREY if region["effect"] == "none" else style.BLUE,
                        )
                        estimate, error = curve.at(z)
                        axes.fill_between(
                            z,
                            estimate - curve.critical * error,
                            estimate + curve.critical * error,
                            color=colour,
                            alpha=0.22,
                            lw=0,
                        )
                        axes.plot(z, estimate, color=colour)
                for bound in curve.bounds[(curve.bounds > low - pad) & (curve.bounds < high + pad)]:
                    axes.axvline(bound, color=style.BLUE, ls="--", lw=0.9)
                    axes.text(bound, 1.01, apa.value(bound), transform=axes.get_xaxis_transform(), ha="center", size=8)
                diagnostics.zero_line(axes)
                axes.plot([low, high], [0, 0], color="black", lw=2.5, solid_capstyle="butt")
                axes.set(
                    xlabel=style.wrapped(self.moderator.label, 50), ylabel=style.wrapped(f"The {self._subject(curve)}")
                )
            keys = [
                Patch(color=style.BLUE, alpha=0.3),
                Patch(color=style.GREY, alpha=0.3),
                Line2D([], [], color="black", lw=2.5),
            ]
            figure.legend(
                keys, ["Significant", "Not significant", "Observed range"], loc="outside lower center", ncols=3
            )
        return figure


def johnson_neyman(
    fit: Any, x: str, *, by: str, at: Mapping[str, Any] | None = None, adjust: str = "none", level: float = 0.95
) -> JohnsonNeyman:
    """Find the values of the numeric moderator `by` at which the effect of `x` becomes significant.

    `adjust="fdr"` controls the false discovery rate over the range. `at` fixes other variables. If the effect is not
    a polynomial in the moderator, as under log(z) or a spline, bounds are sought only within the data.

    >>> fit = li.lm("bdi ~ stateanx * epiNeur", li.dataset("epi_bfi"))
    >>> li.johnson_neyman(fit, "epiNeur", by="stateanx").tidy()[["bound", "significant"]].round(1).tail(1)
       bound significant
    1   22.2       above
    """
    require_choice("adjust", adjust, ("none", "fdr"))
    require_proportion("level", level)
    model = regression(fit, "johnson_neyman")
    grid = Grid(model, at)
    effect, moderator = ConditionalEffect(model, grid, grid.variable(x)), grid.variable(by)
    effect.require_moderator(moderator)
    if moderator.levels is not None:
        raise LinealError(f"'{by}' has only groups, with no values between them to search. Use simple_slopes.")
    if len(effect.labels) > _MOST_DIFFERENCES:
        raise LinealError(f"'{x}' has too many pairs of groups. Choose some with at={{'{x}': [...]}}.")
    terms = as_polynomial(lambda z: effect.rows({moderator.name: z}), *moderator.range)
    curves = [
        _Curve(effect, moderator, i, None if terms is None else terms[:, i], level, adjust)
        for i in range(len(effect.labels) or 1)
    ]
    if not all((curve.at(np.linspace(*moderator.range, 4))[1] >= 0).all() for curve in curves):
        raise LinealError(
            f"The {effect.name} cannot be estimated, or has no errors, in this model. Drop aliased terms."
        )
    return JohnsonNeyman(effect, moderator, curves)
