"""The algebra of model terms: from a formula's tree to an ordered list of terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from lineal.errors import LinealError, warn
from lineal.formula import syntax
from lineal.formula.parse import parse_formula
from lineal.formula.syntax import Formula, Node

OFFSET_COLUMN = ".offset"  # where an offset given as an array is kept
MOST_INTERACTIONS = 50_000
_MOST_WORK = 1_000_000  # variables handled in multiplying out one formula

Term = tuple[Node, ...]
_Sum = dict[frozenset[int], None]  # an ordered set of terms, each a set of variable numbers


@dataclass(frozen=True)
class Terms:
    """`variables` are all that the right side mentions: as in R, one that is taken away must still be complete."""

    formula: Formula
    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[Node, ...]
    variables: tuple[Node, ...]
    doubts: tuple[str, ...] = ()

    @cached_property
    def labels(self) -> list[str]:
        return [term_label(term) for term in self.terms]

    @cached_property
    def predictors(self) -> list[Node]:
        """The variables that some term uses."""
        used = {variable for term in self.terms for variable in term}
        return [variable for variable in self.variables if variable in used]

    @cached_property
    def margins_present(self) -> list[tuple[bool, ...]]:
        """For each variable of each term: is the term without it empty, or inside an earlier term?"""
        holding: dict[Node, set[int]] = {}
        answers = []
        for index, term in enumerate(self.terms):
            earlier = [holding.setdefault(variable, set()) for variable in term]
            others = (earlier[:i] + earlier[i + 1 :] for i in range(len(term)))
            answers.append(tuple(not rest or bool(set.intersection(*rest)) for rest in others))
            for indices in earlier:
                indices.add(index)
        return answers

    @cached_property
    def reuses_columns(self) -> list[bool]:
        """For each term: is it made from a column that an earlier term also uses?"""
        seen: set[str] = set()
        answers = []
        for term in self.terms:
            names = [name for variable in term for name in variable.names()]
            answers.append(not seen.isdisjoint(names))
            seen.update(names)
        return answers

    def containing(self, index: int) -> list[int]:
        """The higher-order terms that hold this one."""
        term = set(self.terms[index])
        return [i for i, other in self._interactions if len(other) > len(term) and term.issubset(other)]

    @cached_property
    def _interactions(self) -> list[tuple[int, Term]]:
        return [(i, term) for i, term in enumerate(self.terms) if len(term) > 1]

    def written(self, terms: Iterable[Term] | None = None) -> str:
        """The formula with its terms, or others, spelt out."""
        pieces = [":".join(map(_bracketed, term)) for term in (self.terms if terms is None else terms)]
        right = " + ".join([*pieces, *(offset.text for offset in self.offsets)]) or "1"
        left = self.formula.response.text + " " if self.formula.response else ""
        return f"{left}~ {right}{'' if self.intercept else ' - 1'}"


def term_label(term: Term) -> str:
    return ":".join(variable.text for variable in term)


def _bracketed(variable: Node) -> str:
    return f"({variable.text})" if variable.kind in ("chain", "unary") else variable.text


def expand(formula: Formula, columns: Sequence[str] = ()) -> Terms:
    """`columns` are what a dot stands for."""
    terms = _expand(formula, tuple(columns) if has_dot(formula) else ())
    for doubt in terms.doubts:
        warn(doubt)
    return terms


@lru_cache(maxsize=256)
def has_dot(formula: Formula) -> bool:
    return "." in formula.right.names()


def updated(old: Terms, change: str) -> str:
    """Apply R's update(): a dot on either side stands for that side of the old formula."""
    new, before = parse_formula(change), parse_formula(old.written())
    response = new.response or before.response
    if new.response and before.response:
        response = syntax.substituted(new.response, ".", before.response)
    return expand(Formula(response, syntax.substituted(new.right, ".", before.right))).written()


