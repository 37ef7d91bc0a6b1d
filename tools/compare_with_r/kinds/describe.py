"""Summaries of columns."""

from cases import Analysis, Draw, kind, to_r

import lineal as li

COLUMNS = ["x", "z", "u", "k", "y"]
DATA = f"d[{to_r(COLUMNS)}]"


@kind
def describe(draw: Draw) -> Analysis:
    r = f"""s <- psych::describe({DATA}, quant = c(.25, .75))
    c(unclass(s)[c('n', 'mean', 'sd', 'median', 'trimmed', 'mad', 'min', 'max', 'skew', 'kurtosis', 'se')],
      list(q1 = s$Q0.25, q3 = s$Q0.75))"""
    return Analysis(lambda: li.describe(draw.data, COLUMNS), r)


@kind
def correlate(draw: Draw) -> Analysis:
    method, rows = draw.pick("pearson", "spearman", "kendall"), draw.pick("pairwise", "complete")
    adjust = draw.pick("none", "holm", "bonferroni", "fdr")
    r = f"""columns <- {"na.omit" * (rows == "complete")}({DATA})
    tests <- combn(columns, 2, function(p) cor.test(p[[1]], p[[2]], method = '{method}', exact = FALSE), FALSE)
    r <- abs(sapply(tests, `[[`, 'estimate'))
    excuse_if(any(r > 1 - 1e-14) && '{method}' != 'kendall', "a perfect correlation's p-value is rounding error")
    current$condition <- 1 / (1 - max(0, r[r < 1 - 1e-14], na.rm = TRUE))
    list(estimate = sapply(tests, `[[`, 'estimate'), p_value = p.adjust(sapply(tests, `[[`, 'p.value'), '{adjust}'))"""
    return Analysis(lambda: li.correlate(draw.data, COLUMNS, method=method, rows=rows, adjust=adjust), r)


@kind
def partial_cor(draw: Draw) -> Analysis:
    method, semi = draw.pick("pearson", "spearman"), draw.chance(0.4)
    # ppcor takes a covariance matrix with a small determinant for singular, so it gets standardised columns.
    r = f"""columns <- scale(na.omit({DATA})); C <- cor(columns, method = '{method}'); require_full_rank(C)
    excuse_if(det(C) < 1e-15, "ppcor turns to a pseudo-inverse")
    p <- ppcor::{"spcor" if semi else "pcor"}(columns, '{method}')
    if ({to_r(semi)}) list(estimate = t(p$estimate)[row(C) != col(C)]) else
      list(estimate = p$estimate[lower.tri(C)], p_value = p$p.value[lower.tri(C)])"""
    return Analysis(lambda: li.partial_cor(draw.data, COLUMNS, method=method, semi=semi), r)


@kind
def table_one(draw: Draw) -> Analysis:
    by, summary = draw.pick("a", "b"), draw.pick("mean", "median")
    r = f"""g <- d${by}; y <- d$y[!is.na(g)]; g <- g[!is.na(g)]; each <- function(f) c(tapply(y, g, f), f(y))
    test <- if ('{summary}' == 'mean') oneway.test else if (length(unique(g)) == 2) wilcox.test else kruskal.test
    list(mean = each(function(v) mean(v, na.rm = TRUE)), sd = each(function(v) sd(v, TRUE)),
         p_value = rep(test(y ~ g)$p.value, length(unique(g)) + 1))"""
    return Analysis(lambda: li.table_one(draw.data, "y", by=by, summary=summary, tests=True), r)


@kind
def crosstab(draw: Draw) -> Analysis:
    r = """t <- table(d$a, d$b); t <- t[rowSums(t) > 0, colSums(t) > 0]
    list(n = c(t(t)), percent_row = 100 * c(t(prop.table(t, 1))), percent_column = 100 * c(t(prop.table(t, 2))))"""
    return Analysis(lambda: li.crosstab("~ a + b", draw.data, test="none"), r)
