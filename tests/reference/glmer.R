# glmmTMB gives Laplace's approximation with the observed information, and lme4 gives adaptive quadrature.
library(lme4)
library(glmmTMB)

# Unbalanced visits of patients in clinics, crossed with raters.
make_visits <- function(n = 480) {
  set.seed(41)
  patient <- sample(48, n, TRUE, runif(48, .3, 1))
  rater <- sample(12, n, TRUE)
  clinic <- (patient - 1) %/% 6 + 1
  d <- data.frame(
    patient = sprintf("p%02d", patient), clinic = sprintf("c%d", clinic), rater = sprintf("r%02d", rater),
    x = round(rnorm(n), 2), arm = sample(c("a", "b", "c"), n, TRUE), days = sample(5:20, n, TRUE),
    w = sample(0:3, n, TRUE, c(.05, .45, .3, .2)), trials = sample(2:9, n, TRUE)
  )
  eta <- .5 * d$x + .6 * (d$arm == "c") + rnorm(48, 0, .8)[patient] + rnorm(48, 0, .6)[patient] * d$x +
    rnorm(12, 0, .6)[rater] + rnorm(8, 0, .7)[clinic]
  d$event <- rbinom(n, 1, plogis(eta))
  d$hits <- rbinom(n, d$trials, plogis(eta - .5))
  d$rare <- rbinom(n, 1, pmin(exp(eta / 3 - 2), 1))
  d$count <- rnbinom(n, mu = d$days * exp(eta / 2 - 1), size = 3)
  d$many <- rpois(n, 40 + 3 * eta)
  d$cost <- round(rgamma(n, 5, 5 / exp(2 + eta / 6)), 3)
  d$x[c(7, 300)] <- NA
  d
}
write.csv(make_visits(), file.path(folder, "visits.csv"), row.names = FALSE, na = "", quote = FALSE)
d <- read.csv(file.path(folder, "visits.csv"), na.strings = "")
assign("d", d, globalenv()) # performance refits a null model, and looks for the data there.

tight <- glmmTMBControl(optCtrl = list(rel.tol = 1e-14, x.tol = 1e-12, sing.tol = 1e-20, iter.max = 1000, eval.max = 1000))
tmb <- function(f, family, ...) do.call(glmmTMB, list(f, quote(d), substitute(family), control = tight, ...))
fits <- list(
  slope = tmb(event ~ x + arm + (x | patient), binomial),
  crossed = tmb(cbind(hits, trials - hits) ~ x + arm + (x | patient) + (1 | rater), binomial),
  nested = tmb(cbind(hits, trials - hits) ~ x + (1 | clinic / patient), binomial),
  shares = glmmTMB(I(hits / trials) ~ x + (x || patient), d, binomial, weights = trials, control = tight),
  probit = tmb(event ~ x + (1 | patient) + (1 | rater), binomial("probit")),
  cloglog = tmb(event ~ x + (1 | patient), binomial("cloglog")),
  risk = tmb(rare ~ x + (1 | clinic), binomial("log"), start = list(beta = c(-2, 0), theta = -2)),
  poisson = tmb(count ~ x + arm + offset(log(days)) + (x | patient) + (1 | rater), poisson),
  weighted = glmmTMB(count ~ x + (1 | patient), d, poisson, weights = w, control = tight),
  root = tmb(many ~ x + (1 | patient), poisson("sqrt"), start = list(beta = c(6, 0))),
  additive = tmb(many ~ x + (1 | patient), poisson("identity"), start = list(beta = c(40, 0))),
  negbin = tmb(count ~ x + arm + offset(log(days)) + (1 | patient) + (1 | rater), nbinom2),
  gamma = tmb(cost ~ x + (1 | patient) + (1 | rater), Gamma("log")),
  inverse = tmb(cost ~ x + (1 | patient), Gamma("inverse"), start = list(beta = c(.13, 0), theta = -4))
)
for (name in names(fits)) {
  m <- fits[[name]]
  table <- coef(summary(m))$cond
  keep(paste("tidy", name), list(term = rownames(table), estimate = table[, 1], std_error = table[, 2]))
  keep(paste("glance", name), list(log_lik = logLik(m), aic = AIC(m)))
  keep(paste("sd", name), list(sd = sort(unlist(lapply(VarCorr(m)$cond, attr, "stddev")))))
  keep(paste("fitted", name), list(fitted = fitted(m)[1:5]))
}
keep("theta", list(theta = sigma(fits$negbin)))
keep("dispersion", list(dispersion = sigma(fits$gamma)^2))
for (name in c("slope", "negbin", "gamma")) {
  p <- predict(fits[[name]], d[1:5, ], type = "response", se.fit = TRUE, re.form = NA)
  keep(paste("population", name), list(estimate = p$fit, std_error = p$se.fit))
}

exact <- glmerControl("bobyqa", tolPwrss = 1e-13, optCtrl = list(rhoend = 1e-10))
quadrature <- list(
  binary = glmer(event ~ x + arm + (1 | patient), d, binomial, nAGQ = 9, control = exact),
  slope = glmer(cbind(hits, trials - hits) ~ x + (0 + x | patient), d, binomial, nAGQ = 5, control = exact),
  counts = glmer(count ~ x + offset(log(days)) + (1 | patient), d, poisson, nAGQ = 15, control = exact)
)
for (name in names(quadrature)) {
  m <- quadrature[[name]]
  keep(paste("quadrature", name), list(estimate = fixef(m), std_error = sqrt(diag(vcov(m)))))
}
keep("quadrature log_lik", list(log_lik = logLik(quadrature$binary)))

binary <- glmer(event ~ x + arm + (1 | patient), d, binomial, control = exact)
counts <- tmb(count ~ x + (1 | patient) + (1 | rater), poisson)
modes <- as.data.frame(ranef(binary))
keep("modes", list(estimate = modes$condval, std_error = modes$condsd))
keep("residuals", list(deviance = residuals(counts, "deviance")[1:8], pearson = residuals(counts, "pearson")[1:8]))
keep("pearson", list(statistic = sum(residuals(counts, "pearson")^2)))
keep("gamma without effects", list(log_lik = logLik(tmb(cost ~ x, Gamma("inverse"), start = list(beta = c(.13, 0))))))
keep("wald", list(statistic = car::Anova(binary, type = 3)$Chisq[-1]))
keep("nested fits", list(statistic = anova(update(binary, . ~ . - arm), binary)$Chisq[2]))
keep("profile", list(sd = confint(binary, "theta_", quiet = TRUE)))
# performance's figures depend on a predictor's origin, an exposure's unit or the way that trials are written in a count
# model with random slopes or an offset, and for cbind(). Those are tested by their invariance instead.
d$visit <- seq_len(nrow(d))
assign("d", d, globalenv())
shares <- list(binary = binary, slope = fits$slope, probit = fits$probit, cloglog = fits$cloglog, gamma = fits$gamma,
               counts = counts, spread = tmb(count ~ x + (1 | patient), nbinom2),
               "each row" = tmb(count ~ x + (1 | patient) + (1 | visit), poisson))
for (name in names(shares)) {
  r2 <- performance::r2_nakagawa(shares[[name]])
  keep(paste("shares", name), list(icc = performance::icc(shares[[name]])$ICC_adjusted,
                                   r2_marginal = r2$R2_marginal, r2_conditional = r2$R2_conditional))
}
