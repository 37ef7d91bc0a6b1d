# The questionnaire tutorial, from its SPSS file and the imputed values that test_questionnaire_tutorial.py writes.
staff <- haven::read_sav("docs/tutorials/data/staff.sav")
scales <- list(Demands = paste0("dem", 1:4), Support = paste0("sup", 1:4), Exhaustion = paste0("exh", 1:4))
agreement <- attr(staff$dem1, "labels")
staff <- as.data.frame(haven::zap_labels(transform(staff, gender = haven::as_factor(gender), shift = haven::as_factor(shift))))
turned <- function(d) transform(d, dem3 = 6 - dem3, sup4 = 6 - sup4, exh2 = 6 - exh2)
score <- function(d, least) {
  for (name in names(scales)) {
    items <- turned(d)[scales[[name]]]
    d[[name]] <- ifelse(rowSums(!is.na(items)) >= least, rowMeans(items, na.rm = TRUE), NA)
  }
  d
}
scored <- score(staff, 3)
keep("scores", scored[names(scales)])
keep("gaps", list(rows = sum(!complete.cases(staff)), percent = 100 * mean(is.na(staff))))

groups <- c(split(scored, scored$shift), list(scored))
of_numbers <- function(f) sapply(c("age", names(scales)), function(name) sapply(groups, function(d) f(d[[name]])))
keep("sample numbers", list(n = of_numbers(function(x) sum(!is.na(x))), missing = of_numbers(function(x) sum(is.na(x))),
                            mean = of_numbers(function(x) mean(x, na.rm = TRUE)), sd = of_numbers(function(x) sd(x, TRUE))))
counts <- sapply(groups, function(d) table(d$gender))
keep("sample gender", list(n = counts, percent = 100 * proportions(counts, 2)))

one_factor <- function(S, factr = 1e3) factanal(covmat = S, factors = 1, control = list(opt = list(factr = factr)))
coefficients <- function(x, ...) {
  S <- cov(x, use = "pairwise")
  f <- one_factor(S, ...)
  common <- sum(f$loadings * sqrt(diag(S)))^2
  c(4 / 3 * (1 - sum(diag(S)) / sum(S)), common / (common + sum(f$uniquenesses * diag(S))))
}
answers <- lapply(scales, function(items) as.matrix(turned(staff)[items]))
alphas <- lapply(answers, psych::alpha)
from <- function(part, column) sapply(alphas, function(a) a[[part]][[column]])
keep("scales", list(alpha = from("total", "raw_alpha"), mean = from("total", "mean"), sd = from("total", "sd"),
                    omega = sapply(answers, coefficients)[2, ]))
keep("items", list(n = from("item.stats", "n"), mean = colMeans(staff[unlist(scales)], na.rm = TRUE), sd = from("item.stats", "sd"),
                   item_rest = from("item.stats", "r.drop"), alpha_if_dropped = from("alpha.drop", "raw_alpha"),
                   loading = sapply(answers, function(x) one_factor(cov(x, use = "pairwise"))$loadings)))
# psych has no interval of this kind, so the bootstrap stands in.
set.seed(1)
limits <- sapply(answers, function(x) {
  draws <- replicate(2000, coefficients(x[sample(nrow(x), replace = TRUE), ], factr = 1e8))
  apply(draws, 1, quantile, c(.025, .975))
})
keep("scale limits", setNames(asplit(limits, 1), c("alpha_low", "alpha_high", "omega_low", "omega_high")))

cells <- read.csv(file.path(folder, "questionnaire_tutorial_imputations.csv"), colClasses = "character")
copies <- lapply(unname(cells[-(1:2)]), function(values) {
  values <- ifelse(cells$column == "age", as.numeric(values), agreement[values])
  for (i in seq_along(values)) staff[as.integer(cells$row[i]) + 1, cells$column[i]] <- values[i]
  score(staff, 4)
})
stacked <- do.call(rbind, copies)
given <- score(staff, 4)
incomplete <- names(given)[colSums(is.na(given)) > 0]
observed <- lapply(incomplete, function(name) na.omit(given[[name]]))
imputed <- lapply(incomplete, function(name) stacked[[name]][is.na(given[[name]])])
keep("imputed", list(n_missing = colSums(is.na(given[incomplete])), observed_mean = sapply(observed, mean), observed_sd = sapply(observed, sd),
                     imputed_mean = sapply(imputed, mean), imputed_sd = sapply(imputed, sd)))

fit <- function(formula, tables = copies) mice::as.mira(lapply(tables, function(d) lm(formula, d)))
pooled <- function(fits) with(summary(mice::pool(fits), conf.int = TRUE), data.frame(
  estimate, std_error = std.error, statistic, df, p_value = p.value, conf_low = `2.5 %`, conf_high = `97.5 %`))
model <- Exhaustion ~ Demands * Support + age + gender + shift
fits <- fit(model)
keep("coefficients", pooled(fits))
test <- mice::D1(fits, fit(Exhaustion ~ 1))$result
keep("model", list(r_squared = mice::pool.r.squared(fits)[1], adj_r_squared = mice::pool.r.squared(fits, TRUE)[1],
                   statistic = test[1], df = test[2], df_residual = test[3], p_value = test[4]))
# Each imputation loses a degree of freedom to the mean.
spread <- function(name) sqrt(sum((stacked[[name]] - mean(stacked[[name]]))^2) / (nrow(stacked) - length(copies)))
standardised <- lapply(copies, function(d) {
  for (name in c("age", names(scales))) d[[name]] <- (d[[name]] - mean(stacked[[name]])) / spread(name)
  d
})
keep("beta", pooled(fit(model, standardised))["estimate"])

# With the moderator centred at a value, the coefficient of Demands is its slope there.
slope_at <- function(value) pooled(fit(model, lapply(copies, function(d) transform(d, Support = Support - value))))[2, ]
at <- mean(stacked$Support) + c(-1, 0, 1) * spread("Support")
keep("slopes", cbind(Support = at, do.call(rbind, lapply(at, slope_at))))
bound <- uniroot(function(value) slope_at(value)$conf_low, c(1, 5), tol = 1e-12)$root
keep("bound", list(bound = bound, share = mean(stacked$Support < bound)))

a <- fit(Demands ~ shift + Support + age + gender)
b <- fit(Exhaustion ~ shift + Demands + Support + age + gender)
effects <- function(a, b) c(b[2], a[2] * b[3], b[2] + a[2] * b[3])
each <- mapply(function(a, b) effects(coef(a), coef(b)), a$analyses, b$analyses)
keep("mediation", list(estimate = rowMeans(each)))
draws <- do.call(cbind, lapply(b$analyses, function(m) {
  X <- model.matrix(m)
  replicate(2000, {
    i <- sample(nrow(X), replace = TRUE)
    effects(.lm.fit(X[i, -3], X[i, 3])$coefficients, .lm.fit(X[i, ], m$model$Exhaustion[i])$coefficients)
  })
}))
keep("mediation limits", list(conf_low = apply(draws, 1, quantile, .025), conf_high = apply(draws, 1, quantile, .975)))
