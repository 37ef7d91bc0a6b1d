library(lavaan)
# The first 400 people, with more gaps planted, some of them by age. tests/test_latent.py makes the same data.
d <- dataset("bfi")[1:400, ]
d$sex <- c("men", "women")[d$gender]
row <- seq_len(nrow(d))
gaps <- d
gaps$A2[row %% 5 == 0 & d$age > 22] <- NA
gaps$N2[row %% 7 == 0] <- NA
gaps$A5[row %% 4 == 0 & d$gender == 1] <- NA
coarse <- d
items <- c("N1", "N2", "N3", "N4", "N5")
coarse[items] <- lapply(d[items], function(x) c(1, 2, 3, 3, 4, 4)[x])
coarse$B1 <- 1 * (d$N1 > 4)
coarse$B2 <- pmax(d$N2 > 1, d$N1 > 4)  # Its table with B1 has an empty cell.
coarse$B3 <- 1 * (d$N3 > 3)
coarse$B4 <- 1 * (d$N4 > 3)

two <- "A =~ A2 + A3 + A5; N =~ N1 + N2 + N3"
one <- "N =~ N1 + N2 + N3 + N4"
curve <- "i =~ 1*N1 + 1*N2 + 1*N3 + 1*N4; s =~ 0*N1 + 1*N2 + 2*N3 + 3*N4"
scalar <- c("loadings", "intercepts")
model <- function(text, data = "d", ..., fixed.x = TRUE, fitter = "sem") {
  list(text = text, data = data, options = list(...), fixed.x = fixed.x, fitter = fitter)
}
models <- list(
  plain = model(paste(two, "; N ~ A + age")),
  std_lv = model(two, std_lv = TRUE, orthogonal = TRUE, meanstructure = TRUE),
  fixed_intercepts = model(paste(two, "; A2 + A3 + A5 + N1 ~ 0.5*1")),
  tied = model("A =~ A2 + A3 + equal('A=~A3')*A5 + start(0.5)*A4"),
  effects_coded = model("N =~ NA*N1 + a*N1 + b*N2 + c*N3 + d*N4; a + b + c + d == 4", "gaps", missing = "fiml", estimator = "MLR"),
  nonlinear = model("N1 ~ a*N2 + b*N3 + c*N4; a == (b + c)^2; a < exp(b + c); c > 0.2"),
  ordinal_constrained = model("N =~ N1 + a*N2 + b*N3 + N4; twice := 2*b; a + 0.5 == twice", "coarse", ordered = items[1:4]),
  curve = model(paste(curve, "; i + s ~ age"), fitter = "growth"),
  curve_groups = model(curve, "gaps", group = "sex", equal = "means", missing = "fiml", fitter = "growth"),
  scalar = model(two, group = "sex", equal = scalar, partial = c("A =~ A3", "N2 ~ 1")),
  scalar_std = model(two, group = "sex", equal = c(scalar, "residuals"), std_lv = TRUE),
  structural = model(paste(two, "; N ~ A + age; A2 ~~ N1"), group = "sex",
    equal = c("loadings", "regressions", "lv.variances", "residual.covariances")),
  modifiers = model("A =~ A2 + c(a, b)*A3 + c(0.9, NA)*A5 + l*A4; A3 ~~ c(v, v)*A3; gap := a - b", group = "sex"),
  fixed_in_one = model("A =~ A2 + c(0.9, NA)*A3 + c(NA, 1)*A5 + A4", group = "sex", equal = "loadings"),
  marker_released = model(two, group = "sex", equal = scalar, partial = "N =~ N1"),
  second_order = model("A =~ A2 + A3 + A5; C =~ C1 + C2 + C3; E =~ E3 + E4 + E5; G =~ A + C + E"),
  random_predictors = model(paste(one, "; N ~ A2 + age; A2 ~~ age")),
  mlr = model(paste(two, "; N ~ A + age"), estimator = "MLR"),
  mlr_groups = model(two, group = "sex", equal = scalar, estimator = "MLR"),
  mlm_groups = model(two, group = "sex", equal = scalar, estimator = "MLM"),
  fiml = model(two, "gaps", missing = "fiml"),
  fiml_mlr = model(paste(two, "; N ~ A + age"), "gaps", missing = "fiml", estimator = "MLR", group = "sex", equal = scalar),
  fiml_predictors = model(paste(one, "; N ~ A2 + education + age"), "gaps", missing = "fiml", estimator = "MLR", fixed.x = FALSE),
  ordinal = model(one, "coarse", ordered = items[1:4]),
  ordinal_theta = model(one, "coarse", ordered = items[1:4], parameterization = "theta", std_lv = TRUE),
  ordinal_groups = model(one, "coarse", ordered = items[1:4], group = "sex", equal = c("thresholds", "loadings")),
  ordinal_scalar = model("N =~ N1 + N2 + B3 + N4 + A1; N ~ age", "coarse", ordered = c("N1", "N2", "B3", "N4"), group = "sex",
    equal = c("thresholds", scalar), parameterization = "theta"),
  ordinal_written = model("N =~ N1 + N2 + N3 + N4; N2 | c(t, t)*t1 + c(u, u)*t2 + t3; N2 ~*~ c(1, NA)*N2", "coarse", ordered = items[1:4], group = "sex"),
  mixed = model(two, "coarse", ordered = items[1:3]),
  empty_cell = model("N =~ B1 + B2 + B3 + B4", "coarse", ordered = paste0("B", 1:4))
)
fitted_model <- function(m, ...) {
  options <- modifyList(m$options, list(...))
  theirs <- c(equal = "group.equal", partial = "group.partial", std_lv = "std.lv")
  names(options) <- ifelse(names(options) %in% names(theirs), theirs[names(options)], names(options))
  if (!m$fixed.x) options$fixed.x <- FALSE
  do.call(m$fitter, c(list(m$text, get(m$data)), options))
}
keys <- function(fit, p) {
  groups <- if (is.null(p$group)) "" else c("", lavInspect(fit, "group.label"), "")[p$group + 1]
  trimws(paste(groups, p$lhs, p$op, ifelse(p$op == ":=", "", p$rhs)))
}
indices <- c("cfi", "tli", "rmsea", "rmsea.ci.lower", "rmsea.ci.upper")
for (name in names(models)) {
  m <- models[[name]]
  fit <- fitted_model(m)
  p <- subset(parameterEstimates(fit, standardized = TRUE), se > 0)
  keep(paste("model", name), list(text = m$text, data = m$data, fitter = m$fitter, key = keys(fit, p),
    options = as.character(jsonlite::toJSON(m$options, auto_unbox = TRUE))))
  keep(paste("tidy", name), list(estimate = p$est, std_error = p$se, std_all = p$std.all))
  f <- unclass(fitMeasures(fit))
  robust <- if (is.null(m$options$ordered)) paste0(indices, ".robust")
  f <- f[names(f) %in% c("chisq", "df", "chisq.scaled", "srmr", "aic", "bic", indices, paste0(indices, ".scaled"), robust)]
  names(f) <- gsub(".", "_", sub("ci.upper", "high", sub("ci.lower", "low", names(f))), fixed = TRUE)
  keep(paste("glance", name), as.list(f))
  if (name %in% c("plain", "scalar", "fiml", "ordinal", "ordinal_scalar")) {
    i <- subset(modindices(fit), mi > 0.01 & lhs != "age" & op != "~*~")
    keep(paste("freed", name), list(key = keys(fit, i)))
    keep(paste("indices", name), list(statistic = i$mi, change = i$epc))
  }
  # Scores of ordered items in later groups are checked against the posterior itself.
  if (name %in% c("plain", "scalar", "fiml", "ordinal")) {
    scores <- lavPredict(fit, assemble = TRUE, append.data = FALSE)
    if (is.null(m$options$group)) scores <- as.data.frame(unclass(scores))
    keep(paste("scores", name), list(N = head(na.omit(scores$N), 30)))
  }
  if (name %in% c("plain", "scalar_std", "ordinal", "ordinal_groups")) {
    s <- subset(standardizedSolution(fit), se > 1e-8)
    keep(paste("rescaled", name), list(key = keys(fit, s)))
    keep(paste("standardized", name), list(estimate = s$est.std, std_error = s$se))
  }
  if (name == "mixed") keep("omega mixed", list(omega = semTools::compRelSEM(fit)[["A"]]))
  if (name == "ordinal_groups") keep("omega ordinal_groups", list(omega = semTools::compRelSEM(fit)$N[1]))
  if (name == "second_order") keep("omega second_order", list(omega = unlist(semTools::compRelSEM(fit, higher = "G"))))
  if (name %in% c("std_lv", "fiml", "ordinal")) {
    keep(paste("reliability", name), list(omega = unlist(semTools::compRelSEM(fit)), ave = unlist(semTools::AVE(fit))))
    r <- lavResiduals(fit, zstat = FALSE, summary = FALSE)$cov
    keep(paste("residuals", name), list(correlation = r[upper.tri(r)]))
  }
}

