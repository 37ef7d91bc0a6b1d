"""Repeated measures."""

import itertools

import numpy as np
import pandas as pd
from cases import Analysis, Draw, kind

import lineal as li


def _repeat_rows(draw: Draw, within: list[str]) -> None:
    """Make each row a subject, measured once or twice in each cell with unequal variances, and lose a few rows."""
    people = draw.data[["y", "a", "b", "x"]].dropna().assign(id=lambda table: table.index)
    cells = pd.DataFrame(itertools.product(*(list("pqrs")[: draw.pick(2, 3, 4)] for _ in within)), columns=within)
    cells["spread"] = draw.rng.uniform(0.2, 2, len(cells))
    rows = pd.concat([people.merge(cells, how="cross")] * draw.pick(1, 1, 2), ignore_index=True)
    rows["y"] += people["y"].std() * rows["spread"] * draw.rng.normal(0.2, 1, len(rows))
    draw.data = rows.drop(draw.rng.choice(len(rows), draw.pick(0, 0, 2), replace=False)).reset_index(drop=True)


@kind
def repeated_anova(draw: Draw) -> Analysis:
    within = ["u", "v"][: draw.pick(1, 2)]
    between = draw.pick("1", "b", "a", "a * b", "a + b", "b + x", "b * x")
    correction = draw.pick("gg", "hf", "none")
    _repeat_rows(draw, within)
    formula = f"y ~ {between} + Error(id / ({' * '.join(within)}))"

    def ours() -> dict:
        fit = li.repeated_anova(formula, draw.data, correction=correction)
        means = li.emmeans(fit, "u").tidy()
        return dict(fit.tidy()) | {"mean": np.array(means["estimate"]), "std_error": np.array(means["std_error"])}

    # car's check for a singular error matrix depends on the response's units, so that is scaled, and x is centred.
    r = f"""cells <- table(d$id, interaction(d[c('{"', '".join(within)}')]))
    d <- d[d$id %in% rownames(cells)[apply(cells > 0, 1, all)], ]
    d$x <- (d$x - mean(d$x[!duplicated(d$id)])) / sd(d$x)
    unit <- sd(d$y); origin <- mean(d$y); d$y <- (d$y - origin) / unit
    for (name in c('id', 'a', 'b', 'u')) d[[name]] <- factor(d[[name]])
    m <- afex::aov_car({formula}, d, factorize = FALSE, fun_aggregate = mean)
    excuse_if(any(m$Anova$singular), 'afex makes no correction with fewer subjects than contrasts')
    t <- anova(m, correction = '{"none" if correction == "none" else correction.upper()}', es = c('ges', 'pes'))
    s <- summary(emmeans::emmeans(m, 'u'))
    list(df = t$`num Df`, df_residual = t$`den Df`, statistic = t$F, p_value = t$`Pr(>F)`, partial_eta_squared = t$pes,
         generalized_eta_squared = t$ges, mean = origin + unit * s$emmean, std_error = unit * s$SE)"""
    return Analysis(ours, r)
