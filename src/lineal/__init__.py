"""Applied linear modelling with R's formulas and R's answers."""

import importlib
from typing import TYPE_CHECKING

from lineal.errors import LinealError as LinealError
from lineal.errors import LinealWarning as LinealWarning

if TYPE_CHECKING:
    from lineal.analysis.inference.anova import anova as anova
    from lineal.data.datasets import dataset as dataset
    from lineal.data.files.read import read as read
    from lineal.models.lm import lm as lm

# Each function is imported when first used, so that a command starts quickly.
_HOMES = {
    "anova": "analysis.inference.anova",
    "dataset": "data.datasets",
    "lm": "models.lm",
    "read": "data.files.read",
}

if not TYPE_CHECKING:
    __all__ = ["LinealError", "LinealWarning", *_HOMES]

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("lineal")
        if name not in _HOMES:
            raise AttributeError(f"module 'lineal' has no attribute '{name}'")
        globals()[name] = getattr(importlib.import_module(f"lineal.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