steps <- list(
  ml = model(two, group = "sex"),
  mlr_fiml = model(two, "gaps", group = "sex", estimator = "MLR", missing = "fiml", partial = c("A =~ A3", "N2 ~ 1")),
  ordinal = model(one, "coarse", group = "sex", ordered = items[1:4])
)
for (name in names(steps)) {
  m <- steps[[name]]
  is_ordinal <- name == "ordinal"
  families <- c(if (is_ordinal) "thresholds", scalar, "residuals")
  fits <- lapply(0:length(families), function(k) {
    fitted_model(m, equal = if (k) families[1:k] else "", parameterization = if (is_ordinal) "theta" else "delta")
  })
  tests <- sapply(2:length(fits), function(k) lavTestLRT(fits[[k - 1]], fits[[k]])[2, "Chisq diff"])
  shown <- switch(name, ml = c("chisq", "cfi", "rmsea"), ordinal = c("chisq.scaled", "cfi.scaled", "rmsea.scaled"),
    c("chisq.scaled", "cfi.robust", "rmsea.robust"))
  f <- sapply(fits, fitMeasures, c(shown, "df"))
  keep(paste("steps", name), list(text = m$text, data = m$data, options = as.character(jsonlite::toJSON(m$options, auto_unbox = TRUE))))
  keep(paste("invariance", name), list(chisq = f[1, ], cfi = f[2, ], rmsea = f[3, ], df = f[4, ], chisq_change = c(NA, tests)))
}

