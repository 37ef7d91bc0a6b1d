"""What the results of `efa` and `pca` share: loadings, their tables and plots, and scores."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, get_args

import numpy as np
import pandas as pd

from lineal.analysis.scales.association import Association
from lineal.analysis.scales.choices import Retention
from lineal.data.extending import with_columns
from lineal.display import apa
from lineal.display.blocks import Block, FooterRow, Paragraph, Table
from lineal.display.columns import Column, Numbers, Words
from lineal.display.result import Result
from lineal.display.statements import Statement, claimed
from lineal.errors import LinealError, listing, require_choice
from lineal.numerics.arrays import Array
from lineal.numerics.factors.rotation import Rotated, Rotation
from lineal.numerics.runtime.parallel import spans
from lineal.prose import Text, capitalised, console_only, either, join, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PlotKind = Literal["scree", "loadings"]

SALIENT = 0.3
_BLOCK_ROWS = 4_096


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Result):
    """Factors or components of some items.

    Attributes:
        association: The correlations that were analysed.
        pattern: The loadings and the factors' correlations.
        rotation: How they were rotated.
        is_normalized: Whether that was with Kaiser's normalisation.
        retention: The parallel analysis.
        is_count_chosen: Whether that chose the number of factors.
        notes: Sentences on the reading of the data, and on any doubts.
    """

    _NOUN: ClassVar[str]

    association: Association
    pattern: Rotated
    rotation: Rotation
    is_normalized: bool
    retention: Retention
    is_count_chosen: bool
    notes: Sequence[str]

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The names of the factors or components."""

    @abstractmethod
    def _score_weights(self) -> Array:
        """Return the matrix that turns standardised answers into scores."""

    @abstractmethod
    def _method_words(self) -> Text:
        """Return a phrase on how the solution was found."""

    @property
    def _count(self) -> int:
        return int(self.pattern.loadings.shape[1])

    @property
    def _is_oblique(self) -> bool:
        return self._count > 1 and self.rotation in ("oblimin", "promax")

    @property
    def _structure(self) -> Array:
        return np.asarray(self.pattern.loadings @ self.pattern.correlations)

    @property
    def loadings(self) -> pd.DataFrame:
        """The pattern loadings, with the items in the data's order."""
        return pd.DataFrame(self.pattern.loadings, self.association.names, self.names, copy=True)

    @property
    def structure(self) -> pd.DataFrame:
        """The items' correlations with the factors, which are the loadings unless the factors are correlated."""
        return pd.DataFrame(self._structure, self.association.names, self.names)

    @property
    def correlations(self) -> pd.DataFrame:
        """The correlations of the factors."""
        return pd.DataFrame(self.pattern.correlations, self.names, self.names, copy=True)

    @property
    def communalities(self) -> "pd.Series[float]":
        """The share of each item's variance that the factors account for."""
        return pd.Series(self.pattern.communalities, self.association.names, name="communality")

    @property
    def kmo(self) -> "pd.Series[float]":
        """Each item's Kaiser-Meyer-Olkin measure of sampling adequacy."""
        return pd.Series(self.association.adequacy[1], self.association.names, name="kmo", copy=True)

    @property
    def variance(self) -> pd.DataFrame:
        """The variance that each factor accounts for, and its share of the items' total."""
        shares = self.pattern.variances / len(self.association.names)
        return pd.DataFrame(
            {"variance": self.pattern.variances, "share": shares, "cumulative": shares.cumsum()}, self.names
        )

    @property
    def parallel(self) -> pd.DataFrame:
        """The eigenvalues that parallel analysis compares: the data's, and the 95th percentile of random data's."""
        analysis = self.retention.analysis
        numbers = pd.RangeIndex(1, len(analysis.observed) + 1, name=self._NOUN)
        return pd.DataFrame({"observed": analysis.observed, "by_chance": analysis.by_chance}, numbers)

    @property
    def scores(self) -> pd.DataFrame:
        """Each person's scores by the regression method, under the data's index. They need every answer."""
        responses = self.association.responses
        weights = self._score_weights() / responses.sds[:, None]
        used = np.vstack([responses.deviations(span).T @ weights for span in spans(responses.n, _BLOCK_ROWS)])
        scores = np.full((responses.n_rows, self._count), np.nan)
        scores[slice(None) if responses.kept is None else responses.kept] = used
        return pd.DataFrame(scores, self.association.frame.index, self.names)

    def augment(self) -> pd.DataFrame:
        """Return the data, with their labels, and a column of scores for each factor."""
        frame = self.association.frame
        if taken := [name for name in self.names if name in frame]:
            raise LinealError(f"The data has {listing(taken)} already. Rename those columns, or use scores.")
        scores = self.scores
        table: pd.DataFrame = with_columns(None, frame, {name: scores[name].to_numpy() for name in self.names})
        return table

    def _figures(self) -> dict[str, float]:
        """Return the columns of `glance()` that factors and components share."""
        bartlett = self.association.sphericity
        return {
            "n": self.association.responses.n,
            "items": len(self.association.names),
            f"{self._NOUN}s": self._count,
            "share": float(self.pattern.communalities.mean()),
            "kmo": self.association.adequacy[0],
            "bartlett": bartlett.statistic,
            "bartlett_df": bartlett.df,
            "bartlett_p_value": bartlett.p_value,
        }

    def _item_order(self) -> Array:
        """Return the items grouped by the factor on which each loads most, and from the strongest down."""
        sizes = np.abs(self.pattern.loadings).round(9)
        return np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))

    def _rotation_words(self) -> Text:
        if self._count == 1 or self.rotation == "none":
            return say("no rotation")
        kaiser = "with" if self.is_normalized else "without"
        return say(f"{self.rotation} rotation {kaiser} Kaiser normalisation")

    def _correlation_words(self) -> Text:
        return say("polychoric correlations" if self.association.kind == "polychoric" else "Pearson correlations")

    def blocks(self) -> list[Block]:
        """The findings are a paragraph in the console, and in a paper the note of the loadings."""
        statements = self._statements()
        method = say(f"The {self._NOUN}s are from {{}}.", self._method_words())
        note = join(" ", [method, *(each.sentence for each in statements if "share" not in each.terms)])
        findings = "\n".join(capitalised(each.sentence) for each in statements)
        return [self._loadings_table(paper_only(note)), *self._correlation_tables(), Paragraph(console_only(findings))]

    def _loadings_table(self, method_note: str) -> Table:
        frame = self.association.frame
        order = self._item_order()
        names = [self.association.names[position] for position in order]
        labels = [frame.label(name) for name in names]
        stubs = [
            name if label == name else either(f"{name}: {label}", label)
            for name, label in zip(names, labels, strict=True)
        ]
        spanner = paper_only(self._NOUN.capitalize()) if self._count > 1 else ""
        columns: list[Column] = [Words("Item", stubs)]
        for number, (name, values) in enumerate(zip(self.names, self.pattern.loadings[order].T, strict=True), 1):
            heading = either(name, str(number) if self._count > 1 else "Loading")
            is_salient = (np.abs(values).round(2) >= SALIENT).tolist()
            columns.append(Numbers(heading, values.tolist(), "bounded", is_bold=is_salient, spanner=spanner))
        columns.append(Numbers("Communality", self.pattern.communalities[order].tolist(), "bounded"))
        if self.association.is_positive_definite:
            columns.append(Numbers("KMO", self.association.adequacy[1][order].tolist(), "bounded", only="console"))

        variances = self.pattern.variances.tolist()
        footer = [
            FooterRow("Variance", {j: apa.fixed(value, 2) for j, value in enumerate(variances, 1)}),
            FooterRow(
                "% of variance", {j: apa.fixed(100 * value / len(names), 1) for j, value in enumerate(variances, 1)}
            ),
        ]
        notes = [
            self.association.responses.note(self.association.rows),
            method_note,
            paper_only(say("Loadings of {} or more in size are in bold.", apa.bounded(SALIENT))),
            *self.notes,
        ]
        title = say(f"{self._NOUN} pattern loadings" if self._is_oblique else f"{self._NOUN} loadings")
        return Table(columns, paper_only(title), notes, footer)

    def _correlation_tables(self) -> list[Table]:
        if not self._is_oblique:
            return []
        numbers = range(1, self._count + 1)
        headings = [either(name, str(number)) for name, number in zip(self.names, numbers, strict=True)]
        columns: list[Column] = [Words(paper_only(self._NOUN.capitalize()), headings)]
        for j, heading in enumerate(headings[:-1]):
            below = np.where(np.arange(self._count) > j, self.pattern.correlations[:, j], np.nan)
            has_dash = (np.arange(self._count) == j).tolist()
            columns.append(Numbers(heading, below.tolist(), "bounded", marks_missing=has_dash))
        return [Table(columns, say(f"Correlations of the {self._NOUN}s"), is_rounded=True)]

    def _counted(self) -> Text:
        return say(f"{{}} {self._NOUN}" if self._count == 1 else f"{{}} {self._NOUN}s", self._count)

    def _statements(self) -> list[Statement]:
        """Say whether the items suit the analysis, how the number kept was chosen, and how much they account for."""
        statements = []
        kmo = self.association.adequacy[0]
        if not math.isnan(kmo):
            figures = say("KMO = {}", apa.bounded(kmo))
            statements.append(Statement(say("The sampling adequacy was {}.", figures), figures, ("kmo",)))
        test = self.association.sphericity
        if not math.isnan(test.statistic):
            verdict = apa.significantly(test.p_value, 0.95, "significant", "not significant")
            of = say(", on Pearson correlations,") if self.association.kind == "polychoric" else ""
            figures = apa.chi_squared(test.statistic, test.p_value, test.df, self.association.responses.n_for_tests)
            statements.append(claimed(say("Bartlett's test of sphericity{} was {}", of, verdict), figures, "bartlett"))
        if self.is_count_chosen:
            found = self.retention.analysis.count
            figures = self._counted() if found == self._count else say(f"{{}} {self._NOUN}s", found)
            draws = say("{} random data sets{}", self.retention.simulations, apa.seed_remark(self.retention.seed))
            sentence = say("Parallel analysis, against the 95th percentile of {}, suggested {}.", draws, figures)
            statements.append(Statement(sentence, figures, ("parallel",)))
        share = apa.percent(self.pattern.communalities.mean())
        sentence = say("With {}, {} accounted for {}", self._method_words(), self._counted(), share)
        sentence += say(" of the variance of the {} items.", len(self.association.names))
        return [*statements, Statement(sentence, share, ("share",))]

    def plot(self, kind: PlotKind = "scree") -> "Figure":
        """Draw the "scree" of eigenvalues beside those of random data, or a map of the "loadings"."""
        from lineal.display.plots.factors import loadings_map, scree_plot

        require_choice("kind", kind, get_args(PlotKind))
        if kind == "scree":
            analysis = self.retention.analysis
            return scree_plot(analysis.observed, analysis.by_chance, self._count, self._NOUN)
        order = self._item_order()
        labels = [self.association.frame.label(self.association.names[position]) for position in order]
        return loadings_map(self.pattern.loadings[order], labels, self._NOUN)
