"""Interactions and curves, from a fitted model."""

from functools import partial

from harness import Job, R, normal_table

import lineal as li

FORMULA = "y ~ x1 * x2 + x3 + I(x3^2)"
SPREAD = "x2 = mean(d$x2) + -1:1 * sd(d$x2)"
CALLS = {
    "effects": (
        lambda fit: li.effects(fit, "x1", by="x2").tidy()["std_error"],
        "emmeans",
        f"summary(emmeans(m, ~ x1 * x2, at = list(x1 = seq(min(d$x1), max(d$x1), length = 51), {SPREAD})))$SE",
    ),
    "simple_slopes": (
        lambda fit: li.simple_slopes(fit, "x1", by="x2").tidy()["std_error"],
        "emtrends",
        f"summary(emtrends(m, ~x2, 'x1', at = list({SPREAD})))$SE",
    ),
    "johnson_neyman": (
        lambda fit: li.johnson_neyman(fit, "x1", by="x2").tidy()["bound"],
        "interactions",
        "sort(interactions::johnson_neyman(m, x1, x2, plot = FALSE)$bounds)",
    ),
    "turning_points": (
        lambda fit: li.turning_points(fit, "x3").tidy()["std_error"],
        "car::deltaMethod",
        "car::deltaMethod(m, '-b3 / (2 * b4)', parameterNames = paste0('b', 0:5))$SE",
    ),
}


def curved(n):
    data = normal_table(n, 3)
    return data.assign(y=data.y + data.x1 * data.x2 / 2 - (data.x3 - 3) ** 2 / 3)


JOBS = [
    Job(
        f"{name}, {size} rows",
        5,
        partial(curved, n),
        ours,
        {f"R {peer}": R(code, f"library(emmeans); m <- lm({FORMULA}, d)")},
        setup=partial(li.lm, FORMULA),
    )
    for name, (ours, peer, code) in CALLS.items()
    for size, n in (("200", 200), ("1e6", 1_000_000))
]
