"""Every public analysis at 100, 1e4 and 1e6 rows and on wide data, beside the R function that it stands for.

These rows time the call alone. That the answers agree is the business of the tests and of tools/compare_with_r.
"""

import sys
import warnings
from dataclasses import replace

import numpy as np
from harness import normal_table, sum_of, time_python, time_r, time_words

import lineal as li

SECONDS = 0.1
SHAPES = {"100 rows": (100, 5), "1e4 rows": (10_000, 5), "1e6 rows": (1_000_000, 5), "2,000 × 100": (2000, 100)}
SMALL, NARROW = ("100 rows", "1e4 rows"), ("100 rows", "1e4 rows", "1e6 rows")
NOT_LONG = (*SMALL, "2,000 × 100")
SEM = "x2 ~ a*x1; y ~ b*x2 + x1; ab := a*b"
CFA = "f =~ x1 + x2 + x3 + x4 + x5"
CURVE = "i =~ 1*x1 + 1*x2 + 1*x3 + 1*x4; s =~ 0*x1 + 1*x2 + 2*x3 + 3*x4"
STEPS = "c('', 'loadings', 'intercepts', 'residuals')"

# Name: lineal's call on the shared objects, R's, and the shapes at which R finishes in reasonable time.
CALLS = {
    "describe": (lambda s: li.describe(s.x), "psych::describe(x)", SHAPES),
    "correlate": (lambda s: li.correlate(s.x), "cor(x)", SHAPES),
    "partial_cor": (lambda s: li.partial_cor(s.x), "ppcor::pcor(x)", SHAPES),
    "mahalanobis": (lambda s: li.mahalanobis(s.x), "mahalanobis(x, colMeans(x), cov(x))", SHAPES),
    "dummy_code": (lambda s: li.dummy_code(s.d, "g"), "model.matrix(~ g, d)", NARROW),
    "score": (lambda s: li.score(s.x, {"s": ["x1", "x2", "x3"]}), "rowMeans(x[, 1:3])", NARROW),
    "reliability": (lambda s: li.reliability(s.x), "capture.output(psych::alpha(x, warnings = FALSE))", SMALL),
    "efa": (lambda s: li.efa(s.x, factors=2), "suppressMessages(psych::fa(x, 2))", SHAPES),
    "pca": (lambda s: li.pca(s.x, components=2), "prcomp(x, scale. = TRUE, rank. = 2, retx = FALSE)", SHAPES),
    "t_test": (lambda s: li.t_test("y ~ two", s.d), "t.test(y ~ two, d)", NARROW),
    "var_test": (lambda s: li.var_test("y ~ two", s.d), "var.test(y ~ two, d)", NARROW),
    "wilcox_test": (lambda s: li.wilcox_test("y ~ two", s.d), "wilcox.test(y ~ two, d)", SMALL),
    "oneway_test": (lambda s: li.oneway_test("y ~ g", s.d), "oneway.test(y ~ g, d)", NARROW),
    "kruskal_test": (lambda s: li.kruskal_test("y ~ g", s.d), "kruskal.test(y ~ g, d)", NARROW),
    "games_howell": (lambda s: li.games_howell("y ~ g", s.d), "rstatix::games_howell_test(d, y ~ g)", NARROW),
    "dunn_test": (lambda s: li.dunn_test("y ~ g", s.d), "rstatix::dunn_test(d, y ~ g)", SMALL),
    "friedman_test": (lambda s: li.friedman_test(s.x), "friedman.test(as.matrix(x))", SMALL),
    "mcnemar_test": (lambda s: li.mcnemar_test(s.d.x1 > 1, s.d.x2 > 2), "mcnemar.test(d$x1 > 1, d$x2 > 2)", NARROW),
    "levene_test": (lambda s: li.levene_test("y ~ g", s.d), "car::leveneTest(y ~ g, d)", NARROW),
    "shapiro_test": (lambda s: li.shapiro_test(s.d.y[:5000]), "shapiro.test(head(d$y, 5000))", SMALL),
    "cor_test": (lambda s: li.cor_test(s.d.y, s.d.x1), "cor.test(d$y, d$x1)", NARROW),
    "chisq_test": (lambda s: li.chisq_test(s.d.g, s.d.two), "chisq.test(d$g, d$two)", NARROW),
    "fisher_test": (lambda s: li.fisher_test(s.d.event, s.d.two), "fisher.test(d$event, d$two)", NARROW),
    "lm": (lambda s: li.lm(s.formula, s.d), "summary(lm(f, d))", SHAPES),
    "survey": (
        lambda s: li.lm(s.formula, li.survey(s.d, weights="exp(x1 / 4)", strata="two")),
        "summary(survey::svyglm(f, survey::svydesign(~1, strata = ~two, weights = exp(d$x1 / 4), data = d)))",
        NOT_LONG,
    ),
    "glm": (lambda s: li.glm(s.binary, s.d, family="binomial"), "summary(glm(fb, binomial, d))", SHAPES),
    "glm, ordinal": (
        lambda s: li.glm("cut(y, 4, ordered_result = TRUE) ~ x1 + x2 + g", s.d, family="ordinal"),
        "summary(ordinal::clm(cut(y, 4, ordered_result = TRUE) ~ x1 + x2 + g, data = d))",
        SMALL,
    ),
    "glm, multinomial": (
        lambda s: li.glm("cut(y, 4) ~ x1 + x2", s.d, family="multinomial"),
        "summary(nnet::multinom(cut(y, 4) ~ x1 + x2, d, trace = FALSE))",
        SMALL,
    ),
    "lmer": (
        lambda s: li.lmer("y ~ x1 + x2 + (1 | g)", s.d),
        "summary(suppressMessages(lmerTest::lmer(y ~ x1 + x2 + (1 | g), d)))",
        SMALL,
    ),
    "glmer": (
        lambda s: li.glmer("event ~ x1 + x2 + (1 | g)", s.d, family="binomial"),
        "summary(suppressMessages(lme4::glmer(event ~ x1 + x2 + (1 | g), d, binomial)))",
        SMALL,
    ),
    "glmer, ordinal": (
        lambda s: li.glmer("I(event + (x3 > 3)) ~ x1 + x2 + (1 | g)", s.d, family="ordinal"),
        "summary(suppressWarnings(ordinal::clmm(ordered(event + (x3 > 3)) ~ x1 + x2 + (1 | g), data = d)))",
        SMALL,
    ),
    "glm, zero-inflated": (
        lambda s: li.glm("I(event * round(exp(x3 / 2))) ~ x1 + x3", s.d, family="poisson", zero="~ x2"),
        "summary(pscl::zeroinfl(I(event * round(exp(x3 / 2))) ~ x1 + x3 | x2, d))",
        SMALL,
    ),
    "rlm": (lambda s: li.rlm(s.formula, s.d), "summary(MASS::rlm(f, d))", SHAPES),
    "gls": (
        lambda s: li.gls(s.formula, s.d, variance=li.var_ident("two")),
        "nlme::gls(f, d, weights = nlme::varIdent(form = ~ 1 | two))",
        NOT_LONG,
    ),
    "cor_ar1": (
        lambda s: li.gls(s.formula, s.series, correlation=li.cor_ar1("~ time | id")),
        "nlme::gls(f, series, nlme::corAR1(form = ~ time | id))",
        NOT_LONG,
    ),
    "cor_unstructured": (
        lambda s: li.gls(s.formula, s.series, correlation=li.cor_unstructured("~ time | id")),
        "nlme::gls(f, series, nlme::corSymm(form = ~ time | id))",
        SMALL,
    ),
    "lasso": (lambda s: li.lasso(s.formula, s.d), "glmnet::cv.glmnet(model.matrix(f, d)[, -1], d$y)", SHAPES),
    "ridge": (
        lambda s: li.ridge(s.formula, s.d),
        "glmnet::cv.glmnet(model.matrix(f, d)[, -1], d$y, alpha = 0)",
        NOT_LONG,
    ),
    "sem": (lambda s: li.sem(SEM, s.d), f"lavaan::sem('{SEM}', d)", NARROW),
    "cfa": (lambda s: li.cfa(CFA, s.d, estimator="MLR"), f"lavaan::cfa('{CFA}', d, estimator = 'MLR')", NARROW),
    "growth": (lambda s: li.growth(CURVE, s.d), f"lavaan::growth('{CURVE}', d)", NARROW),
    "invariance": (
        lambda s: li.invariance(CFA, s.d, group="two").tidy(),
        f"for (k in 1:4) lavaan::cfa('{CFA}', d, group = 'two', group.equal = {STEPS}[1:k])",
        NARROW,
    ),
    "mediate": (
        lambda s: li.mediate(s.d, x="x1", m="x2", y="y", bootstrap=1000),
        "boot::boot(cbind(1, d$x1, d$x2, d$y), function(z, i) .lm.fit(z[i, 1:2], z[i, 3])$coefficients[2] *"
        " .lm.fit(z[i, 1:3], z[i, 4])$coefficients[3], 1000)",
        SMALL,
    ),
    "impute": (
        lambda s: li.impute(s.gaps, m=2, iterations=2, seed=1),
        "mice::mice(gaps, 2, maxit = 2, printFlag = FALSE)",
        NOT_LONG,
    ),
    "missing_patterns": (lambda s: li.missing_patterns(s.gaps), "mice::md.pattern(gaps, plot = FALSE)", SHAPES),
    "imputed": (
        lambda s: li.lm(s.formula, li.imputed([s.d] * 5)),
        "mice::pool(mice::as.mira(lapply(1:5, function(i) lm(f, d))))",
        SHAPES,
    ),
    "anova": (lambda s: li.anova(s.fit, type=2), "car::Anova(m)", SHAPES),
    "manova": (
        lambda s: li.manova(li.lm("cbind(y, x1) ~ g + x2", s.d)),
        "summary(manova(cbind(y, x1) ~ g + x2, d))",
        NARROW,
    ),
    "repeated_anova": (
        lambda s: li.repeated_anova("cbind(x1, x2, x3) ~ g", s.d, within="time"),
        "summary(car::Anova(lm(cbind(x1, x2, x3) ~ g, d), idata = data.frame(time = gl(3, 1)), idesign = ~time))",
        NARROW,
    ),
    "hierarchical": (
        lambda s: li.hierarchical("y", ["x1", "x2 + g"], s.d),
        "anova(lm(y ~ x1, d), lm(y ~ x1 + x2 + g, d))",
        NARROW,
    ),
    "hypothesis": (lambda s: li.hypothesis(s.fit, "x3 = x4"), "car::linearHypothesis(m, 'x3 = x4')", SHAPES),
    "effect_sizes": (lambda s: li.effect_sizes(s.fit), "effectsize::eta_squared(m, verbose = FALSE)", SHAPES),
    "standardize": (lambda s: li.standardize(s.fit), "lm(f, rapply(d, scale, 'numeric', how = 'replace'))", SHAPES),
    "emmeans": (lambda s: li.emmeans(s.fit, "g"), "summary(emmeans::emmeans(m, 'g'))", SHAPES),
    "tukey_hsd": (lambda s: li.tukey_hsd(li.lm("y ~ g", s.d), "g"), "TukeyHSD(aov(y ~ g, d))", NARROW),
    "influence": (lambda s: li.influence(s.fit), "influence.measures(m)", SHAPES),
    "vif": (lambda s: li.vif(s.fit), "suppressMessages(car::vif(m))", SHAPES),
    "ncv_test": (lambda s: li.ncv_test(s.fit), "car::ncvTest(m)", SHAPES),
    "durbin_watson": (lambda s: li.durbin_watson(s.fit), "lmtest::dwtest(m)", SHAPES),
    "box_cox": (
        lambda s: li.box_cox(li.lm("exp(y / 3) ~ x1 + g", s.d)),
        "MASS::boxcox(exp(y / 3) ~ x1 + g, data = d, plotit = FALSE)",
        NARROW,
    ),
    "check": (
        lambda s: li.check(s.fit),
        "list(lmtest::resettest(m), lmtest::bptest(m), lmtest::dwtest(m), cooks.distance(m))",
        SHAPES,
    ),
    "predict": (
        lambda s: s.fit.predict(s.d, interval="prediction"),
        "predict(m, d, interval = 'prediction')",
        SHAPES,
    ),
    "effects": (lambda s: li.effects(s.fit, "x3"), "summary(emmeans::emmeans(m, 'x3', at = list(x3 = 1:50)))", SHAPES),
    "marginal_effects": (
        lambda s: li.marginal_effects(s.fit, ["x3", "g"]),
        "marginaleffects::avg_slopes(m, variables = c('x3', 'g'))",
        SMALL,
    ),
    "step": (lambda s: li.step(s.fit), "step(m, trace = 0)", SMALL),
    "forward_select": (
        lambda s: li.forward_select(s.formula, s.d),
        "for (k in 2:7) colSums(qr.resid(qr(model.matrix(m)[, 1:k]), replicate(999, sample(m$residuals)))^2)",
        SMALL,
    ),
    "best_subsets": (
        lambda s: li.best_subsets(li.lm("y ~ x1 + x2 + x3 + x4 + x5", s.d)),
        "summary(leaps::regsubsets(y ~ x1 + x2 + x3 + x4 + x5, d))",
        NARROW,
    ),
    "cross_validate": (lambda s: li.cross_validate(s.fit), "boot::cv.glm(d, glm(f, data = d), K = 10)", NOT_LONG),
    "bootstrap": (
        lambda s: li.bootstrap(s.fit, n=200),
        "boot::boot(model.matrix(m), function(z, i) .lm.fit(z[i, ], d$y[i])$coefficients, 200)",
        NOT_LONG,
    ),
    "table_one": (
        lambda s: li.table_one(s.d, ["y", "x1", "x2"], by="g"),
        "aggregate(cbind(y, x1, x2) ~ g, d, function(v) c(mean(v), sd(v)))",
        NARROW,
    ),
    "crosstab": (lambda s: li.crosstab("~ g + event", s.d), "chisq.test(table(d$g, d$event))", NARROW),
    "confusion": (lambda s: li.confusion(s.d.event, s.d.x1), "table(d$event, d$x1 > 0.5)", NARROW),
    "roc": (lambda s: li.roc(s.d.event, s.d.x1), "pROC::ci.auc(pROC::roc(d$event, d$x1, quiet = TRUE))", NARROW),
}


