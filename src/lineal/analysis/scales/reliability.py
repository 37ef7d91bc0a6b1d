"""The internal consistency of scales."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, get_args

import numpy as np

from lineal.analysis.describe.correlate import Rows
from lineal.analysis.scales.items import Item, Scales, answer_totals, checked_scales, named_items, scale_items
from lineal.analysis.scales.limits import LimitsOption
from lineal.analysis.scales.reliability_result import Reliability, ScaleReliability
from lineal.analysis.scales.responses import SINGULAR, Responses
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_frame
from lineal.data.kinds import refuse_kinds
from lineal.errors import LinealError, require_choice, require_proportion, warn, warnings_noted
from lineal.numerics.arrays import Array
from lineal.numerics.factors import consistency
from lineal.numerics.factors.consistency import Coefficient
from lineal.numerics.factors.extraction import descending_eigen, extract
from lineal.numerics.runtime.parallel import in_parallel, spans
from lineal.prose import console_only, join, say

Interval = Literal["robust", "feldt"]

_BLOCK_CELLS = 100_000
_ONLY_SCALE = "scale"


def reliability(
    data: Data,
    items: Sequence[str] | Scales | None = None,
    *,
    limits: LimitsOption = None,
    rows: Rows = "pairwise",
    interval: Interval = "robust",
    level: float = 0.95,
) -> Reliability:
    """Estimate Cronbach's α and McDonald's ω for a list of items, or for each scale in a dict of them.

    A minus before an item's name reverses it. An item that runs against the others is named, and never reversed
    unasked. Each pair of items uses the rows that have both, unless `rows="complete"`. The "robust" intervals do not
    assume normal answers; `interval="feldt"` gives α its classical one. `limits` is as in `score`.

    >>> li.reliability(li.dataset("bfi"), ["-A1", "A2", "A3", "A4", "A5"]).apa("alpha")
    'α = .70, 95% CI [.68, .72]'
    """
    require_choice("interval", interval, get_args(Interval))
    require_proportion("level", level)
    refuse_kinds(data, what="reliability")
    frame = as_frame(data, ())
    has_names = isinstance(items, Mapping)
    if items is None:
        items = frame.names
    scales = checked_scales(items if has_names else {_ONLY_SCALE: [items] if isinstance(items, str) else items})
    for name, written in scales.items():
        if len(written) < 2:
            raise LinealError(f"Reliability needs at least 2 items, and '{name}' has only '{written[0]}'. Name more.")

    with warnings_noted() as doubts:
        found = []
        for name, members in scale_items(frame, scales, limits).items():
            estimation = _Estimation(frame, name if has_names else say("the scale"), members, rows)
            found.append(estimation.result(name, interval, level))
    return Reliability(frame, found, has_names, rows, interval == "feldt", level, [*frame.reading_note, *doubts])


class _Estimation:
    """One scale's coefficients. Reversing an item changes only the signs of its covariances, so it needs no limits."""

    def __init__(self, frame: Frame, subject: str, items: Sequence[Item], rows: Rows) -> None:
        self.frame = frame
        self.subject = subject
        self.items = items
        self.responses = Responses.of({item.name: item.answers for item in items}, rows)
        signs = np.array([-1 if item.is_reversed else 1 for item in items])
        self.signs = np.outer(signs, signs)
        self.covariances = self.responses.covariances * self.signs
        self.correlations = self.covariances / np.outer(self.responses.sds, self.responses.sds)
        self.eigenvalues, self.eigenvectors = descending_eigen(self.correlations)

    def result(self, name: str, interval: Interval, level: float) -> ScaleReliability:
        responses = self.responses
        size = len(self.items)
        if self.covariances.sum() <= SINGULAR * self.covariances.trace():
            raise LinealError(
                f"The items of {self.subject} cancel out, so that their sum does not vary. Reverse those that run the "
                "other way, with a minus before their names."
            )
        opposed = self._opposed()
        alpha = consistency.alpha(self.covariances)
        omega, loadings = self._omega()
        limits = self._robust_intervals([alpha] if omega is None else [alpha, omega], level)
        if interval == "feldt":
            limits[0] = consistency.feldt_interval(alpha.estimate, responses.n_for_tests, size, level)
        omega_limits = (math.nan, math.nan) if omega is None else limits[1]
        correlations = responses.correlations * self.signs  # With gaps, these alone have each pair's own SDs.
        mean, sd = self._mean_and_sd()
        figures = {
            "items": size,
            "n": responses.n,
            "mean": mean,
            "sd": sd,
            "alpha": alpha.estimate,
            "alpha_low": limits[0][0],
            "alpha_high": limits[0][1],
            "omega": math.nan if omega is None else omega.estimate,
            "omega_low": omega_limits[0],
            "omega_high": omega_limits[1],
            "alpha_standardized": float(consistency.alpha_of(size, size, correlations.sum())),
            "mean_r": float(correlations[np.triu_indices(size, 1)].mean()),
        }
        item_rest, alpha_if_dropped = consistency.item_statistics(self.covariances)
        by_item = {
            "item": responses.names,
            "reversed": np.array([item.is_reversed for item in self.items]),
            "n": responses.counts.diagonal(),
            "mean": responses.means,
            "sd": responses.sds,
            "item_rest": item_rest,
            "alpha_if_dropped": alpha_if_dropped,
            "loading": loadings,
            "opposed": opposed,
        }
        return ScaleReliability(name, figures, by_item, responses.n_rows - responses.n, responses.is_complete)

    def _opposed(self) -> Array:
        """Return whether each item runs against most others on the first principal component, and warn if so."""
        signs = np.sign(self.eigenvectors[:, 0].round(8))
        opposed: Array = signs * (signs.sum() or signs[0]) < 0
        items = [item for item, is_opposed in zip(self.items, opposed, strict=True) if is_opposed]
        if not items:
            return opposed
        names = named_items(self.frame, [item.name for item in items])
        verbs = ("runs", "seems") if len(items) == 1 else ("run", "seem")
        doubt = say("In {}, {} {} against the other items, and {} to be", self.subject, names, *verbs)
        spellings = [repr(item.name if item.is_reversed else f"-{item.name}") for item in items]
        advice = console_only(f" If so, write {join(', ', spellings)}.")
        warn(doubt + say(" scored the wrong way round.") + advice)
        return opposed

    def _omega(self) -> tuple[Coefficient | None, Array]:
        """Return ω and the standardised loadings of the one-factor model behind it, if that can be fitted."""
        unknown = np.full(len(self.items), np.nan)
        if len(self.items) < 3:
            return None, unknown
        if self.eigenvalues[-1] < SINGULAR:
            cause = "some items determine another"
            if self.responses.n <= len(self.items):
                cause = "there are too few people for so many items"
            elif self.eigenvalues[-1] < -SINGULAR:
                cause = "the pairwise covariances do not fit together"
            warn(say("For {}, ω cannot be estimated, as {}.", self.subject, say(cause)))
            return None, unknown
        fit = extract(self.correlations, 1, "ml")
        if not fit.has_converged:
            warn(say("For {}, ω cannot be estimated, as its one-factor model does not converge.", self.subject))
            return None, unknown
        for position in np.flatnonzero(fit.is_heywood):
            name = named_items(self.frame, [self.responses.names[position]])
            warn(say("For {}, ω is in doubt, as {} has no unique variance (a Heywood case).", self.subject, name))
        loadings = fit.loadings[:, 0] * (-1 if fit.loadings.sum() < 0 else 1)
        omega = consistency.omega(self.correlations, self.responses.sds, loadings, fit.uniquenesses, fit.is_heywood)
        return omega, loadings

    def _robust_intervals(self, coefficients: Sequence[Coefficient], level: float) -> list[tuple[float, float]]:
        weights = [each.gradient * self.signs / self.responses.counts for each in coefficients]
        blocks = spans(self.responses.n, max(1, _BLOCK_CELLS // len(self.items)))
        influences = np.hstack(list(in_parallel(partial(self._influences, weights), blocks)))
        return [
            consistency.robust_interval(each.estimate, of_rows, level)
            for each, of_rows in zip(coefficients, influences, strict=True)
        ]

    def _influences(self, weights: Sequence[Array], span: slice) -> Array:
        responses = self.responses
        deviations = responses.deviations(span)
        observed = None
        if not responses.is_complete:
            is_missing = np.isnan(deviations)
            deviations[is_missing] = 0
            observed = 1.0 - is_missing
        mean_products = responses.covariances * (1 - 1 / responses.counts)
        return np.array([consistency.influences(deviations, observed, mean_products, each) for each in weights])

    def _mean_and_sd(self) -> tuple[float, float]:
        """Describe the mean of each person's answers, which is known only if the reversed items have limits."""
        if any(item.is_reversed and item.limits is None for item in self.items):
            return math.nan, math.nan
        sums, counts = answer_totals(self.items)
        kept = slice(None) if self.responses.kept is None else self.responses.kept
        scores = sums[kept] / counts[kept]
        return float(scores.mean()), float(scores.std(ddof=1))
