"""R's names for functions, methods and options, and ours to use in their place."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

from lineal.data.kinds import KindRefused
from lineal.errors import LinealError, suggestion

_MEMBERS = {
    "summary": "print(fit), or tidy() and glance()",
    "coefficients": "coef, or tidy()",
    "params": "coef",
    "bse": "tidy()['std_error']",
    "pvalues": "tidy()['p_value']",
    "confint": "tidy(), whose conf_low and conf_high are the limits",
    "conf_int": "tidy(), whose conf_low and conf_high are the limits",
    "fitted_values": "fitted",
    "fittedvalues": "fitted",
    "resid": "residuals",
    "rsquared": "r_squared",
    "nobs": "n",
    "logLik": "log_lik",
    "AIC": "aic",
    "BIC": "bic",
    "fixef": "coef",
    "ranef": "random_effects",
    "VarCorr": "variances and correlations",
    "isSingular": "is_singular",
    "ranova": "random_tests()",
    "fitMeasures": "glance()",
    "modindices": "modification_indices()",
    "lavPredict": "scores",
    "p_value": "tidy()['p_value']",
    "anova": "li.anova(fit)",
    "fit": "the result as it is, for it has been fitted already",
}
_FUNCTIONS = {
    "summary": "print(fit), or li.describe(data)",
    "aov": "li.anova(li.lm(...))",
    "aov_car": "li.repeated_anova",
    "aov_ez": "li.repeated_anova",
    "ezANOVA": "li.repeated_anova",
    "joint_tests": "li.emmeans(fit, term, by=).joint_tests()",
    "avg_slopes": "li.marginal_effects",
    "avg_comparisons": "li.marginal_effects",
    "margins": "li.marginal_effects",
    "Anova": "li.anova(fit, type=2)",
    "drop1": "li.anova(fit, type=2)",
    "TukeyHSD": "li.tukey_hsd",
    "linearHypothesis": "li.hypothesis",
    "confint": "fit.tidy()",
    "coef": "fit.coef",
    "fixef": "fit.coef",
    "ranef": "fit.random_effects",
    "VarCorr": "fit.variances and fit.correlations",
    "ranova": "fit.random_tests()",
    "lme": "li.lmer",
    "glmmTMB": "li.glmer",
    "clmm": "li.glmer with family='ordinal'",
    "zeroinfl": "li.glm with zero=",
    "rootogram": "fit.plot('rootogram')",
    "clm": "li.glm with family='ordinal'",
    "polr": "li.glm with family='ordinal'",
    "multinom": "li.glm with family='multinomial'",
    "nominal_test": "li.check(fit).by_term",
    "brant": "li.check(fit).by_term",
    "predict": "fit.predict(new)",
    "AIC": "fit.aic",
    "cor": "li.correlate",
    **dict.fromkeys(("alpha", "omega", "cronbach_alpha"), "li.reliability"),
    **dict.fromkeys(("fa", "factanal", "fa_parallel", "KMO", "cortest_bartlett"), "li.efa"),
    **dict.fromkeys(("prcomp", "princomp", "principal"), "li.pca"),
    "scoreItems": "li.score",
    "corAR1": "li.cor_ar1",
    "corCAR1": "li.cor_ar1",
    "corSymm": "li.cor_unstructured",
    "mmrm": "li.gls with correlation=li.cor_unstructured(...) and variance=li.var_ident(...)",
    "svydesign": "li.survey",
    "svyglm": "li.lm or li.glm, with li.survey(...) as the data",
    "svyolr": "li.glm with family='ordinal', and li.survey(...) as the data",
    "svymean": "li.describe, with li.survey(...) as the data",
    "svyby": "li.describe with by=, and li.survey(...) as the data",
    "svytable": "li.crosstab, with li.survey(...) as the data",
    "svyttest": "li.t_test, with li.survey(...) as the data",
    "svychisq": "li.chisq_test, with li.survey(...) as the data",
    "regTermTest": "li.anova(fit, type=2)",
    "stepAIC": "li.step",
    "lavaan": "li.sem",
    "fitMeasures": "fit.glance()",
    "parameterEstimates": "fit.tidy()",
    "standardizedSolution": "fit.tidy(standardized=True)",
    "modindices": "fit.modification_indices()",
    "modificationIndices": "fit.modification_indices()",
    "lavResiduals": "fit.residuals()",
    "lavPredict": "fit.scores",
    "lavTestLRT": "li.anova",
    "compRelSEM": "fit.reliability()",
    "measurementInvariance": "li.invariance",
    "glmnet": "li.elastic_net",
    "pool": "the model itself on imputed data, as in li.lm(formula, li.impute(data))",
    "D1": "li.anova(smaller, larger) on fits of imputed data",
    "mice": "li.impute",
    "smcfcs": "li.impute with formula=",
    "md_pattern": "li.missing_patterns",
    "as_mids": "li.imputed",
    "boot": "li.bootstrap",
    "read_csv": "li.read",
    "t": "li.t_test",
    "chisq": "li.chisq_test",
    "wilcox": "li.wilcox_test",
}
_OPTIONS = {  # A dot is read as an underscore.
    "var_equal": "equal_var",
    "conf_level": "level",
    "comparison": "compare",
    "wts": "weighted",
    "newdata": "new",
    "p_adjust_method": "adjust",
    "p_adjust": "adjust",
    "nfolds": "folds",
    "foldid": "folds",
    "lambda": "lambdas",
    "clusters": "cluster",
    "ids": "cluster",
    "design": "data",
    "se_type": "vcov",
    "use": "rows",
    "R": "n",
    "id": "subject",
    "specs": "term",
    "type": "scale",
    "REML": "method",
    "ddf": "df",
    "ref": "reference",
    "refLevel": "reference",
    "nAGQ": "quadrature",
    "ziformula": "zero",
    "zi": "zero",
    "dist": "family",
    "re_form": "random",
    "sig_level": "alpha",
    "group_equal": "equal",
    "group_partial": "partial",
    "sample_nobs": "n",
    "sample_mean": "means",
    "maxit": "iterations",
    "smformula": "formula",
    "nsim": "simulations",
    "nfactors": "factors",
    "fm": "method",
    "rotate": "rotation",
    "cor": "correlation",
    "n_iter": "simulations",
    "keys": "items",
    **dict.fromkeys(("d", "f", "f2", "h", "r", "w"), "effect"),
}
_NEEDLESS = {
    "na_action": "Incomplete rows are always dropped and counted, and results keep the data's index.",
    "na_rm": "Missing values are always left out and counted.",
    "conf_int": "Intervals are always given.",
    "se_fit": "Standard errors are always given.",
    "allow_new_levels": "A new group is always predicted as an average one, with a warning.",
    "sample_cov": "A covariance matrix is given as the data, with n=.",
    "fixed_x": "Predictors are fixed, unless missing='fiml' finds gaps in them.",
    "nest": "Clusters are always nested in strata.",
    "trace": "The path is in the result.",
}


class UnknownName(LinealError, AttributeError):
    """A function or a member that lineal does not have."""


class UnknownOption(LinealError, TypeError):
    """An option that a function does not have."""


def no_such_member(owner: object, name: str) -> AttributeError:
    start = f"This result has no '{name}'."
    if name in _MEMBERS:
        return UnknownName(f"{start} Use {_MEMBERS[name]}.")
    if name.startswith("_"):
        return AttributeError(name)
    return UnknownName(f"{start} {suggestion(name, (each for each in dir(owner) if not each.startswith('_')))}")


def no_such_function(name: str, known: Collection[str]) -> AttributeError:
    start = f"lineal has no '{name}'."
    if name in _FUNCTIONS:
        return UnknownName(f"{start} Use {_FUNCTIONS[name]}.")
    if name.startswith("_"):
        return AttributeError(name)
    return UnknownName(f"{start} {suggestion(name, known)}")


def naming_our_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function so that an option which it lacks is refused with the name of the one to use."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return function

    @functools.wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        require_options(options, parameters)
        try:
            return function(*arguments, **options)
        except KindRefused as error:
            error.name_subject(function.__name__)
            raise

    return checked


def require_options(given: Collection[str], known: Collection[str]) -> None:
    """Refuse an option that is not known, with the name of the one to use."""
    for name in given:
        if name not in known:
            raise UnknownOption(f"{name}= is not an option here. {_option_advice(name, known)}")


def _option_advice(name: str, known: Collection[str]) -> str:
    spelt = name.replace(".", "_")
    if spelt in _NEEDLESS:
        return f"{_NEEDLESS[spelt]} Leave it out."
    ours = _OPTIONS.get(spelt, spelt)
    if ours in known:
        return f"Use {ours}=."
    return suggestion(spelt, known)