pair <- c("A =~ A2 + A3 + A5; N =~ N1 + N2 + N3", "G =~ A2 + A3 + A5 + N1 + N2 + N3")
compared <- do.call(lavTestLRT, unname(lapply(pair, cfa, data = coarse, ordered = TRUE)))
keep("ordinal difference", list(statistic = compared[2, "Chisq diff"]))

six <- na.omit(d[c("A2", "A3", "A5", "N1", "N2", "N3")])
p <- subset(parameterEstimates(cfa(two, sample.cov = cov(six), sample.nobs = 150)), se > 0)
keep("matrix", list(estimate = p$est, std_error = p$se))

# A first step from the first table lands near 1. The second has one careless answer, whose cell's probability is under
# 1e-16. lavaan and psych lose that to rounding, so the likelihood is integrated here.
polychoric <- function(counts) {
  a <- qnorm(c(0, cumsum(rowSums(counts))) / sum(counts))
  b <- qnorm(c(0, cumsum(colSums(counts))) / sum(counts))
  cell <- function(i, j, rho) {
    given <- function(x, cut) pnorm(cut, rho * x, sqrt(1 - rho^2), lower.tail = j < i)
    integrate(function(x) dnorm(x) * abs(given(x, b[j + 1]) - given(x, b[j])), a[i], a[i + 1], rel.tol = 1e-10, abs.tol = 0)$value
  }
  used <- counts > 0
  log_lik <- function(rho) sum(counts[used] * log(mapply(cell, row(counts)[used], col(counts)[used], rho)))
  optimize(log_lik, c(0.5, 0.97), maximum = TRUE, tol = 1e-9)$maximum
}
tables <- list(
  overshoot = rbind(c(41, 19, 2, 0), c(14, 10, 13, 3), c(3, 3, 12, 7), c(1, 1, 11, 16)),
  careless = rbind(c(8, 3, 0, 0, 1), c(2, 55, 14, 0, 0), c(0, 13, 108, 14, 0), c(0, 0, 12, 56, 3), c(0, 0, 0, 3, 8))
)
for (name in names(tables)) {
  counts <- tables[[name]]
  keep(paste("polychoric", name), list(counts = t(counts), correlation = polychoric(counts)))
}
