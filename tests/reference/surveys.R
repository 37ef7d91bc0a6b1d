# Design-based estimates from the survey package, on a stratified sample of two stages.
library(survey)
make_households <- function() {
  set.seed(31)
  units <- do.call(rbind, lapply(1:6, function(h) data.frame(region = LETTERS[h], area = seq_len(3 + h %% 3), areas = 6 + 2 * h)))
  units <- transform(units, level = rnorm(nrow(units)), size = sample(6:14, nrow(units), TRUE))
  d <- units[rep(seq_len(nrow(units)), units$size), ]
  n <- nrow(d)
  d <- transform(d, home = seq_len(n), homes = size + area * 7, w = round(rlnorm(n, 4, .6), 1), x = round(rnorm(n) + level / 2, 2),
                 age = round(runif(n, 18, 75) + 8 * level), g = sample(c("p", "q", "r"), n, TRUE, c(.5, .3, .2)), sex = sample(c("f", "m"), n, TRUE))
  signal <- with(d, x / 2 + (g == "r") / 2 + level / 2 + log(w) / 3 - 1.3)
  d <- transform(d, y = round(10 + 2 * signal + rnorm(n), 4), y2 = round(10 + signal + rnorm(n), 2), event = rbinom(n, 1, plogis(signal)),
                 count = rnbinom(n, mu = exp(1 + signal / 2), size = 2), rating = findInterval(signal + rlogis(n), c(-1, 0, 1.2)) + 1,
                 visits = rpois(n, exp(1 + x / 3)) * rbinom(n, 1, plogis(1 + signal)),
                 m = ifelse(runif(n) < .1 | (region == "B" & area == 1), NA, round(rnorm(n), 2)),
                 w0 = ifelse(runif(n) < .1 | (region == "C" & area == 2), 0, w), lone = ifelse(region == "A" & area == 1, "Z", region))
  d[setdiff(names(d), c("level", "size"))]
}
write.csv(make_households(), file.path(folder, "survey_households.csv"), row.names = FALSE, na = "", quote = FALSE)
d <- read.csv(file.path(folder, "survey_households.csv"), na.strings = "")
d$share <- ave(d$area, d$region, FUN = max) / d$areas
tight <<- list(epsilon = 1e-14, maxit = 100)
design <- function(ids = ~area, strata = ~region, weights = ~w, ...) svydesign(ids, strata = strata, weights = weights, data = d, nest = TRUE, ...)
s <- design()
coefficients <- function(m) coefficient_table(m, df = m$df.residual)

designs <- list(
  weights = design(~1, NULL), strata = design(~1), clusters = design(~ interaction(region, area), NULL), both = s,
  count = design(fpc = ~areas), fraction = design(fpc = ~share), `two stages` = design(~ area + home, fpc = ~ areas + homes),
  `implied weights` = design(~ area + home, weights = NULL, fpc = ~ areas + homes), `zero weights` = design(weights = ~w0),
  adjust = design(strata = ~lone), average = design(strata = ~lone), certainty = design(strata = ~lone)
)
for (name in names(designs)) for (part in c("all", "older")) {
  options(survey.lonely.psu = if (name %in% c("adjust", "average", "certainty")) name else "fail")
  each <- if (part == "all") designs[[name]] else subset(designs[[name]], age > 60 & region != "E")
  keep(paste("lm", name, part), coefficients(svyglm(y ~ x + m, each)))
  mean <- svymean(~m, each, na.rm = TRUE)
  keep(paste("mean", name, part), list(mean = coef(mean), se = SE(mean)))
  keep(paste("shares", name, part), list(percent = 100 * coef(svymean(~g, each)), se = 100 * SE(svymean(~g, each))))
}
options(survey.lonely.psu = "fail")

theta <- MASS::glm.nb(count ~ x + g, d, weights = w / mean(w), control = glm.control(1e-13, 100))$theta
families <- list(
  binomial = list(event ~ x + g, quasibinomial()), probit = list(event ~ x + g, quasibinomial("probit")),
  trials = list(cbind(rating, 4 - rating) ~ x + g, quasibinomial()), poisson = list(count ~ x + g + offset(log(age)), quasipoisson()),
  gamma = list(y ~ x + g, Gamma("log")), inverse_gaussian = list(y ~ x + g, inverse.gaussian()),
  negative_binomial = list(count ~ x + g, MASS::negative.binomial(theta)), `no intercept` = list(y ~ 0 + g + x, gaussian())
)
for (name in names(families)) {
  m <- do.call(svyglm, list(families[[name]][[1]], s, family = families[[name]][[2]], control = tight))
  keep(paste("glm", name), coefficients(m))
}

