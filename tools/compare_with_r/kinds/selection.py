"""Searches, penalties and cross-validation."""

import fits
import numpy as np
from cases import Analysis, Draw, kind, to_r

import lineal as li

HIERARCHICAL = ("x + z + u + k + a + b", "x * a + z * b", "a * c + x + u", "(x + z + b)^2 + c", "a * b * z")
WITH_LIKELIHOOD = [family for family in fits.FAMILIES if "quasi" not in family[1]]


def _add_folds(draw: Draw) -> None:
    draw.data["fold"] = draw.rng.permutation(len(draw.data)) % draw.pick(3, 5) + 1


@kind
def step(draw: Draw) -> Analysis:
    direction, criterion = draw.pick("both", "backward", "forward"), draw.pick("aic", "bic")
    has_scope = direction == "forward" or (direction == "both" and draw.chance(0.6))
    scope = "~ . + x * z + a * b + k" if has_scope else None
    rights = ("1", "x", "z + b", "x + offset(z / 9)") if scope else (*HIERARCHICAL, "z + k + I(z + k) + b", "0 + a + x")
    if draw.chance(0.6):
        model = fits.linear(draw, rights, robust=False, weights=(None, "w"))
    else:
        model = fits.generalised(draw, rights, robust=False, families=WITH_LIKELIHOOD)

    def ours(fit: object) -> dict:
        search = li.step(fit, direction=direction, scope=scope, criterion=criterion)
        path = search.tidy()
        return {"df_residual": path["df_residual"], criterion: path[criterion].iloc[-1]}

    # R stops when a step changes the rows in use; lineal keeps to those that are complete for the largest model.
    r = f"""d <- na.omit(d[c(all.vars(m$call$weights), all.vars(update(formula(m), {scope or "~ ."})))])
    if (!is.null(m$call$weights)) d <- d[eval(m$call$weights, d) > 0, ]  # R's AIC miscounts zero weights.
    m <- fitted_model(update(m))
    search <- step  # For Gamma, R ranks moves by an approximation to AIC. Its default methods use AIC itself.
    exact <- if (family(m)$family == 'Gamma') list(drop1 = stats:::drop1.default, add1 = stats:::add1.default)
    environment(search) <- list2env(as.list(exact), parent = environment(step))
    s <- search(m, {f"list(upper = {scope}), " if scope else ""}direction = '{direction}', trace = 0,
                k = {2 if criterion == "aic" else "log(nobs(m))"})
    if (inherits(s, 'glm')) excuse_unless_finite(s)
    fitted_model(s)
    list(df_residual = s$anova$`Resid. Df`, {criterion} = {criterion.upper()}(s))"""
    return model.then(ours, r)


@kind
def best_subsets(draw: Draw) -> Analysis:
    r = """excuse_if(anyNA(coef(m)), "leaps reorders aliased columns")
    used <- counted(m); X <- model.matrix(m)[used, -1]
    w <- if (is.null(weights(m))) rep(1, nrow(X)) else weights(m)[used]
    y <- model.response(model.frame(m))[used]
    s <- summary(leaps::regsubsets(X, y, weights = w, nvmax = ncol(X)))
    refitted <- apply(s$which, 1, function(kept) sum(w * lm.wfit(cbind(1, X)[, kept], y, w, tol = 1e-11)$residuals^2))
    excuse_if(max(abs(s$rss / refitted - 1)) > 1e-6, "leaps' sums of squares are not those of its own subsets")
    list(r_squared = s$rsq, adj_r_squared = s$adjr2, cp = s$cp, deviance = s$rss)"""
    rights = (*HIERARCHICAL, "(x + z + k + b + u)^2 + a")
    return fits.linear(draw, rights, robust=False).then(li.best_subsets, r)


@kind
def elastic_net(draw: Draw) -> Analysis:
    response, family = draw.pick(("y", "gaussian"), ("y", "gaussian"), ("event", "binomial"), ("count", "poisson"))
    right, alpha = draw.pick(*HIERARCHICAL), draw.pick(0, 0.3, 1)
    weights, free = draw.pick(None, None, "w", "w0"), draw.pick([], [], ["z" if "z" in right else "x"])
    spread = draw.data["y"].std() if family == "gaussian" else 1
    lambdas = (spread * np.array([0.5, 0.2, 0.08, 0.03])).tolist()
    _add_folds(draw)

    def ours() -> dict:
        options = {"alpha": alpha, "family": family, "lambdas": lambdas, "weights": weights, "unpenalized": free}
        fit = li.elastic_net(f"{response} ~ {right}", draw.data, folds="fold", **options)
        predicted = fit.predict(lambda_=lambdas[-1], scale="link")["estimate"]
        return {"predicted": predicted, "loss": fit.cv["loss"], "loss_error": fit.cv["std_error"]}

    r = f"""frame <- model.frame({response} ~ {right}, d, weights = {weights or "NULL"}, fold = fold)
    X <- model.matrix(terms(frame), frame)[, -1]
    cv <- glmnet::cv.glmnet(X, model.response(frame), model.weights(frame), lambda = {to_r(lambdas)}, alpha = {alpha},
                            family = '{family}', foldid = frame$`(fold)`, thresh = 1e-22, maxit = 1e7,
                            penalty.factor = +!colnames(X) %in% {to_r(free)})
    excuse_if(cv$glmnet.fit$jerr != 0, "glmnet did not converge")
    excuse_if(cv$name != "Mean-Squared Error" && max(abs(predict(cv, X, s = max(cv$lambda)))) > 30, "separated")
    tied <- function(k) {{
      rest <- X[frame$`(fold)` != k & {"model.weights(frame) > 0" if weights else "TRUE"}, ]
      rest <- scale(rest[, apply(rest, 2, sd) > 0])
      qr(rest)$rank < ncol(rest)
    }}
    alone <- {alpha} < 1 || !any(sapply(unique(d$fold), tied))  # On dependent columns the lasso has many solutions.
    by_fold <- nrow(X) >= 3 * max(d$fold)  # With smaller folds, glmnet takes the spread between rows.
    list(predicted = predict(cv, X, s = min(cv$lambda)), loss = if (alone) cv$cvm,
         loss_error = if (alone && by_fold) cv$cvsd)"""
    return Analysis(ours, r, fits.GLM_TOLERANCE)


@kind
def cross_validate(draw: Draw) -> Analysis:
    folds = draw.pick("loo", "fold")
    _add_folds(draw)
    rights = [right for right in fits.ANY if "poly" not in right]
    r = f"""used <- rows_used(m, d)[counted(m), ]
    fold <- {"seq_len(nrow(used))" if folds == "loo" else "used$fold"}
    general <- inherits(m, 'glm')
    y <- (if (general) m$y else model.response(model.frame(m)))[counted(m)]
    w <- if (is.null(weights(m))) rep(1, length(y)) else weights(m)[counted(m)]
    p <- y
    for (k in unique(fold)) {{
      part <- update(m, data = used[fold != k, ])
      if (general) excuse_unless_finite(part)
      excuse_if(part$rank < m$rank, "a fold holds all that is known of a coefficient")
      p[fold == k] <- predict(fitted_model(part), used[fold == k, ], type = 'response')
    }}
    mse <- weighted.mean((y - p)^2, w)
    list(mse = mse, mae = weighted.mean(abs(y - p), w),
         mean_deviance = if (general) sum(family(m)$dev.resids(y, p, w)) / sum(w))"""
    model = fits.either(draw, rights, robust=False)
    return model.then(lambda fit: li.cross_validate(fit, folds=folds).glance(), r)
