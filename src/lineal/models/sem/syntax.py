"""This module parses a model in lavaan's syntax into statements. The formula grammar parses each side of a line."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast

from lineal.errors import LinealError
from lineal.formula.labels import Labels, named_listing
from lineal.formula.parse import parse_expression
from lineal.formula.syntax import Node
from lineal.prose import Text, either, paper_string

# These mark a loading, a regression, a variance or covariance, an intercept, a threshold and a scaling factor.
Operator = Literal["=~", "~", "~~", "~1", "|", "~*~"]
Key = tuple[str, str, str]

MOST_CHARACTERS = 200_000
MOST_STATEMENTS = 5_000
MOST_DEFINITIONS = 2_000
MOST_CONSTRAINTS = 200
_MOST_EXPANDED_CHARACTERS = 4 * MOST_CHARACTERS
_LEAST_FIXED_SIZE = 1e-50
_MOST_FIXED_SIZE = 1e50

_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'"""
# This matches quoted text only to skip it. Its group captures an operator.
_OPERATOR = re.compile(rf"{_QUOTED}|(=~|<~|~\*~|~~|:=|==|~|<=?|>=?|\|)")
# This matches a comment only to skip it. Its group captures the text up to a semicolon or a comment.
_PIECE = re.compile(rf"[#!].*|((?:{_QUOTED}|[^;#!])+)")
_BLOCK_HEADING = re.compile(r"(group|level|class|block)\s*:(?!=)")
_SMALL_TILDE = "˜"  # Text that is copied from a PDF often has this in place of ~.
_UNFINISHED_ENDINGS = "+-*/~=(,^"
_CONTINUING_BEGINNINGS = "+-*/~)"
_RELATIONS = ("==", "<", ">", "<=", ">=")


@dataclass
class Statement:
    """A statement describes one parameter.

    Attributes:
        line: The line of the model on which it was written, or 0 if it was added by default.
        lhs: The variable on the left of the operator.
        op: The operator.
        rhs: The variable on the right. It is empty for an intercept, and is t1, t2, … for a threshold.
        label: The parameter's label, or empty if it has none.
        value: The value that it is fixed to, or None if none was given, or NaN if NA* frees it.
        by_group: The labels or values of each modifier such as c(a, b), which has one for each group.
        equal_to: The parameter that equal() ties it to, as text.
        group: The position of its group, once the table has a row for each.
        is_marker: Whether it is a first loading that is 1 only by default.
    """

    line: int
    lhs: str
    op: Operator
    rhs: str
    label: str = ""
    value: float | None = None
    by_group: tuple[tuple[str | float, ...], ...] = ()
    equal_to: str = ""
    group: int = 0
    is_marker: bool = False

    @property
    def key(self) -> Key:
        """Return what tells it from other parameters. A covariance has its two sides in sorted order."""
        if self.op == "~~" and self.rhs < self.lhs:
            return self.rhs, self.op, self.lhs
        return self.lhs, self.op, self.rhs

    @property
    def text(self) -> str:
        """Return the parameter as a model would have it."""
        return f"{self.lhs} ~ 1" if self.op == "~1" else f"{self.lhs} {self.op} {self.rhs}"

    def in_sentence(self, labels: Labels) -> Text:
        """Return the parameter's syntax for the console, and for a paper some words to stand inside a sentence."""
        left = paper_string(named_listing([self.lhs], labels))
        right = paper_string(named_listing([self.rhs], labels))
        words = {
            "=~": f"the loading of {right} on {left}",
            "~": f"the path from {right} to {left}",
            "~~": f"the variance of {left}" if self.lhs == self.rhs else f"the covariance of {left} with {right}",
            "~1": f"the intercept of {left}",
            "|": f"threshold {self.rhs.removeprefix('t')} of {left}",
            "~*~": f"the scaling factor of {left}",
        }
        return either(self.text, words[self.op])

    def apply(self, modifier: str | float) -> None:
        """Take a label or a value."""
        if not isinstance(modifier, str):
            self.value = modifier
        elif self.label in ("", modifier):
            self.label = modifier
        else:
            raise LinealError(f"'{self.text}' already has the label '{self.label}'. Give it one.")


class Equality(NamedTuple):
    """An equality constrains the label on its left to equal another label or a number."""

    line: int
    left: str
    right: str | float


class Constraint(NamedTuple):
    """A constraint says that one expression of labels equals another, or is at least as large."""

    line: int
    text: str
    left: Node
    right: Node
    is_equality: bool


