"""From the scale on which a model is linear back to the response's own."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from lineal.formula.syntax import Node
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Binomial, Family, Poisson
from lineal.numerics.glm.links import LINKS, Link


@dataclass(frozen=True)
class Scale:
    """response = link.inverse(η × `per_unit`) − `added`. The default changes nothing."""

    link: Link = LINKS["identity"]
    name: str = ""
    ratio: str = ""
    per_unit: float = 1.0
    added: float = 0.0
    bounds: tuple[float, float] = (-math.inf, math.inf)

    def inverse(self, eta: Array) -> Array:
        with np.errstate(divide="ignore"):
            values: Array = self.link.inverse(eta * self.per_unit) - self.added
        return values

    def back(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        """Estimates and limits by the inverse, and standard errors by the delta method."""
        eta, result = columns["estimate"], dict(columns)
        result["estimate"] = self.inverse(eta)
        slope = self.link.slope(eta * self.per_unit, result["estimate"] + self.added)
        result["std_error"] = columns["std_error"] * np.abs(slope * self.per_unit)
        if "conf_low" in columns:
            ends = [columns["conf_low"], columns["conf_high"]]
            if self.link.name == "inverse":  # An interval that reaches η = 0 has no end there.
                ends = [np.where(end * eta > 0, end, eta * 0) for end in reversed(ends)]
            result["conf_low"], result["conf_high"] = (np.clip(self.inverse(end), *self.bounds) for end in ends)
        return result

    def ratios(self) -> "Scale":
        """The scale of differences, where they back-transform to ratios."""
        return Scale(LINKS["log"], self.name, self.ratio, self.per_unit) if self.ratio else Scale()


def link_scale(link: Link, family: Family) -> Scale:
    kinds: dict[type, str] = {Binomial: "risk ratio", Poisson: "rate ratio"}
    counted = next((name for kind, name in kinds.items() if isinstance(family, kind)), "ratio")
    return Scale(
        link,
        "" if link.name == "identity" else link.name,
        counted if link.name == "log" else link.ratio,
        bounds=family.bounds,
    )


def response_scale(response: Node, constant: Callable[[Node], float]) -> tuple[Scale, Node]:
    """The scale of log(y), log10(y + 1), sqrt(y) and their like, and y. Anything else is its own scale."""
    if response.calls("I") and response.children:
        scale, inner = response_scale(response.children[0], constant)
        return (scale, inner) if scale.name else (Scale(), response)
    bases = {"log": math.e, "log1p": math.e, "log2": 2, "log10": 10, "sqrt": math.e}
    if response.kind != "call" or response.value not in bases or response.marks[0]:
        return Scale(), response
    inner, added = response.children[0], float(response.value == "log1p")
    if inner.marks == ("+",) and inner.kind == "chain" and any(child.kind == "number" for child in inner.children):
        number, inner = sorted(inner.children, key=lambda child: child.kind != "number")
        added += float(number.value)
    if response.value == "sqrt":
        return Scale(LINKS["sqrt"], "square root", added=added), inner
    base = constant(response.children[1]) if len(response.children) > 1 else bases[response.value]
    return Scale(
        LINKS["log"], "log", f"ratio of ({inner.text} + {added:g})" if added else "ratio", math.log(base), added
    ), inner
