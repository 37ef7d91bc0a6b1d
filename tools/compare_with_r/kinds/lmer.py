"""Linear mixed models, against lme4, lmerTest and pbkrtest."""

from collections.abc import Callable
from functools import partial

from cases import Analysis, Draw, kind
from fits import Model

import lineal as li
from lineal.errors import warnings_held

# lme4 takes predictors in their own units, so x, whose units are awkward, is left to tools/lmer_designs.py.
FIXED = ("z + a", "a * b", "log(z) + a + k", "poly(z, 2) + a", "a * z", "a + offset(z / 9)")
RANDOM = ("(1 | site)", "(1 | site)", "(1 | site) + (1 | c)", "(1 | site/b)", "(z | site)", "(z || site)", "(b | site)")
TOLERANCE = 2e-4  # lme4 stops on the deviance, and lmerTest differences that twice.


def _mixed(draw: Draw, *, may_adjust: bool = True) -> Model:
    data = draw.data
    intercepts, slopes = draw.rng.normal(size=(2, 14))[:, data["site"]]
    data["y"] = (data["y"] - data["y"].mean()) / data["y"].std() + intercepts + slopes * (data["z"] - 3) / 4
    formula = f"y ~ {draw.pick(*FIXED)} + {draw.pick(*RANDOM)}"
    is_adjusted = may_adjust and draw.chance(0.35)
    method = "REML" if is_adjusted else draw.pick("REML", "REML", "ML")
    weights = None if is_adjusted else draw.pick(None, None, "w")
    df = "kenward-roger" if is_adjusted else "satterthwaite"
    ours = partial(li.lmer, formula, data, method=method, df=df, weights=weights)
    r = f"""tight <- lme4::lmerControl('bobyqa', optCtrl = list(rhoend = 1e-10, maxfun = 1e5))
    m <- lmerTest::lmer({formula}, d, REML = {str(method == "REML").upper()}, control = tight,
                        weights = {weights or "NULL"})
    ddf <- '{df.title()}'
    excuse_if(length(attr(lme4::getME(m, 'X'), 'col.dropped')) > 0, "lme4 leaves out the aliased columns")
    excuse_if(logLik(m) < {_log_lik(ours)} - 1e-6, "lme4 stopped at a lower likelihood")"""
    return Model(ours, r, TOLERANCE)


def _log_lik(fit: Callable) -> str:
    try:
        with warnings_held():
            return repr(fit().log_lik)
    except li.LinealError:
        return "-Inf"


@kind
def lmer(draw: Draw) -> Analysis:
    r = """s <- coef(summary(m, ddf = ddf))
    list(term = rownames(s), estimate = s[, 1], std_error = s[, 2], df = s[, 3])"""
    return _mixed(draw).then(lambda fit: fit, r)


@kind
def lmer_anova(draw: Draw) -> Analysis:
    r = """t <- anova(m, ddf = ddf)
    excuse_if(any(t$DenDF == 2), "lmerTest puts a floor of 2 under the joint df")
    is_sequential <- nrow(t) == 1 && ddf == 'Satterthwaite'  # lmerTest then writes the hypothesis in another way.
    list(statistic = t$`F value`, df = t$NumDF, df_residual = if (!is_sequential) t$DenDF)"""
    return _mixed(draw).then(li.anova, r)


@kind
def lmer_emmeans(draw: Draw) -> Analysis:
    r = """s <- summary(emmeans::emmeans(m, 'a', lmer.df = tolower(ddf), nesting = NULL, cov.keep = character()))
    list(estimate = s$emmean, std_error = s$SE, df = s$df)"""
    return _mixed(draw).then(lambda fit: li.emmeans(fit, "a"), r)


@kind
def lmer_predict(draw: Draw) -> Analysis:
    random = draw.chance(0.6)
    r = f"list(estimate = predict(m, re.form = {'NULL' if random else 'NA'}), log_lik = logLik(m))"

    def ours(fit) -> dict:
        return {"estimate": fit.predict(random=random)["estimate"], "log_lik": fit.log_lik}

    return _mixed(draw, may_adjust=False).then(ours, r)