m <- svyolr(factor(rating) ~ x + g, s, control = list(reltol = 1e-15))
keep("ordinal", list(estimate = c(m$zeta, m$coefficients), std_error = SE(m)[c(4:6, 1:3)]))
keep("ordinal test", with(regTermTest(m, ~g), list(statistic = Ftest, df_residual = ddf, p_value = p)))

# For the likelihoods that survey does not have, the scores are by differences, and survey gives the variance of their sum.
by_scores <- function(log_lik, b, shown = seq_along(b)) {
  information <- function(b) -numDeriv::hessian(function(b) sum(d$w * log_lik(b)), b)
  for (step in 1:3) b <- b + solve(information(b), colSums(d$w * numDeriv::jacobian(log_lik, b)))
  influence <- numDeriv::jacobian(log_lik, b) %*% solve(information(b))
  list(estimate = b[shown], std_error = SE(svytotal(influence, s))[shown])
}
X <- cbind(1, d$x)
multinomial <- function(b) {
  eta <- cbind(0, X %*% matrix(b, 2))
  eta[cbind(seq_len(nrow(d)), d$rating)] - log(rowSums(exp(eta)))
}
keep("multinomial", by_scores(multinomial, c(t(coef(nnet::multinom(rating ~ x, d, weights = w, trace = FALSE))))))
inflated <- function(b) {
  zero <- plogis(X %*% b[3:4])
  drop(log(zero * (d$visits == 0) + (1 - zero) * dpois(d$visits, exp(X %*% b[1:2]))))
}
keep("zero-inflated", by_scores(inflated, unname(coef(pscl::zeroinfl(visits ~ x | x, d, weights = w / mean(w))))))
overdispersed <- function(b) {
  zero <- plogis(b[3])
  drop(log(zero * (d$count * d$event == 0) + (1 - zero) * dnbinom(d$count * d$event, mu = exp(X %*% b[1:2]), size = exp(b[4]))))
}
start <- pscl::zeroinfl(I(count * event) ~ x | 1, d, weights = w / mean(w), dist = "negbin")
keep("zero-inflated negative binomial", by_scores(overdispersed, unname(c(coef(start), log(start$theta))), 1:3))

wald <- function(tests) list(statistic = sapply(tests, `[[`, "Ftest"), df_residual = sapply(tests, `[[`, "ddf"), p_value = sapply(tests, `[[`, "p"))
m <- svyglm(y ~ x + g + age, s)
keep("sequential", wald(list(regTermTest(svyglm(y ~ x, s), ~x), regTermTest(svyglm(y ~ x + g, s), ~g), regTermTest(m, ~age))))
keep("adjusted", wald(lapply(c(~x, ~g, ~age), regTermTest, model = m)))
keep("nested", wald(list(regTermTest(m, ~ g + age))))
keep("overall", wald(list(regTermTest(m, ~ x + g + age))))
keep("design df", coefficient_table(m, df = degf(s)))
keep("design df test", with(list(f = regTermTest(m, ~g)$Ftest * (degf(s) - 1) / degf(s)), list(statistic = f, p_value = pf(f, 2, degf(s) - 1, lower.tail = FALSE))))
means <- summary(emmeans::emmeans(m, "g", at = as.list(coef(svymean(~ x + age, s))), data = d))
keep("emmeans", with(means, list(estimate = emmean, std_error = SE, df = df, conf_low = lower.CL)))
logistic <- svyglm(event ~ x + g, s, family = quasibinomial, control = tight)
p <- predict(logistic, data.frame(x = c(-1, 2), g = c("p", "r")), type = "response")
keep("predict", list(estimate = coef(p), std_error = SE(p)))
keep("logistic steps", wald(list(regTermTest(svyglm(event ~ x, s, family = quasibinomial, control = tight), ~x), regTermTest(logistic, ~g))))
slope <- marginaleffects::avg_slopes(logistic, variables = "x", newdata = d, wts = "w", numderiv = "richardson")
keep("marginal effect", list(estimate = slope$estimate, std_error = slope$std.error))

# The score test of a square and a cube, adjusted as a Wald test is.
for (name in c("y", "event")) {
  line <- svyglm(reformulate("x", name), s, family = if (name == "y") gaussian() else quasibinomial(), control = tight)
  added <- lm.wfit(X, cbind(d$x^2, d$x^3), line$weights)$residuals
  total <- svytotal(added * (d[[name]] - fitted(line)), s)
  df <- line$df.residual
  f <- drop(coef(total) %*% solve(vcov(total), coef(total))) / 2 * df / (df + 1)
  keep(paste("curve", name), list(p_value = pf(f, 2, df, lower.tail = FALSE)))
}

