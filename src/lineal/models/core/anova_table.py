"""The table of tests that `anova`, `manova` and their kin return."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.errors import LinealError, suggestion
from lineal.numerics.arrays import Array

EACH_AGAINST_THE_LAST = "Each model is tested against the one above it."


@dataclass(frozen=True, eq=False, repr=False)
class Anova(Result):
    """A table with a test on each row.

    Attributes:
        title: The heading.
        table: The tidy table.
        symbol: "F" or "χ²".
        df_denominator: Each row's denominator degrees of freedom, or one number for all.
        notes: The notes under the table.
        headings: Headings for columns that the common vocabulary lacks.
        effect_sizes: For each term, the words that follow its test in APA style.
    """

    title: str
    table: pd.DataFrame
    symbol: str
    df_denominator: Array | float
    notes: Sequence[str]
    headings: Mapping[str, str] = field(default_factory=dict)
    effect_sizes: Mapping[str, str] = field(default_factory=dict)

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    def blocks(self) -> list[Block]:
        if self.symbol == "F":
            headings = {"statistic": "F value", "p_value": "Pr(>F)"}
        else:
            headings = {"statistic": "Chisq", "p_value": "Pr(>Chisq)"}
        table = tabulate(self.table, {**headings, **self.headings}, stars=True)
        return [Heading(self.title), table, Paragraph("\n".join(self.notes))]

    def test_words(self) -> dict[str, str]:
        """Return each row's test in APA style, without its effect size."""
        denominators = np.broadcast_to(self.df_denominator, len(self.table))
        words = {}
        for row, denominator in zip(self.table.to_dict("records"), denominators, strict=True):
            if not math.isnan(row["statistic"]):
                df = abs(row.get("df_tested", row["df"]))
                words[row["term"]] = apa.test(self.symbol, row["statistic"], row["p_value"], df, denominator)
        return words

    def apa(self, term: str | None = None) -> str:
        """Return a line for each test, or one term's figures alone."""
        words = self.test_words()
        for name, size in self.effect_sizes.items():
            if name in words:
                words[name] += f", {size}"
        if term is None:
            return "\n".join(f"{name}: {text}." for name, text in words.items())
        if term not in words:
            raise LinealError(f"The table has no test of '{term}'. {suggestion(term, words)}")
        return words[term]
