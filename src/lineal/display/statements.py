"""What a result says in APA style."""

from collections.abc import Sequence
from typing import NamedTuple

from lineal.display import html, markdown
from lineal.errors import LinealError, suggestion
from lineal.prose import Text, capitalised, join, of_runs, paper_string, runs_of, say


class Prose(Text):
    """A string that shows its italics in a notebook, in Quarto and in a report."""

    def _repr_markdown_(self) -> str:
        return markdown.inline(self)

    def _repr_html_(self) -> str:
        return html.inline(self)


def as_prose(text: str) -> Prose:
    """Return the paper's form of some text."""
    return Prose(of_runs(runs_of(text)))


class Statement(NamedTuple):
    """One finding.

    Attributes:
        sentence: The finding in full.
        figures: Its figures alone, to stand in a sentence of the user's own.
        terms: The names by which it can be asked for. The first is the one that the tidy table has.
    """

    sentence: str
    figures: str = ""
    terms: Sequence[str] = ()


def labelled(label: str, figures: str, *terms: str) -> Statement:
    """Return a finding of the form "Label: figures.", which can also be asked for by its label."""
    return Statement(say("{}: {}.", label, figures), figures, (*terms, str(label), paper_string(label)))


def claimed(claim: str, figures: str, *terms: str) -> Statement:
    """Return a finding of the form "The claim, figures."."""
    return Statement(say("{}, {}.", claim, figures), figures, terms)


def stated(statements: Sequence[Statement], term: str | None) -> Prose:
    """Return a line for each finding, or one term's figures alone."""
    if term is None:
        return as_prose(join("\n", (capitalised(each.sentence) for each in statements)))
    matches = [statement for statement in statements if term in statement.terms[:1]]
    matches = matches or [statement for statement in statements if term in statement.terms]
    if not matches:
        known = dict.fromkeys(statement.terms[0] for statement in statements if statement.terms)
        raise LinealError(f"This result has nothing on '{term}'. {suggestion(str(term), known)}")
    if len(matches) > 1:  # Figures alone would not say which is which.
        return stated(matches, None)
    return as_prose(matches[0].figures)
