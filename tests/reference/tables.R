d <- survey
by_group <- function(v, f) c(tapply(v, d$a, f), f(v))
keep("means", list(n = by_group(d$m, function(v) sum(!is.na(v))), missing = by_group(d$m, function(v) sum(is.na(v))),
  mean = by_group(d$m, function(v) mean(v, na.rm = TRUE)), sd = by_group(d$m, function(v) sd(v, TRUE))))
keep("medians", lapply(c(median = .5, q1 = .25, q3 = .75), function(p) by_group(d$z, function(v) quantile(v, p))))
counts <- addmargins(table(d$e, d$a), 2)
keep("counts", list(n = counts, percent = 100 * prop.table(counts, 2)))

# The standardised difference of a category is the Mahalanobis distance between the shares of all levels but one.
difference <- function(v, first, second) {
  if (is.numeric(v)) return(abs(mean(v[first], na.rm = TRUE) - mean(v[second], na.rm = TRUE)) /
    sqrt((var(v[first], na.rm = TRUE) + var(v[second], na.rm = TRUE)) / 2))
  shares <- lapply(list(first, second), function(rows) c(prop.table(table(factor(v)[rows])))[-1])
  spread <- lapply(shares, function(p) diag(p, length(p)) - p %o% p)
  sqrt(mahalanobis(shares[[1]], shares[[2]], (spread[[1]] + spread[[2]]) / 2))
}
smd <- function(v, g) mean(combn(unique(g), 2, function(pair) difference(v, g == pair[1], g == pair[2])))
variables <- d[c("m", "z", "e", "flag")]
keep("compared by a", list(smd = sapply(variables, smd, d$a), p_value = c(oneway.test(m ~ a, d)$p.value,
  kruskal.test(z ~ a, d)$p.value, fisher.test(d$e, d$a)$p.value, chisq.test(d$flag, d$a)$p.value)))
keep("compared by b", list(smd = sapply(variables, smd, d$b), p_value = c(t.test(m ~ b, d)$p.value,
  wilcox.test(z ~ b, d)$p.value, chisq.test(d$e, d$b)$p.value, chisq.test(d$flag, d$b, correct = FALSE)$p.value)))

crossed <- table(d$a, d$b)
keep("crosstab", list(n = t(crossed), percent_row = 100 * t(prop.table(crossed, 1)),
  percent_column = 100 * t(prop.table(crossed, 2)), percent_total = 100 * t(prop.table(crossed))))
keep("crosstab test", list(p_value = chisq.test(crossed)$p.value))
keep("sparse crosstab test", list(p_value = fisher.test(d$a, d$e)$p.value))

m <- lm(y ~ a + x, d)
means <- emmeans::emmeans(m, "a")
keep("cohens d", list(cohens_d = summary(emmeans::eff_size(means, sigma(m), df.residual(m), "revpairwise"))$effect.size))
