"""Models side by side, as a paper prints them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import pandas as pd

from lineal.analysis.inference.hierarchical import Hierarchy
from lineal.analysis.inference.side_by_side import Layout, SideBySide, Uncertainty, coefficient_list, side_by_side
from lineal.data.spreadsheet import to_csv
from lineal.display import apa, console, numbers
from lineal.display.blocks import Block, FooterRow
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.errors import LinealError, require_choice
from lineal.models.core.capabilities import CoefficientList
from lineal.models.core.fit import Fit
from lineal.models.core.wording import ratio_symbol
from lineal.options import refuse_unused
from lineal.prose import Text, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LayoutName: TypeAlias = Literal["compact", "full"]


@dataclass(frozen=True, eq=False, repr=False)
class ModelTable(Result):
    """The result of `table`."""

    _content: SideBySide
    _fits: list[CoefficientList]
    _names: list[str]
    _layout: Layout

    def blocks(self) -> list[Block]:
        return [self._content.table]

    def tidy(self) -> pd.DataFrame:
        """Return every model's coefficients at full precision, one under another."""
        frames = []
        for name, fit, rows in zip(self._names, self._fits, self._content.rows, strict=True):
            frames.append(rows.assign(model=name or fit.name)[["model", *rows.columns]])
        return pd.concat(frames, ignore_index=True)

    def to_csv(self) -> str:
        grid = console.grid_of(self._content.table)
        cells = [[cell.strip() for cell in row] for row in grid.rows]
        return to_csv(pd.DataFrame(cells, columns=list(map(str, grid.flat_headings()))))

    def _ratio_of(self, fit: CoefficientList) -> str:
        return fit.ratio if self._layout.exponentiate else ""

    def _statements(self) -> list[Statement]:
        statements = []
        for name, fit, rows in zip(self._names, self._fits, self._content.rows, strict=True):
            labels = {stub.name: stub.in_full for stub in fit.stubs(self._layout.labels)}
            for row in rows.to_dict("records"):
                label = say("{}, {}", name, labels[row["term"]]) if name else labels[row["term"]]
                statements.append(labelled(label, self._figures(row, self._ratio_of(fit)), row["term"]))
        return statements

    def _figures(self, row: Mapping[object, float], ratio: str) -> Text:
        symbol = ratio_symbol(ratio) if ratio else say("β" if self._layout.standardized else "b")
        estimate = apa.value(row["estimate"])
        if not math.isnan(row.get("conf_low", math.nan)):
            ends = row["conf_low"], row["conf_high"]
            estimate = apa.with_interval(row["estimate"], *ends, self._layout.level, null=1 if ratio else 0)
        words = say("{} = {}", symbol, estimate)
        return words if math.isnan(row.get("p_value", math.nan)) else say("{}, {}", words, apa.p(row["p_value"]))

    def plot(self) -> "Figure":
        """Draw a forest plot of the estimates other than the intercept, with a colour and a marker for each model."""
        from lineal.display.plots.forest import Series, forest

        ratios = {self._ratio_of(fit) for fit in self._fits}
        if "" in ratios and len(ratios) > 1:
            raise LinealError("Ratios and differences cannot share an axis. Leave out exponentiate=, or some models.")
        content = self._content
        stubs = {stub.name: stub for stub in content.stubs}
        series = []
        for name, fit, rows, places in zip(self._names, self._fits, content.rows, content.places, strict=True):
            slopes = rows[~rows["term"].isin(fit.intercepts)]
            series.append(Series.of(name, slopes.assign(term=slopes["term"].map(places))))
        terms = dict.fromkeys(term for each in series for term in each.estimates)
        ratio = ratios.pop() if len(ratios) == 1 else "ratio"
        quantity = ratio.capitalize() or ("β" if self._layout.standardized else "Estimate")
        label = f"{quantity}, with {numbers.percent(self._layout.level)} CI"
        return forest([stubs[term] for term in terms], series, label, is_ratio=bool(ratio))


