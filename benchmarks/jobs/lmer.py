"""Linear mixed models, from the formula to the table of coefficients with its degrees of freedom."""

import os
import subprocess
import tempfile
from pathlib import Path

import glmm
import numpy as np
import pandas as pd
from harness import Job, R, time_python

import lineal as li

SLOPE = "y ~ x + z + (1 + x | g)"
RATINGS = "y ~ service + (1 | s) + (1 | d)"
CROSSED = "y ~ a + b + c + (1 + a + b + c | subject) + (1 + a + b + c | item)"
SLEEP = "Reaction ~ Days + (1 + Days | Subject)"
NESTED = "y ~ x + (1 | school) + (1 | room) + (1 | pupil)"


def pupils(n=1_000_000, n_groups=20_000):
    rng = np.random.default_rng(5)
    g = rng.integers(0, n_groups, n)
    x, z, noise = rng.normal(size=(3, n))
    intercepts, slopes = rng.multivariate_normal([0, 0], [[0.8, 0.15], [0.15, 0.25]], n_groups).T
    y = 1 + intercepts[g] + (0.5 + slopes[g]) * x - 0.3 * z + noise
    return pd.DataFrame({"y": y, "x": x, "z": z, "g": pd.Categorical(g)})


def ratings():
    """lme4's InstEval, from R."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ratings.csv"
        code = "write.csv(lme4::InstEval, commandArgs(TRUE))"
        subprocess.run([os.environ.get("RSCRIPT", "Rscript"), "-e", code, path], check=True)
        table = pd.read_csv(path, usecols=["y", "service", "s", "d"])
    return table.astype({"y": float, "service": float, "s": "category", "d": "category"})


def trials(n_subjects=100, n_items=80):
    rng = np.random.default_rng(6)
    subject, item = np.divmod(np.arange(n_subjects * n_items), n_items)
    a, b, c = rng.choice([-0.5, 0.5], (3, len(item)))
    covariance = 0.35 * np.eye(4) + 0.15
    effects = rng.multivariate_normal([0.3, 0.5, -0.3, 0], covariance, n_subjects)[subject]
    effects += rng.multivariate_normal(np.zeros(4), covariance, n_items)[item]
    y = effects[:, 0] + effects[:, 1] * a + effects[:, 2] * b + effects[:, 3] * c + rng.normal(size=len(item))
    return pd.DataFrame(
        {"y": y, "a": a, "b": b, "c": c, "subject": pd.Categorical(subject), "item": pd.Categorical(item)}
    )


def schools(n_pupils=100_000):
    rng = np.random.default_rng(7)
    pupil = np.arange(n_pupils).repeat(4)
    groups = {"pupil": pupil, "room": pupil // 20, "school": pupil // 400}
    x, y = rng.normal(size=(2, len(pupil)))
    y += x + sum(rng.normal(0, 0.5, codes.max() + 1)[codes] for codes in groups.values())
    return pd.DataFrame({"y": y, "x": x, **{name: pd.Categorical(codes) for name, codes in groups.items()}})


def sleep():
    return li.dataset("sleepstudy").astype({"Subject": "category", "Days": float})


def errors(formula, **options):
    """The answer that is compared is the standard errors, which depend on every parameter."""
    return lambda d: li.lmer(formula, d, **options).tidy()["std_error"]


def peers(formula, *names):
    known = {
        "glmm": lambda d: glmm.fit(d, formula).se,
        "R glmmTMB": R(f"coef(summary(glmmTMB({formula}, d, REML = TRUE)))$cond[, 2]", "library(glmmTMB)"),
        "R lmerTest": R(f"coef(summary(lmer({formula}, d)))[, 2]", "library(lmerTest)"),
        "R pbkrtest": R(f"coef(summary(lmer({formula}, d), ddf = 'Kenward-Roger'))[, 2]", "library(lmerTest)"),
    }
    return {name: known[name] for name in names}


def job(name, target, data, formula, *names, **options):
    return Job(f"lmer, {name}", target, data, errors(formula), peers(formula, *names), rtol=2e-3, **options)


def kenward_roger_at_size(_):
    data = pupils()
    adjusted, _ = time_python(errors(SLOPE, df="kenward-roger"), data)
    plain, _ = time_python(lambda d: li.lmer(SLOPE, d), data)
    return f"at 1e6 rows, {adjusted / plain:.1f}× the fit's own time"


JOBS = [
    job("1e6 rows, 20,000 groups, a random slope", 3, pupils, SLOPE, "glmm"),
    job("InstEval, 2,972 × 1,128 crossed", 2, ratings, RATINGS, "glmm", "R lmerTest"),
    job("100 × 80 crossed, four correlated effects each", 10, trials, CROSSED, "glmm", "R glmmTMB", "R lmerTest"),
    job("three nested levels, 1e5 inner groups", None, schools, NESTED, "R lmerTest", memory=True),
    job("sleepstudy, against lmerTest", 5, sleep, SLEEP, "R lmerTest"),
    job("sleepstudy, against glmm, which gives no df", None, sleep, SLEEP, "glmm"),
    Job(
        "lmer, Kenward-Roger table, 4,000 rows",
        20,
        lambda: pupils(4000, 200),
        errors(SLOPE, df="kenward-roger"),
        peers(SLOPE, "R pbkrtest"),
        rtol=2e-3,
        remark=kenward_roger_at_size,
    ),
]
