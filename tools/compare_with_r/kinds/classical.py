"""The classical tests."""

from typing import Any

from cases import Analysis, Draw, kind, to_r

import lineal as li


def _options(draw: Draw, **choices: tuple) -> tuple[dict[str, Any], str]:
    """An alternative and one of each of the choices, as lineal's keywords and as R's arguments."""
    picked = {name: draw.pick(*values) for name, values in choices.items()}
    side = draw.pick("two-sided", "less", "greater")
    names = {"equal_var": "var.equal", "level": "conf.level"}
    arguments = [f"{names.get(name, name)} = {to_r(value)}" for name, value in picked.items()]
    return picked | {"alternative": side}, ", ".join([*arguments, f"alternative = '{side.replace('-', '.')}'"])


def _samples(draw: Draw) -> tuple[str, str]:
    return draw.pick(
        ("y ~ b", "y ~ b, d"), ("k ~ b", "k ~ b, d"), ("y ~ 1", "d$y"), ("Pair(y, y2) ~ 1", "d$y, d$y2, paired = TRUE")
    )


@kind
def t_test(draw: Draw) -> Analysis:
    formula, samples = _samples(draw)
    options, arguments = _options(draw, mu=(0, 0.5), level=(0.95, 0.8), equal_var=(False, formula.endswith("b")))
    r = f"t <- t.test({samples}, {arguments}); c(test_row(t), std_error = t$stderr)"
    return Analysis(lambda: li.t_test(formula, data=draw.data, **options), r)


@kind
def wilcox_test(draw: Draw) -> Analysis:
    formula, samples = _samples(draw)
    options, arguments = _options(draw, mu=(0, 0, 1), correct=(True, False))
    options["correct"] = None if options["correct"] else False  # R's TRUE corrects only where that applies.
    r = f"test_row(wilcox.test({samples}, {arguments}))"
    return Analysis(lambda: li.wilcox_test(formula, data=draw.data, **options), r)


@kind
def wilcox_interval(draw: Draw) -> Analysis:
    formula, samples = _samples(draw)
    options, arguments = _options(draw, level=(0.95, 0.8))
    r = f"""unit <- sd(d${"k" if formula.startswith("k") else "y"}, TRUE)
    t <- wilcox.test({samples}, {arguments}, conf.int = TRUE, tol.root = 1e-12 * unit)
    excuse_if(attr(t$conf.int, 'conf.level') != {options["level"]}, "R lowers a level that it cannot reach")
    list(conf_low = t$conf.int[1], conf_high = t$conf.int[2])"""
    reach = 1e-10 * draw.data["k" if formula.startswith("k") else "y"].std()
    limits = {"conf_low": reach, "conf_high": reach}  # R finds them by bisection.
    return Analysis(lambda: li.wilcox_test(formula, data=draw.data, **options), r, absolute=limits)


@kind
def var_test(draw: Draw) -> Analysis:
    options, arguments = _options(draw, ratio=(1, 2), level=(0.95, 0.8))
    r = f"t <- var.test(y ~ b, d, {arguments}); test_row(t, t$estimate)"
    return Analysis(lambda: li.var_test("y ~ b", data=draw.data, **options), r, absolute={"p_value": 1e-15})


@kind
def cor_test(draw: Draw) -> Analysis:
    formula = draw.pick("~ x + y", "~ k + y", "~ z + positive")
    options, arguments = _options(draw, method=("pearson", "spearman", "kendall"))
    r = f"""t <- cor.test({formula}, d, {arguments})
    excuse_if(t$p.value == 0, "R's series for Spearman's tail has gone negative"); test_row(t, t$estimate)"""
    absolute = {"p_value": 1e-14, "estimate": 1e-14}  # R takes Kendall's upper tail from 1.
    return Analysis(lambda: li.cor_test(formula, data=draw.data, **options), r, absolute=absolute)


@kind
def levene_test(draw: Draw) -> Analysis:
    formula, center = draw.pick("y ~ a", "y ~ a * b", "k ~ c"), draw.pick("median", "mean")
    r = f"""t <- car::leveneTest({formula}, d, center = {center})
    list(statistic = t$F[1], df = t$Df[1], df_residual = t$Df[2], p_value = t$`Pr(>F)`[1])"""
    return Analysis(lambda: li.levene_test(formula, data=draw.data, center=center), r)


