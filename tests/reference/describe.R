d <- survey[c("x", "k", "m", "y", "y2")]
s <- psych::describe(d, quant = c(.25, .75))
keep("describe", c(s[c("n", "mean", "sd", "median", "trimmed", "mad", "min", "max", "range", "skew", "kurtosis", "se")],
  list(q1 = s$Q0.25, q3 = s$Q0.75)))
keep("by", psych::describeBy(d$m, survey$a, mat = TRUE)[c("n", "mean", "mad", "trimmed", "skew")])
pairs <- function(m) m[lower.tri(m)]
for (method in c("pearson", "spearman", "kendall")) for (rows in c("pairwise", "complete")) {
  keep(paste("cor", method, rows), list(estimate = pairs(cor(d, method = method, use = rows))))
}
t <- psych::corr.test(d, adjust = "none")
keep("cor test", list(n = pairs(t$n), p_value = t$ci$p, conf_low = t$ci$lower, conf_high = t$ci$upper))
for (method in c("holm", "bonferroni", "fdr")) keep(paste("adjust", method), list(p_value = p.adjust(t$ci$p, method)))
keep("covariance", list(covariance = cov(d, use = "pairwise")))
whole <- na.omit(d)
for (method in c("pearson", "spearman")) {
  t <- ppcor::pcor(whole, method)
  keep(paste("partial", method), list(estimate = pairs(t$estimate), p_value = pairs(t$p.value)))
}
keep("semipartial", list(matrix = t(ppcor::spcor(whole)$estimate)))
rest <- function(v) resid(lm(v ~ a + z, survey))
keep("given", list(estimate = c(cor(survey$y, rest(survey$y2)), cor(survey$y2, rest(survey$y))),
  p_value = rep(coef(summary(lm(y ~ y2 + a + z, survey)))["y2", 4], 2)))
keep("mahalanobis", list(distance_squared = head(mahalanobis(d, colMeans(whole), cov(whole)))))