class Shared:
    def __init__(self, n, p):
        rng, table = np.random.default_rng(n), normal_table(n, p, seed=n)
        self.d = table.assign(
            g=rng.choice(list("abcde"), n),
            two=rng.choice(["no", "yes"], n),
            event=(table.y > rng.logistic(size=n)) * 1.0,
        ).astype({"g": "category", "two": "category"})
        self.x, self.formula, self.binary = table, f"y ~ {sum_of(p)} + g", f"event ~ {sum_of(p)} + g"
        self.r_setup = f"x <- as.matrix(d[1:{p + 1}]); f <- {self.formula}; fb <- {self.binary}; m <- lm(f, d)"
        self.series = self.d.copy().assign(id=np.arange(n) // 4, time=np.arange(n) % 4 + 1)
        self.r_setup += f"; series <- cbind(d, id = rep(1:{n // 4}, each = 4), time = 1:4)"
        self.gaps = self.d.assign(x1=self.d.x1.mask(np.arange(n) % 5 == 0), g=self.d.g.mask(np.arange(n) % 7 == 0))
        self.r_setup += f"; gaps <- d; gaps$x1[seq(1, {n}, 5)] <- NA; gaps$g[seq(1, {n}, 7)] <- NA"
        self.fitted = li.lm(self.formula, self.d)

    @property
    def fit(self):
        """With nothing remembered from the call before."""
        return replace(self.fitted)


def finished(result):
    return result.tidy() if hasattr(result, "tidy") else result


def main(names):
    warnings.simplefilter("ignore", li.LinealWarning)
    cells = {name: dict.fromkeys(SHAPES, "") for name in names or CALLS}
    for shape, size in SHAPES.items():
        shared = Shared(*size)
        chosen = [name for name in cells if shape in CALLS[name][2]]
        peers = time_r([f"{CALLS[name][1]}; 0" for name in chosen], shared.r_setup, shared.d, SECONDS)
        for name, (theirs, _) in zip(chosen, peers, strict=True):
            ours, _ = time_python(lambda each, name=name: finished(CALLS[name][0](each)), shared, SECONDS)
            cells[name][shape] = f"{time_words(ours)}, {theirs / ours:.1f}×"
        print(f"Timed {shape}.", file=sys.stderr)
    print(f"| Function | {' | '.join(SHAPES)} |\n|---{'|---' * len(SHAPES)}|")
    for name, row in cells.items():
        print(f"| `{name}` | {' | '.join(row.values())} |")


if __name__ == "__main__":
    main(sys.argv[1:])
