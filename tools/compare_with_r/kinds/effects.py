"""Slopes, curves and classification."""

import fits
from cases import Analysis, Draw, kind

import lineal as li


@kind
def simple_slopes(draw: Draw) -> Analysis:
    by = draw.pick("z", "b")
    # The models are linear in x, so a long step makes emtrends' difference quotient exact.
    r = f"""require_plain_units(m)
    grid_table(emmeans::emtrends(m, '{by}', 'x', at = list({"z = c(1, 4)" * (by == "z")}), vcov. = V, df = df,
                                 nesting = NULL, delta.var = sd(d$x, TRUE)))"""
    model = fits.either(draw, ("x * z + x * b", "x * z * b", "x * (log(z) + b) + a"))
    return model.then(lambda fit: li.simple_slopes(fit, "x", by=by, at=[1, 4] if by == "z" else None), r)


@kind
def johnson_neyman(draw: Draw) -> Analysis:
    r = """j <- interactions::johnson_neyman(m, x, z, vmat = V, df = if (is.finite(df)) df else 'normal', plot = FALSE)
    list(bound = sort(j$bounds[is.finite(j$bounds)]))"""
    model = fits.either(draw, ("x * z", "x * z + a", "x * z + u + b"))
    return model.then(lambda fit: {"bound": li.johnson_neyman(fit, "x", by="z").tidy()["bound"].dropna()}, r)


@kind
def turning_points(draw: Draw) -> Analysis:
    name = draw.pick("x", "z")
    r = """t <- car::deltaMethod(setNames(coef(m)[2:3], c('b1', 'b2')), '-b1 / (2 * b2)', V[2:3, 2:3])
    current$condition <- max(current$condition, 1 / rcond(cov2cor(V[2:3, 2:3])))
    wald_table(t$Estimate, t$SE, df)[-3]"""
    model = fits.either(draw, [f"{name} + I({name}^2){rest}" for rest in ("", " + a", " + b * k")])
    return model.then(lambda fit: li.turning_points(fit, name), r)


@kind
def effects(draw: Draw) -> Analysis:
    r = """g <- grid_of(m, V, df, at = list(z = c(1, 3, 5)))
    grid_table(emmeans::emmeans(g, ~ z * b, weights = 'proportional', type = 'response'))"""
    model = fits.either(draw, ("z * b", "z * b + a + x", "log(z) + b * x", "z + I(z^2) + a * b"))
    return model.then(lambda fit: li.effects(fit, "z", by="b", at={"z": [1, 3, 5]}), r)


@kind
def roc(draw: Draw) -> Analysis:
    score = draw.pick("x", "y", "k")

    def ours() -> dict:
        curve = li.roc(f"event ~ {score}", data=draw.data)
        return dict(curve.tidy()) | dict(curve.glance())

    # pROC guesses the direction; lineal, by design, does not.
    r = f"""curve <- pROC::roc(d$event, d${score}, direction = '<'); limits <- pROC::ci.auc(curve)
    c(pROC::coords(curve), auc = c(curve$auc), conf_low = limits[1], conf_high = limits[3])"""
    return Analysis(ours, r)
