# Cumulative link mixed models, on the visits of glmer.R with a rating that is cut from their hits and events.
library(ordinal)
d <- read.csv(file.path(folder, "visits.csv"), na.strings = "", stringsAsFactors = TRUE)
d$rating <- ordered(findInterval(d$hits / d$trials + d$event / 2, c(.2, .6, 1, 1.3)) + 1)
assign("d", d, globalenv()) # emmeans and performance look for the data there.

tight <- clmm.control(gradTol = 1e-10, maxIter = 500, rel.tol = 1e-14, x.tol = 1e-12, sing.tol = 1e-20, iter.max = 1000, eval.max = 2000)
fit <- function(f, ...) do.call(clmm, list(f, data = quote(d), control = tight, ...))
fits <- list(
  plain = fit(rating ~ x + arm + (1 | patient)),
  slope = fit(rating ~ x + arm + (x | patient)),
  crossed = fit(rating ~ x + (1 | patient) + (1 | rater), link = "probit"),
  nested = fit(rating ~ x + offset(days / 20) + (1 | clinic / patient), link = "cloglog"),
  weighted = fit(rating ~ x + (1 | patient), weights = quote(trials)),
  quadrature = fit(rating ~ x + arm + (1 | patient), nAGQ = 9),
  empty = fit(rating ~ 1 + (1 | patient), link = "probit", nAGQ = 5)
)
for (name in names(fits)) {
  m <- fits[[name]]
  table <- coef(summary(m))
  keep(paste("tidy", name), list(term = rownames(table), estimate = table[, 1], std_error = table[, 2]))
  keep(paste("glance", name), list(log_lik = logLik(m), aic = AIC(m)))
  keep(paste("sd", name), list(sd = sort(unlist(lapply(VarCorr(m), attr, "stddev")))))
}
# clmm's Hessian is by coarse differences. This is Richardson's, of Laplace's approximation written afresh.
used <- na.omit(d)
X <- model.matrix(~ x + arm, used)[, -1]
laplace <- function(p) {
  limits <- c(-Inf, p[1:4], Inf)
  u <- numeric(nlevels(used$patient))
  for (step in 1:40) {
    eta <- drop(X %*% p[5:7]) + p[8] * u[used$patient]
    below <- plogis(limits[as.integer(used$rating)] - eta)
    above <- plogis(limits[as.integer(used$rating) + 1] - eta)
    precision <- 1 + p[8]^2 * drop(rowsum(below * (1 - below) + above * (1 - above), used$patient))
    u <- u + pmax(pmin((p[8] * drop(rowsum(below + above - 1, used$patient)) - u) / precision, .5), -.5)
  }
  sum(u^2 + log(precision)) / 2 - sum(log(above - below))
}
best <- c(coef(fits$plain), attr(VarCorr(fits$plain)$patient, "stddev"))
stopifnot(abs(laplace(best) + logLik(fits$plain)) < 1e-8)
keep("fine errors", list(std_error = sqrt(diag(solve(numDeriv::hessian(laplace, best))))[1:7]))
m <- fits$plain
keep("modes", list(estimate = ranef(m)$patient[, 1]))
keep("nested fits", list(statistic = 2 * (logLik(m) - logLik(fit(rating ~ x + (1 | patient))))))
keep("without effects", list(statistic = 2 * (logLik(m) - logLik(clm(rating ~ x + arm, data = d)))))
keep("wald", list(statistic = emmeans::joint_tests(m)$F.ratio * c(1, 2)))
keep("icc", list(icc = performance::icc(m)$ICC_adjusted))
s <- summary(emmeans::emmeans(m, ~ arm | rating, mode = "prob"))
keep("probabilities", list(estimate = s$prob, std_error = s$SE))
s <- summary(pairs(emmeans::emmeans(m, "arm", mode = "latent")))
keep("latent pairs", list(estimate = s$estimate, std_error = s$SE))
keep("fitted", list(estimate = fitted(m)[1:6]))
