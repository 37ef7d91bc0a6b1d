"""The user's own prose in a report."""

import re

from lineal.display.blocks import Block, Heading, Paragraph
from lineal.display.statements import Prose
from lineal.errors import LinealError
from lineal.prose import Run, Text, join, lines_of, of_runs, runs_of
from lineal.reports.cross_references import is_display, reference

_MARKS = re.compile(r"\\([*{\\])|\*\*(?!\s)(.+?)(?<![\s\\])\*\*|\*(?![\s*])(.+?)(?<![\s\\])\*|\{\}")


def markup(text: str, *values: object) -> Prose:
    """Return text for a report in which *this* is italic and **this** is bold. Write \\* for an asterisk itself.

    Each {} takes one of the `values`, which are never read as markup. One that comes from `apa` keeps its italics.
    A result, data frame or figure that is also in the report becomes its number there, as in "Table 2".

    >>> test = li.cor_test("~ mpg + wt", li.dataset("mtcars")).apa("wt")
    >>> li.markup("Heavy cars were *much* thirstier, {}.", test)
    'Heavy cars were much thirstier, r(30) = −.87, 95% CI [−.93, −.74], p < .001.'
    """
    marks = list(_MARKS.finditer(text))
    n_places = sum(mark[0] == "{}" for mark in marks)
    if n_places != len(values):
        raise LinealError(
            f"The text has {n_places} {{}} outside its italics, for {len(values)} values. Give one to each."
        )
    remaining = iter(values)
    runs: list[Run] = []
    position = 0
    for mark in marks:
        runs.append(Run(text[position : mark.start()]))
        escaped, bold, italic = mark.groups()
        if escaped:
            runs.append(Run(escaped))
        elif bold or italic:
            runs.append(Run(bold, "bold") if bold else Run(italic, "italic"))
        else:
            value = next(remaining)
            if is_display(value):
                runs.append(reference(value))
            else:
                runs += runs_of(value if isinstance(value, str) else str(value))
        position = mark.end()
    runs.append(Run(text[position:]))
    return Prose(of_runs(run for run in runs if run.text))


def text_blocks(text: str) -> list[Block]:
    """Divide text at its empty lines and its headings."""
    blocks: list[Block] = []
    paragraph: list[Text] = []
    for line in [*lines_of(text), Text()]:
        heading = re.match(r"\s*#+ ", line)
        line = _trimmed(line, heading.end() if heading else 0)
        if line and not heading:
            paragraph.append(line)
            continue
        if paragraph:
            blocks.append(Paragraph(join(" ", paragraph)))
            paragraph = []
        if line:
            blocks.append(Heading(line, 2))
    return blocks


def _trimmed(line: Text, start: int) -> Text:
    """Return a line from some position on, without the spaces at its ends."""
    start += len(line[start:]) - len(line[start:].lstrip())
    stop = len(line.rstrip())
    runs = []
    position = 0
    for run in line.runs:
        if kept := run.text[max(start - position, 0) : max(stop - position, 0)]:
            runs.append(run._replace(text=kept))
        position += len(run.text)
    return of_runs(runs)
