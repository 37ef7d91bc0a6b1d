"""From the scale on which a model is linear back to the response's own."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lineal.formula.syntax import Node
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Family
from lineal.numerics.glm.links import LINKS, Link

_BASES = {"log": math.e, "log1p": math.e, "log2": 2, "log10": 10}


@dataclass(frozen=True)
class Scale:
    """The response is link.inverse(η × `per_unit`) − `added`. The default changes nothing.

    Attributes:
        link: The function that makes the model linear.
        name: What to call the scale of η. It is empty if that is the response's own.
        ratio: What to call the exponential of a difference in η, where that means something.
        per_unit: The factor that turns η into the link's own units, as from common to natural logarithms.
        added: The constant that was added to the response before it was transformed.
        bounds: The range of the response's mean.
        is_link: Whether the function is of the response's mean, as in a glm, and not of the response itself.
        then: A second way back, to take after this one.
    """

    link: Link = LINKS["identity"]
    name: str = ""
    ratio: str = ""
    per_unit: float = 1.0
    added: float = 0.0
    bounds: tuple[float, float] = (-math.inf, math.inf)
    is_link: bool = False
    then: "Scale | None" = None

    @property
    def is_decreasing(self) -> bool:
        """Whether the response falls as η rises."""
        return self._is_own_step_decreasing != (self.then is not None and self.then.is_decreasing)

    @property
    def _is_own_step_decreasing(self) -> bool:
        return self.link.is_decreasing != (self.per_unit < 0)

    @property
    def coefficient_ratio(self) -> str:
        """What to call an exponentiated coefficient. It is empty if that is no ratio of means or odds."""
        return self.ratio if self.is_link else ""

    def followed_by(self, transform: "Scale") -> "Scale":
        """Return the scale that undoes this link, and then a transform of the response."""
        if not transform.name:
            return self
        if not self.name:
            return transform
        return replace(self, name=f"{self.name} of {transform.name}", ratio="", then=transform)

    def _own_inverse(self, eta: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.asarray(self.link.inverse(eta * self.per_unit) - self.added)
        if self.ratio and np.isinf(eta).any():  # The link's own inverse stops short of the ends of its range.
            values = np.where(np.isinf(eta), np.where(eta * self.per_unit > 0, self.bounds[1], -self.added), values)
        return values

    def inverse(self, eta: Array) -> Array:
        values = self._own_inverse(eta)
        return values if self.then is None else self.then.inverse(values)

    def slope(self, eta: Array) -> Array:
        """Return the derivative of the inverse."""
        values = self._own_inverse(eta)
        slope = np.asarray(self.link.slope(eta * self.per_unit, values + self.added) * self.per_unit)
        return slope if self.then is None else slope * self.then.slope(values)

    def curvature(self, eta: Array) -> Array:
        """Return the second derivative of the inverse."""
        values = self._own_inverse(eta)
        curvature = np.asarray(self.link.curvature(eta * self.per_unit, values + self.added) * self.per_unit**2)
        if self.then is None:
            return curvature
        slope = replace(self, then=None).slope(eta)
        return np.asarray(curvature * self.then.slope(values) + slope**2 * self.then.curvature(values))

    def back(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        """Back-transform estimates and limits by the inverse, and standard errors by the delta method."""
        if self.then is not None:
            return self.then.back(replace(self, then=None).back(columns))
        eta = columns["estimate"]
        result = dict(columns)
        result["estimate"] = self.inverse(eta)
        result["std_error"] = columns["std_error"] * np.abs(self.slope(eta))
        if "conf_low" in columns:
            ends = [columns["conf_low"], columns["conf_high"]]
            if (
                self.link.is_decreasing
            ):  # Such a link has a pole at η = 0, where an interval that reaches it has no end.
                ends = [np.where(end * eta <= 0, eta * 0, end) for end in ends]
            if self.is_decreasing:
                ends.reverse()
            result["conf_low"] = np.clip(self.inverse(ends[0]), *self.bounds)
            result["conf_high"] = np.clip(self.inverse(ends[1]), *self.bounds)
        return result

    def of_differences(self) -> "Scale":
        """Return the scale of differences in η, which back-transform to ratios or not at all."""
        if not self.ratio:
            return Scale()
        return Scale(LINKS["log"], self.name, self.ratio, self.per_unit)


def link_scale(link: Link, family: Family) -> Scale:
    name = "" if link.name == "identity" else link.name
    ratio = family.ratio_of_means if link.name == "log" else link.ratio
    return Scale(link, name, ratio, bounds=family.bounds, is_link=True)


def response_scale(response: Node, constant: Callable[[Node], float]) -> tuple[Scale, Node]:
    """Return the scale of 100 * log(y), log10(y + 1), sqrt(y) and their like, and y. Anything else is its own scale."""
    multiplied, multiplier = _without_multiplier(response)
    if multiplied is not response:
        scale, inner = response_scale(multiplied, constant)
        if not scale.name or not multiplier:
            return Scale(), response
        name = scale.name if multiplier == 1 else f"{multiplier:g} × {scale.name}"
        return replace(scale, name=name, per_unit=scale.per_unit / multiplier), inner
    if response.kind != "call" or response.value not in (*_BASES, "sqrt") or response.marks[0]:
        return Scale(), response
    inner, added = _without_added_number(response.children[0])
    if response.value == "sqrt":
        return Scale(LINKS["sqrt"], "square root", added=added), inner
    if response.value == "log1p":
        added += 1
    base = constant(response.children[1]) if len(response.children) > 1 else _BASES[response.value]
    ratio = f"ratio of ({inner.text} + {added:g})" if added else "ratio"
    return Scale(LINKS["log"], "log", ratio, math.log(base), added), inner


def _without_multiplier(node: Node) -> tuple[Node, float]:
    """Split 100 * x, x / 2, -x, (x) or I(x) into x and the number that multiplies it."""
    if node.kind == "group" or (node.calls("I") and node.children):
        return node.children[0], 1.0
    if node.kind == "unary" and node.value == "-":
        return node.children[0], -1.0
    if node.kind == "chain" and node.marks in (("*",), ("/",)):
        first, second = node.children
        if second.kind == "number" and float(second.value):
            return first, float(second.value) if node.marks == ("*",) else 1 / float(second.value)
        if first.kind == "number" and node.marks == ("*",):
            return second, float(first.value)
    return node, 1.0


def _without_added_number(node: Node) -> tuple[Node, float]:
    """Split y + 1 into y and 1."""
    if node.kind == "chain" and node.marks == ("+",):
        first, second = node.children
        if first.kind == "number":
            return second, float(first.value)
        if second.kind == "number":
            return first, float(second.value)
    return node, 0.0
