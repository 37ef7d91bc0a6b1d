"""Choosing and validating models."""

import numpy as np
import pingouin
from harness import Job, R, normal_table, sum_of
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit

import lineal as li


def sparse(n, p, binary=False):
    data = normal_table(n, p, seed=6)
    y = data[[f"x{j}" for j in range(1, 9)]].sub(np.arange(1, 9)) @ np.linspace(1, -0.6, 8)
    rng = np.random.default_rng(60)
    return data.assign(y=(y > rng.logistic(size=n)) * 1.0 if binary else y + 2 * rng.normal(size=n)).copy()


def lasso(name, target, n, p, family="gaussian"):
    def ours(data):
        fit = li.lasso("y ~ .", data, family=family, folds=np.arange(n) % 10)
        return fit.cv["loss"].min()

    def scikit_learn(data):
        x = data.drop(columns="y")
        return (
            LassoCV(cv=PredefinedSplit(np.arange(n) % 10), eps=1e-4)
            .fit((x - x.mean()) / x.std(), data.y)
            .mse_path_.mean(axis=1)
            .min()
        )

    glmnet = R(
        f"min(glmnet::cv.glmnet(x, d$y, family = '{family}', foldid = (seq_len({n}) - 1) %% 10 + 1)$cvm)",
        "x <- as.matrix(d[names(d) != 'y'])",
    )
    peers = {"R glmnet": glmnet} | ({"scikit-learn": scikit_learn} if family == "gaussian" and n > p else {})
    return Job(name, target, lambda: sparse(n, p, family == "binomial"), ours, peers, rtol=1e-3)


def lmg_in_pingouin(data):
    return pingouin.linear_regression(data.drop(columns="y"), data.y, relimp=True)["relimp"][1:]


def step_on_pairs(n, p):
    search = "step(glm(y ~ ., binomial, d), scope = ~ .^2, direction = 'both', trace = 0)"
    return Job(
        f"step on a logistic model, {n:,} rows, all pairs of {p}",
        5,
        lambda: sparse(n, p, binary=True),
        lambda d: li.step(li.glm("y ~ .", d, family="binomial"), scope="~ .^2").model.glance()["aic"],
        {"R step": R(f"AIC({search})")},
    )


def bootstrap(name, data, formula, replicates):
    """The errors agree to within Monte Carlo error, whose SD is about 1.5% of each."""
    refit = "function(x, i) .lm.fit(x[i, ], y[i])$coefficients"
    peer = R(
        f"apply(boot::boot(x, {refit}, {replicates})$t, 2, sd)",
        f"set.seed(1); x <- model.matrix({formula}, d); y <- model.frame({formula}, d)[[1]]",
    )
    return Job(
        f"bootstrap, {name} × {replicates:,} replicates",
        8,
        data,
        lambda d: li.bootstrap(li.lm(formula, d), n=replicates, seed=1).tidy()["std_error"],
        {"R boot with .lm.fit": peer},
        rtol=0.03,
    )


JOBS = [
    Job(
        "step, 1e4 × 40",
        100,
        lambda: sparse(10_000, 40),
        lambda d: li.step(li.lm("y ~ .", d)).model.glance()["aic"],
        {"R step": R("AIC(step(lm(y ~ ., d), direction = 'both', trace = 0))")},
    ),
    step_on_pairs(1000, 9),
    step_on_pairs(5000, 12),
    Job(
        "LMG, 14 predictors",
        50,
        lambda: normal_table(1000, 14),
        lambda d: li.relative_importance(li.lm("y ~ .", d)).tidy()["lmg"],
        {"pingouin": lmg_in_pingouin},
    ),
    Job(
        "best_subsets, 35 predictors",
        2,
        lambda: sparse(500, 35),
        lambda d: li.best_subsets(li.lm("y ~ .", d)).tidy()["cp"],
        {"R leaps": R("summary(leaps::regsubsets(y ~ ., d, nvmax = 35))$cp")},
    ),
    lasso("10-fold lasso, 1e5 × 100", 6, 100_000, 100),
    lasso("10-fold lasso, 8e4 × 120", 12, 80_000, 120),
    lasso("10-fold lasso, 160 × 6,000", 2, 160, 6000),
    lasso("10-fold lasso, 200 × 5,000", 2, 200, 5000),
    lasso("10-fold logistic lasso, 1e4 × 100", 2, 10_000, 100, "binomial"),
    bootstrap("nlschools", lambda: li.dataset("nlschools")[["lang", "IQ", "SES"]], "lang ~ IQ + SES", 5000),
    bootstrap("3,000 rows of 6 predictors", lambda: normal_table(3000, 6), f"y ~ {sum_of(6)}", 4000),
    Job(
        "cross_validate, 10 folds, 1e5 × 20",
        2,
        lambda: normal_table(100_000, 20),
        lambda d: li.cross_validate(li.lm(f"y ~ {sum_of(20)}", d), folds=np.arange(len(d)) % 10).glance()["mse"],
        {
            "R .lm.fit": R(
                "mean(sapply(0:9, function(k) { i <- (seq_len(1e5) - 1) %% 10 == k; mean((d$y[i] - x[i, ] %*%"
                " .lm.fit(x[!i, ], d$y[!i])$coefficients)^2) }))",
                "x <- model.matrix(y ~ ., d)",
            )
        },
    ),
]
