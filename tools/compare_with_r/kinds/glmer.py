"""Generalised linear mixed models, against glmmTMB and clmm."""

from functools import partial
from typing import Any

import numpy as np
from cases import Analysis, Draw, kind
from fits import Model, excuse_lower_maximum
from scipy.special import expit

import lineal as li

# Response, family, link, and R's family.
FAMILIES = (
    ("event", "binomial", "logit", "binomial()"),
    ("cbind(hits, trials - hits)", "binomial", "logit", "binomial()"),
    ("cbind(hits, trials - hits)", "binomial", "probit", "binomial('probit')"),
    ("cbind(hits, trials - hits)", "binomial", "cloglog", "binomial('cloglog')"),
    ("count", "poisson", "log", "poisson()"),
    ("count", "negative_binomial", "log", "glmmTMB::nbinom2()"),
    ("positive", "gamma", "log", "Gamma('log')"),
)
# glmmTMB takes predictors in their own units, so x, whose units are awkward, is left to tools/glmer_designs.py.
FIXED = ("z + a", "a * b", "log(z) + a + k", "poly(z, 2) + a", "0 + a + z", "a + offset(z / 9)")
RANDOM = ("(1 | site)", "(1 | site)", "(1 | site) + (1 | c)", "(1 | site/b)", "(z | site)", "(z || site)")
# glmmTMB stops on the deviance, and differences its gradient by a coarse step.
TOLERANCE = 3e-4


def _mixed(draw: Draw) -> Model:
    data = draw.data
    rng = draw.rng
    shift = rng.normal(0, 0.9, 14)[data["site"]]
    data["event"] = rng.binomial(1, expit(2 * data["event"].fillna(0) - 1 + shift))
    data["hits"] = rng.binomial(data["trials"], expit(2 * data["hits"] / data["trials"] - 1 + shift))
    data["count"] = (data["count"] * 2**shift).round()
    data["positive"] *= 1.5**shift

    response, family, link, r_family = draw.pick(*FAMILIES)
    formula = f"{response} ~ {draw.pick(*FIXED)} + {draw.pick(*RANDOM)}"
    weight = draw.pick(None, None, "k")
    r = f"""tight <- list(rel.tol = 1e-14, x.tol = 1e-12, sing.tol = 1e-20, iter.max = 1000, eval.max = 1000)
    m <- glmmTMB::glmmTMB({formula}, d, {r_family}, weights = {weight or "NULL"},
                          control = glmmTMB::glmmTMBControl(optCtrl = tight))
    beta <- glmmTMB::fixef(m)$cond
    excuse_if(anyNA(beta), "glmmTMB chooses other columns to be aliased")
    excuse_if(!m$sdr$pdHess, "glmmTMB did not converge")
    V <- vcov(m)$cond
    excuse_if(anyNA(V), "glmmTMB has no standard errors")
    excuse_if(max(abs(beta)) > 12 || max(diag(V)) > 400, "separation: no finite estimate")
    correlations <- unlist(lapply(glmmTMB::VarCorr(m)$cond, function(G) cov2cor(G)[lower.tri(G)]))
    excuse_if(any(abs(c(0, correlations)) > .9999), "at a correlation of 1, glmmTMB's parameters are infinite")
    excuse_if(max(abs(m$sdr$gradient.fixed)) > 1e-4, "glmmTMB did not converge")"""
    if family == "negative_binomial":
        r += """
    excuse_if(logLik(update(m, family = poisson())) > logLik(m) + 1e-3,
              "glmmTMB misses a higher peak at infinite theta")"""
    return Model(partial(li.glmer, formula, data, family=family, link=link, weights=weight), r, TOLERANCE)


@kind
def glmer(draw: Draw) -> Analysis:
    return _mixed(draw).then(lambda fit: fit, "c(list(term = names(beta)), wald_table(beta, sqrt(diag(V)), Inf))")


@kind
def glmer_glance(draw: Draw) -> Analysis:
    return _mixed(draw).then(lambda fit: fit.glance(), "list(log_lik = logLik(m), aic = AIC(m))")


@kind
def glmer_predict(draw: Draw) -> Analysis:
    """In a row's own groups, glmmTMB's error also allows for the estimation of the variances."""
    model = _mixed(draw)
    if draw.chance(0.5):
        return model.then(lambda fit: fit.predict(), "list(estimate = fitted(m))")
    r = "p <- predict(m, type = 'link', re.form = NA, se.fit = TRUE); list(estimate = p$fit, std_error = p$se.fit)"
    return model.then(lambda fit: fit.predict(scale="link", random=False), r)


@kind
def glmer_emmeans(draw: Draw) -> Analysis:
    r = "grid_table(emmeans::emmeans(m, 'a', type = 'response', nesting = NULL, cov.keep = character()))"
    return _mixed(draw).then(lambda fit: li.emmeans(fit, "a"), r)


@kind
def glmer_ordinal(draw: Draw) -> Analysis:
    """clmm's errors are from coarse differences, and are left to the tests. Asked for finer modes, it may never end."""
    data = draw.data
    latent = data["z"].fillna(3) / 3 + (data["a"] == "top") + draw.rng.normal(0, 1.2, 14)[data["site"]]
    latent += draw.rng.logistic(size=len(data))
    data["rating"] = np.searchsorted(np.quantile(latent, draw.pick([0.3, 0.7], [0.15, 0.4, 0.6, 0.9])), latent)
    random = draw.pick("(1 | site)", "(1 | site)", "(1 | site) + (1 | c)", "(1 | site/b)", "(z | site)")
    right = f"{draw.pick('z + a', 'a + b', 'log(z) + k', 'poly(k, 2)', 'a + offset(z / 9)', '1')} + {random}"
    link = draw.pick("logit", "probit", "cloglog")
    # Unless it uses its matrix method, which has no quadrature, clmm reverses the cloglog link of a lone intercept.
    nodes = draw.pick(1, 7) if random == "(1 | site)" and link != "cloglog" else 1
    r = f"""tight <- ordinal::clmm.control(gradTol = 1e-5, checkRanef = "message", useMatrix = {nodes} == 1)
    d[c("site", "b")] <- lapply(d[c("site", "b")], factor)
    job <- parallel::mcparallel(
      ordinal::clmm(ordered(rating) ~ {right}, data = d, link = "{link}", nAGQ = {nodes}, control = tight))
    m <- parallel::mccollect(job, wait = FALSE, timeout = 6)[[1]]
    if (is.null(m)) tools::pskill(job$pid, tools::SIGKILL)
    excuse_if(is.null(m), "clmm does not end")
    if (inherits(m, "try-error")) stop(m)
    excuse_if(max(abs(coef(m))) > 8, "separation: no finite estimate")
    excuse_if(max(unlist(ordinal::VarCorr(m))) > 25, "the random effects nearly separate the outcome")"""
    fit = partial(li.glmer, f"rating ~ {right}", data, family="ordinal", link=link, quadrature=nodes)

    def figures() -> dict[str, Any]:
        found = fit()
        return {"estimate": found.coef.dropna(), "log_lik": np.full(found.estimates.rank, found.log_lik)}

    r += excuse_lower_maximum(fit, "clmm") + "list(estimate = coef(m), log_lik = rep(logLik(m), length(coef(m))))"
    return Analysis(figures, r, 1e-5, {"estimate": 2e-3})
