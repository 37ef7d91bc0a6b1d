"""Diagnostics, comparisons and variance functions."""

import numpy as np
from harness import Job, R, normal_table, sum_of

import lineal as li


def all_influence(fit):
    influence = li.influence(fit.refit(fit.problem))  # A fresh fit, so that no leverage is remembered.
    table = influence.tidy()
    return [
        *table[["dffits", "covratio", "cooks_d", "hat"]].abs().sum(),
        np.abs(influence.dfbetas.to_numpy()[:, 1]).sum(),
    ]


def fifty_groups():
    data = normal_table(2000, 1)
    return data.assign(g=[f"g{i % 50:02}" for i in range(2000)], y=data.y + data.index % 50 / 30).astype(
        {"g": "category"}
    )


def fanned():
    data = normal_table(100_000, 5)
    return data.assign(y=data.x1 + data.y * np.abs(data.x5) ** 0.8)


JOBS = [
    Job(
        "influence, 1e6 × 20",
        3,
        lambda: normal_table(1_000_000, 20),
        all_influence,
        {
            "R influence.measures": R(
                "colSums(abs(influence.measures(m)$infmat[, c(22:25, 2)]))", f"m <- lm(y ~ {sum_of(20)}, d)"
            )
        },
        setup=lambda d: li.lm(f"y ~ {sum_of(20)}", d),
        memory=True,
    ),
    Job(
        "tukey_hsd, 50 levels",
        1,
        fifty_groups,
        lambda fit: li.tukey_hsd(fit).tidy()[["estimate", "conf_low", "p_value"]],
        {"R TukeyHSD": R("t(TukeyHSD(m)$g[, -3])", "m <- aov(y ~ g, d)")},
        rtol=1e-5,
        setup=lambda d: li.lm("y ~ g", d),
    ),
    Job(
        "gls, 1e5 × 5",
        5,
        fanned,
        lambda d: li.gls(f"y ~ {sum_of(5)}", d, variance=li.var_power("x5")).tidy()["statistic"],
        {"R nlme": R(f"coef(summary(gls(y ~ {sum_of(5)}, d, weights = varPower(form = ~x5))))[, 3]", "library(nlme)")},
        rtol=1e-4,
    ),
]
