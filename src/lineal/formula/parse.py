"""Text to tree, with R's operator precedence. Nothing is ever run as Python."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

import lark

from lineal.errors import LinealError
from lineal.formula import syntax
from lineal.formula.syntax import Formula, Node

MOST_CHARACTERS = 1_000_000

_GRAMMAR = r"""
start: [either] "~" either -> formula
     | either "=" either   -> equation
     | either              -> expression
?either:   both (OR both)*               -> chain
?both:     compared (AND compared)*      -> chain
?compared: sum (COMPARISON sum)?         -> chain
?sum:      product (SIGN product)*       -> chain
?product:  special (TIMES special)*      -> chain
?special:  range (SPECIAL range)*        -> chain
?range:    signed (COLON signed)*        -> chain
?signed:   SIGN signed -> unary | NOT compared -> unary | power
?power:    atom (POWER signed)?          -> chain
?atom:     NAME -> name | BACKTICKED -> backticked | NUMBER -> number | STRING -> string
         | "(" either ")" -> group
         | NAME "(" (argument ("," argument)*)? ")" -> call
argument:  ((NAME | BACKTICKED | STRING) "=")? either

OR: /\|\|?/
AND: /&&?/
COMPARISON.2: /[<>=!]=|[<>]/
NOT: "!"
SIGN: /[-+]/
POWER.2: /\^|\*\*/
TIMES: /[*\/]/
SPECIAL: /%(in|\/)?%/
COLON: ":"
NUMBER.2: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?L?/
NAME: /((splines|stats|base)::)?([^\W\d]|\.)(\w|\.|[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0e4e])*/
BACKTICKED: /`([^`\\]|\\.)+`/
STRING: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/
%ignore /\s+|#[^\n]*/
"""

_HINTS = {
    "$": "Name the column alone, and pass the table as data.",
    "[": "Write c(1, 2) for a list of values; to use some rows, filter the data first.",
    "`": "Close the backtick.",
    '"': "Close the quotation mark.",
    "'": "Close the quotation mark, or put a name that holds one in `backticks`.",
    "=": "Compare with ==, and put ~ between the response and the predictors.",
    "~": "A formula has one ~, followed by the predictors.",
    ",": "Join predictors with +.",
}


def _unquoted(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] in "`'\"" else str(token)


class _Builder(lark.Transformer[lark.Token, Any]):
    def formula(self, items: list[Any]) -> Formula:
        return Formula(*items)

    def equation(self, items: list[Node]) -> tuple[Node, Node]:
        return items[0], items[1]

    def expression(self, items: list[Node]) -> Node:
        return items[0]

    def chain(self, items: list[Any]) -> Any:
        if len(items) == 1:
            return items[0]
        return syntax.chain(items[::2], [{"**": "^", "&&": "&", "||": "|"}.get(op, str(op)) for op in items[1::2]])

    def unary(self, items: list[Any]) -> Node:
        return syntax.unary(str(items[0]), items[1])

    def name(self, items: list[str]) -> Node:
        word = str(items[0])
        return Node("constant", word, word) if word in syntax.CONSTANTS else syntax.name(word)

    def backticked(self, items: list[str]) -> Node:
        return syntax.name(_unquoted(items[0]))

    def number(self, items: list[str]) -> Node:
        return syntax.number(str(items[0]))

    def string(self, items: list[str]) -> Node:
        return syntax.string(_unquoted(items[0]))

    def group(self, items: list[Node]) -> Node:
        return syntax.group(items[0])

    def argument(self, items: list[Any]) -> tuple[str, Node]:
        return (_unquoted(items[0]) if len(items) == 2 else ""), items[-1]

    def call(self, items: list[Any]) -> Node:
        return syntax.call(str(items[0]), [node for _, node in items[1:]], [key for key, _ in items[1:]])


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


@lru_cache(maxsize=256)
def _parse_text(text: str) -> Any:
    if len(text) > MOST_CHARACTERS:
        raise LinealError(f"The formula has over {MOST_CHARACTERS:,} characters. Write . for all other columns.")
    text = unicodedata.normalize("NFC", text)
    try:
        return _parser().parse(text)
    except lark.UnexpectedInput as error:
        raise LinealError(_syntax_message(text, error)) from None


def parse(text: str) -> Formula | tuple[Node, Node] | Node:
    """A formula, the two sides of an equation, or an expression."""
    if not isinstance(text, str):
        raise LinealError(f"A formula is text such as 'y ~ x', not a {type(text).__name__}. It comes before the data.")
    parsed: Formula | tuple[Node, Node] | Node = _parse_text(text)
    return parsed


def parse_formula(text: str) -> Formula:
    parsed = parse(text)
    if not isinstance(parsed, Formula):
        raise LinealError(f"The formula '{text[:80]}' has no ~. Write response ~ predictors, as in 'y ~ x + z'.")
    return parsed


def parse_expression(text: str) -> Node:
    parsed = parse(text)
    if isinstance(parsed, Formula) and parsed.response is None:
        return parsed.right
    if not isinstance(parsed, Node):
        raise LinealError(f"'{text[:80]}' should be a column or an expression of columns, without ~ or =.")
    return parsed


def _syntax_message(text: str, error: lark.UnexpectedInput) -> str:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        position, problem = len(text.rstrip()), "it ends too soon"
        hint = "Close the bracket." if text.count("(") > text.count(")") else "Add the missing term."
    else:
        position = error.pos_in_stream or 0
        found = str(text[position] if token is None else token)[:30]
        problem = f"'{found}' is not expected"
        hint = _HINTS.get(
            found, "Put an operator such as + between terms, and names with spaces or signs in `backticks`."
        )
    start = max(0, position - 50)
    excerpt = re.sub(r"\s", " ", text[start : position + 25])
    return (
        f"Syntax error in the formula at character {position + 1}: {problem}. {hint}\n"
        f"  {excerpt}\n  {' ' * (position - start)}^"
    )
