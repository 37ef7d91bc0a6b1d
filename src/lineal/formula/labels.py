"""What a paper calls a formula's variables, terms and coefficients. A name that has no label stays as typed."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from lineal.errors import LinealError, listing
from lineal.formula.parse import parse_expression
from lineal.formula.syntax import Node
from lineal.prose import Text, either, join, say, series

Labels = Mapping[str, str]

_FACTOR_WRAPPERS = ("factor", "as.factor", "relevel", "ordered", "as.ordered", "C")
_BASES = ("poly", "ns", "bs")
_SILENT_WRAPPERS = (*_FACTOR_WRAPPERS, *_BASES, "I", "as.numeric")
_POWERS = {"2": "squared", "3": "cubed"}
_MOST_LISTED = 8
_MOST_WORDS_UNQUOTED = 4


def variable_label(node: Node, labels: Labels) -> str:
    """Return an expression with labels in place of its names, and without the calls that only tell R its type."""
    if labels.get(node.text):
        return labels[node.text]
    if node.kind == "name":
        return labels.get(node.value) or node.value
    if node.kind == "call" and node.value in _SILENT_WRAPPERS and node.children:
        inner = node.children[0]
        if inner.marks == ("^",) and inner.children[0].kind == "name" and inner.children[1].value in _POWERS:
            return f"{variable_label(inner.children[0], labels)} ({_POWERS[inner.children[1].value]})"
        return variable_label(inner, labels)
    if node.calls("scale") and len(node.children) == 1:
        return f"{variable_label(node.children[0], labels)} (standardised)"
    if node.calls("cbind") and len(node.children) == 2:
        return _pair_label(*node.children, labels)
    return _spelt_out(node, labels)


def _pair_label(first: Node, second: Node, labels: Labels) -> str:
    """Word cbind(a, n - a) as "a out of n", and any other two columns as "a and b"."""
    if second.marks == ("-",) and second.children[1] == first:
        return f"{variable_label(first, labels)} out of {variable_label(second.children[0], labels)}"
    return f"{variable_label(first, labels)} and {variable_label(second, labels)}"


def _spelt_out(node: Node, labels: Labels) -> str:
    parts = [variable_label(child, labels) for child in node.children]
    match node.kind:
        case "call":
            arguments = [f"{mark} = {part}" if mark else part for mark, part in zip(node.marks, parts, strict=True)]
            return f"{node.value}({', '.join(arguments)})"
        case "chain":
            text = parts[0]
            for operator, part in zip(node.marks, parts[1:], strict=True):
                text += f"^{part}" if operator == "^" else f" {_sign(operator)} {part}"
            return text
        case "unary":
            return _sign(node.value) + parts[0]
        case "group":
            return f"({parts[0]})"
        case _:
            return node.text


def _sign(operator: str) -> str:
    return {"-": "−", "*": "×", "==": "=", ">=": "≥", "<=": "≤"}.get(operator, operator)


def named(name: str, labels: Labels) -> Text:
    """Return a column's name for the console, and its label for a paper."""
    return either(name, labels.get(name) or name)


def named_variable(node: Node, labels: Labels) -> Text:
    return either(node.label, variable_label(node, labels))


def named_expression(text: str, labels: Labels) -> Text:
    """Return the text of an option, such as the weights, for the console, and with labels for a paper."""
    if text not in labels:
        with suppress(LinealError):  # A column's own name need not parse.
            return either(text, variable_label(parse_expression(text), labels))
    return named(text, labels)


def named_term(term: Iterable[Node], labels: Labels) -> Text:
    """Return R's label of a term for the console, and its variables' labels with × between them for a paper."""
    return either(":".join(node.text for node in term), " × ".join(variable_label(node, labels) for node in term))


def _reads_as_sentence(label: str) -> bool:
    """Tell whether a label would run into the words around it, as the wording of a question does."""
    return len(label.split()) > _MOST_WORDS_UNQUOTED or ", " in label or label.endswith("?")


def named_listing(
    names: Iterable[str], labels: Labels | None = None, most: int = _MOST_LISTED, *, quoted: bool = False
) -> Text:
    """List some names in quotation marks for the console, and their labels as a series for a paper.

    The labels are in quotation marks too if that is asked for, or if any of them reads as a sentence.
    """
    names = list(names)
    shown = {name: labels[name] for name in names[:most] if labels and labels.get(name)}
    if quoted or any(map(_reads_as_sentence, shown.values())):
        shown = {name: f"“{label}”" for name, label in shown.items()}
    in_paper = [name if isinstance(name, Text) else named(str(name), shown) for name in names[:most]]
    if len(names) > most:
        return either(listing(names, most), join(", ", in_paper) + say(", and {} more", len(names) - most))
    return either(listing(names, most), series(in_paper))
