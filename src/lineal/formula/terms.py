"""This module turns a formula's syntax tree into an ordered list of model terms, as R's terms() does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from lineal.errors import LinealError, warn
from lineal.formula import random_terms, syntax
from lineal.formula.algebra import TermAlgebra
from lineal.formula.parse import parse_formula
from lineal.formula.syntax import Formula, Node

OFFSET_COLUMN = ".offset"  # An offset that is given as an array is kept in a column of this name.

Term = tuple[Node, ...]  # A main effect has one variable, and an interaction has several.


@dataclass(frozen=True)
class RandomTerm:
    """A random term has effects that vary over one set of groups.

    Attributes:
        effects: The terms on the left of the bar.
        factors: The variables whose combinations are the groups.
        is_correlated: Whether the effects may be correlated. With a double bar, every column is independent.
    """

    effects: "Terms"
    factors: Term
    is_correlated: bool

    @property
    def group(self) -> str:
        """Return the name of the grouping, such as "cask:batch"."""
        return ":".join(factor.label for factor in self.factors)

    @property
    def text(self) -> str:
        """Return the term as a formula has it."""
        bar = "|" if self.is_correlated else "||"
        return f"({self.effects.formula.right.text} {bar} {_term_label(self.factors)})"

    def written(self, terms: Sequence[Term], *, intercept: bool) -> str:
        """Return the text of the term with other effects, which is empty if there are none."""
        if not terms and not intercept:
            return ""
        pieces = [":".join(map(_operand_text, term)) for term in terms]
        if not pieces or not intercept:
            pieces.insert(0, "1" if intercept else "0")
        bar = "|" if self.is_correlated or not terms else "||"
        return f"({' + '.join(pieces)} {bar} {_term_label(self.factors)})"


@dataclass(frozen=True)
class Terms:
    """This is a formula whose right side has been expanded into terms.

    Attributes:
        formula: The formula as it was given.
        terms: The terms other than the intercept and the offsets, from the lowest order to the highest.
        intercept: Whether the model has an intercept.
        offsets: The calls of offset().
        variables: Every variable that the right side mentions. As in R, a row is dropped if it lacks one of them,
            even one whose term is taken away.
        warnings: Messages about parts of the formula that are probably mistakes.
        random: The random terms, with one for each level of a nesting.
        zero: The terms of a zero-inflated model's second formula. Their variables are among the `variables`.
    """

    formula: Formula
    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[Node, ...]
    variables: tuple[Node, ...]
    warnings: tuple[str, ...] = ()
    random: tuple[RandomTerm, ...] = ()
    zero: "Terms | None" = None

    @property
    def parts(self) -> tuple["Terms", ...]:
        """Return the terms of each formula that the mean depends on."""
        return (self,) if self.zero is None else (self, self.zero)

    @cached_property
    def labels(self) -> list[str]:
        """Return R's label for each term, such as "a:b"."""
        return [_term_label(term) for term in self.terms]

    @cached_property
    def predictors(self) -> list[Node]:
        """Return the variables that some term uses."""
        used = {variable for term in self.terms for variable in term}
        return [variable for variable in self.variables if variable in used]

    @cached_property
    def coded_variables(self) -> list[Node]:
        """Return the variables that make columns, of fixed effects or of random ones."""
        slopes = [variable for term in self.random for variable in term.effects.predictors]
        fixed = [variable for part in self.parts for variable in part.predictors]
        return list(dict.fromkeys([*fixed, *slopes]))

    @cached_property
    def margins_present(self) -> list[tuple[bool, ...]]:
        """Tell, for each variable of each term, whether its margin is in the model.

        The margin is the term without that variable. It is present if it is empty, or if an earlier term contains it.
        """
        terms_with_variable: dict[Node, set[int]] = {}
        answers = []
        for index, term in enumerate(self.terms):
            earlier_terms = [terms_with_variable.setdefault(variable, set()) for variable in term]
            present = []
            for position in range(len(term)):
                margin = earlier_terms[:position] + earlier_terms[position + 1 :]
                present.append(not margin or bool(set.intersection(*margin)))
            answers.append(tuple(present))
            for indices in earlier_terms:
                indices.add(index)
        return answers

    @cached_property
    def reuses_columns(self) -> list[bool]:
        """Tell, for each term, whether it is made from a column that an earlier term also uses."""
        seen: set[str] = set()
        answers = []
        for term in self.terms:
            names = [name for variable in term for name in variable.names()]
            answers.append(not seen.isdisjoint(names))
            seen.update(names)
        return answers

    def containing(self, index: int) -> list[int]:
        """Return the indices of the higher-order terms that contain the term at `index`."""
        term = set(self.terms[index])
        return [i for i, other in self._interactions if len(other) > len(term) and term.issubset(other)]

    @cached_property
    def _interactions(self) -> list[tuple[int, Term]]:
        """Return each interaction with its index among the terms."""
        return [(index, term) for index, term in enumerate(self.terms) if len(term) > 1]

    def written(self, terms: Iterable[Term] | None = None, random: Iterable[str] | None = None) -> str:
        """Return the text of the formula with its terms spelt out, or with the given terms in their place."""
        if random is None:
            random = [term.text for term in self.random]
        if terms is None:
            terms = self.terms
        pieces = [":".join(map(_operand_text, term)) for term in terms]
        pieces += [offset.text for offset in self.offsets]
        right = " + ".join([*(pieces or ["1"]), *filter(None, random)])
        if not self.intercept:
            right += " - 1"
        if self.formula.response is None:
            return f"~ {right}"
        return f"{self.formula.response.text} ~ {right}"


