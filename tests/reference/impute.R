# Imputations are random, so these are from so many that their own Monte Carlo error is small.
d <- survey[c("y", "x", "z", "a", "b", "k")]
rows <- seq_len(nrow(d))
d$k <- cut(d$k, c(-1, 1, 2, 99), c("few", "two", "many"), ordered_result = TRUE)
d$x[rows %% 3 == 0 & d$y > 11] <- NA
d$a[rows %% 7 == 1] <- NA
d$b[rows %% 6 == 2] <- NA
d$k[rows %% 5 == 4] <- NA
d[c("a", "b")] <- lapply(d[c("a", "b")], factor)

imputed <- mice::mice(d, 400, maxit = 10, seed = 1, printFlag = FALSE)
pooled <- summary(mice::pool(with(imputed, lm(y ~ x + a + b + k))))
keep("mixed types", list(term = pooled$term, estimate = pooled$estimate, std_error = pooled$std.error))
keep("methods", list(method = imputed$method))

patterns <- mice::md.pattern(d, plot = FALSE)
last <- nrow(patterns)
n <- as.numeric(rownames(patterns)[-last])
gaps <- patterns[-last, ncol(patterns)]
keep("patterns", list(n = n[order(-n, gaps)], n_missing = gaps[order(-n, gaps)]))
keep("variables", list(n_missing = patterns[last, names(d)]))
