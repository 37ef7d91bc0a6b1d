"""Applied linear modelling with R's formulas and R's answers."""

import importlib
from typing import TYPE_CHECKING

from lineal import spellings
from lineal.errors import LinealError as LinealError
from lineal.errors import LinealWarning as LinealWarning

if TYPE_CHECKING:
    from lineal.analysis.classical.chisq import chisq_test as chisq_test
    from lineal.analysis.classical.cor_test import cor_test as cor_test
    from lineal.analysis.classical.crosstab import crosstab as crosstab
    from lineal.analysis.classical.dunn import dunn_test as dunn_test
    from lineal.analysis.classical.fisher import fisher_test as fisher_test
    from lineal.analysis.classical.friedman import friedman_test as friedman_test
    from lineal.analysis.classical.games_howell import games_howell as games_howell
    from lineal.analysis.classical.kruskal import kruskal_test as kruskal_test
    from lineal.analysis.classical.mcnemar import mcnemar_test as mcnemar_test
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
    from lineal.analysis.describe.table_one import table_one as table_one
    from lineal.analysis.diagnostics.box_cox import box_cox as box_cox
    from lineal.analysis.diagnostics.check import check as check
    from lineal.analysis.diagnostics.durbin_watson import durbin_watson as durbin_watson
    from lineal.analysis.diagnostics.influence import influence as influence
    from lineal.analysis.diagnostics.ncv import ncv_test as ncv_test
    from lineal.analysis.diagnostics.vif import vif as vif
    from lineal.analysis.effects.effects import effects as effects
    from lineal.analysis.effects.johnson_neyman import johnson_neyman as johnson_neyman
    from lineal.analysis.effects.marginal_effects import marginal_effects as marginal_effects
    from lineal.analysis.effects.simple_slopes import simple_slopes as simple_slopes
    from lineal.analysis.effects.turning_points import turning_points as turning_points
    from lineal.analysis.imputation.impute import impute as impute
    from lineal.analysis.imputation.patterns import missing_patterns as missing_patterns
    from lineal.analysis.inference.anova import anova as anova
    from lineal.analysis.inference.effect_sizes import effect_sizes as effect_sizes
    from lineal.analysis.inference.emmeans import emmeans as emmeans
    from lineal.analysis.inference.hierarchical import hierarchical as hierarchical
    from lineal.analysis.inference.hypothesis import hypothesis as hypothesis
    from lineal.analysis.inference.manova import manova as manova
    from lineal.analysis.inference.standardize import standardize as standardize
    from lineal.analysis.inference.tukey import tukey_hsd as tukey_hsd
    from lineal.analysis.power.power import power as power
    from lineal.analysis.scales.efa import efa as efa
    from lineal.analysis.scales.pca import pca as pca
    from lineal.analysis.scales.reliability import reliability as reliability
    from lineal.analysis.scales.score import score as score
    from lineal.analysis.selection.best_subsets import best_subsets as best_subsets
    from lineal.analysis.selection.forward_select import forward_select as forward_select
    from lineal.analysis.selection.relative_importance import relative_importance as relative_importance
    from lineal.analysis.selection.step import step as step
    from lineal.analysis.validation.bootstrap import bootstrap as bootstrap
    from lineal.analysis.validation.confusion import confusion as confusion
    from lineal.analysis.validation.cross_validate import cross_validate as cross_validate
    from lineal.analysis.validation.roc import roc as roc
    from lineal.data.datasets import dataset as dataset
    from lineal.data.imputed_layouts import imputed as imputed
    from lineal.data.read import read as read
    from lineal.models.core.vcov_options import newey_west as newey_west
    from lineal.models.glm.glm import glm as glm
    from lineal.models.linear.correlation_structures import cor_ar1 as cor_ar1
    from lineal.models.linear.correlation_structures import cor_unstructured as cor_unstructured
    from lineal.models.linear.gls import gls as gls
    from lineal.models.linear.lm import lm as lm
    from lineal.models.linear.rlm import rlm as rlm
    from lineal.models.linear.variance_functions import var_exp as var_exp
    from lineal.models.linear.variance_functions import var_ident as var_ident
    from lineal.models.linear.variance_functions import var_power as var_power
    from lineal.models.mediation.mediate import mediate as mediate
    from lineal.models.mixed.glmer import glmer as glmer
    from lineal.models.mixed.lmer import lmer as lmer
    from lineal.models.penalised.elastic_net import elastic_net as elastic_net
    from lineal.models.penalised.elastic_net import lasso as lasso
    from lineal.models.penalised.elastic_net import ridge as ridge
    from lineal.models.repeated.repeated_anova import repeated_anova as repeated_anova
    from lineal.models.sem.invariance import invariance as invariance
    from lineal.models.sem.sem import cfa as cfa
    from lineal.models.sem.sem import growth as growth
    from lineal.models.sem.sem import sem as sem
    from lineal.models.survey.survey import survey as survey
    from lineal.reports.report import report as report
    from lineal.reports.table import table as table
    from lineal.reports.user_text import markup as markup

