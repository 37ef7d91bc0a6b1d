library(lmerTest)
nights <<- dataset("sleepstudy")
nights$w <<- 1 + seq_len(nrow(nights)) %% 3
m <- lmer(Reaction ~ Days + (Days | Subject), nights, weights = w,
          control = lmerControl("bobyqa", optCtrl = list(rhoend = 1e-11)))
keep("rows", list(hat = hatvalues(m), pearson = resid(m, "pearson")))

# Each group is dropped in turn, with the variances held at their estimates.
Z <- as.matrix(getME(m, "Z") %*% getME(m, "Lambda"))
V <- tcrossprod(Z) + diag(1 / nights$w)
X <- getME(m, "X")
gls <- function(rows, X) solve(t(X[rows, ]) %*% solve(V[rows, rows], X[rows, ]),
                               t(X[rows, ]) %*% solve(V[rows, rows], nights$Reaction[rows]))
keep("groups", list(cooks_d = sapply(sort(unique(nights$Subject)), function(s)
  mahalanobis(c(gls(nights$Subject != s, X)), fixef(m), as.matrix(vcov(m))) / 2)))

sizes <- effectsize::eta_squared(anova(m), alternative = "two.sided")
keep("effect sizes", list(partial_eta_squared = sizes$Eta2_partial,
  partial_omega_squared = effectsize::omega_squared(anova(m))$Omega2_partial))
keep("effect size limits", list(partial_eta_squared_low = sizes$CI_low, partial_eta_squared_high = sizes$CI_high))
