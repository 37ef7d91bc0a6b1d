library(psych)
bfi <- dataset("bfi")[1:25]
whole <- na.omit(bfi)

agree <- transform(bfi[1:5], A1 = 7 - A1)
for (rows in c("pairwise", "complete")) {
  x <- if (rows == "complete") na.omit(agree) else agree
  a <- alpha(x)
  f <- factanal(covmat = cov(x, use = "pairwise"), factors = 1, control = list(opt = list(factr = 1)))
  sds <- sapply(x, sd, na.rm = TRUE)
  common <- sum(f$loadings * sds)^2
  keep(paste("scale", rows), list(alpha = a$total$raw_alpha, alpha_standardized = a$total$std.alpha,
    mean_r = a$total$average_r, mean = a$total$mean, sd = a$total$sd, omega = common / (common + sum(f$uniquenesses * sds^2))))
  keep(paste("items", rows), list(n = a$item.stats$n, sd = a$item.stats$sd, item_rest = a$item.stats$r.drop,
    alpha_if_dropped = a$alpha.drop$raw_alpha, loading = c(f$loadings)))
}
keep("feldt", list(alpha_low = a$feldt$lower.ci[[1]], alpha_high = a$feldt$upper.ci[[1]]))

solution <- function(f) list(loadings = t(unclass(f$loadings)), correlations = if (is.null(f$Phi)) diag(f$factors) else f$Phi,
  communalities = f$communality, variance = f$Vaccounted[1, ], scores = t(f$scores[1:3, ]))
for (options in list(c("minres", "oblimin"), c("ml", "varimax"), c("pa", "promax"), c("ml", "none"))) {
  f <- fa(whole, 5, fm = options[1], rotate = options[2], max.iter = 1e4, min.err = 1e-10)
  keep(paste("efa", options[1], options[2]), solution(f))
  keep(paste("fit", options[1], options[2]), list(statistic = f$STATISTIC, df = f$dof, tli = f$TLI, penalty = f$STATISTIC - f$BIC, rmsr = f$rms,
    rmsea = f$RMSEA[1], rmsea_low = f$RMSEA[2], rmsea_high = f$RMSEA[3]))
}
# stats::varimax stops early unless it is told otherwise.
tight <- varimax(loadings(f), eps = 1e-14)$loadings
keep("tight varimax", list(communalities = rowSums(tight^2), variance = sort(colSums(tight^2), TRUE)))
keep("pairwise", solution(fa(bfi, 5))[1:4])
keep("normalized", list(loadings = t(unclass(fa.sort(kaiser(fa(whole, 2, rotate = "none")))$loadings)[names(whole), ])))
keep("kmo", list(kmo = KMO(whole)$MSAi))
for (rotation in c("none", "varimax", "oblimin")) keep(paste("pca", rotation), solution(principal(whole, 3, rotate = rotation)))
keep("polychoric", list(eigenvalue = eigen(polychoric(bfi[1:10], correct = 0)$rho)$values))
keep("polychoric factors", solution(fa(bfi[1:10], 2, cor = "poly", correct = 0))[1:4])

set.seed(1)
options(mc.cores = 1)
invisible(capture.output(p <- fa.parallel(whole, n.iter = 100, plot = FALSE)))
keep("parallel", list(observed = p$fa.values, count = c(p$nfact, p$ncomp)))
