library(sandwich)
d <- survey
fits <- list(
  plain = lm(y ~ x * a + m, d), weighted = lm(y ~ x * a + m, d, weights = w), zero = lm(y ~ x * a + m, d, weights = w0),
  origin = lm(y ~ 0 + x + z, d), offset = lm(y ~ x + offset(z), d), aliased = lm(y ~ a * e + x, d),
  sum = lm(y ~ a * b, d, contrasts = list(a = "contr.sum", b = "contr.helmert")),
  given = lm(y ~ a + x, d, contrasts = list(a = cbind(lin = c(-1, 0, 1))))
)
for (name in names(fits)) {
  m <- fits[[name]]
  s <- summary(m)
  keep(paste("tidy", name), c(coefficient_table(m), list(conf_low = confint(m, level = .9)[, 1])))
  keep(paste("glance", name), list(r_squared = s$r.squared, adj_r_squared = s$adj.r.squared, sigma = s$sigma,
    statistic = s$fstatistic[1], df_residual = df.residual(m), log_lik = logLik(m), aic = AIC(m), bic = BIC(m), n = nobs(m)))
  p <- predict(m, d[4:8, ], interval = "prediction", weights = if (is.null(weights(m))) 1 else d$w[4:8])
  keep(paste("predict", name), list(estimate = p[, 1], conf_low = p[, 2], conf_high = p[, 3]))
  if (name != "zero") keep(paste("augment", name), lapply(list(fitted = fitted(m), resid = resid(m), hat = hatvalues(m),
    std_resid = rstandard(m), cooks_d = cooks.distance(m)), head, 8))
}

anova_table <- function(t) {
  t <- t[rownames(t) != "(Intercept)", ]
  statistic <- t[[grep("^F", names(t))]]
  c(list(term = rownames(t), df = t$Df, statistic = statistic, p_value = t[["Pr(>F)"]]),
    if (!is.null(t[["Sum Sq"]])) list(sumsq = t[["Sum Sq"]]))
}
for (right in c("a * b * x", "a/b + m", "b * a + poly(x, 2)", "0 + a + x", "many + b * z", "a * e + x", "a/many")) {
  f <- as.formula(paste("y ~", right))
  m <- lm(f, d, weights = w)
  keep(paste("anova 1 y ~", right), anova_table(anova(m)))
  keep(paste("anova 2 y ~", right), anova_table(car::Anova(m)))
  old <- options(contrasts = c("contr.sum", "contr.poly"))
  if (!anyNA(coef(m))) keep(paste("anova 3 y ~", right), anova_table(car::Anova(lm(f, d, weights = w), type = 3)))
  options(old)
}

m <- lm(y ~ x * a + many + m, d, weights = w)
small <- update(m, . ~ . - x:a - many)
for (type in c("HC0", "HC1", "HC2", "HC3")) {
  keep(paste("robust", type), coefficient_table(m, vcovHC(m, type)))
}
keep("robust cluster", coefficient_table(m, vcovCL(m, ~site), 14))
keep("robust anova", lapply(anova_table(car::Anova(m, vcov. = vcovHC(m))), head, -1))
keep("robust compare", list(statistic = lmtest::waldtest(small, m, vcov = vcovHC)$F))
keep("robust glance", list(statistic = car::linearHypothesis(m, names(coef(m))[-1], vcov. = vcovHC(m))$F[2]))
t <- anova(lm(y ~ offset(x), d), lm(y ~ x, d), lm(y ~ poly(x, 3) * b, d), lm(y ~ poly(x, 2), d))
keep("compare", list(df_residual = t$Res.Df, deviance = t$RSS, df = t$Df, sumsq = t[["Sum of Sq"]], statistic = t$F))
