"""This module defines the syntax tree of an R expression, and the functions that build its nodes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from lineal.data.labels import number_label
from lineal.errors import LinealError

MOST_NESTING = 60
CONSTANTS = frozenset({"TRUE", "FALSE", "NA", "NULL", "Inf", "NaN"})
_RESERVED = CONSTANTS | {"if", "else", "for", "in", "while", "repeat", "function", "next", "break"}
_SYNTACTIC_NAME = re.compile(r"([^\W\d_]|\.(?!\d))[\w.]*")
_UNSPACED_OPERATORS = frozenset({"^", ":", "/", "%%", "%/%"})

Kind = Literal["name", "number", "string", "constant", "call", "chain", "unary", "group"]


@dataclass(frozen=True)
class Node:
    """A node is one expression in the syntax tree. Two nodes are equal if their texts are.

    Attributes:
        kind: The sort of expression. A "chain" joins operands with operators of equal precedence, as in a + b - c,
            and stays flat however long it is. A "group" is an expression in brackets.
        text: The whole expression, spaced as R writes it.
        value: A name or string without its quotes, a number's digits, a called function's name, or a unary operator.
        children: The operands, or a call's arguments.
        marks: A chain's operators, or the keyword of each of a call's arguments ("" where it has none).
        depth: The number of levels of nodes below this one.
    """

    kind: Kind = field(compare=False)
    text: str
    value: str = field(default="", compare=False)
    children: tuple["Node", ...] = field(default=(), compare=False, repr=False)
    marks: tuple[str, ...] = field(default=(), compare=False)
    depth: int = field(default=0, compare=False)

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all below it, each parent before its children."""
        yield self
        for child in self.children:
            yield from child.walk()

    def names(self) -> list[str]:
        """Return the names in the expression, in order of first appearance."""
        if self.kind == "name":
            return [self.value]
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "name"))

    def calls(self, function: str) -> bool:
        """Tell whether this node is itself a call of the function."""
        return self.kind == "call" and self.value == function

    @property
    def label(self) -> str:
        """Return the text to show a reader, in which a lone name has no backticks."""
        return self.value if self.kind == "name" else self.text


@dataclass(frozen=True)
class Formula:
    """A formula holds the expressions on either side of the ~. A one-sided formula has no response."""

    response: Node | None
    right: Node

    @property
    def text(self) -> str:
        """Return the formula as R writes it."""
        if self.response is None:
            return f"~{self.right.text}"
        return f"{self.response.text} ~ {self.right.text}"

    def names(self) -> list[str]:
        """Return the names in the response, followed by those on the right."""
        if self.response is None:
            return self.right.names()
        return self.response.names() + self.right.names()


def quoted(name: str) -> str:
    """Return a column's name as a formula must spell it, in backticks unless it is a syntactic name in R."""
    if _SYNTACTIC_NAME.fullmatch(name) and name not in _RESERVED:
        return name
    return in_backticks(name)


def in_backticks(name: str) -> str:
    return _in_quotes(name, "`")


def _in_quotes(text: str, quote: str) -> str:
    escaped = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    return quote + escaped + quote


def name(value: str) -> Node:
    """Return the node of a name."""
    return Node("name", quoted(value), value)


def number(written: str) -> Node:
    """Return the node of a number, which may end in R's integer suffix L."""
    digits = written.removesuffix("L")
    suffix = written[len(digits) :]
    return Node("number", number_label(float(digits)) + suffix, digits)


def string(value: str) -> Node:
    """Return the node of a string."""
    return Node("string", _in_quotes(value, '"'), value)


def call(function: str, arguments: Sequence[Node], keywords: Sequence[str]) -> Node:
    """Return the node of a function call. A positional argument has the keyword ""."""
    written = []
    for keyword, argument in zip(keywords, arguments, strict=True):
        if keyword:
            written.append(f"{quoted(keyword)} = {argument.text}")
        else:
            written.append(argument.text)
    return _parent("call", f"{function}({', '.join(written)})", function, arguments, keywords)


def chain(operands: Sequence[Node], operators: Sequence[str]) -> Node:
    """Return the node of operands that have a binary operator between each pair."""
    pieces = [operands[0].text]
    for operator, operand in zip(operators, operands[1:], strict=True):
        pieces.append(operator if operator in _UNSPACED_OPERATORS else f" {operator} ")
        pieces.append(operand.text)
    return _parent("chain", "".join(pieces), "", operands, operators)


def unary(operator: str, operand: Node) -> Node:
    """Return the node of an operand that follows +, - or !."""
    return _parent("unary", operator + operand.text, operator, [operand])


def group(inner: Node) -> Node:
    """Return the node of an expression in brackets."""
    return _parent("group", f"({inner.text})", "", [inner])


def _parent(kind: Kind, text: str, value: str, children: Sequence[Node], marks: Sequence[str] = ()) -> Node:
    """Return a node with children, refusing a tree so deep that recursion over it could overflow the stack."""
    depth = 1 + max((child.depth for child in children), default=0)
    if depth > MOST_NESTING:
        raise LinealError(f"The formula nests more than {MOST_NESTING} deep. Compute the inner part as a column first.")
    return Node(kind, text, value, tuple(children), tuple(marks), depth)


def substituted(node: Node, target: str, replacement: Node) -> Node:
    """Return the expression with every use of the name `target` replaced."""
    if node.kind == "name":
        return replacement if node.value == target else node
    if node.kind in ("chain", "unary") and replacement.kind in ("chain", "unary"):
        replacement = group(replacement)  # Brackets keep the operators around it from binding to its parts.
    children = [substituted(child, target, replacement) for child in node.children]
    match node.kind:
        case "call":
            return call(node.value, children, node.marks)
        case "chain":
            return chain(children, node.marks)
        case "unary":
            return unary(node.value, children[0])
        case "group":
            return group(children[0])
    return node
