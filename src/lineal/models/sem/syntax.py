"""A model's text as statements. Each side is parsed by the formula grammar."""

import re
from dataclasses import dataclass, field

from lineal.errors import LinealError
from lineal.formula.parse import parse_expression
from lineal.formula.syntax import Node

MOST_CHARACTERS = 200_000
MOST_STATEMENTS = 5_000
MOST_DEFINITIONS = 2_000

_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'"""
_OPERATOR = re.compile(rf"{_QUOTED}|(=~|<~|~\*~|~~|:=|==|~|<|>|\|)")
_PIECE = re.compile(rf"[#!].*|((?:{_QUOTED}|[^;#!])+)")
_UNSUPPORTED = {
    "<~": "formative factors",
    "~*~": "scaling factors",
    "|": "thresholds",
    "<": "inequalities",
    ">": "inequalities",
}


@dataclass
class Statement:
    """One parameter as written. An intercept's `op` is "~1". `value` is NaN where NA* frees it."""

    line: int
    lhs: str
    op: str
    rhs: str
    label: str = ""
    value: float | None = None


@dataclass
class Syntax:
    """`products` maps a name such as x:z to its factors."""

    statements: dict[tuple[str, str, str], Statement] = field(default_factory=dict)
    definitions: dict[str, tuple[int, Node]] = field(default_factory=dict)
    equalities: list[tuple[int, str, str | float]] = field(default_factory=list)
    products: dict[str, list[str]] = field(default_factory=dict)
    size: int = 0  # in characters, with each parameter written out


def parse_model(text: str) -> Syntax:
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise LinealError(
            f"The model is text of up to {MOST_CHARACTERS:,} characters, such as 'y ~ x'. It comes before the data."
        )
    syntax = Syntax()
    for line, source in _joined_lines(text):
        try:
            _read(source, line, syntax)
        except LinealError as error:
            raise LinealError(f"Line {line} of the model, '{source.strip()[:60]}': {error}") from None
    if not syntax.statements:
        raise LinealError("The model has no equations. Write one such as 'y ~ x'.")
    return syntax


def _operator(source: str) -> re.Match[str] | None:
    return next((match for match in _OPERATOR.finditer(source) if match[1]), None)


def _joined_lines(text: str) -> list[tuple[int, str]]:
    """A line goes on from the last if that ends, or this begins, with an operator."""
    lines: list[tuple[int, str]] = []
    for number, line in enumerate(text.replace("˜", "~").splitlines(), 1):
        for piece in (match[1].strip() for match in _PIECE.finditer(line) if match[1] and match[1].strip()):
            if lines and (lines[-1][1][-1] in "+-*/~=(,^" or piece[0] in "+-*/~)"):
                lines[-1] = (lines[-1][0], f"{lines[-1][1]} {piece}")
            else:
                lines.append((number, piece))
    return lines


def _read(source: str, line: int, syntax: Syntax) -> None:
    if re.match(r"(group|level|class|block)\s*:(?!=)", source):
        raise LinealError("Groups and levels are not supported. Fit each group on its own rows.")
    if (match := _operator(source)) is None:
        raise LinealError("There is no operator. Use ~, ~~, =~ or :=.")
    if (op := match[1]) in _UNSUPPORTED:
        raise LinealError(f"The operator {op} ({_UNSUPPORTED[op]}) is not supported. Use ~, ~~, =~, := or ==.")
    left, right = parse_expression(source[: match.start()]), parse_expression(source[match.end() :])
    if op in (":=", "==") and left.kind != "name":
        raise LinealError(f"The left of {op} must be one name.")
    if op == ":=":
        if left.value in syntax.definitions:
            raise LinealError(f"'{left.value}' is defined twice. Rename one.")
        syntax.definitions[left.value] = (line, right)
        if len(syntax.definitions) > MOST_DEFINITIONS:
            raise LinealError(f"The model has over {MOST_DEFINITIONS:,} definitions. Use fewer.")
    elif op == "==":
        if right.kind != "name" and _number(right) is None:
            raise LinealError("Constraints other than label == label or label == number are not supported.")
        syntax.equalities.append((line, left.value, right.value if right.kind == "name" else _number(right) or 0))
    else:
        syntax.size += len(_summands(left)) * len(right.text) + len(_summands(right)) * len(left.text)
        if syntax.size > 4 * MOST_CHARACTERS:
            raise LinealError("The model is too long once each left side is paired with each right. Use a smaller one.")
        for lhs in _summands(left):
            for item in _summands(right):
                _add(syntax, Statement(line, _variable(lhs, syntax), op, ""), item)


def _summands(node: Node) -> tuple[Node, ...]:
    return node.children if node.kind == "chain" and set(node.marks) == {"+"} else (node,)


def _number(node: Node) -> float | None:
    if node.kind == "group" or (node.kind == "unary" and node.value != "!"):
        inner = _number(node.children[0])
        return -inner if inner is not None and node.value == "-" else inner
    if node.kind != "number":
        return None
    if (value := float(node.value)) and not 1e-50 <= value <= 1e50:
        raise LinealError(f"A parameter cannot be fixed at {node.text}. Use 0, or a size from 1e-50 to 1e50.")
    return value


def _variable(node: Node, syntax: Syntax) -> str:
    if node.kind == "chain" and set(node.marks) == {":"} and all(child.kind == "name" for child in node.children):
        syntax.products[node.text] = [child.value for child in node.children]
        return node.text
    if node.kind != "name":
        raise LinealError(
            f"'{node.text}' is not a variable's name. Join variables with +, and compute transforms beforehand."
        )
    return node.value


def _add(syntax: Syntax, statement: Statement, item: Node) -> None:
    *modifiers, target = item.children if item.kind == "chain" and set(item.marks) == {"*"} else (item,)
    if statement.op == "~" and target.text in ("1", "0"):
        statement.op, statement.value = "~1", 0.0 if target.text == "0" else None
    else:
        statement.rhs = _variable(target, syntax)
    if statement.lhs == statement.rhs and statement.op != "~~":
        raise LinealError(f"'{statement.lhs}' cannot predict or measure itself.")
    sides = sorted((statement.lhs, statement.rhs)) if statement.op == "~~" else (statement.lhs, statement.rhs)
    statement = syntax.statements.setdefault((sides[0], statement.op, sides[1]), statement)
    if len(syntax.statements) > MOST_STATEMENTS:
        raise LinealError(f"The model has over {MOST_STATEMENTS:,} parameters. Use a smaller one.")
    for modifier in modifiers:
        inner = modifier.children[0] if modifier.calls("label") and len(modifier.children) == 1 else modifier
        if inner.kind in ("name", "string"):
            if statement.label not in ("", inner.value):
                raise LinealError(f"This parameter already has the label '{statement.label}'. Give it one.")
            statement.label = inner.value
        elif modifier.text == "NA" or _number(modifier) is not None:
            statement.value = float("nan") if modifier.text == "NA" else _number(modifier)
        elif not modifier.calls("start"):  # A starting value does not change the answer.
            raise LinealError(f"The modifier {modifier.text} is not supported. Use a label, a number or NA.")