groups <- lapply(c("p", "q", "r"), function(level) subset(s, g == level & !is.na(m)))
over <- function(f) sapply(groups, f)
quartile <- function(p) over(function(each) coef(svyquantile(~m, each, p, ci = FALSE)))
keep("describe", list(mean = over(function(each) coef(svymean(~m, each))), sd = over(function(each) sqrt(coef(svyvar(~m, each)))),
  conf_low = over(function(each) confint(svymean(~m, each), df = degf(each))[1]), deff = over(function(each) deff(svymean(~m, each, deff = "replace"))),
  q1 = quartile(.25), median = quartile(.5), q3 = quartile(.75)))
limits <- sapply(c("p", "q", "r"), function(level) confint(svyciprop(~is_level, update(s, is_level = as.numeric(g == level)), method = "xlogit")))
keep("share limits", list(conf_low = 100 * limits[1, ], conf_high = 100 * limits[2, ]))

t <- svyttest(m ~ sex, s)
keep("t_test", list(estimate = -t$estimate, statistic = -t$statistic, df = t$parameter, p_value = t$p.value, conf_low = -t$conf.int[2]))
keep("paired", list(statistic = svyttest(I(y - y2) ~ 0, s)$statistic))
keep("one sample", list(statistic = svyttest(I(y - 10) ~ 0, s)$statistic))
rao_scott <- function(test) list(statistic = test$statistic, df = test$parameter[1], df_residual = test$parameter[2], p_value = test$p.value)
keep("chisq", rao_scott(svychisq(~ g + rating, s)))
keep("chisq with an empty cell", rao_scott(svychisq(~ g + rating, subset(s, age > 40 & (g != "r" | rating != 2)))))
# The design effects are against a simple random sample with the observed shares, as in the test of independence.
shares <- svymean(~g, s)
p <- coef(shares)
effects <- eigen(solve((diag(p) - p %o% p)[-1, -1] / nrow(d), vcov(shares)[-1, -1]))$values
keep("fit", list(statistic = nrow(d) * sum((p - c(.4, .4, .2))^2 / c(.4, .4, .2)) / sum(effects), df = sum(effects)^2 / sum(effects^2)))
# svygofchisq linearises Pearson's residuals, which gives the same design effects where the observed shares are the null's.
keep("fit at the observed shares", list(df = svygofchisq(~g, unname(p), s)$parameter[["df"]]))
keep("crosstab", list(percent_row = 100 * t(prop.table(svytable(~ g + sex, s), 1))))
for (by in c("sex", "g")) {
  formula <- function(text) as.formula(sub("by", by, text))
  keep(paste("table_one by", by), list(p_value = c(regTermTest(svyglm(formula("m ~ by"), s), by)$p,
    svyranktest(formula("I(y + home / 1e9) ~ by"), s)$p.value, svychisq(formula("~ event + by"), s)$p.value)))
}

# The rows of the table in docs/models.md, on the data that the other models have there.
s <- svydesign(~site, strata = ~b, weights = ~w, data = survey, nest = TRUE)
centre <- as.list(coef(svymean(~ x + z, s)))
fits <- list(
  `lm, survey` = svyglm(y ~ x * z + a + I(z^2), s),
  `glm, survey` = svyglm(event ~ x * z + a + I(z^2), s, family = quasibinomial, control = tight)
)
for (name in names(fits)) {
  m <- fits[[name]]
  keep_as <- function(analysis, value) keep(paste(name, analysis), value)
  grid <- function(at) emmeans::ref_grid(m, data = survey, at = modifyList(centre, at))
  keep_as("table", coefficients(m)[-1])
  keep_as("anova", wald(list(regTermTest(m, ~ I(z^2)), regTermTest(m, ~ x:z))))
  keep_as("hypothesis", list(statistic = car::linearHypothesis(m, "x = z")$Chisq[2]))
  keep_as("emmeans", with(summary(emmeans::emmeans(grid(list()), "a")), list(estimate = emmean, std_error = SE)))
  keep_as("tukey_hsd", with(summary(pairs(emmeans::emmeans(grid(list()), "a"), reverse = TRUE)), list(estimate = estimate, std_error = SE)))
  keep_as("effects", with(summary(emmeans::emmeans(grid(list(x = c(8, 12))), "x")), list(estimate = emmean, std_error = SE)))
  b <- setNames(coef(m), c("i", "x", "z", "a1", "a2", "zz", "xz"))
  delta <- function(text) with(car::deltaMethod(b, text, `dimnames<-`(vcov(m), list(names(b), names(b)))), list(estimate = Estimate, std_error = SE))
  keep_as("simple_slopes", delta("x + 3 * xz"))
  keep_as("turning_points", delta("-(z + 10 * xz) / (2 * zz)"))
  own <- cov2cor(m$naive.cov[-1, -1])
  keep_as("vif", list(vif = sapply(list(1, 2, 3:4, 5, 6), function(j) det(own[j, j, drop = FALSE]) * det(own[-j, -j]) / det(own))))
}
