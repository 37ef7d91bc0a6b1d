"""The table that `anova`, `manova` and their kin return."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.errors import LinealError, suggestion


@dataclass(frozen=True, eq=False, repr=False)
class Anova(Result):
    """`symbol` is "F" or "χ²". `df_tests` has each row's denominator degrees of freedom, or is one number for all."""

    title: str
    table: pd.DataFrame
    symbol: str
    df_tests: Any
    notes: Sequence[str]
    headings: Mapping[str, str] | None = None
    effect: Mapping[str, str] | None = None

    def tidy(self) -> pd.DataFrame:
        return self.table.copy()

    def blocks(self) -> list[Block]:
        tail = "F" if self.symbol == "F" else "Chisq"
        headings = {
            "statistic": "F value" if self.symbol == "F" else tail,
            "p_value": f"Pr(>{tail})",
            **(self.headings or {}),
        }
        return [Heading(self.title), tabulate(self.table, headings, stars=True), Paragraph("\n".join(self.notes))]

    def apa(self, term: str | None = None) -> str:
        """A line for each test, or one term's figures alone."""
        words = {}
        for row in self.table.assign(below=self.df_tests if self.symbol == "F" else math.inf).to_dict("records"):
            if not math.isnan(row["statistic"]):
                test = apa.test(
                    self.symbol, row["statistic"], row["p_value"], abs(row.get("df_tested", row["df"])), row["below"]
                )
                words[row["term"]] = test + (self.effect or {}).get(row["term"], "")
        if term is not None and term not in words:
            raise LinealError(f"The table has no test of '{term}'. {suggestion(term, words)}")
        return words[term] if term is not None else "\n".join(f"{name}: {text}." for name, text in words.items())