# Each function is imported when first used, so that a command starts quickly.
_HOMES = {
    "anova": "analysis.inference.anova",
    "best_subsets": "analysis.selection.best_subsets",
    "bootstrap": "analysis.validation.bootstrap",
    "box_cox": "analysis.diagnostics.box_cox",
    "check": "analysis.diagnostics.check",
    "chisq_test": "analysis.classical.chisq",
    "confusion": "analysis.validation.confusion",
    "cor_ar1": "models.linear.correlation_structures",
    "cor_test": "analysis.classical.cor_test",
    "cor_unstructured": "models.linear.correlation_structures",
    "correlate": "analysis.describe.correlate",
    "cross_validate": "analysis.validation.cross_validate",
    "crosstab": "analysis.classical.crosstab",
    "dataset": "data.datasets",
    "describe": "analysis.describe.describe",
    "dummy_code": "analysis.describe.dummy_code",
    "dunn_test": "analysis.classical.dunn",
    "efa": "analysis.scales.efa",
    "durbin_watson": "analysis.diagnostics.durbin_watson",
    "effect_sizes": "analysis.inference.effect_sizes",
    "effects": "analysis.effects.effects",
    "elastic_net": "models.penalised.elastic_net",
    "emmeans": "analysis.inference.emmeans",
    "fisher_test": "analysis.classical.fisher",
    "forward_select": "analysis.selection.forward_select",
    "friedman_test": "analysis.classical.friedman",
    "games_howell": "analysis.classical.games_howell",
    "glm": "models.glm.glm",
    "gls": "models.linear.gls",
    "lmer": "models.mixed.lmer",
    "glmer": "models.mixed.glmer",
    "hierarchical": "analysis.inference.hierarchical",
    "hypothesis": "analysis.inference.hypothesis",
    "impute": "analysis.imputation.impute",
    "imputed": "data.imputed_layouts",
    "influence": "analysis.diagnostics.influence",
    "johnson_neyman": "analysis.effects.johnson_neyman",
    "kruskal_test": "analysis.classical.kruskal",
    "lasso": "models.penalised.elastic_net",
    "levene_test": "analysis.classical.variances",
    "lm": "models.linear.lm",
    "mahalanobis": "analysis.describe.mahalanobis",
    "manova": "analysis.inference.manova",
    "marginal_effects": "analysis.effects.marginal_effects",
    "markup": "reports.user_text",
    "mcnemar_test": "analysis.classical.mcnemar",
    "mediate": "models.mediation.mediate",
    "missing_patterns": "analysis.imputation.patterns",
    "ncv_test": "analysis.diagnostics.ncv",
    "newey_west": "models.core.vcov_options",
    "oneway_test": "analysis.classical.oneway",
    "partial_cor": "analysis.describe.partial_cor",
    "pca": "analysis.scales.pca",
    "power": "analysis.power.power",
    "read": "data.read",
    "relative_importance": "analysis.selection.relative_importance",
    "reliability": "analysis.scales.reliability",
    "repeated_anova": "models.repeated.repeated_anova",
    "report": "reports.report",
    "ridge": "models.penalised.elastic_net",
    "rlm": "models.linear.rlm",
    "roc": "analysis.validation.roc",
    "score": "analysis.scales.score",
    "sem": "models.sem.sem",
    "cfa": "models.sem.sem",
    "growth": "models.sem.sem",
    "invariance": "models.sem.invariance",
    "shapiro_test": "analysis.classical.shapiro",
    "simple_slopes": "analysis.effects.simple_slopes",
    "standardize": "analysis.inference.standardize",
    "step": "analysis.selection.step",
    "survey": "models.survey.survey",
    "t_test": "analysis.classical.t_test",
    "table": "reports.table",
    "table_one": "analysis.describe.table_one",
    "tukey_hsd": "analysis.inference.tukey",
    "turning_points": "analysis.effects.turning_points",
    "var_exp": "models.linear.variance_functions",
    "var_ident": "models.linear.variance_functions",
    "var_power": "models.linear.variance_functions",
    "var_test": "analysis.classical.variances",
    "vif": "analysis.diagnostics.vif",
    "wilcox_test": "analysis.classical.wilcox",
}

if not TYPE_CHECKING:
    __all__ = ["LinealError", "LinealWarning", *_HOMES]

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("lineal")
        if name not in _HOMES:
            raise spellings.no_such_function(name, _HOMES)
        function = getattr(importlib.import_module(f"lineal.{_HOMES[name]}"), name)
        parallel = importlib.import_module("lineal.numerics.runtime.parallel")
        checked = parallel.on_one_blas_thread(spellings.naming_our_options(function))
        checked.__module__ = __name__  # This is where pickle will look for it.
        checked.__name__ = checked.__qualname__ = name
        return globals().setdefault(name, checked)

    def __dir__() -> list[str]:
        return __all__