@kind
def oneway_test(draw: Draw) -> Analysis:
    formula, equal = draw.pick("y ~ a", "y ~ a * b", "k ~ c"), draw.chance(0.5)
    r = f"t <- oneway.test({formula}, d, var.equal = {to_r(equal)}); c(test_row(t), df_residual = t$parameter[[2]])"
    return Analysis(lambda: li.oneway_test(formula, data=draw.data, equal_var=equal), r)


@kind
def kruskal_test(draw: Draw) -> Analysis:
    formula = draw.pick("y ~ a", "k ~ c", "y ~ site")
    return Analysis(lambda: li.kruskal_test(formula, data=draw.data), f"test_row(kruskal.test({formula}, d))")


@kind
def shapiro_test(draw: Draw) -> Analysis:
    name = draw.pick("x", "y", "k", "w")
    r = f"test_row(shapiro.test(d${name}))"
    return Analysis(lambda: li.shapiro_test(f"{name} ~ 1", draw.data), r, 1e-7)  # SciPy's normal scores have 7 digits.


@kind
def chisq_test(draw: Draw) -> Analysis:
    formula, correct = draw.pick("~ a + b", "~ b + event", "trials ~ a + c", "~ a"), draw.chance(0.5)
    r = f"test_row(chisq.test(xtabs({formula}, na.omit(d[all.vars({formula})])), correct = {to_r(correct)}))"
    return Analysis(lambda: li.chisq_test(formula, data=draw.data, correct=None if correct else False), r)


@kind
def fisher_test(draw: Draw) -> Analysis:
    formula = draw.pick("~ b + event", "~ b + event", "~ a + b", "~ c + event")
    options, arguments = _options(draw) if formula == "~ b + event" else ({}, "workspace = 2e6")
    # R finds the odds ratio and its limits only to 1e-4 of an unknown scale, so only the p-value is compared.
    r = f"list(p_value = fisher.test(xtabs({formula}, na.omit(d[all.vars({formula})])), {arguments})$p.value)"
    return Analysis(lambda: li.fisher_test(formula, data=draw.data, **options), r)


@kind
def friedman_test(draw: Draw) -> Analysis:
    names = draw.pick(["y", "y2"], ["k", "count", "hits"], ["z", "w", "k", "event", "trials"])
    r = f"test_row(friedman.test(as.matrix(na.omit(d[{to_r(names)}]))))"
    long = draw.data[names].reset_index(names="id").melt("id")
    arguments = draw.pick(("value ~ variable | id", long), ("~ " + " + ".join(names), draw.data))
    return Analysis(lambda: li.friedman_test(*arguments), r)


@kind
def mcnemar_test(draw: Draw) -> Analysis:
    top = draw.pick(1, 1, 2)
    correct = draw.chance(0.5)
    r = f"""t <- mcnemar.test(factor(pmin(d$k, {top}), 0:{top}), factor(pmin(d$hits, {top}), 0:{top}), {to_r(correct)})
    excuse_if(is.nan(t$statistic), "R has no answer if nobody moves between two categories"); test_row(t)"""
    pairs = draw.data[["k", "hits"]].clip(upper=top)
    return Analysis(lambda: li.mcnemar_test("~ k + hits", pairs, correct=None if correct else False), r)


@kind
def games_howell(draw: Draw) -> Analysis:
    formula = draw.pick("y ~ a", "k ~ c", "positive ~ b")
    r = f"""t <- rstatix::games_howell_test(na.omit(d[all.vars({formula})]), {formula}, detailed = TRUE)
    excuse_if(any(t$df < 3), "R's studentised range is inexact or undefined at so few df")
    list(estimate = t$estimate, df = t$df, width = (t$conf.high - t$conf.low) / t$se,
         p_value = ptukey(t$statistic * sqrt(2), length(unique(c(t$group1, t$group2))), t$df, lower.tail = FALSE))"""

    def ours() -> Any:
        table = li.games_howell(formula, data=draw.data).tidy()
        return table.assign(width=(table.conf_high - table.conf_low) / table.std_error * 2**0.5)

    return Analysis(ours, r, absolute={"p_value": 1e-6, "width": 2e-4})  # R's qtukey stops at 1e-4.


@kind
def dunn_test(draw: Draw) -> Analysis:
    formula = draw.pick("y ~ a", "k ~ c", "count ~ b")
    adjust = draw.pick("holm", "bonferroni", "fdr", "none")
    r = f"""t <- rstatix::dunn_test(na.omit(d[all.vars({formula})]), {formula}, '{adjust}', detailed = TRUE)
    list(estimate = t$estimate, statistic = t$statistic, p_value = t$p.adj)"""
    return Analysis(lambda: li.dunn_test(formula, data=draw.data, adjust=adjust), r)
