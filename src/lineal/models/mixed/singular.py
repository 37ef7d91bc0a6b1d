"""What to say of a fit that has a variance of zero, or effects that are perfectly correlated."""

from lineal.formula.design import Design
from lineal.formula.terms import RandomTerm, Terms
from lineal.models.mixed.fitted_effects import FittedEffects
from lineal.numerics.arrays import Array
from lineal.prose import Text, console_only, say, series


def singular_note(effects: FittedEffects, terms: Terms) -> list[str]:
    """Name what is on the boundary, and the simpler model to fit. The list is empty if nothing is."""
    if not effects.is_singular:
        return []
    note, random = singularity(effects, terms)
    if random is None:
        return [note]
    without_any = "" if any(random) else ", which has no random term"
    return [note + console_only(f" A simpler model is {terms.written(random=random)}{without_any}.")]


def singularity(effects: FittedEffects, terms: Terms) -> tuple[Text, list[str] | None]:
    """Say what is singular, and give each random term without it, unless the formula has no way to say that."""
    findings = []
    simpler = {}
    for index, grouping in enumerate(effects.part.designs):
        for term, design, span in zip(grouping.terms, grouping.designs, grouping.term_spans, strict=True):
            names = grouping.effect_names[span]
            varies = effects.roots[index][span].any(axis=1)
            if not varies.all():
                constant = [name for name, does in zip(names, varies, strict=True) if not does]
                findings.append(say("the variance of {} between groups of {} is zero", series(constant), grouping.name))
                simpler[term] = _without(term, design, varies)
            elif effects.rank(index, span) < len(names):
                how = "perfectly correlated" if effects.rank(index, span) == 1 else "linearly dependent"
                findings.append(say("{} are {} between groups of {}", series(names), how, grouping.name))
                simpler[term] = term.written(term.effects.terms[:-1], intercept=term.effects.intercept)
    random = [simpler.get(term, term.text) for term in terms.random]
    note = say("The fit is singular: {}.", series(findings))
    return note, None if random == [term.text for term in terms.random] else random


def _without(term: RandomTerm, design: Design, varies: Array) -> str:
    """Return a random term without those of its terms none of whose columns vary."""
    parts = zip(term.effects.terms, design.term_columns, strict=True)
    kept = [each for each, columns in parts if varies[columns].any()]
    has_intercept = term.effects.intercept and bool(varies[0])
    if term.effects.intercept and design.codings and kept:  # Without it, the first factor would be coded anew.
        has_intercept = True
    if len(kept) == len(term.effects.terms) and has_intercept == term.effects.intercept:
        return term.text
    return term.written(kept, intercept=has_intercept)
