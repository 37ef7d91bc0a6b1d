"""What average marginal effects are called, and the notes that say how they were reckoned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lineal.analysis.effects.average_effects import Method
from lineal.analysis.effects.marginal_request import Focus, Request
from lineal.display import apa
from lineal.formula.labels import named_variable
from lineal.models.core.capabilities import BinaryOutcome
from lineal.models.core.predicting import outcome_names
from lineal.models.core.random_effects import RandomEffects
from lineal.models.marginal.grid import Grid
from lineal.prose import Text, capitalised, either, join, say, series

_KINDS = {
    "difference": (
        "A numeric predictor's effect is its average slope, per unit.",
        "A level's effect is its average difference from the reference level.",
    ),
    "ratio": (
        "A numeric predictor's ratio is the rate at which the average prediction multiplies, per unit.",
        "A level's ratio is its average prediction over that of the reference level.",
    ),
}


@dataclass(frozen=True, eq=False)
class Wording:
    """The words for the effects that a method gives of a grid's fit."""

    grid: Grid
    method: Method

    @cached_property
    def outcomes(self) -> list[str]:
        """The outcomes' names, if the model has several."""
        return [] if self.grid.outcome is None else list(outcome_names(self.grid.fit))

    @cached_property
    def outcome_words(self) -> list[str]:
        return list(map(apa.level_name, self.outcomes))

    @cached_property
    def _is_risk(self) -> bool:
        outcome = self.grid.fit.capability(BinaryOutcome)
        has_events = outcome is not None and (outcome.is_level or outcome.has_trials)
        return (has_events or bool(self.outcomes)) and self.method.scale == "response"

    @property
    def ratio(self) -> str:
        """What the effects are called if they are ratios. It is empty if they are not."""
        if self.method.compare == "difference":
            return ""
        return "risk ratio" if self._is_risk else "ratio"

    @cached_property
    def _mean_label(self) -> str:
        fit = self.grid.fit
        scale = self.grid.scale
        if self.grid.outcome is not None:
            return say("probability of each level of {}", fit.problem.response_label)
        outcome = fit.capability(BinaryOutcome)
        if self._is_risk and outcome is not None and outcome.has_trials:
            return say("probability of a success")
        if self.method.scale == "response" or not scale.name:
            return fit.predictors[0].mean_label
        return (
            say("{} of {}", scale.name, fit.predictors[0].mean_label) if scale.is_link else fit.problem.response_label
        )

    def mean(self, outcome: int | None = None) -> str:
        """Name what changes, in a sentence."""
        if self.grid.outcome is not None and outcome is not None:
            return say("the probability of {} = {}", self.grid.problem.response_label, self.outcome_words[outcome])
        return say("the {}" if self._is_risk or self.method.scale == "link" else "the predicted {}", self._mean_label)

    @property
    def subject(self) -> Text:
        return say("average effect on {}", self.mean())

    @property
    def title(self) -> Text:
        if self.ratio:
            return say("Average marginal effects on {}, as ratios", self.mean())
        return say("Average marginal effects on {}", self.mean())

    @property
    def heading(self) -> Text:
        return capitalised(say(self.ratio)) if self.ratio else either("Estimate", "Effect")

    def name_of(self, focus: Focus) -> str:
        """Name one variable's effects."""
        if self.ratio:
            return self.ratio if focus.levels else f"{self.ratio} per unit"
        if not focus.levels:
            return "slope"
        return "risk difference" if self._is_risk and not self.outcomes else "difference"

    def claim(self, focus: Focus, compared: str, outcome: int, row: Mapping[str, Any], level: float) -> Text:
        """Say which way an effect goes, if it is significant."""
        mean = self.mean(outcome)
        is_rising = row["statistic"] > 0
        if not focus.levels:
            direction = "rose" if is_rising else "fell"
            verb = apa.significantly(row["p_value"], level, direction, "did not change significantly")
            return say("{} {} with {}", mean, say(verb), focus.label)
        direction = "was higher" if is_rising else "was lower"
        verb = apa.significantly(row["p_value"], level, direction, "did not differ significantly")
        if focus.is_condition:
            return say("{} {} when {} was true", mean, say(verb), focus.label)
        template = apa.significantly(row["p_value"], level, "{} {} for {} than for {}", "{} {} between {} and {}")
        first, second = (say("{} = {}", focus.label, each) for each in (compared, focus.levels[0]))
        return say(template, mean, say(verb), first, second)

    def notes(self, request: Request) -> list[str]:
        """Say what was averaged, over what, and on what scale."""
        notes = [self._kinds_note(request.focuses), self._rows_note(request), *self._scale_note(), *self._groups_note()]
        labels = self.grid.problem.frame.labels
        for focus in request.focuses:
            if focus.steps:
                steps = series([named_variable(node, labels) for node in focus.steps])
                notes.append(say("The slope of {} leaves out any jump in {}.", either(focus.term, focus.label), steps))
        return [*notes, *request.notes]

    def _kinds_note(self, focuses: Sequence[Focus]) -> Text:
        of_number, of_level = _KINDS[self.method.compare]
        sentences = []
        if not all(focus.levels for focus in focuses):
            sentences.append(of_number)
        if any(focus.levels for focus in focuses):
            sentences.append(of_level)
        if any(len(focus.levels) > 2 for focus in focuses):
            sentences.append("The levels' tests are not adjusted for their number.")
        if self.ratio:
            sentences.append("Tests and intervals are on the log scale.")
        return join(" ", sentences)

    def _rows_note(self, request: Request) -> Text:
        fit = self.grid.fit
        rows = say("each group's own rows" if request.by else "the rows of the fit")
        outcome = fit.capability(BinaryOutcome)
        sizes = ["weights"] if "weights" in fit.problem.options else []
        if outcome is not None and outcome.has_trials:
            sizes.append("numbers of trials")
        if sizes and self.method.weighted:
            rows += say(", in proportion to their {}", series(list(map(say, sizes))))
        elif sizes:
            rows += say(", each counted once")
        if self.grid.given:
            rows += say(", with {} set as shown", self.grid.named(self.grid.given))
        return say("Averages are over {}.", rows)

    def _scale_note(self) -> list[str]:
        predictor = self.grid.fit.predictors[0]
        if not self.grid.is_linear:
            return []
        if self.method.scale == "link":
            return [say("Effects are on the {} scale.", self.grid.scale.name)] if self.grid.scale.name else []
        transform = predictor.transform if predictor.scale.is_link else predictor.scale
        if not transform.name:
            return []
        centre = "geometric means" if transform.ratio and not transform.added else "typical values"
        template = "Predictions are back-transformed from the {} scale, so these are effects on {}, and not on means."
        return [say(template, transform.name, say(centre))]

    def _groups_note(self) -> list[str]:
        fit = self.grid.fit
        if fit.capability(RandomEffects) is None:
            return []
        if self.method.spread_of(fit) is not None:
            return ["Predictions are averaged over the distribution of the random effects, and so over all groups."]
        if self.method.scale == "link" or (not self.grid.scale.name and self.grid.is_linear):
            return ["The random effects average to zero, and so do not enter."]
        return ["The random effects are set to zero, so these are the effects in a typical group."]
