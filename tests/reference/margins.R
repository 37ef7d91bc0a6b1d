# Average marginal effects. marginaleffects takes differences, so its errors have about five digits.
# For a glm, version 0.32 gives a slope of zero through poly(), ns() or scale(). So here each is written
# with nothing to learn, which is the same model.
library(splines)
library(marginaleffects)
options(marginaleffects_safe = FALSE)
d <<- transform(survey, trials = k + 3, hits = pmin(count, k + 3), rating = cut(y, c(0, 9, 11, 13, 99), labels = FALSE))
tight <- list(epsilon = 1e-14, maxit = 100)

# lineal's rows are by variable, then by contrast, then by outcome, and then by group.
kept <- function(name, m, variables, ..., effect = avg_slopes) {
  rows <- lapply(variables, function(v) {
    found <- as.data.frame(effect(m, variables = v, numderiv = "richardson", ...))
    if (!is.null(found$contrast)) found <- found[order(tolower(found$contrast)), ]
    found[c("estimate", "std.error", "conf.low", "conf.high")]
  })
  keep(name, setNames(do.call(rbind, rows), c("estimate", "std_error", "conf_low", "conf_high")))
}
logistic <- glm(event ~ x * b + z + I(z^2) + a + flag, binomial, d, control = tight)
every <- c("x", "b", "z", "a", "flag")
kept("logistic", logistic, every)
kept("link", logistic, every, type = "link")
kept("robust", logistic, every, vcov = sandwich::vcovHC(logistic, "HC3"))
kept("clustered", logistic, every, vcov = sandwich::vcovCL(logistic, ~site, "HC1"))
kept("by", logistic, c("x", "b"), by = "b")
kept("by another column", logistic, "x", by = "e", newdata = d)
kept("at", logistic, c("x", "b"), by = "z", newdata = datagrid(model = logistic, z = c(2, 7), grid_type = "counterfactual"))
kept("differences", logistic, "x", by = "b", hypothesis = "b2 - b1 = 0")
kept("two values", logistic, list(list(z = c(2, 7))), effect = avg_comparisons)
found <- avg_comparisons(logistic, variables = "b", comparison = "lnratioavg", numderiv = "richardson")
keep("risk ratio", with(found, list(estimate = exp(estimate), conf_low = exp(conf.low), conf_high = exp(conf.high), p_value = p.value)))
splines <- bquote(event ~ ns(x, knots = .(unname(quantile(d$x, 1:2 / 3))), Boundary.knots = .(range(d$x))) +
                    bs(z, knots = .(median(d$z)), Boundary.knots = c(0, 10)) + m)
kept("probit splines", glm(eval(splines), binomial("probit"), d, control = tight), c("x", "z", "m"), newdata = subset(d, !is.na(m)))
kept("trials", glm(cbind(hits, trials - hits) ~ log(z) * b, binomial("cloglog"), d, control = tight), c("z", "b"), wts = d$trials, newdata = d)
kept("offset", glm(count ~ z + sqrt(x) + offset(log(z)), poisson, d, control = tight), c("z", "x"), newdata = d)
kept("gamma", glm(y ~ x + factor(k > 1):z, Gamma, d, control = tight), c("x", "z"), newdata = d, df = 116)
kept("weighted", lm(y ~ x * z + a * I(z^2), d, weights = w), c("x", "z", "a"), wts = d$w, df = 111)
kept("unweighted", lm(y ~ x * z + a * I(z^2), d, weights = w), c("x", "z", "a"), df = 111)
kept("log scale", lm(log(y) ~ x * b, d), c("x", "b"), df = 116)
kept("rlm", MASS::rlm(y ~ x * b, d, acc = 1e-13, maxit = 1000), c("x", "b"), df = 116)
kept("multinomial", nnet::multinom(e ~ x * b + log(z), d, reltol = 1e-16, abstol = 0, maxit = 1e4, Hess = TRUE, trace = FALSE), c("x", "b", "z"))
for (link in c("logit", "probit", "cloglog")) {
  ordinal <- ordinal::clm(rating ~ x * b + log(z), data = transform(d, rating = ordered(rating)), link = link, control = list(gradTol = 1e-10))
  kept(paste("ordinal", link), ordinal, c("x", "b", "z"))
}

