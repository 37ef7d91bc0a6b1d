d <- survey
for (name in c("a", "many", "e")) d[[name]] <- factor(d[[name]])
row <- function(t) list(statistic = t$statistic, df = t$parameter, p_value = t$p.value)

wide <- list(untied = c("x", "y", "z"), tied = c("k", "count", "event", "m"))
for (name in names(wide)) {
  values <- unname(as.matrix(na.omit(d[wide[[name]]])))
  w <- effectsize::kendalls_w(values, ci = NULL)[[1]]
  keep(paste("friedman", name), c(row(friedman.test(values)), effect_size = w))
}

g <- function(counts) {
  e <- effectsize::cohens_g(counts)
  list(effect_size = e[[1]], effect_low = e$CI_low, effect_high = e$CI_high)
}
counts <- table(d$flag, d$event == 1)
keep("mcnemar corrected", c(row(mcnemar.test(counts)), g(counts)))
keep("mcnemar plain", row(mcnemar.test(counts, correct = FALSE)))
keep("mcnemar exact", list(p_value = binom.test(c(counts[1, 2], counts[2, 1]))$p.value))
counts <- table(pmin(d$k, 2), pmin(d$count, 2))
keep("mcnemar bowker", c(row(mcnemar.test(counts)), g(counts)))

# rstatix rounds the p-values of Games and Howell's test, so they come from its statistics.
for (f in c("y ~ a", "m ~ many")) {
  complete <- na.omit(d[all.vars(as.formula(f))])
  t <- rstatix::games_howell_test(complete, as.formula(f), conf.level = 0.9, detailed = TRUE)
  p <- ptukey(t$statistic * sqrt(2), nlevels(complete[[2]]), t$df, lower.tail = FALSE)
  keep(paste("games_howell", f), list(contrast = paste(t$group2, "-", t$group1), estimate = t$estimate, df = t$df,
                                      conf_low = t$conf.low, conf_high = t$conf.high, p_value = p))
}
for (f in c("k ~ many", "y ~ a")) for (adjust in c("holm", "bonferroni", "fdr", "none")) {
  t <- rstatix::dunn_test(d, as.formula(f), p.adjust.method = adjust, detailed = TRUE)
  keep(paste("dunn", f, "|", adjust), list(contrast = paste(t$group2, "-", t$group1), estimate = t$estimate,
                                           statistic = t$statistic, p_value = t$p.adj))
}

# multcomp gives the correlations, and mvtnorm integrates far more finely than multcomp asks it to.
set.seed(1)
precise <- mvtnorm::GenzBretz(maxpts = 2e6, abseps = 2e-6)
dunnett <- function(name, m, term, ...) {
  h <- multcomp::glht(m, do.call(multcomp::mcp, setNames(list("Dunnett"), term)), ...)
  r <- cov2cor(vcov(h))
  tail <- function(t) 1 - mvtnorm::pmvt(rep(-t, nrow(r)), rep(t, nrow(r)), df = h$df, corr = r, algorithm = precise)[1]
  error <- sqrt(diag(vcov(h)))
  critical <- uniroot(function(t) tail(t) - 0.05, c(2, 3), tol = 1e-5)$root
  keep(paste("dunnett", name), list(statistic = coef(h) / error, p = sapply(abs(coef(h)) / error, tail), critical = critical))
}
d$six <- factor(pmin(d$k, 5))
dunnett("one way", lm(y2 ~ six, d), "six")
dunnett("covariates", lm(y ~ six + x + z + I(k + m), d), "six")
dunnett("robust", lm(y ~ six + x, d), "six", vcov = function(m) sandwich::vcovHC(m, "HC3"))
dunnett("logistic", glm(event ~ a + x, binomial, d), "a")
