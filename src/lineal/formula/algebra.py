"""This module multiplies out the operators on the right of a formula (+, -, :, *, /, ^ and %in%) into terms."""

from typing import TypeAlias

from lineal.errors import LinealError
from lineal.formula import syntax
from lineal.formula.random_terms import has_bar, is_random
from lineal.formula.syntax import Node

MOST_INTERACTIONS = 50_000
_MOST_WORK = 1_000_000  # This limits the variables that are handled in multiplying out one formula.
_TERM_OPERATORS = ("+", "-", "*", "/", ":", "%in%")

# Here a term is the set of its variables' numbers. The keys of a dict serve as an ordered set of terms.
TermSet: TypeAlias = dict[frozenset[int], None]


class TermAlgebra:
    """This expands one formula, and records what it meets on the way.

    Attributes:
        dot_columns: The columns that a dot stands for.
        variable_numbers: Each variable's number, in order of first appearance.
        intercept: Whether the model has an intercept. The last 0 or 1 in the formula decides.
        warnings: Messages about parts of the formula that are probably mistakes.
    """

    def __init__(self, dot_columns: list[str]) -> None:
        self.dot_columns = dot_columns
        self.variable_numbers: dict[Node, int] = {}
        self.intercept = True
        self.warnings: list[str] = []
        self._work = 0

    def expand(self, node: Node, adding: bool = True) -> TermSet:
        """Return the terms of an expression. `adding` is false if it stands under an odd number of minus signs."""
        if is_random(node):
            return self._main_effects([node])
        if node.kind == "group":
            return self.expand(node.children[0], adding)
        if node.kind == "number" and float(node.value) in (0, 1):
            # "+ 1" and "- 0" ask for an intercept; "+ 0" and "- 1" take it away.
            self.intercept = adding if float(node.value) == 1 else not adding
            return {}
        if node.kind in ("number", "string", "constant"):
            raise LinealError(
                f"{node.text} is not a term. Do arithmetic inside I(), as in I(2 * x), and put names in `backticks`."
            )
        if node.kind == "unary" and node.value == "+":
            return self.expand(node.children[0], adding)
        if node.kind == "unary" and node.value == "-":
            # There are no terms to take these from, but they may name variables or take away the intercept.
            self.expand(node.children[0], not adding)
            return {}
        if has_bar(node):
            raise LinealError(
                f"'{node.text}' looks like a random effect, which li.lmer and li.glmer take in brackets, as in "
                "y ~ x + (1 | g). For a logical or, write I(a | b), and for a zero part, give li.glm zero=."
            )
        if node.calls("Error"):
            raise LinealError(f"{node.text} is for repeated measures. Give the same formula to repeated_anova.")
        if node.kind == "chain" and node.marks[0] == "^":
            return self._power(node, adding)
        if node.kind == "chain" and node.marks[0] in _TERM_OPERATORS:
            return self._chain(node, adding)
        if node.text != ".":
            return self._main_effects([node])
        if not self.dot_columns:
            raise LinealError("The dot stands for the data's other columns, and there are none. Name the predictors.")
        return self._main_effects([syntax.name(column) for column in self.dot_columns])

    def _main_effects(self, variables: list[Node]) -> TermSet:
        """Return one term for each variable, and number the variables that are new."""
        self._count_work(len(variables))
        terms: TermSet = {}
        for variable in variables:
            number = self.variable_numbers.setdefault(variable, len(self.variable_numbers))
            terms[frozenset([number])] = None
        return terms

    def _chain(self, node: Node, adding: bool) -> TermSet:
        """Apply a chain's operators from left to right."""
        left = self.expand(node.children[0], adding)
        for operator, operand in zip(node.marks, node.children[1:], strict=True):
            right = self.expand(operand, not adding if operator == "-" else adding)
            if operator == "+":
                left.update(right)
            elif operator == "-":
                for term in right:
                    left.pop(term, None)
            elif not left or not right or operator in ("%%", "%/%"):
                raise LinealError(f"'{node.text}' is not a term. For arithmetic, write I({node.text}).")
            elif operator == ":":
                left = self._interactions(left, right)
            elif operator == "*":
                left = left | right | self._interactions(left, right)
            elif operator == "/":  # (a + b) / c is a + b + a:b:c.
                left = left | self._interactions(_as_one_term(left), right)
            else:  # a %in% (b + c) is a:b:c.
                left = self._interactions(left, _as_one_term(right))
        return left

    def _power(self, node: Node, adding: bool) -> TermSet:
        """Expand (a + b + c)^k into all the interactions up to order k."""
        base_node, exponent = node.children
        base = self.expand(base_node, adding)
        if exponent.kind != "number" or not float(exponent.value).is_integer() or float(exponent.value) < 1:
            raise LinealError(
                f"In '{node.text}', ^ takes a whole order of interaction. For a power, write I({node.text})."
            )
        if len(base) == 1:
            self.warnings.append(f"In a formula, {node.text} means {base_node.text} alone. Write I({node.text}).")
        order = min(int(float(exponent.value)), len(base) + 1)  # A higher order would add nothing.
        result = base
        for _ in range(order - 1):
            result = self._interactions(base, result)
        return result

    def _interactions(self, left: TermSet, right: TermSet) -> TermSet:
        """Return the interaction of each term on the left with each term on the right."""
        left_size = sum(map(len, left))
        right_size = sum(map(len, right))
        self._count_work(len(left) * right_size + len(right) * left_size)
        product = dict.fromkeys(first | second for first in left for second in right)
        if len(product) > MOST_INTERACTIONS:
            raise _too_many_terms()
        return product

    def _count_work(self, work: int) -> None:
        """Count work before it is done, so that a formula that explodes is refused quickly."""
        self._work += work
        if self._work > _MOST_WORK:
            raise _too_many_terms()


def _as_one_term(terms: TermSet) -> TermSet:
    """Return the single interaction of all the variables in the terms."""
    return {frozenset().union(*terms): None}


def _too_many_terms() -> LinealError:
    return LinealError(
        f"The formula multiplies out to too many terms (the limit is {MOST_INTERACTIONS:,} interactions, "
        "fewer of high order). Lower the order after ^, or cross fewer variables."
    )