@dataclass
class Syntax:
    """This is everything that a model's text says.

    Attributes:
        statements: The parameters, by their keys.
        definitions: The line and the expression of each parameter that is defined with :=.
        equalities: The constraints that equate a label to another, or to a number.
        constraints: The other constraints.
        products: The columns that are multiplied to make each variable with a name such as x:z.
        size: The number of characters that the model would have with each parameter written out.
    """

    statements: dict[Key, Statement] = field(default_factory=dict)
    definitions: dict[str, tuple[int, Node]] = field(default_factory=dict)
    equalities: list[Equality] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)
    products: dict[str, list[str]] = field(default_factory=dict)
    size: int = 0

    def columns_of(self, name: str) -> list[str]:
        """Return the columns of the data that make an observed variable. There are several if it is a product."""
        return self.products.get(name, [name])


def parse_model(text: str) -> Syntax:
    """Parse a model's text. An error names the line that caused it."""
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise LinealError(
            f"The model is text of up to {MOST_CHARACTERS:,} characters, such as 'y ~ x'. It comes before the data."
        )
    syntax = Syntax()
    for line, source in _logical_lines(text):
        try:
            _read_line(source, line, syntax)
        except LinealError as error:
            raise LinealError(f"Line {line} of the model, '{source.strip()[:60]}': {error}") from None
    if not syntax.statements:
        raise LinealError("The model has no equations. Write one such as 'y ~ x'.")
    _separate_equalities(syntax)
    return syntax


def parse_parameters(text: str) -> list[Statement]:
    """Return the parameters that some text such as "f =~ x2" or "x3 ~ 1" names."""
    try:
        return list(parse_model(text).statements.values())
    except LinealError:
        raise LinealError(f"{text!r} names no parameter. Write it as in the model: 'f =~ x2', or 'x3 ~ 1'.") from None


def _logical_lines(text: str) -> list[tuple[int, str]]:
    """Return each equation's text with the number of its first line.

    A line continues the one before if that one ends with an operator, or if it begins with one itself.
    """
    lines: list[tuple[int, str]] = []
    for number, line in enumerate(text.replace(_SMALL_TILDE, "~").splitlines(), 1):
        for piece in _pieces(line):
            if lines:
                first_number, previous = lines[-1]
                if previous[-1] in _UNFINISHED_ENDINGS or piece[0] in _CONTINUING_BEGINNINGS:
                    lines[-1] = (first_number, f"{previous} {piece}")
                    continue
            lines.append((number, piece))
    return lines


def _pieces(line: str) -> list[str]:
    """Split a line at its semicolons, leaving out its comment and any empty piece."""
    pieces = [piece.strip() for piece in _PIECE.findall(line)]
    return [piece for piece in pieces if piece]


def _find_operator(source: str) -> re.Match[str]:
    """Return the first operator that is not inside quotes."""
    for match in _OPERATOR.finditer(source):
        if match[1]:
            return match
    raise LinealError("There is no operator. Use ~, ~~, =~ or :=.")


def _read_line(source: str, line: int, syntax: Syntax) -> None:
    """Add what one logical line says to the syntax."""
    if _BLOCK_HEADING.match(source):
        raise LinealError("Blocks for groups and levels are not supported. For groups, use group= and c(a, b)*x.")
    match = _find_operator(source)
    op = match[1]
    if op == "<~":
        raise LinealError("The operator <~ (formative factors) is not supported. Regress a factor on its causes.")
    left = parse_expression(source[: match.start()])
    right = parse_expression(source[match.end() :])
    if op == ":=" and left.kind != "name":
        raise LinealError(f"The left of {op} must be one name.")
    if op == ":=":
        _add_definition(syntax, line, left.value, right)
    elif op in _RELATIONS:
        larger, smaller = (right, left) if op.startswith("<") else (left, right)
        syntax.constraints.append(Constraint(line, source, larger, smaller, op == "=="))
    else:
        _add_equation(syntax, line, left, cast("Operator", op), right)


def _add_definition(syntax: Syntax, line: int, name: str, expression: Node) -> None:
    if name in syntax.definitions:
        raise LinealError(f"'{name}' is defined twice. Rename one.")
    syntax.definitions[name] = (line, expression)
    if len(syntax.definitions) > MOST_DEFINITIONS:
        raise LinealError(f"The model has over {MOST_DEFINITIONS:,} definitions. Use fewer.")


def _separate_equalities(syntax: Syntax) -> None:
    """Take out the constraints that only equate a label to another or to a number, as those need no search."""
    general = []
    for constraint in syntax.constraints:
        line, _, left, right, is_equality = constraint
        is_label = [node.kind == "name" and node.value not in syntax.definitions for node in (left, right)]
        if is_equality and all(is_label):
            syntax.equalities.append(Equality(line, left.value, right.value))
        elif is_equality and is_label[0] and (number := _number(right)) is not None:
            syntax.equalities.append(Equality(line, left.value, number or 0))  # This turns −0 into 0.
        else:
            general.append(constraint)
    if len(general) > MOST_CONSTRAINTS:
        raise LinealError(f"The model has over {MOST_CONSTRAINTS} inequalities and equations of labels. Use fewer.")
    syntax.constraints = general


