"""The check that each term of an ordinal model has the same effect at every threshold."""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lineal.analysis.diagnostics.category_rows import CategoryRows
from lineal.analysis.diagnostics.finding import Finding, Limits, Verdict
from lineal.analysis.inference.term_tests import term_names
from lineal.display import apa
from lineal.formula.labels import named_listing
from lineal.models.core.stubs import design_stubs
from lineal.numerics.arrays import Array
from lineal.numerics.vector_glm.score_tests import ScoreTest
from lineal.prose import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEASURE = "χ² for each case"
_LIMITS = Limits(caution=0.003, problem=0.01)
_FEWEST_CASES = 5  # A category with fewer cannot show that the thresholds on its two sides differ.
_MOST_BANDS = 8
_VERDICTS: tuple[Verdict, ...] = ("ok", "caution", "problem")


@dataclass(frozen=True)
class _TermTest:
    """`columns` are the term's positions in the design, and `p_adjusted` allows for the number of terms."""

    name: str
    columns: range
    test: ScoreTest
    statistic: float
    p_value: float
    p_adjusted: float
    size: float

    @property
    def verdict(self) -> Verdict:
        return _LIMITS.verdict(self.p_adjusted, self.size)


def parallel_slopes(rows: CategoryRows) -> Finding | None:
    """Test each term by Rao's score, against a model in which that term alone has a slope for each threshold."""
    model = rows.model
    design = rows.problem.design
    name = "proportional odds" if model.predictors[0].scale.ratio else "parallel slopes"
    bands = _bands(
        np.bincount(rows.codes, rows.weights * rows.n_cases / rows.weights.sum(), len(rows.categories.names))
    )
    if not design.widths or not bands.any():
        return None
    patterns = np.eye(bands[-1] + 1)[bands, 1:]
    tests = []
    for term, columns in zip(term_names(model), design.term_columns, strict=True):
        values = rows.block[columns]
        # Centring changes only the thresholds, so long as each has its own, and keeps a huge mean from costing digits.
        test = rows.score_test(values - np.average(values, axis=1, weights=rows.weights)[:, None], patterns)
        if test.df:
            statistic = rows.statistic(test)
            p_value = rows.p_value(test)
            adjusted = min(p_value * len(design.widths), 1)
            size = test.statistic / rows.weights.sum()
            tests.append(_TermTest(term, columns, test, statistic, p_value, adjusted, size))
    if not tests:
        return None

    worst = min(tests, key=lambda each: (-_VERDICTS.index(each.verdict), each.p_value, -each.size))
    message: str = "No term's effect clearly differs between the thresholds."
    if departing := [each.name for each in tests if each.verdict != "ok"]:
        figures = apa.test("χ²", worst.statistic, worst.p_value, worst.test.df, math.inf)
        if len(departing) > 1:
            figures = say("most clearly for {}, {}", worst.name, figures)
        template = "The effect of {} differs between the thresholds, {}, so its one coefficient is only an average."
        if len(departing) > 1:
            template = "The effects of {} differ between the thresholds, {}, so their coefficients are only averages."
        message = say(template, named_listing(departing), figures)
    remedy = "refit with family='multinomial', and compare its probabilities by li.emmeans"
    draw = partial(_draw_departures, rows, worst, bands)
    return Finding(name, worst.verdict, _MEASURE, worst.size, worst.p_adjusted, message, remedy, draw, _columns(tests))


def _bands(counts: Array) -> Array:
    """Number the thresholds from 0, giving one number to neighbours that too few cases lie between or beyond."""
    fewest = _FEWEST_CASES if len(counts) <= _MOST_BANDS + 1 else max(_FEWEST_CASES, counts.sum() / (_MOST_BANDS + 1))
    below = counts.cumsum()[:-1]
    bands = np.zeros(len(below), int)
    last = math.nan  # The cases below the first threshold of the current band.
    for k, count in enumerate(below.tolist()):
        if math.isnan(last) and count >= fewest:
            last = count
        elif count - last >= fewest and counts.sum() - count >= fewest:
            bands[k:] += 1
            last = count
    return bands


def _columns(tests: list[_TermTest]) -> dict[str, Any]:
    return {
        "term": [each.name for each in tests],
        "statistic": [each.statistic for each in tests],
        "df": [each.test.df for each in tests],
        "p_value": [each.p_value for each in tests],
        "verdict": [each.verdict for each in tests],
    }


def _draw_departures(rows: CategoryRows, worst: _TermTest, bands: Array, axes: "Axes") -> None:
    """Draw how far one column's slope at each threshold lies from its mean slope, by one step of scoring."""
    from lineal.display.plots import diagnostics, estimates, style

    n_bands = bands[-1] + 1
    centring = (np.eye(n_bands) - 1 / n_bands)[:, 1:]
    roots = centring @ worst.test.inverse.reshape(len(worst.columns), n_bands - 1, -1)
    departures = roots @ worst.test.scores.sum(axis=0)
    errors = np.linalg.norm(roots, axis=2) * math.sqrt(rows.weights.sum() / rows.n_cases)
    j = int(np.sum((departures / np.where(errors > 0, errors, np.inf)) ** 2, axis=1).argmax())
    firsts = np.unique(bands, return_index=True)[1]
    names = [rows.model.predictors[k].name.replace("|", " | ") for k in firsts]
    margins = 1.96 * errors[j]
    estimates.by_category(
        axes, names, departures[j], departures[j] - margins, departures[j] + margins, 0, 1, has_bars=True
    )
    diagnostics.zero_line(axes)
    label = design_stubs(rows.problem, rows.problem.design)[worst.columns[j]].in_full
    axes.set(xlabel="Threshold", ylabel=style.wrapped(say("Change in slope of {}", label), 24, lines=2))