def _term_label(term: Term) -> str:
    return ":".join(variable.text for variable in term)


def _operand_text(variable: Node) -> str:
    """Return a variable's text, in brackets if it has an operator of its own, as x > 0 has."""
    if variable.kind in ("chain", "unary"):
        return f"({variable.text})"
    return variable.text


def expand(formula: Formula, columns: Sequence[str] = (), *, mixed: bool = False) -> Terms:
    """Expand a formula into its terms. A dot stands for those of the `columns` that are not in the response.

    Only the formula of a `mixed` model may have random terms.
    """
    # Without a dot the columns do not matter, and leaving them out lets all data share one entry in the cache.
    terms = _expand(formula, tuple(columns) if has_dot(formula) else ())
    if terms.random and not mixed:
        raise random_terms.refusal(terms.random[0].text)
    for message in terms.warnings:
        warn(message)
    return terms


@lru_cache(maxsize=256)
def has_dot(formula: Formula) -> bool:
    """Tell whether the right side of a formula has a dot, which stands for all other columns."""
    return "." in formula.right.names()


def has_random_terms(formula: str) -> bool:
    """Tell whether a formula is that of a mixed model."""
    return any(map(random_terms.is_random, parse_formula(formula).right.walk()))


def updated(old: Terms, change: str) -> str:
    """Apply R's update(): a dot on either side of `change` stands for that side of the old formula."""
    new = parse_formula(change)
    before = parse_formula(old.written())
    response = new.response or before.response
    if new.response and before.response:
        response = syntax.substituted(new.response, ".", before.response)
    right = syntax.substituted(new.right, ".", before.right)
    return expand(Formula(response, right), mixed=True).written()


@lru_cache(maxsize=256)
def _expand(formula: Formula, columns: tuple[str, ...]) -> Terms:
    """Expand a formula. Warnings are returned rather than issued, so that a cached answer still gives them."""
    outside_dot = {OFFSET_COLUMN}
    if formula.response:
        outside_dot.update(formula.response.names())
    outside_dot.update(random_terms.grouping_columns(formula.right))
    algebra = TermAlgebra([column for column in columns if column not in outside_dot])
    numbered_terms = sorted(algebra.expand(formula.right), key=len)
    variables = tuple(algebra.variable_numbers)
    terms = [tuple(variables[number] for number in sorted(term)) for term in numbered_terms]

    warnings = list(algebra.warnings)
    if formula.response and (formula.response,) in terms:
        terms.remove((formula.response,))
        warnings.append("The response is also on the right of the formula, and was dropped from there.")

    offsets = _offsets(variables, terms)
    random = _random_terms(terms)
    ordinary_terms = tuple(term for term in terms if term[0] not in offsets and not random_terms.is_random(term[0]))
    mentioned = [variable for variable in variables if not random_terms.is_random(variable)]
    for term in random:
        mentioned += [*term.effects.variables, *term.factors]
        warnings += term.effects.warnings
    variables = tuple(dict.fromkeys(mentioned))
    return Terms(formula, ordinary_terms, algebra.intercept, offsets, variables, tuple(warnings), random)


def _random_terms(terms: Sequence[Term]) -> tuple[RandomTerm, ...]:
    """Return the random terms that are among the terms, and refuse one that is in an interaction."""
    found = []
    for term in terms:
        for node in filter(random_terms.is_random, term):
            if len(term) > 1:
                raise LinealError(
                    f"The random effect {node.text} cannot be part of an interaction. Add it alone to a formula for "
                    "li.lmer or li.glmer. For a logical or, write I(a | b)."
                )
            left, right, is_correlated = random_terms.sides(node)
            effects = _expand(Formula(None, left), ())
            if effects.random or effects.offsets or not (effects.terms or effects.intercept):
                raise LinealError(f"{node.text} must have an intercept or predictors before its bar, and nothing else.")
            found += [RandomTerm(effects, factors, is_correlated) for factors in random_terms.grouping_factors(right)]
    return tuple(found)


def _offsets(variables: Sequence[Node], terms: Sequence[Term]) -> tuple[Node, ...]:
    """Return the calls of offset() that are among the terms, and refuse one that is in an interaction."""
    calls = [variable for variable in variables if variable.calls("offset")]
    if not calls:
        return ()
    call_set = set(calls)
    if any(len(term) > 1 and not call_set.isdisjoint(term) for term in terms):
        raise LinealError("An offset cannot be part of an interaction. Add it alone: ... + offset(x).")
    return tuple(call for call in calls if (call,) in terms)
