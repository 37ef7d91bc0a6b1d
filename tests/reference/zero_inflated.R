# Zero-inflated counts, by pscl.
library(pscl)

# Catches of fish by parties, some of which never went fishing.
make_catches <- function(n = 400) {
  set.seed(8)
  d <- data.frame(
    x = round(rnorm(n), 2), z = round(runif(n, 0, 4), 2), bait = sample(c("fly", "lure", "worm"), n, TRUE),
    camp = sample(c("no", "yes"), n, TRUE), hours = sample(2:8, n, TRUE), w = sample(0:3, n, TRUE, c(.05, .45, .3, .2)),
    lake = sample(sprintf("l%02d", 1:25), n, TRUE)
  )
  fishes <- runif(n) > plogis(-1.8 + .6 * d$z - .8 * (d$camp == "yes") + .4 * d$x)
  mu <- d$hours * exp(-.5 + .4 * d$x + .5 * (d$bait == "worm"))
  d$fish <- fishes * rpois(n, mu)
  d$bites <- fishes * rnbinom(n, mu = 2 * mu, size = 2)
  d$x[c(5, 90)] <- NA
  d$z[c(11, 90, 200)] <- NA
  d
}
write.csv(make_catches(), file.path(folder, "catches.csv"), row.names = FALSE, na = "", quote = FALSE)
d <- read.csv(file.path(folder, "catches.csv"), na.strings = "")
assign("d", d, globalenv())

fit <- function(f, dist, ...) do.call(zeroinfl, list(f, quote(d), dist = dist, reltol = 1e-15, ...))
fits <- list(
  poisson = fit(fish ~ x + bait + offset(log(hours)) | z + camp, "poisson"),
  negbin = fit(bites ~ x + bait | z + x, "negbin"),
  constant = fit(fish ~ x | 1, "poisson"),
  offset = fit(fish ~ x | z + offset(hours / 10), "poisson"),
  # With weights, pscl stops short of a negative binomial's maximum, so the rows are repeated.
  weighted = zeroinfl(bites ~ x * bait | z, d[rep(seq_len(nrow(d)), d$w), ], dist = "negbin", reltol = 1e-15),
  cells = fit(fish ~ 0 + bait | 0 + camp, "poisson")
)
for (name in names(fits)) {
  m <- fits[[name]]
  keep(paste("tidy", name), list(component = sub("_.*", "", names(coef(m))), term = sub("^[a-z]*_", "", names(coef(m))),
                                 estimate = coef(m), std_error = sqrt(diag(vcov(m)))))
  keep(paste("glance", name), c(list(log_lik = logLik(m), aic = AIC(m)), if (m$dist == "negbin") list(theta = m$theta)))
}
for (name in c("poisson", "negbin")) {
  m <- fits[[name]]
  new <- d[1:4, ]
  keep(paste("mean", name), list(estimate = predict(m, new)))
  keep(paste("zero", name), list(estimate = predict(m, new, type = "zero")))
  keep(paste("count", name), list(estimate = predict(m, new, type = "count")))
  keep(paste("probability", name), list(estimate = t(predict(m, new, type = "prob", at = 0:3))))
  keep(paste("residuals", name), list(pearson = residuals(m, "pearson")[1:6]))
}
m <- fits$poisson
keep("HC0", list(std_error = sqrt(diag(sandwich::sandwich(m)))))
used <- complete.cases(d)
keep("clustered", list(std_error = sqrt(diag(sandwich::vcovCL(m, d$lake[used], type = "HC0")))))
d <- d[used, ]
assign("d", d, globalenv())
ratio <- function(large, small) 2 * (logLik(large) - logLik(small))
keep("null", list(statistic = ratio(m, fit(fish ~ offset(log(hours)) | 1, "poisson"))))
m <- fits$negbin
smaller <- list(bites ~ bait | z + x, bites ~ x | z + x, bites ~ x + bait | x, bites ~ x + bait | z)
keep("terms", list(statistic = sapply(smaller, function(f) ratio(m, fit(f, "negbin")))))
keep("nested fits", list(statistic = ratio(m, fit(bites ~ x | z, "negbin"))))
s <- summary(emmeans::emmeans(m, "bait"))
keep("means", list(estimate = s$emmean, std_error = s$SE))
s <- summary(emmeans::emmeans(fit(fish ~ x | z + camp, "poisson"), "camp"))
keep("means by the zero part", list(estimate = s$emmean, std_error = s$SE))