# These are by their definitions, where marginaleffects answers another question.
by_definition <- function(name, effects, estimate, covariance) {
  gradient <- numDeriv::jacobian(effects, estimate)
  keep(name, list(estimate = effects(estimate), std_error = sqrt(diag(gradient %*% covariance %*% t(gradient)))))
}
slope_and_difference <- function(average, rows, number, level, values) {
  moved <- function(step) average(replace(rows, number, rows[[number]] + step))
  at <- function(value) average(replace(rows, level, value))
  c((8 * (moved(.01) - moved(-.01)) - (moved(.02) - moved(-.02))) / .12, at(values[2]) - at(values[1]))
}
columns <- function(rows) with(rows, cbind(1, x, b == "v", x * (b == "v")))
m <- lm(log(y) ~ x * b, d)
by_definition("back-transformed", function(beta) {
  slope_and_difference(function(rows) mean(exp(columns(rows) %*% beta)), d, "x", "b", c("u", "v"))
}, coef(m), vcov(m))
m <- lme4::lmer(y ~ x * b + (1 | many), d)
by_definition("lmer", function(beta) {
  slope_and_difference(function(rows) mean(columns(rows) %*% beta), d, "x", "b", c("u", "v"))
}, lme4::fixef(m), as.matrix(vcov(m)))

set.seed(4)
wards <- data.frame(ward = rep(1:30, each = 10), x = round(rnorm(300), 2), b = sample(c("u", "v"), 300, TRUE))
eta <- with(wards, -.5 + (b == "v") + rnorm(30, 0, 1.3)[ward] + (.6 + rnorm(30, 0, .7)[ward]) * x)
wards <- transform(wards, hits = rbinom(300, 4, plogis(eta)), count = rpois(300, exp(eta / 2)),
                   rating = findInterval(eta + rlogis(300), c(-1, 1)))
nodes <- lme4::GHrule(80)
over_groups <- function(inverse, eta, sd) mean(inverse(drop(eta) + outer(sd, nodes[, "z"])) %*% nodes[, "w"])
mixed <- function(name, formula, family, sd_of) {
  m <- glmmTMB::glmmTMB(formula, wards, family, control = glmmTMB::glmmTMBControl(optCtrl = list(rel.tol = 1e-13)))
  by_definition(name, function(p) {
    average <- function(rows) over_groups(family$linkinv, columns(rows) %*% p[1:4], sd_of(p[-(1:4)], rows$x))
    slope_and_difference(average, wards, "x", "b", c("u", "v"))
  }, m$fit$par, m$sdr$cov.fixed)
  m
}
# glmmTMB's parameters are the logarithms of the SDs, and a θ whose correlation is θ / √(1 + θ²).
with_slope <- function(p, x) sqrt(exp(2 * p[1]) + 2 * x * exp(p[1] + p[2]) * p[3] / sqrt(1 + p[3]^2) + x^2 * exp(2 * p[2]))
m <- mixed("glmer", cbind(hits, 4 - hits) ~ x * b + (x | ward), binomial(), with_slope)
kept("typical group", m, c("x", "b"), re.form = NA, newdata = wards)
mixed("glmer counts", count ~ x * b + (1 | ward), poisson(), function(p, x) exp(p) + 0 * x)

# Finer modes give clmm better estimates, but spoil the Hessian that it takes by differences.
rated <- transform(wards, rating = ordered(rating), ward = factor(ward))
m <- ordinal::clmm(rating ~ x * b + (1 | ward), data = rated)
finer <- ordinal::clmm(rating ~ x * b + (1 | ward), data = rated, control = ordinal::clmm.control(gradTol = 1e-9))
# Its parameters are the thresholds, the coefficients, and the logarithm of the SD.
by_definition("ordinal glmer", function(p) {
  of_outcome <- function(k) slope_and_difference(function(rows) {
    limits <- c(-Inf, p[1:2], Inf)
    share <- function(eta) plogis(limits[k + 1] - eta) - plogis(limits[k] - eta)
    over_groups(share, columns(rows)[, -1] %*% p[3:5], exp(p[6]) + 0 * rows$x)
  }, wards, "x", "b", c("u", "v"))
  c(t(sapply(1:3, of_outcome)))
}, finer$optRes$par, solve(m$Hessian))

set.seed(5)
wards$visits <- with(wards, rnbinom(300, mu = exp(1 + x / 3 + (b == "v") / 2), size = 4) * rbinom(300, 1, plogis(x + hits / 3)))
write.csv(wards, file.path(folder, "margins_wards.csv"), row.names = FALSE, quote = FALSE)
for (dist in c("poisson", "negbin")) {
  m <- pscl::zeroinfl(visits ~ x * b | x + hits, wards, dist = dist, reltol = 1e-15)
  kept(paste("zero-inflated", dist), m, c("x", "b", "hits"), newdata = wards)
}