def table(
    *models: Fit | Sequence[Fit] | Hierarchy,
    names: Sequence[str] | None = None,
    layout: LayoutName = "compact",
    uncertainty: Uncertainty = "se",
    stars: bool = True,
    standardized: bool = False,
    exponentiate: bool = False,
    labels: Mapping[str, str] | None = None,
    digits: int | None = None,
    level: float = 0.95,
    title: str = "",
) -> ModelTable:
    """Set fits, or the steps of `hierarchical`, side by side above their figures of fit.

    The "compact" layout gives each estimate with its "se" or its "interval". The "full" one gives b, SE, β, the
    interval and p, or under a log or logit link the ratio in place of β. `exponentiate` gives a glm's odds or rate
    ratios. `labels` rename variables or coefficients, beside the file's own labels. `digits` fixes the decimals.

    >>> cars = li.dataset("mtcars")
    >>> li.table(li.lm("mpg ~ wt", cars), li.lm("mpg ~ wt + hp", cars)).to_csv().splitlines()[2]
    'wt,-5.34***,(0.56),-3.88***,(0.63)'
    """
    require_choice("layout", layout, get_args(LayoutName))
    require_choice("uncertainty", uncertainty, get_args(Uncertainty))
    if layout == "full":
        refuse_unused("the full layout has errors, intervals and p-values", uncertainty=uncertainty != "se")
    steps = models[0] if len(models) == 1 and isinstance(models[0], Hierarchy) else None
    fits: list[CoefficientList] = []
    for given in models:
        several = given.models if isinstance(given, Hierarchy) else given
        fits += [
            coefficient_list(fit, "table") for fit in (several if isinstance(several, list | tuple) else [several])
        ]
    headings = _headings(names, len(fits), "Model" if steps is None else "Step")
    if exponentiate and not any(fit.ratio for fit in fits):
        raise LinealError("exponentiate= is for a glm with a log or logit link, and there is none. Leave it out.")

    options = Layout(layout == "full", uncertainty, stars, standardized, exponentiate, labels or {}, digits, level)
    content = side_by_side(fits, headings, replace(options, are_steps=steps is not None))
    footer = content.table.footer if steps is None else _with_changes(content, steps, stars and layout == "compact")
    shown = replace(content.table, title=title or paper_only(_title(fits, steps is not None)), footer=footer)
    return ModelTable(content._replace(table=shown), fits, headings, options)


def _headings(names: Sequence[str] | None, count: int, word: str) -> list[str]:
    numbered = [f"{word} {i + 1}" for i in range(count)] if count > 1 else [""]
    headings = list(names or numbered)
    if len(headings) != count:
        raise LinealError(
            f"table has {count} models and {len(headings)} names. Give at least one model, and a name to each."
        )
    return headings


def _title(fits: list[CoefficientList], is_hierarchy: bool) -> Text:
    kind = say("hierarchical regression" if is_hierarchy else "models")
    if len(fits) == 1:
        kind = say(fits[0].title)
    responses = {fit.response_label for fit in fits}
    if len(responses) > 1 or not fits[0].response_label:
        return say("estimates of the {}", kind)
    return say("{} predicting {}", kind, fits[0].response_label)


def _with_changes(content: SideBySide, steps: Hierarchy, has_stars: bool) -> list[FooterRow]:
    """Put each step's gain in R², and its test, after the rows of R²."""
    tests = {start: steps.change_test(step) for step, start in enumerate(content.starts)}
    gains = dict(zip(content.starts, steps.columns["r_squared_change"], strict=True))
    statistics = {}
    for start, test in tests.items():
        statistics[start] = apa.fixed(test.statistic, 2) + (apa.stars(test.p_value) if has_stars else "")
    changes = [
        FooterRow(say("ΔR²"), {start: apa.bounded(gain, 3) for start, gain in gains.items() if not math.isnan(gain)}),
        FooterRow(say(f"{steps.symbol} for the change"), statistics),
    ]
    if not has_stars:
        changes.append(FooterRow(say("p for the change"), {j: apa.p_value(test.p_value) for j, test in tests.items()}))
    footer = list(content.table.footer)
    place = 1 + sum("R²" in row.label for row in footer)
    return [*footer[:place], *(row for row in changes if row.cells), *footer[place:]]
