"""How a sentence says that a model's response goes up or down."""

import math
from dataclasses import dataclass

from lineal.display import apa
from lineal.formula.labels import named_variable
from lineal.models.core.capabilities import BinaryOutcome
from lineal.models.core.categories import Categories
from lineal.models.core.model import Model
from lineal.prose import Text, say, series

_MOST_OUTCOMES_NAMED = 6
_SMALL_RATIO = 0.005  # A ratio this near 1 would be written as 1.00.


@dataclass(frozen=True)
class ResponseWords:
    """The words for one model's response."""

    fit: Model

    @property
    def _event(self) -> str | None:
        """The event as a clause, as in "Low weight was Yes"."""
        outcome = self.fit.capability(BinaryOutcome)
        if outcome is None or not outcome.is_level:
            return None
        return say("{} was {}", self.fit.problem.response_label, outcome.levels[1])

    @property
    def _successes(self) -> str | None:
        """The name of the first column of a binomial response that is written as cbind(successes, failures)."""
        response = self.fit.problem.terms.formula.response
        if self.fit.capability(BinaryOutcome) is None or response is None or not response.calls("cbind"):
            return None
        return named_variable(response.children[0], self.fit.problem.frame.labels)

    @property
    def name(self) -> str:
        if self._successes is not None:
            return say("the probability of a success ({})", self._successes)
        return self.fit.problem.response_label

    @property
    def predicted(self) -> str:
        """What the model predicts."""
        if categories := self.fit.capability(Categories):
            names = list(map(apa.level_name, categories.names))
            if categories.is_ordered:
                return say("{}, in {} ordered categories from {} to {},", self.name, len(names), names[0], names[-1])
            listed = series(names, "or") if len(names) <= _MOST_OUTCOMES_NAMED else say("{} categories", len(names))
            return say("{} ({})", self.name, listed)
        outcome = self.fit.capability(BinaryOutcome)
        if outcome is None or self._event is None:
            return self.name
        return say("the probability that {} (rather than {})", self._event, outcome.levels[0])

    @property
    def mean(self) -> str:
        """What an adjusted mean is of."""
        if self._event is not None:
            return say("probability that {}", self._event)
        if self._successes is not None:
            return say("probability of a success")
        if self.fit.predictors[0].has_threshold:
            return say("latent {}", self.name)
        return say("mean {}", self.fit.predictors[0].mean_label)

    def change(self, estimate: float) -> Text:
        """Say what a change in the linear predictor does to the response, as a noun phrase."""
        predictor = self.fit.predictors[0]
        scale = predictor.scale
        if scale.coefficient_ratio:
            return self._ratio_change(estimate, scale.coefficient_ratio)
        is_rise = (estimate > 0) != (scale.is_link and scale.is_decreasing)
        if scale.is_link and scale.name:
            return say("a {} {}{}", "higher" if is_rise else "lower", self.mean, self._toward(is_rise=is_rise))
        direction = "an increase" if is_rise else "a decrease"
        return say("{} of {} in {}", direction, apa.value(abs(estimate)), self.fit.problem.response_label)

    def _toward(self, *, is_rise: bool) -> str:
        """Name the end of an ordinal response to which a change leads."""
        categories = self.fit.capability(Categories)
        if categories is None or not categories.has_order_in_words:
            return ""
        return say(" (toward {})", apa.level_name(categories.names[-1 if is_rise else 0]))

    def _ratio_change(self, estimate: float, ratio_name: str) -> Text:
        what = say("the {}", self.mean)
        if ratio_name in ("odds ratio", "hazard ratio"):
            of = say("that {}", self._event) if self._event else say("of {}", self.fit.problem.response_label)
            if self._successes is not None:
                of = say("of a success")
            elif self.fit.predictors[0].has_threshold:
                of = say("of a higher category of {}{}", self.name, self._toward(is_rise=True))
            what = say("the {} {}", ratio_name.removesuffix(" ratio"), of)
        return self.ratio_change(estimate, what)

    @staticmethod
    def ratio_change(estimate: float, what: str) -> Text:
        """Say what a change in the logarithm of something does to it."""
        change = math.expm1(min(estimate, 700))
        if change >= 1:
            return say("{} times {}", apa.value(1 + change), what)
        size = apa.value(100 * abs(change)) if abs(change) < _SMALL_RATIO else apa.fixed(100 * abs(change), 1)
        return say("{} of {}% in {}", "an increase" if change > 0 else "a decrease", size, what)
