"""What to say of a fit that has a variance of zero, or effects that are perfectly correlated."""

from lineal.formula.design import Design
from lineal.formula.labels import named_expression
from lineal.formula.terms import RandomTerm
from lineal.models.core.problem import Problem
from lineal.models.mixed.effect_names import named_effects
from lineal.models.mixed.fitted_effects import FittedEffects
from lineal.numerics.arrays import Array, row_norms
from lineal.prose import Text, console_only, say, series


def singular_note(effects: FittedEffects, problem: Problem) -> list[str]:
    """Name what is on the boundary, and the simpler model to fit. The list is empty if nothing is."""
    if not effects.is_singular:
        return []
    note, random = singularity(effects, problem)
    if random is None:
        return [note]
    without_any = "" if any(random) else ", which has no random term"
    return [note + console_only(f" A simpler model is {problem.terms.written(random=random)}{without_any}.")]


def singularity(effects: FittedEffects, problem: Problem) -> tuple[Text, list[str] | None]:
    """Say what is singular, and give each random term without it, unless the formula has no way to say that."""
    terms = problem.terms
    findings = []
    simpler = {}
    for index, grouping in enumerate(effects.part.designs):
        group = named_expression(grouping.name, problem.frame.labels)
        for term, design, span in zip(grouping.terms, grouping.designs, grouping.term_spans, strict=True):
            names = named_effects(problem, design)
            varies = row_norms(effects.roots[index][span]) > 0
            if not varies.all():
                constant = [name for name, does in zip(names, varies, strict=True) if not does]
                findings.append(say("the variance of {} between groups of {} is zero", series(constant), group))
                simpler[term] = _without(term, design, varies)
            elif effects.rank(index, span) < len(names):
                how = "perfectly correlated" if effects.rank(index, span) == 1 else "linearly dependent"
                findings.append(say("{} are {} between groups of {}", series(names), how, group))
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
