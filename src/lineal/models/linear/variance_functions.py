"""How the residual standard deviation varies from row to row: log sd = constant + θ × covariate."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lineal.errors import LinealError
from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class VarianceFunction:
    """`of` is a column or an expression, or None for the fitted values."""

    kind: Literal["power", "exp", "ident"]
    of: str | None = None

    def __str__(self) -> str:
        of = self.of or "fitted"
        if self.kind == "power":
            return f"SD ∝ |{of}|^power"
        if self.kind == "exp":
            return f"SD ∝ exp(rate × {of})"
        return f"an SD for each {of}"

    def covariate(self, values: Array) -> Array:
        """Return what the logarithm of the SD is linear in."""
        if self.kind != "power":
            return values
        if not values.all():
            raise LinealError(
                f"var_power needs '{self.of or 'fitted'}' to be nonzero in every row. Use var_exp instead."
            )
        return np.asarray(np.log(np.abs(values)))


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
    """For `gls`: each group has its own SD. For the cells of two factors, give "a:b".

    >>> print(li.var_ident("Species"))
    an SD for each Species
    """
    return VarianceFunction("ident", of)