@lru_cache(maxsize=256)
def _expand(formula: Formula, columns: tuple[str, ...]) -> Terms:
    taken = {OFFSET_COLUMN, *(formula.response.names() if formula.response else ())}
    algebra = _Algebra([column for column in columns if column not in taken])
    found = sorted(algebra.expand(formula.right), key=len)
    variables = list(algebra.numbers)
    terms = [tuple(variables[i] for i in sorted(term)) for term in found]
    if formula.response and (formula.response,) in terms:
        terms.remove((formula.response,))
        algebra.doubts.append("The response is also on the right of the formula, and was dropped from there.")
    offsets = tuple(variable for variable in variables if variable.calls("offset"))
    if offsets and sum((offset,) in terms for offset in offsets) < sum(not set(offsets).isdisjoint(t) for t in terms):
        raise LinealError("An offset cannot be part of an interaction. Add it alone: ... + offset(x).")
    offsets = tuple(offset for offset in offsets if (offset,) in terms)
    kept = tuple(term for term in terms if term[0] not in offsets)
    return Terms(formula, kept, algebra.intercept, offsets, tuple(variables), tuple(algebra.doubts))


class _Algebra:
    def __init__(self, dot: list[str]) -> None:
        self.dot = dot
        self.numbers: dict[Node, int] = {}
        self.intercept = True
        self.doubts: list[str] = []
        self.work = 0

    def expand(self, node: Node, adding: bool = True) -> _Sum:
        if node.kind == "group":
            return self.expand(node.children[0], adding)
        if node.kind == "number" and float(node.value) in (0, 1):
            self.intercept = adding == bool(float(node.value))
            return {}
        if node.kind in ("number", "string", "constant"):
            raise LinealError(
                f"{node.text} is not a term. Do arithmetic inside I(), as in I(2 * x), and put names in `backticks`."
            )
        if node.kind == "unary" and node.value != "!":
            inner = self.expand(node.children[0], adding == (node.value == "+"))
            return inner if node.value == "+" else {}
        if node.kind == "chain" and node.marks[0] == "|":
            raise LinealError(
                f"'{node.text}' looks like a random effect, and mixed models are not supported. "
                "Use cluster= or a factor for the groups, or I(a | b) for a logical or."
            )
        if node.kind == "chain" and node.marks[0] == "^":
            return self.power(node, adding)
        if node.kind == "chain" and node.marks[0] in ("+", "-", "*", "/", ":", "%in%"):
            return self.combine(node, adding)
        if node.text == "." and not self.dot:
            raise LinealError("The dot stands for the data's other columns, and there are none. Name the predictors.")
        variables = [syntax.name(column) for column in self.dot] if node.text == "." else [node]
        self.charge(len(variables))
        return {frozenset([self.numbers.setdefault(variable, len(self.numbers))]): None for variable in variables}

    def combine(self, node: Node, adding: bool) -> _Sum:
        left = self.expand(node.children[0], adding)
        for operator, operand in zip(node.marks, node.children[1:], strict=True):
            right = self.expand(operand, adding != (operator == "-"))
            if operator == "+":
                left.update(right)
            elif operator == "-":
                for term in right:
                    left.pop(term, None)
            elif not left or not right or operator in ("%%", "%/%"):
                raise LinealError(f"'{node.text}' is not a term. For arithmetic, write I({node.text}).")
            elif operator == ":":
                left = self.cross(left, right)
            elif operator == "*":
                left = left | right | self.cross(left, right)
            elif operator == "/":
                left = left | self.cross({frozenset().union(*left): None}, right)
            else:
                left = self.cross(left, {frozenset().union(*right): None})
        return left

    def power(self, node: Node, adding: bool) -> _Sum:
        base, exponent = self.expand(node.children[0], adding), node.children[1]
        if exponent.kind != "number" or not float(exponent.value).is_integer() or float(exponent.value) < 1:
            raise LinealError(
                f"In '{node.text}', ^ takes a whole order of interaction. For a power, write I({node.text})."
            )
        if len(base) == 1:
            self.doubts.append(f"In a formula, {node.text} means {node.children[0].text} alone. Write I({node.text}).")
        result = base
        for _ in range(min(int(float(exponent.value)), len(base) + 1) - 1):
            result = self.cross(base, result)
        return result

    def cross(self, left: _Sum, right: _Sum) -> _Sum:
        self.charge(len(left) * sum(map(len, right)) + len(right) * sum(map(len, left)))
        product = dict.fromkeys(a | b for a in left for b in right)
        self.charge(0 if len(product) <= MOST_INTERACTIONS else _MOST_WORK)
        return product

    def charge(self, work: int) -> None:
        self.work += work
        if self.work > _MOST_WORK:
            raise LinealError(
                f"The formula multiplies out to too many terms (the limit is {MOST_INTERACTIONS:,} interactions, "
                "fewer of high order). Lower the order after ^, or cross fewer variables."
            )
