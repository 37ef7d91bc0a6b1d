"""The tree of an R expression. Each node carries its text, spaced as R writes it, which is also its identity."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from lineal.data.labels import number_label
from lineal.errors import LinealError

MOST_NESTING = 60
CONSTANTS = frozenset({"TRUE", "FALSE", "NA", "NULL", "Inf", "NaN"})
_RESERVED = CONSTANTS | {"if", "else", "for", "in", "while", "repeat", "function", "next", "break"}
_SYNTACTIC = re.compile(r"([^\W\d_]|\.(?!\d))[\w.]*")
_UNSPACED = frozenset({"^", ":", "/", "%%", "%/%"})

Kind = Literal["name", "number", "string", "constant", "call", "chain", "unary", "group"]


@dataclass(frozen=True)
class Node:
    """`marks` are a chain's operators or a call's keywords. A chain, a + b - c, stays flat however long it is."""

    kind: Kind = field(compare=False)
    text: str
    value: str = field(default="", compare=False)
    children: tuple["Node", ...] = field(default=(), compare=False, repr=False)
    marks: tuple[str, ...] = field(default=(), compare=False)
    depth: int = field(default=0, compare=False)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def names(self) -> list[str]:
        """The names in the expression, in order of first appearance."""
        if self.kind == "name":
            return [self.value]
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "name"))

    def calls(self, function: str) -> bool:
        return self.kind == "call" and self.value == function

    @property
    def label(self) -> str:
        """The text, with a lone name out of its backticks."""
        return self.value if self.kind == "name" else self.text


def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    if _SYNTACTIC.fullmatch(name) and name not in _RESERVED:
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def name(value: str) -> Node:
    return Node("name", quoted(value), value)


def number(digits: str) -> Node:
    bare = digits.removesuffix("L")
    return Node("number", number_label(float(bare)) + digits[len(bare) :], bare)


def string(value: str) -> Node:
    return Node("string", '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"', value)


def _parent(kind: Kind, text: str, value: str, children: Sequence[Node], marks: Sequence[str] = ()) -> Node:
    depth = 1 + max((child.depth for child in children), default=0)
    if depth > MOST_NESTING:
        raise LinealError(f"The formula nests more than {MOST_NESTING} deep. Compute the inner part as a column first.")
    return Node(kind, text, value, tuple(children), tuple(marks), depth)


def call(function: str, arguments: Sequence[Node], keywords: Sequence[str]) -> Node:
    written = (f"{quoted(key)} = {a.text}" if key else a.text for key, a in zip(keywords, arguments, strict=True))
    return _parent("call", f"{function}({', '.join(written)})", function, arguments, keywords)


def chain(operands: Sequence[Node], operators: Sequence[str]) -> Node:
    rest = ((op if op in _UNSPACED else f" {op} ") + x.text for op, x in zip(operators, operands[1:], strict=True))
    return _parent("chain", operands[0].text + "".join(rest), "", operands, operators)


def unary(operator: str, operand: Node) -> Node:
    return _parent("unary", operator + operand.text, operator, [operand])


def group(inner: Node) -> Node:
    return _parent("group", f"({inner.text})", "", [inner])


def substituted(node: Node, target: str, replacement: Node) -> Node:
    """The expression with a name replaced."""
    if node.kind == "name":
        return replacement if node.value == target else node
    if node.kind in ("chain", "unary") and replacement.kind in ("chain", "unary"):
        replacement = group(replacement)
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


@dataclass(frozen=True)
class Formula:
    response: Node | None
    right: Node

    @property
    def text(self) -> str:
        return f"{self.response.text} ~ {self.right.text}" if self.response else f"~{self.right.text}"

    def names(self) -> list[str]:
        return [*(self.response.names() if self.response else ()), *self.right.names()]
