# The tutorials on an experiment and on grouped data. Each name is a tutorial and one of its variables.
library(afex); library(emmeans); library(lmerTest); library(ordinal)

path <- "docs/tutorials/data/anxiety.csv"
raw <- read.csv(path, skip = 3, header = FALSE, col.names = names(read.csv(path)))
wide <- subset(raw, Status != "Survey Preview" & Finished == "True")
wide$condition <- factor(wide$condition)
times <- c("Before", "After", "Later")
long <- reshape(wide, c("before_1", "after_1", "later_1"), "y", "Time", "ResponseId", times = times, direction = "long")
long$Time <- factor(long$Time, times)

fit <- aov_ez("ResponseId", "y", long, between = "condition", within = "Time")
a <- anova(fit, es = c("pes", "ges"))
keep("2-experiment fit", list(
  df = a$`num Df`, df_residual = a$`den Df`, mse = a$MSE, statistic = a$F, p_value = a$`Pr(>F)`,
  partial_eta_squared = a$pes, generalized_eta_squared = a$ges
))
s <- summary(fit)
keep("2-experiment fit.sphericity", list(
  statistic = s$sphericity.tests[1, 1], p_value = s$sphericity.tests[1, 2],
  gg_epsilon = s$pval.adjustments[1, "GG eps"], hf_epsilon = s$pval.adjustments[1, "HF eps"]
))

estimates <- function(grid) {
  s <- summary(grid, infer = TRUE)
  list(estimate = s[[attr(s, "estName")]], std_error = s$SE, df = s$df, conf_low = s$lower.CL, conf_high = s$upper.CL)
}
comparisons <- function(grid, sd) {
  s <- summary(grid)
  c(estimates(grid), list(statistic = s$t.ratio, p_value = s$p.value, cohens_d = s$estimate / sd))
}
means <- emmeans(fit, "condition", by = "Time")
keep("2-experiment means", estimates(means))
# joint_tests rounds its F, which here is that of a one-way ANOVA at each time.
simple <- do.call(rbind, lapply(times, function(time) anova(lm(y ~ condition, long[long$Time == time, ]))[1, ]))
keep("2-experiment simple", list(
  statistic = simple$`F value`, p_value = simple$`Pr(>F)`,
  partial_eta_squared = 2 * simple$`F value` / (2 * simple$`F value` + nrow(wide) - 3)
))
keep("2-experiment pairs", comparisons(pairs(means, reverse = TRUE), sigma(lm(y ~ condition * Time, long))))

ancova <- lm(later_1 ~ before_1 + condition, wide)
set.seed(1)
keep("2-experiment against_control", comparisons(
  contrast(emmeans(ancova, "condition"), "trt.vs.ctrl", adjust = "mvt"), sigma(ancova)
))
n <- ceiling(pwr::pwr.t.test(d = .4, power = .9)$n)
keep("2-experiment plan", list(n = n, power = pwr::pwr.t.test(n, .4)$power))
# The exact power of the t test, when the tutorial's design is scaled up to each size.
sizes <- c(180, 360)
shift <- 5 / sqrt(vcov(ancova)["conditionReappraisal", "conditionReappraisal"] * nrow(wide) / sizes)
keep("2-experiment simulated", list(power = 1 - pf(qf(.95, 1, sizes - 4), 1, sizes - 4, shift^2)))

pupils <- read.csv("docs/tutorials/data/reading.csv", na.strings = "-99", stringsAsFactors = TRUE)
pupils$enjoyment <- ordered(pupils$enjoyment, c("Not at all", "A little", "Quite a lot", "Very much"))
scores <- lmer(reading ~ teaching + pretest + (1 | classroom), pupils, control = lmerControl("bobyqa"))
b <- coef(summary(scores))
reach <- qt(.975, b[, "df"]) * b[, 2]
keep("3-grouped-data scores", list(
  estimate = b[, 1], std_error = b[, 2], df = b[, "df"], statistic = b[, 4], p_value = b[, 5],
  conf_low = b[, 1] - reach, conf_high = b[, 1] + reach
))
keep("3-grouped-data scores.variances", list(variance = as.data.frame(VarCorr(scores))$vcov))
shares <- function(fixed, between, within) {
  total <- var(fixed) + between + within
  list(r2_marginal = var(fixed) / total, r2_conditional = 1 - within / total, icc = between / (between + within))
}
joint <- contest(scores, diag(3)[-1, ])
keep("3-grouped-data scores.glance", c(
  shares(predict(scores, re.form = NA), VarCorr(scores)$classroom[1], sigma(scores)^2),
  list(n = nobs(scores), statistic = joint$`F value`, df_residual = joint$DenDF)
))
keep("3-grouped-data means", estimates(emmeans(scores, "teaching", lmer.df = "satterthwaite")))
naive <- lm(reading ~ teaching + pretest, pupils)
keep("3-grouped-data naive", coefficient_table(naive))

liking <- clmm(enjoyment ~ teaching + pretest + (1 | classroom), data = pupils)
b <- coef(summary(liking))
keep("3-grouped-data liking", list(estimate = b[, 1], std_error = b[, 2], statistic = b[, 3], p_value = b[, 4]))
keep("3-grouped-data liking.variances", list(variance = VarCorr(liking)$classroom[1]))
x <- model.matrix(~ teaching + pretest, pupils)[, -1]
keep("3-grouped-data liking.glance", c(
  shares(drop(x %*% liking$beta), VarCorr(liking)$classroom[1], pi^2 / 3),
  list(log_lik = logLik(liking), statistic = liking$beta %*% solve(vcov(liking)[4:5, 4:5], liking$beta))
))
without <- clmm(enjoyment ~ pretest + (1 | classroom), data = pupils)
ratio <- 2 * (liking$logLik - without$logLik)
keep("3-grouped-data comparison", list(statistic = c(NA, ratio), p_value = c(NA, pchisq(ratio, 1, lower.tail = FALSE))))

# The change in each answer's probability, averaged over the pupils and integrated over the classrooms' intercepts.
# clmm's last parameter is the logarithm of their SD.
changes <- function(p) {
  below <- function(cut, tutored) {
    given <- function(u) mean(plogis(cut - p[4] * tutored - p[5] * pupils$pretest - exp(p[6]) * u)) * dnorm(u)
    integrate(Vectorize(given), -9, 9, rel.tol = 1e-11)$value
  }
  diff(c(0, sapply(p[1:3], function(cut) below(cut, 1) - below(cut, 0)), 0))
}
p <- liking$optRes$par
stopifnot(all.equal(unname(exp(2 * p[6])), VarCorr(liking)$classroom[1]))
slopes <- numDeriv::jacobian(changes, p)
estimate <- changes(p)
error <- sqrt(diag(slopes %*% vcov(liking) %*% t(slopes)))
keep("3-grouped-data changes", list(
  estimate = estimate, std_error = error, p_value = 2 * pnorm(-abs(estimate / error)),
  conf_low = estimate - qnorm(.975) * error, conf_high = estimate + qnorm(.975) * error
))
groups <- c(split(pupils, pupils$teaching), list(pupils))
by_group <- function(f) c(sapply(c("pretest", "reading"), function(v) sapply(groups, function(g) f(na.omit(g[[v]])))))
keep("3-grouped-data sample", list(mean = by_group(mean), sd = by_group(sd)))