def _add_equation(syntax: Syntax, line: int, left: Node, op: Operator, right: Node) -> None:
    """Add a parameter for each pair of a variable on the left and a term on the right."""
    left_terms = _operands(left, "+")
    right_terms = _operands(right, "+")
    syntax.size += len(left_terms) * len(right.text) + len(right_terms) * len(left.text)
    if syntax.size > _MOST_EXPANDED_CHARACTERS:
        raise LinealError("The model is too long once each left side is paired with each right. Use a smaller one.")
    for left_term in left_terms:
        if _operands(left_term, "*")[0].calls("efa"):
            raise LinealError("Exploratory blocks are not supported. Use li.efa for those factors.")
        lhs = _variable(left_term, syntax)
        for right_term in right_terms:
            _add_parameter(syntax, line, lhs, op, right_term)


def _add_parameter(syntax: Syntax, line: int, lhs: str, op: Operator, term: Node) -> None:
    """Add the parameter for a term such as x or a*x. If it is there already, only apply the term's modifiers."""
    *modifiers, target = _operands(term, "*")
    if op == "~" and target.text == "1":
        statement = Statement(line, lhs, "~1", "")
    elif op == "~" and target.text == "0":
        statement = Statement(line, lhs, "~1", "", value=0.0)
    else:
        statement = Statement(line, lhs, op, _variable(target, syntax))
    if statement.lhs == statement.rhs and op in ("~", "=~"):
        raise LinealError(f"'{lhs}' cannot predict or measure itself.")
    if statement.lhs != statement.rhs and op == "~*~":
        raise LinealError(f"A scaling factor belongs to one variable. Write {lhs} ~*~ {lhs}.")

    statement = syntax.statements.setdefault(statement.key, statement)
    if len(syntax.statements) > MOST_STATEMENTS:
        raise LinealError(f"The model has over {MOST_STATEMENTS:,} parameters. Use a smaller one.")
    for modifier in modifiers:
        _apply_modifier(statement, modifier)


def _apply_modifier(statement: Statement, modifier: Node) -> None:
    """Label, fix or free a parameter, according to what is written before its *."""
    if modifier.calls("c") and modifier.children:
        entries = tuple(map(_label_or_value, modifier.children))
        if any(isinstance(entry, str) for entry in entries):  # Among labels, NA only means that there is none.
            entries = tuple(
                "" if child.text == "NA" else entry for child, entry in zip(modifier.children, entries, strict=True)
            )
        statement.by_group += (entries,)
    elif modifier.calls("equal") and len(modifier.children) == 1 and modifier.children[0].kind == "string":
        statement.equal_to = modifier.children[0].value
    elif not modifier.calls("start"):  # A starting value does not change the answer.
        statement.apply(_label_or_value(modifier))


def _label_or_value(modifier: Node) -> str | float:
    if modifier.text == "NA":
        return math.nan
    label = modifier.children[0] if modifier.calls("label") and len(modifier.children) == 1 else modifier
    if label.kind in ("name", "string"):
        return label.value
    value = _number(modifier)
    if value is None:
        raise LinealError(f"The modifier {modifier.text} is not supported. Use a label, a number, NA or c() of them.")
    return value


def _is_chain_of(node: Node, operator: str) -> bool:
    """Say whether an expression joins its operands with this operator and no other."""
    return node.kind == "chain" and set(node.marks) == {operator}


def _operands(node: Node, operator: str) -> tuple[Node, ...]:
    """Return the expressions that this operator joins, or else the whole expression."""
    return node.children if _is_chain_of(node, operator) else (node,)


def _number(node: Node) -> float | None:
    """Return the value of a number, which may have signs and parentheses, or None if the node is anything else."""
    is_signed = node.kind == "unary" and node.value != "!"
    if node.kind == "group" or is_signed:
        inner = _number(node.children[0])
        if inner is not None and node.value == "-":
            return -inner
        return inner
    if node.kind != "number":
        return None
    value = float(node.value)
    if value != 0 and not _LEAST_FIXED_SIZE <= value <= _MOST_FIXED_SIZE:
        raise LinealError(f"A parameter cannot be fixed at {node.text}. Use 0, or a size from 1e-50 to 1e50.")
    return value


def _variable(node: Node, syntax: Syntax) -> str:
    """Return the name of a variable. If it is a product such as x:z, record its columns in the syntax."""
    if _is_chain_of(node, ":") and all(child.kind == "name" for child in node.children):
        syntax.products[node.text] = [child.value for child in node.children]
        return node.text
    if node.kind != "name":
        raise LinealError(
            f"'{node.text}' is not a variable's name. Join variables with +, and compute transforms beforehand."
        )
    return node.value
