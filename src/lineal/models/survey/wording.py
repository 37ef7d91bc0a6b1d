"""A survey's design in words and in code."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineal.data.sampling import DfRule, WaldRule
from lineal.formula.labels import Labels, named_expression
from lineal.models.core.building import PerRow
from lineal.numerics.survey.stage import Stage
from lineal.prose import Text, say, series

_LONELY_RULES = {
    "adjust": "is measured from the overall mean",
    "average": "is given the mean variance of the other strata",
    "certainty": "adds no variance",
}


@dataclass(frozen=True)
class DesignWords:
    """The options of `survey` as they were given, and the stages that they make."""

    labels: Labels
    weights: PerRow
    strata: Sequence[PerRow]
    clusters: Sequence[PerRow]
    fpcs: Sequence[PerRow]
    stages: Sequence[Stage]
    df: DfRule
    wald: WaldRule

    def notes(self, n_unweighted: int) -> tuple[str, ...]:
        """Return the sentence on the design, and those on any lonely clusters and rows of zero weight."""
        notes = [self._sentence()]
        n_lonely = sum(int(stage.is_lonely.sum()) for stage in self.stages)
        if rule := _LONELY_RULES.get(self.stages[0].lonely) if n_lonely else None:
            notes.append(say("A stratum with one sampling unit ({} in all) {}.", n_lonely, rule))
        if n_unweighted:
            notes.append(say("Rows of zero weight (n = {}) count only in the design.", n_unweighted))
        return tuple(notes)

    def _sentence(self) -> Text:
        first = self.stages[0]
        if self.weights is not None:
            parts = [say("sampling weights{}", self._named(self.weights))]
        else:
            parts = [say("weights from its sampling fractions" if self.fpcs else "equal weights")]
        if self.strata:
            noun = "stratum" if first.n_strata == 1 else "strata"
            parts.append(say("{} {}{}", first.n_strata, noun, self._named(self.strata[0])))
        for depth, (stage, cluster) in enumerate(zip(self.stages, self.clusters, strict=False)):
            parts.append(
                say("{} {}{}", stage.n_units, "units within those" if depth else "clusters", self._named(cluster))
            )
        if self.fpcs:
            parts.append(say("a finite population correction"))
        return say("The survey's design has {}.", series(parts))

    def _named(self, source: PerRow) -> str:
        return say(" ({})", named_expression(source, self.labels)) if isinstance(source, str) else ""

    @property
    def code(self) -> str:
        """The call that gives the design."""
        weights = [] if self.weights is None else [self.weights]
        given = {"weights": weights, "strata": self.strata, "cluster": self.clusters, "fpc": self.fpcs}
        options = {name: _written(sources) for name, sources in given.items() if sources}
        if self.stages[0].lonely != "refuse":
            options["lonely"] = repr(self.stages[0].lonely)
        if self.df != "residual":
            options["df"] = repr(self.df)
        if self.wald != "adjusted":
            options["wald"] = repr(self.wald)
        return f"li.survey(data{''.join(f', {name}={value}' for name, value in options.items())})"


def _written(sources: Sequence[PerRow]) -> str:
    texts = [repr(each) if isinstance(each, str) else str(each) if np.isscalar(each) else "..." for each in sources]
    return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"
