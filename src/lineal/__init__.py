"""Applied linear modelling with R's formulas and R's answers."""

import importlib
from typing import TYPE_CHECKING

from lineal.errors import LinealError as LinealError
from lineal.errors import LinealWarning as LinealWarning

if TYPE_CHECKING:
    from lineal.analysis.classical.chisq import chisq_test as chisq_test
    from lineal.analysis.classical.cor_test import cor_test as cor_test
    from lineal.analysis.classical.fisher import fisher_test as fisher_test
    from lineal.analysis.classical.kruskal import kruskal_test as kruskal_test
    from lineal.analysis.classical.oneway import oneway_test as oneway_test
    from lineal.analysis.classical.shapiro import shapiro_test as shapiro_test
    from lineal.analysis.classical.t_test import t_test as t_test
    from lineal.analysis.classical.variances import levene_test as levene_test
    from lineal.analysis.classical.variances import var_test as var_test
    from lineal.analysis.classical.wilcox import wilcox_test as wilcox_test
    from lineal.analysis.describe.correlate import correlate as correlate
    from lineal.analysis.describe.describe import describe as describe
    from lineal.analysis.describe.dummy_code import dummy_code as dummy_code
    from lineal.analysis.describe.mahalanobis import mahalanobis as mahalanobis
    from lineal.analysis.describe.partial_cor import partial_cor as partial_cor
    from lineal.analysis.inference.anova import anova as anova
    from lineal.data.datasets import dataset as dataset
    from lineal.data.files.read import read as read
    from lineal.models.lm import lm as lm

# Each function is imported when first used, so that a command starts quickly.
_HOMES = {
    "anova": "analysis.inference.anova",
    "chisq_test": "analysis.classical.chisq",
    "cor_test": "analysis.classical.cor_test",
    "correlate": "analysis.describe.correlate",
    "dataset": "data.datasets",
    "describe": "analysis.describe.describe",
    "dummy_code": "analysis.describe.dummy_code",
    "fisher_test": "analysis.classical.fisher",
    "kruskal_test": "analysis.classical.kruskal",
    "levene_test": "analysis.classical.variances",
    "lm": "models.lm",
    "mahalanobis": "analysis.describe.mahalanobis",
    "oneway_test": "analysis.classical.oneway",
    "partial_cor": "analysis.describe.partial_cor",
    "read": "data.files.read",
    "shapiro_test": "analysis.classical.shapiro",
    "t_test": "analysis.classical.t_test",
    "var_test": "analysis.classical.variances",
    "wilcox_test": "analysis.classical.wilcox",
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
