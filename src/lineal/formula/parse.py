"""This module parses text into a syntax tree, with R's operator precedence. Nothing is ever run as Python."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any, TypeAlias, cast

import lark

from lineal.errors import LinealError
from lineal.formula import syntax
from lineal.formula.syntax import Formula, Node

MOST_CHARACTERS = 1_000_000

Equation: TypeAlias = tuple[Node, Node]
Parsed: TypeAlias = Formula | Equation | Node

# The rules run from the operators that bind most loosely to those that bind most tightly.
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

_OPERATOR_SYNONYMS = {"**": "^", "&&": "&"}

# A syntax error gives advice that depends on the unexpected character.
_GENERAL_HINT = "Put an operator such as + between terms, and names with spaces or signs in `backticks`."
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


def parse(text: str) -> Parsed:
    """Parse text as a formula, as the two sides of an equation, or as an expression, whichever it is."""
    if not isinstance(text, str):
        raise LinealError(f"A formula is text such as 'y ~ x', not a {type(text).__name__}. It comes before the data.")
    return _parse_text(text)


def parse_formula(text: str) -> Formula:
    """Parse text that must be a formula."""
    parsed = parse(text)
    if not isinstance(parsed, Formula):
        raise LinealError(f"The formula '{text[:80]}' has no ~. Write response ~ predictors, as in 'y ~ x + z'.")
    return parsed


def parse_expression(text: str) -> Node:
    """Parse text that must be an expression. A one-sided formula counts as its right side."""
    parsed = parse(text)
    if isinstance(parsed, Formula) and parsed.response is None:
        return parsed.right
    if not isinstance(parsed, Node):
        raise LinealError(f"'{text[:80]}' should be a column or an expression of columns, without ~ or =.")
    return parsed


@lru_cache(maxsize=256)
def _parse_text(text: str) -> Parsed:
    if len(text) > MOST_CHARACTERS:
        raise LinealError(f"The formula has over {MOST_CHARACTERS:,} characters. Write . for all other columns.")
    text = unicodedata.normalize("NFC", text)
    try:
        # lark declares that it returns its own tree, but it returns whatever the transformer builds.
        return cast(Parsed, _parser().parse(text))
    except lark.UnexpectedInput as error:
        raise LinealError(_syntax_message(text, error)) from None


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_TreeBuilder())


class _TreeBuilder(lark.Transformer[lark.Token, Parsed]):
    """This builds the syntax tree. lark calls the method named for each rule, with the items that the rule matched."""

    def formula(self, items: list[Any]) -> Formula:
        response, right = items
        return Formula(response, right)

    def equation(self, items: list[Node]) -> Equation:
        left, right = items
        return left, right

    def expression(self, items: list[Node]) -> Node:
        return items[0]

    def chain(self, items: list[Any]) -> Node:
        """Build a chain from items that alternate between operands and operators."""
        operands: list[Node] = items[::2]
        if len(operands) == 1:
            return operands[0]
        operators = [_OPERATOR_SYNONYMS.get(token, str(token)) for token in items[1::2]]
        return syntax.chain(operands, operators)

    def unary(self, items: list[Any]) -> Node:
        operator, operand = items
        return syntax.unary(str(operator), operand)

    def name(self, items: list[lark.Token]) -> Node:
        word = str(items[0])
        if word in syntax.CONSTANTS:
            return Node("constant", word, word)
        return syntax.name(word)

    def backticked(self, items: list[lark.Token]) -> Node:
        return syntax.name(_unquoted(items[0]))

    def number(self, items: list[lark.Token]) -> Node:
        return syntax.number(str(items[0]))

    def string(self, items: list[lark.Token]) -> Node:
        return syntax.string(_unquoted(items[0]))

    def group(self, items: list[Node]) -> Node:
        return syntax.group(items[0])

    def argument(self, items: list[Any]) -> tuple[str, Node]:
        """Return an argument's keyword, or "" if it has none, and its expression."""
        keyword = _unquoted(items[0]) if len(items) == 2 else ""
        return keyword, items[-1]

    def call(self, items: list[Any]) -> Node:
        function, *arguments = items
        keywords = [keyword for keyword, _ in arguments]
        nodes = [node for _, node in arguments]
        return syntax.call(str(function), nodes, keywords)


def _unquoted(token: str) -> str:
    """Return a token's text without its quotes and backslash escapes, if it is quoted."""
    if token[0] in "`'\"":
        return re.sub(r"\\(.)", r"\1", token[1:-1])
    return str(token)


def _syntax_message(text: str, error: lark.UnexpectedInput) -> str:
    """Describe a syntax error, with a hint and an excerpt in which a caret points at the place."""
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        position = len(text.rstrip())
        problem = "it ends too soon"
        hint = "Close the bracket." if text.count("(") > text.count(")") else "Add the missing term."
    else:
        position = error.pos_in_stream or 0
        found = text[position] if token is None else str(token)[:30]
        problem = f"'{found}' is not expected"
        hint = _HINTS.get(found, _GENERAL_HINT)
    start = max(0, position - 50)
    excerpt = re.sub(r"\s", " ", text[start : position + 25])
    caret = " " * (position - start) + "^"
    return f"Syntax error in the formula at character {position + 1}: {problem}. {hint}\n  {excerpt}\n  {caret}"
