"""Models, descriptions and tests under a survey's design."""

from typing import Any

import numpy as np
from cases import Analysis, Draw, kind

import lineal as li

_R_RULES = {"refuse": "fail"}


class _Design:
    """A drawn design and subpopulation. The R code leaves it in `s`."""

    def __init__(self, draw: Draw) -> None:
        data = draw.data
        data["w"] = data["w"].fillna(0)
        data["stratum"] = draw.rng.integers(0, draw.pick(2, 3, 6), len(data))
        data["psu"] = data["site"] % draw.pick(3, 5, 14)
        self.options: dict[str, Any] = {"weights": draw.pick("w", "w", "w0")}
        if draw.chance(0.7):
            self.options["strata"] = "stratum"
        if draw.chance(0.7):
            self.options["cluster"] = "psu"
        if draw.chance(0.4):
            strata = data["stratum"] if "strata" in self.options else np.zeros(len(data))
            data["fpc"] = draw.pick(200 + 40 * strata, 0.1 + strata / 8)
            self.options["fpc"] = "fpc"
        lonely = draw.pick("refuse", "adjust", "average", "certainty")
        self.options["lonely"] = lonely
        self.condition = draw.pick("z > 0 | TRUE", "z > 2", "k < 3")
        self._data = data

        formulas = {"ids" if name == "cluster" else name: f"~{value}" for name, value in self.options.items()}
        del formulas["lonely"]
        arguments = ", ".join(f"{name} = {value}" for name, value in ({"ids": "~1"} | formulas).items())
        self.r = f"""library(survey); options(survey.lonely.psu = '{_R_RULES.get(lonely, lonely)}')
        s <- svydesign({arguments}, data = d, nest = TRUE)
        s <- subset(s, ({self.condition}) & {self.options["weights"]} > 0)
        """

    def sample(self, **options: Any) -> Any:
        return li.survey(self._data, **self.options, **options).where(self.condition)


@kind
def survey_glm(draw: Draw) -> Analysis:
    design = _Design(draw)
    response, family, in_r = draw.pick(
        ("y", "gaussian", "gaussian"),
        ("event", "binomial", "quasibinomial"),
        ("cbind(hits, trials - hits)", "binomial", "quasibinomial"),
        ("count", "poisson", "quasipoisson"),
    )
    formula = f"{response} ~ {draw.pick('x', 'x + b', 'a + z', 'b * z', 'poly(k, 2)')}"
    r = f"""{design.r}
    m <- svyglm({formula}, s, family = {in_r}, control = list(epsilon = 1e-11, maxit = 100))
    if ('{family}' != 'gaussian') excuse_unless_finite(m)
    m <- fitted_model(svyglm({formula}, s, family = {in_r}, start = coef(m), control = list(epsilon = 1e-11)))
    current$condition <- current$condition^2
    excuse_if(min(SE(m)^2 / diag(summary.glm(m)$cov.scaled)) < 1e-10, 'a variance of zero has no test')
    list(estimate = coef(m), std_error = SE(m), p_value = coef(summary(m))[, 4])"""
    return Analysis(lambda: li.glm(formula, design.sample(), family=family), r, 1e-7)


@kind
def survey_anova(draw: Draw) -> Analysis:
    design = _Design(draw)
    wald = draw.pick("adjusted", "unadjusted")
    r = f"""{design.r}
    m <- fitted_model(svyglm(y ~ z + a, s))
    excuse_if(min(SE(m)^2 / diag(summary.glm(m)$cov.scaled)) < 1e-10, 'a variance of zero has no test')
    current$condition <- current$condition^2
    t <- lapply(c(~z, ~a), regTermTest, model = m)
    q <- sapply(t, `[[`, 'df'); df <- sapply(t, `[[`, 'ddf'); f <- sapply(t, `[[`, 'Ftest')
    if ('{wald}' == 'adjusted') f <- f * df / (df + q - 1)
    list(statistic = f, df_residual = df, p_value = pf(f, q, df, lower.tail = FALSE))"""
    return Analysis(lambda: li.anova(li.lm("y ~ z + a", design.sample(wald=wald)), type=2), r, 1e-7)


@kind
def survey_describe(draw: Draw) -> Analysis:
    design = _Design(draw)
    r = f"""{design.r}
    s <- subset(s, !is.na(y)); m <- svymean(~y, s)
    excuse_if(nrow(unique(s$cluster)) < 2, 'a mean within one cluster has no error, where R gives zero')
    current$condition <- 1 + min(1e6, abs(coef(m)) / SE(m), na.rm = TRUE)
    list(mean = coef(m), se = SE(m), variance = coef(svyvar(~y, s)),
         median = coef(svyquantile(~y, s, .5, ci = FALSE)))"""
    return Analysis(lambda: li.describe(design.sample(), "y"), r)


@kind
def survey_t_test(draw: Draw) -> Analysis:
    design = _Design(draw)
    r = f"""{design.r}
    t <- svyttest(y ~ b, subset(s, !is.na(y) & !is.na(b)))
    current$condition <- 1e3
    list(estimate = -t$estimate, statistic = -t$statistic, df = t$parameter, p_value = t$p.value)"""
    return Analysis(lambda: li.t_test("y ~ b", design.sample()), r)


@kind
def survey_chisq_test(draw: Draw) -> Analysis:
    design = _Design(draw)
    other = draw.pick("b", "c")
    r = f"""{design.r}
    t <- svychisq(~ a + {other}, subset(s, !is.na(a) & !is.na({other})))
    list(statistic = t$statistic, df = t$parameter[1], df_residual = t$parameter[2], p_value = t$p.value)"""
    return Analysis(lambda: li.chisq_test(f"~ a + {other}", design.sample()), r, 1e-7)
