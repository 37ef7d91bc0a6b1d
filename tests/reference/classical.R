d <- survey
d$u <- d$y + seq_len(nrow(d)) * 1e-5  # no ties
d$v <- d$y2 * 2 + 2.5 + sqrt(seq_len(nrow(d))) * 1e-5
row <- function(t, estimate = NULL) Filter(length, list(estimate = estimate, statistic = t$statistic,
  df = t$parameter[1], p_value = t$p.value, conf_low = t$conf.int[1], conf_high = t$conf.int[2]))
# Names are "function | formula | rows | alternative | option".
for (side in c("two.sided", "less", "greater")) {
  add <- function(test, formula, n, option, value) keep(paste(test, formula, n, side, option, sep = " | "), value)
  add("t_test", "m ~ b", 120, "", row(t.test(m ~ b, d, alternative = side)))
  add("t_test", "y ~ flag", 30, "equal_var", row(t.test(y ~ flag, d[1:30, ], alternative = side, var.equal = TRUE)))
  add("t_test", "m ~ 1", 120, "", row(t.test(d$m, alternative = side)))
  add("t_test", "Pair(x, y) ~ 1", 120, "", row(t.test(d$x, d$y, paired = TRUE, alternative = side)))
  add("var_test", "y ~ b", 120, "", row(var.test(y ~ b, d, alternative = side)))
  for (n in c(9, 40, 120)) {
    s <- d[1:n, ]
    wilcox <- function(...) row(wilcox.test(..., alternative = side, conf.int = TRUE, tol.root = 1e-12))
    if (n > 9) for (y in c("u", "y", "k")) add("wilcox_test", paste(y, "~ b"), n, "", wilcox(s[[y]] ~ s$b))
    add("wilcox_test", "Pair(u, v) ~ 1", n, "", wilcox(s$u, s$v, paired = TRUE))
    if (n > 9) add("wilcox_test", "I(k - 2) ~ 1", n, "", wilcox(s$k - 2))
    for (method in c("pearson", "spearman", "kendall")) for (pair in list(c("u", "v"), c("k", "m"))) {
      t <- cor.test(s[[pair[1]]], s[[pair[2]]], method = method, alternative = side)
      if (t$p.value == 0) t$p.value <- NULL  # Spearman's series has gone negative; lineal gives the t approximation.
      add("cor_test", sprintf("~ %s + %s", pair[1], pair[2]), n, method, row(t, t$estimate))
    }
  }
  add("fisher_test", "~ b + event", 120, "", list(p_value = fisher.test(d$b, d$event, alternative = side)$p.value))
}
add <- function(test, formula, option, value) keep(paste(test, formula, 120, "", option, sep = " | "), value)
add("oneway_test", "y ~ a * b", "", row(oneway.test(y ~ a * b, d)))
add("oneway_test", "m ~ many", "equal_var", row(oneway.test(m ~ many, d, var.equal = TRUE)))
add("kruskal_test", "k ~ many", "", row(kruskal.test(k ~ many, d)))
add("levene_test", "y ~ a * b", "", list(statistic = car::leveneTest(y ~ a * b, d)$F[1]))
add("shapiro_test", "m ~ 1", "", row(shapiro.test(d$m)))
add("chisq_test", "~ a + b", "", row(chisq.test(d$a, d$b)))
add("chisq_test", "~ flag + b", "", row(chisq.test(d$flag, d$b)))
add("chisq_test", "k ~ a + b", "", row(chisq.test(xtabs(k ~ a + b, d))))
add("chisq_test", "~ many", "", row(chisq.test(table(d$many))))
for (f in c("~ a + b", "~ a + e", "~ many + b", "~ k + a")) {
  add("fisher_test", f, "", list(p_value = fisher.test(xtabs(as.formula(f), d), workspace = 2e7)$p.value))
}

effect <- function(e) list(effect_size = e[[1]], effect_low = e$CI_low, effect_high = e$CI_high)
keep("effect pooled", effect(effectsize::cohens_d(y ~ b, data = d)))
keep("effect paired", effect(effectsize::cohens_d(d$x, d$y, paired = TRUE)))
keep("effect ranks", effect(effectsize::rank_biserial(y ~ b, data = d)))
keep("effect table", effect(effectsize::cramers_v(table(d$b, d$event), adjust = FALSE, alternative = "two.sided")))
keep("effect groups", effect(effectsize::eta_squared(aov(y ~ a, d), alternative = "two.sided")[-1]))
