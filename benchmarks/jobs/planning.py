"""Power, and comparisons of groups."""

import numpy as np
from harness import Job, R, normal_table

import lineal as li

SLOPES = "Reaction ~ Days + (Days | Subject)"
LOOP = f"""{{
    truth <- list(beta = replace(fixef(m), 2, 5), theta = getME(m, "theta"), sigma = sigma(m))
    mean(sapply(suppressMessages(simulate(m, 1000, seed = 1, newparams = truth)), function(y) {{
        d$Reaction <- y
        coef(summary(suppressWarnings(suppressMessages(lmer({SLOPES}, d)))))["Days", 5]
    }}) < 0.05)
}}"""


def groups(n, count):
    data = normal_table(n, 3)
    codes = np.arange(n) % count
    return data.assign(g=[f"g{code:02}" for code in codes], y=data.y + 3 * codes / n**0.5).astype({"g": "category"})


JOBS = [
    Job(
        "power, 1,000 simulations of sleepstudy",
        15,
        lambda: li.dataset("sleepstudy"),
        lambda fit: li.power(fit, "Days", effect=5, seed=1).tidy()["power"],
        {"R lmerTest": R(LOOP, f"suppressMessages(library(lmerTest)); m <- lmer({SLOPES}, d)")},
        rtol=0.05,  # Each side has a Monte Carlo error of 0.011.
        setup=lambda d: li.lmer(SLOPES, d),
    ),
    Job(
        "dunnett, 10 groups and 3 covariates",
        1,
        lambda: groups(500, 10),
        lambda fit: li.emmeans(fit, "g").contrast("control", adjust="dunnett").tidy()["statistic"],
        {
            "R multcomp": R(
                "{h <- glht(m, mcp(g = 'Dunnett')); confint(h); summary(h)$test$tstat}",
                "suppressMessages(library(multcomp)); m <- lm(y ~ g + x1 + x2 + x3, d)",
            )
        },
        setup=lambda d: li.lm("y ~ g + x1 + x2 + x3", d),
    ),
    Job(
        "games_howell, 1e5 rows in 10 groups",
        1,
        lambda: groups(100_000, 10),
        lambda d: li.games_howell("y ~ g", d).tidy()["estimate"],
        {"R rstatix": R("rstatix::games_howell_test(d, y ~ g)$estimate")},
    ),
    Job(
        "dunn_test, 1e5 rows in 10 groups",
        1,
        lambda: groups(100_000, 10),
        lambda d: li.dunn_test("y ~ g", d).tidy()["statistic"],
        {"R rstatix": R("rstatix::dunn_test(d, y ~ g)$statistic")},
    ),
    Job(
        "friedman_test, 1e4 subjects × 5",
        1,
        lambda: normal_table(10_000, 4),
        lambda d: li.friedman_test(d).tidy()["statistic"],
        {"R friedman.test": R("friedman.test(as.matrix(d))$statistic")},
    ),
]
