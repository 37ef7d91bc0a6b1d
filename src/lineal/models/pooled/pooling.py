"""The decorator that lets a model's function take imputed data."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from lineal.data.imputed import Imputed

Function = TypeVar("Function", bound=Callable[..., Any])


def pooling(function: Function) -> Function:
    """Make a function of a formula and data, which returns a `Model`, return a pooled one for imputed data."""

    @functools.wraps(function)
    def fit(formula: str, data: Any, **options: Any) -> Any:
        if not isinstance(data, Imputed):
            return function(formula, data, **options)
        from lineal.models.pooled.pooled_model import PooledModel

        return PooledModel._fitted_by(lambda stacked: function(formula, stacked, **options), data)

    return cast("Function", fit)
