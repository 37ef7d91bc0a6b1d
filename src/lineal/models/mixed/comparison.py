"""Likelihood-ratio tests between mixed models, and of one model's random terms."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lineal.errors import LinealError
from lineal.formula.design import INTERCEPT
from lineal.formula.labels import Labels, named_term
from lineal.formula.terms import Terms
from lineal.models.core.anova_table import EACH_AGAINST_THE_LAST, Anova
from lineal.models.core.model import Model
from lineal.models.core.nesting import require_same_rows, restriction
from lineal.models.core.protocol import information_criteria
from lineal.models.core.random_effects import RandomEffects
from lineal.models.core.wording import model_names
from lineal.models.mixed.random_part import RandomPart
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.mixed.structure import Grouping
from lineal.prose import either, paper_only, say

_HEADINGS = {"n_parameters": "Parameters"}
_ON_BOUNDARY = "A variance cannot be below zero, so the test of one is conservative."


@dataclass(frozen=True)
class Candidate:
    """A fit by ML, with its random part if it has one."""

    fit: Model
    part: RandomPart | None

    @property
    def log_lik(self) -> float:
        return float(self.fit.statistics["log_lik"])

    @property
    def n_parameters(self) -> int:
        return round(float(self.fit.statistics["aic"]) / 2 + self.log_lik)

    @property
    def n_random(self) -> int:
        return self.part.structure.n_parameters if self.part else 0


def compare_likelihoods(candidates: Sequence[Candidate], notes: Sequence[str]) -> Anova:
    """Test each fit against the one before."""
    for pair in itertools.pairwise(candidates):
        _require_nested(*sorted(pair, key=lambda candidate: candidate.n_parameters))
    fits = [candidate.fit for candidate in candidates]
    figures = {key: [fit.statistics[key] for fit in fits] for key in ("aic", "bic", "log_lik")}
    counts = [candidate.n_parameters for candidate in candidates]
    df = np.diff(counts, prepend=np.nan)
    direction = np.where(df == 0, np.nan, np.sign(df))
    statistic = np.maximum(2 * np.diff(figures["log_lik"], prepend=np.nan) * direction, 0)
    names, descriptions = model_names(fits)
    for position, fit in enumerate(fits):
        if random := fit.capability(RandomEffects):
            descriptions[position] += paper_only(say(" It has {}.", random.in_words))
    if len({candidate.n_random for candidate in candidates}) > 1:
        notes = [*notes, _ON_BOUNDARY]
    columns = {
        "term": names,
        "n_parameters": counts,
        **figures,
        "df": df,
        "statistic": statistic,
        "p_value": chisq_p_value(statistic, np.abs(df)),
    }
    notes = [EACH_AGAINST_THE_LAST, *notes, *descriptions]
    return Anova(say("Likelihood-ratio tests by ML"), columns, "χ²", np.inf, notes, {**_HEADINGS, "term": "Model"})


def _require_nested(small: Candidate, large: Candidate) -> None:
    require_same_rows(small.fit, large.fit)
    restriction(small.fit, large.fit)
    if small.part is None:
        return
    around = large.part.structure.groupings if large.part else ()
    for design, grouping in zip(small.part.designs, small.part.structure.groupings, strict=True):
        for block in grouping.blocks:
            if not any(_includes(outer, grouping, block) for outer in around):
                raise LinealError(
                    f"The models are not nested: the random effects of '{design.name}' in '{small.fit.formula}' are "
                    f"not all in '{large.fit.formula}'. Compare them by AIC in glance(), fitted by ML."
                )


def _includes(outer: Grouping, inner: Grouping, block: slice) -> bool:
    """Say whether the groups are the same, and one of the outer blocks spans a block of the inner effects."""
    if outer.n_groups != inner.n_groups or not inner.is_nested_in(outer):
        return False
    cosines = outer.effects @ inner.effects[block].T / len(inner.codes)
    return any(np.allclose(np.sum(cosines[span] ** 2, axis=0), 1, rtol=0, atol=1e-9) for span in outer.blocks)


def reductions(terms: Terms, has_factors: Sequence[bool], labels: Labels) -> Iterator[tuple[str, list[str]]]:
    """Yield the name of each random effect that can be taken out alone, and the random terms that are then left.

    A slope goes if no interaction in its term contains it. An intercept goes if it is independent of any slopes.
    """
    texts = [term.text for term in terms.random]
    for position, term in enumerate(terms.random):
        effects = term.effects
        group = named_term(term.factors, labels)
        intercept = say("Intercept by {}", group)
        smaller = {}
        if not effects.terms:
            smaller[either(term.text, intercept)] = ""
        elif effects.intercept and not term.is_correlated and not has_factors[position]:
            smaller[either(f"{INTERCEPT} in {term.text}", intercept)] = term.written(effects.terms, intercept=False)
        for index, label in enumerate(effects.labels):
            if not effects.containing(index):
                others = effects.terms[:index] + effects.terms[index + 1 :]
                slope = say("Slope of {} by {}", named_term(effects.terms[index], labels), group)
                smaller[either(f"{label} in {term.text}", slope)] = term.written(others, intercept=effects.intercept)
        for name, text in smaller.items():
            yield name, [*texts[:position], text, *texts[position + 1 :]]


def reduction_table(fit: Model, rows: Sequence[tuple[str, int, float]], method: str) -> Anova:
    """Test the first row, which is the whole model, against each other. A row is a name, a size and a likelihood."""
    names, counts, log_liks = zip(*rows, strict=True)
    df = np.array([np.nan, *(counts[0] - count for count in counts[1:])])
    statistic = np.maximum(2 * (log_liks[0] - np.array(log_liks)), 0) * np.where(df > 0, 1, np.nan)
    columns = {
        "term": list(names),
        "n_parameters": list(counts),
        "log_lik": list(log_liks),
        "aic": [information_criteria(log_lik, count, fit.n)["aic"] for _, count, log_lik in rows],
        "df": df,
        "statistic": statistic,
        "p_value": chisq_p_value(statistic, df),
    }
    title = say("Likelihood-ratio tests of the random effects, by {}", method)
    notes = ["Each row is the model without that effect and its correlations.", _ON_BOUNDARY]
    return Anova(title, columns, "χ²", np.inf, notes, _HEADINGS)
