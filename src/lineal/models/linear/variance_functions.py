"""How the residual standard deviation varies from row to row: log sd = constant + θ × covariate."""

from dataclasses import dataclass

import numpy as np

from lineal.data.columns import Factor
from lineal.errors import LinealError
from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class VarianceFunction:
    """`of` is a column or an expression, or None for the fitted values."""

    kind: str
    of: str | None = None

    def __str__(self) -> str:
        of = self.of or "fitted"
        return {"power": f"SD ∝ |{of}|^power", "exp": f"SD ∝ exp(rate × {of})", "ident": f"an SD for each {of}"}[
            self.kind
        ]

    def covariate(self, values: Array) -> Array:
        if self.kind == "power" and not values.all():
            raise LinealError(
                f"var_power needs '{self.of or 'fitted'}' to be nonzero in every row. Use var_exp instead."
            )
        return np.log(np.abs(values)) if self.kind == "power" else values


def var_power(of: str | None = None) -> VarianceFunction:
    """For `gls`: the SD is proportional to a power of a column, or by default of the fitted values.

    >>> print(li.var_power("hwy"))
    SD ∝ |hwy|^power
    """
    return VarianceFunction("power", of)


def var_exp(of: str | None = None) -> VarianceFunction:
    """For `gls`: the SD grows exponentially with a column, or by default with the fitted values.

    >>> print(li.var_exp())
    SD ∝ exp(rate × fitted)
    """
    return VarianceFunction("exp", of)


def var_ident(of: str) -> VarianceFunction:
    """For `gls`: each group has its own SD. For the cells of two factors, give "interaction(a, b)".

    >>> print(li.var_ident("Species"))
    an SD for each Species
    """
    return VarianceFunction("ident", of)


def scoring_step(covariate: Array | Factor, squares: Array, expected: Array) -> Array:
    """The change in θ that brings the standardised squared residuals towards what is expected of them."""
    if isinstance(covariate, Factor):
        found, wanted = (np.bincount(covariate.codes, values) for values in (squares, expected))
        if (empty := (wanted < 1e-6) | (found < 1e-14 * wanted)).any():
            raise LinealError(
                f"The group '{covariate.levels[empty.argmax()]}' is fitted exactly, so its variance would be zero. "
                "Merge it with another."
            )
        return np.asarray(np.log(found / wanted) / 2)
    information = (squares + expected) / 2
    centred = covariate - information @ covariate / information.sum()
    step = centred @ (squares - expected) / (2 * information @ centred**2)
    return np.array([step / max(1, abs(step) * centred.std())])
