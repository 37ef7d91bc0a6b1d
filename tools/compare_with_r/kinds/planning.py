"""Power, and comparisons with a control."""

from cases import Analysis, Draw, kind

import lineal as li


@kind
def power(draw: Draw) -> Analysis:
    count = draw.pick(2, 3, 7)
    alpha = draw.pick(0.05, 0.1, 0.001)
    side = draw.pick("two.sided", "less", "greater")
    signed = {"alternative": side}
    ending = f"{alpha}, alternative = '{side}')"
    test, options, call = draw.pick(
        ("t", signed, f"t.test(n, e, {ending}"),
        ("paired_t", signed, f"t.test(n, e, type = 'paired', {ending}"),
        ("correlation", signed, f"r.test(n, e, {ending}"),
        ("proportions", signed, f"2p.test(e, n, {ending}"),
        ("anova", {"groups": count}, f"anova.test({count}, n, e, {alpha})"),
        ("regression", {"predictors": count}, f"f2.test({count}, n - {count} - 1, e, {alpha})"),
        ("chisq", {"df": count}, f"chisq.test(e, n, {count}, {alpha})"),
    )
    sign = -1 if options is signed and side == "less" else 1
    given = {"effect": sign * draw.rng.uniform(0.03, 0.5), "n": int(draw.rng.integers(12, 300))}
    given["power"] = draw.rng.uniform(0.7, 0.99)
    unknown = draw.pick(*given)
    r = f"""f <- function(e, n) pwr::pwr.{call}$power
    e <- {given["effect"]}; n <- {given["n"]}; wanted <- {given["power"]}
    """
    r += {
        "power": "list(power = f(e, n))",
        "n": "n <- ceiling(uniroot(function(n) f(e, n) - wanted, c(9, 1e7), tol = 1e-8)$root); "
        "list(n = n, power = f(e, n))",
        "effect": f"top <- {0.9999 if test == 'correlation' else 30}; "
        f"list(effect_size = {sign} * uniroot(function(e) f({sign} * e, n) - wanted, c(1e-4, top), tol = 1e-12)$root)",
    }[unknown]
    del given[unknown]
    return Analysis(lambda: li.power(test, alpha=alpha, **given, **options), r, 1e-7)  # R's series stop at 1e-9.


@kind
def dunnett(draw: Draw) -> Analysis:
    formula = draw.pick("y ~ a", "y ~ a + z", "y2 ~ a + b + z + k")
    r = f"""d$a <- factor(d$a); m <- lm({formula}, d)
    excuse_if(anyNA(coef(m)) || df.residual(m) < 1, "multcomp needs every coefficient and an error")
    h <- multcomp::glht(m, multcomp::mcp(a = "Dunnett"))
    t <- summary(h, test = multcomp::adjusted(abseps = 1e-5, maxpts = 1e6))$test
    list(statistic = t$tstat, p_value = t$pvalues)"""

    def ours() -> object:
        return li.emmeans(li.lm(formula, draw.data), "a").contrast("control", adjust="dunnett")

    return Analysis(ours, r, 1e-8, absolute={"p_value": 3e-5})  # R's p-values are random to 1e-5.
