d <- transform(survey, trials = k + 2, hits = pmin(count %/% 2, k + 2))
tight <- glm.control(1e-14, 200)
g <- function(f, family, ...) glm(f, family, d, control = tight, ...)
fits <- list(
  logit = glm(event ~ x * b + m + a, binomial, d, control = tight), probit = g(flag ~ x + a, binomial("probit")),
  cloglog = g(factor(b) ~ z + offset(x / 20), binomial("cloglog")), trials = g(cbind(hits, trials - hits) ~ z + a, binomial),
  shares = glm(I(hits / trials) ~ z + a, quasibinomial, d, weights = trials, control = tight),
  poisson = glm(count ~ z * a + offset(log(w)), poisson, d, weights = k, control = tight),
  quasi = g(count ~ 0 + a + z, quasipoisson("sqrt")), aliased = glm(count ~ a * e, poisson, d, control = glm.control(1e-11)),
  gamma = glm(y ~ x + a, Gamma, d, weights = w, control = tight), gaussian = g(y ~ x + b, gaussian("log")),
  negbin = MASS::glm.nb(count ~ z + a, d, control = glm.control(1e-12, 100))
)
for (name in names(fits)) {
  m <- fits[[name]]
  free <- name %in% c("shares", "quasi", "gamma", "gaussian")
  keep(paste("tidy", name), coefficient_table(m, df = if (free) df.residual(m) else Inf))
  keep(paste("glance", name), list(deviance = deviance(m), null_deviance = m$null.deviance, aic = AIC(m), df_residual = df.residual(m)))
  p <- predict(m, d[4:8, ], type = "response", se.fit = TRUE)
  keep(paste("predict", name), list(estimate = p$fit, std_error = p$se.fit))
  if (name != "poisson") keep(paste("influence", name), lapply(list(hat = hatvalues(m), std_resid = rstandard(m),
    student_resid = rstudent(m), cooks_d = cooks.distance(m), dffits = dffits(m)), head))
}
for (name in c("logit", "poisson", "shares", "aliased")) {
  m <- fits[[name]]
  t <- anova(m)[-1, ]
  keep(paste("anova 1", name), list(df = t$Df, deviance = t$Deviance))
  t <- car::Anova(m)
  keep(paste("anova 2", name), list(df = t$Df, statistic = t[[1]], p_value = t[[3]]))
}
m <- fits$logit
t <- car::Anova(update(m, contrasts = list(b = "contr.sum")), type = 3)
keep("anova 3 logit", list(statistic = t[[1]]))
keep("wald", list(statistic = car::Anova(m, test.statistic = "Wald")$Chisq))
keep("robust", coefficient_table(m, sandwich::vcovHC(m), Inf))
keep("cluster", coefficient_table(m, sandwich::vcovCL(m, d$site[!is.na(d$m)]), Inf))
keep("vif", list(vif = car::vif(update(m, . ~ . - x:b))[, 1]))
keep("hypothesis", list(statistic = car::linearHypothesis(m, "aMid = atop")$Chisq[2]))
keep("nested", list(p_value = anova(update(m, . ~ . - a), m, test = "Chisq")[["Pr(>Chi)"]]))
keep("nested F", list(statistic = anova(g(count ~ 0 + a, quasipoisson("sqrt")), fits$quasi, test = "F")$F))
keep("nested negbin", list(statistic = anova(update(fits$negbin, . ~ z), fits$negbin)[["LR stat."]]))
for (name in c("logit", "shares")) keep(paste("profile", name), setNames(data.frame(confint(fits[[name]])), c("conf_low", "conf_high")))
f <- logistf::logistf(I(x > 11) ~ x + b, d, pl = FALSE,
  control = logistf::logistf.control(maxit = 1000, xconv = 1e-10, gconv = 1e-10, lconv = 1e-10))
keep("firth", list(estimate = coef(f)))
# logistf's own profile limits do not converge on these data, so the last coefficient's come from the definition.
design <- model.matrix(~ I(x - 11) + b, d)
penalised <- function(beta) {
  mu <- c(plogis(design %*% beta))
  -2 * sum(dbinom(d$x > 11, 1, mu, log = TRUE)) - determinant(crossprod(design * sqrt(mu * (1 - mu))))$modulus
}
profile <- function(at) optim(c(0, 4), function(free) penalised(c(free, at)), control = list(reltol = 1e-14))$value
limit <- function(to) uniroot(function(at) profile(at) - profile(coef(f)[3]) - qchisq(.95, 1), c(coef(f)[3], to), tol = 1e-9)$root
keep("firth limits", list(conf_low = limit(-8), conf_high = limit(12)))
# Small separated samples, in which the penalised likelihood has two peaks.
firth <- function(formula, name, ...) {
  sample <- read.csv(file.path(folder, name))
  if (is.null(sample$trials)) sample$trials <- 1
  logistf::logistf(formula, sample, weights = trials, ..., plcontrol = logistf::logistpl.control(2000, xconv = 1e-9),
    control = logistf::logistf.control(maxit = 1000, xconv = 1e-10, gconv = 1e-10, lconv = 1e-10))
}
keep("firth peaks", list(estimate = coef(firth(event ~ z * b + a, "firth_peaks.csv", pl = FALSE))))
keep("firth far peak", list(conf_high = firth(event ~ z * b + a, "firth_far_peak.csv")$ci.upper[7]))
keep("firth far limit", list(conf_low = firth(event ~ log(z) + b + x, "firth_profile.csv")$ci.lower[2]))

curve <- function(score) pROC::roc(d$event, score, direction = "<")
r <- curve(round(d$x))
keep("roc", setNames(as.list(pROC::ci.auc(r)), c("conf_low", "auc", "conf_high")))
keep("roc curve", pROC::coords(r))
keep("roc youden", pROC::coords(r, "best"))
keep("roc corner", pROC::coords(r, "best", best.method = "closest.topleft"))
for (paired in c(TRUE, FALSE)) {
  t <- pROC::roc.test(r, curve(d$y), paired = paired)
  keep(paste("roc test", paired), list(statistic = t$statistic, p_value = t$p.value))
}
