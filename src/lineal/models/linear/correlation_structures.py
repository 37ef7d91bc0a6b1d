"""How the errors of one subject are correlated, as the user asks for it."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from lineal.errors import LinealError
from lineal.formula.groupings import cells_of
from lineal.formula.labels import Labels, named_variable
from lineal.formula.parse import parse_expression
from lineal.formula.syntax import Node
from lineal.prose import Text, say

Kind: TypeAlias = Literal["ar1", "unstructured"]


@dataclass(frozen=True)
class CorrelationStructure:
    """`time` and `subject` are columns or expressions. Without a subject, all the rows are one series."""

    kind: Kind
    time: Node
    subject: Node | None

    def __str__(self) -> str:
        return str(self.in_words({}))

    @property
    def call(self) -> str:
        """The code that gives this structure."""
        formula = f"~ {self.time.text}" if self.subject is None else f"~ {self.time.text} | {self.subject.text}"
        return f"li.cor_{self.kind}({formula!r})"

    @property
    def options(self) -> dict[str, str | None]:
        """The per-row options that a problem needs for this structure."""
        return {"time": self.time.text, "subject": None if self.subject is None else self.subject.text}

    def in_words(self, labels: Labels) -> Text:
        name = "first-order autoregressive" if self.kind == "ar1" else "unstructured"
        words = say(f"{name} correlations over {{}}", named_variable(self.time, labels))
        if self.subject is None:
            return words
        return say("{} within {}", words, named_variable(self.subject, labels))


def cor_ar1(formula: str) -> CorrelationStructure:
    """For `gls`: a subject's errors correlate at ρ one step apart in time, at ρ² two steps apart, and so on.

    The formula is "~ time | subject", or "~ time" for a single series. Times may have gaps, and need not be whole.

    >>> print(li.cor_ar1("~ week | id"))
    first-order autoregressive correlations over week within id
    """
    return _structure("ar1", formula)


def cor_unstructured(formula: str) -> CorrelationStructure:
    """For `gls`: each pair of times has its own correlation. The formula is "~ time | subject".

    With `variance=li.var_ident("time")`, this is the mixed model for repeated measures (MMRM) of clinical trials.

    >>> print(li.cor_unstructured("~ visit | id"))
    unstructured correlations over visit within id
    """
    structure = _structure("unstructured", formula)
    if structure.subject is None:
        raise LinealError(f"cor_unstructured needs several subjects. Name them: '~ {structure.time.text} | id'.")
    return structure


def _structure(kind: Kind, formula: str) -> CorrelationStructure:
    usage = f"cor_{kind} takes a formula such as '~ time | id'"
    if not isinstance(formula, str):
        raise LinealError(f"{usage}, not a {type(formula).__name__}. The correlations are estimated.")
    if formula.partition("~")[0].strip() and "~" in formula:
        raise LinealError(f"{usage}, with nothing before the ~.")
    time = parse_expression(formula)
    subject = None
    if time.kind == "chain" and time.marks == ("|",):
        time, subject = time.children
        subject = cells_of(subject)
    if not time.names():
        raise LinealError(
            f"{usage}, which names the column of times. The order of the rows cannot stand for it, as that hides "
            "missed visits. If there are none, number each subject's rows: data.groupby('id').cumcount()."
        )
    for node in (time, subject):
        if node is not None and node.kind not in ("name", "call"):
            raise LinealError(f"{usage}, with one time and one subject. Put arithmetic in I(), as in I({node.text}).")
    return CorrelationStructure(kind, time, subject)
