"""The table of tests that `anova`, `manova` and their kin return."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.columns import Meaning
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import in_order, tabulate
from lineal.display.tidy import Columns, records, tidy_frame
from lineal.numerics.arrays import Array
from lineal.prose import Text, either, paper_only, say

EACH_AGAINST_THE_LAST = "Each model is tested against the one above it."
DENOMINATOR_DF = either("Den. Df", say("Denominator df"))

_MEANINGS: dict[str, Meaning] = {"df_denominator": "df", "df_tested": "df", "chisq": "statistic", "effect": "bounded"}


class EffectColumn(NamedTuple):
    """An effect size for each row. One that `is_share` is not in the tidy table, and a paper's table adds it."""

    symbol: str
    values: Array
    is_share: bool


@dataclass(frozen=True, eq=False, repr=False)
class Anova(Result):
    """A table with a test on each row.

    Attributes:
        title: The heading.
        columns: The columns of the tidy table.
        symbol: "F" or "χ²".
        df_denominator: Each row's denominator degrees of freedom, or one number for all.
        notes: The notes under the table.
        headings: Headings for columns that the common vocabulary lacks.
        effect: The effect size that follows each test.
    """

    title: str
    columns: Columns
    symbol: str
    df_denominator: Array | float
    notes: Sequence[str]
    headings: Mapping[str, str] = field(default_factory=dict)
    effect: EffectColumn | None = None

    def tidy(self) -> pd.DataFrame:
        return tidy_frame(self.columns)

    def blocks(self) -> list[Block]:
        name = "F" if self.symbol == "F" else "Chisq"
        headings: dict[str, str] = {
            "term": paper_only("Source"),
            "statistic": either("F value" if name == "F" else name, say(self.symbol)),
            "p_value": either(f"Pr(>{name})", say("p")),
        }
        columns = dict(self.columns)
        if self.effect is not None and self.effect.is_share:
            columns["effect"] = self.effect.values
            headings["effect"] = say(self.effect.symbol[0].upper() + self.effect.symbol[1:])
        repeats_statistic = self.symbol != "F" and np.allclose(
            columns.get("deviance", np.inf), columns["statistic"], equal_nan=True
        )
        table = tabulate(
            in_order(columns, "statistic", "p_value", "effect"),
            {**headings, **self.headings},
            meanings=_MEANINGS,
            notes=self.notes,
            stars=True,
            not_in_console=["effect"],
            not_in_paper=["deviance"] if repeats_statistic else [],
        )
        return [Heading(self.title), table]

    def test_words(self, position: int, *, with_effect: bool = True) -> Text:
        """Return one row's test in APA style."""
        row = {name: values[position] for name, values in self.columns.items()}
        denominator = np.broadcast_to(self.df_denominator, len(self.columns["term"]))[position]
        words = apa.test(
            self.symbol, row["statistic"], row["p_value"], abs(row.get("df_tested", row["df"])), denominator
        )
        if self.effect is None or not with_effect:
            return words
        write = apa.bounded if self.effect.is_share else apa.value
        return say("{}, {} = {}", words, say(self.effect.symbol), write(self.effect.values[position]))

    def _statements(self) -> list[Statement]:
        rows = enumerate(records(self.columns))
        return [labelled(row["term"], self.test_words(i)) for i, row in rows if not math.isnan(row["statistic"])]
