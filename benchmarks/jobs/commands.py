"""The other commands, each beside a new R process that reads the same file and does the same."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Job, new_process

from jobs.files import FOLDER, csv_file

COMMANDS = {
    "describe": ([], "psych::describe(d)"),
    "compare": (["y ~ x1", "y ~ x1 + x2"], "anova(lm(y ~ x1, d), lm(y ~ x1 + x2, d))"),
    "mediate": (
        ["--x", "x1", "--m", "x2", "--y", "y", "--bootstrap", "0"],
        "lavaan::parameterEstimates(lavaan::sem('x2 ~ a*x1; y ~ b*x2 + x1; ab := a*b', d))",
    ),
}

# These are for a trial's file. Each has its name, its command, the arguments after the file, and R's code.
ON_A_TRIAL = [
    ("table-one", "table-one", ["y", "--by", "arm"], "aggregate(y ~ arm, d, function(v) c(mean(v), sd(v)))"),
    ("fit, lmer", "fit", ["y ~ arm * t + (1 | id)"], "summary(lmerTest::lmer(y ~ arm * t + (1 | id), d))"),
    (
        "fit, glmer",
        "fit",
        ["event ~ t + (1 | id)", "--family", "binomial"],
        "summary(lme4::glmer(event ~ t + (1 | id), d, binomial))",
    ),
    (
        "fit, AR(1)",
        "fit",
        ["y ~ arm * t", "--correlation", "ar1(t | id)"],
        "summary(nlme::gls(y ~ arm * t, d, nlme::corAR1(form = ~ t | id)))",
    ),
    ("repeated", "repeated", ["y ~ arm + Error(id/t)"], "afex::aov_car(y ~ arm + Error(id/t), d)"),
]


ITEMS = [f"q{i}" for i in range(1, 9)]
FACTOR = f"f =~ {' + '.join(ITEMS)}"
IN_R = f"d[c{tuple(ITEMS)}]"
WRITTEN = str(Path(FOLDER.name) / "written.csv")
ON_A_QUESTIONNAIRE = [
    ("test t", "test t", ["age ~ sex"], "t.test(age ~ sex, d)"),
    ("crosstab", "crosstab", ["~ sex + area"], "chisq.test(table(d$sex, d$area))"),
    ("correlate", "correlate", ITEMS, f"psych::corr.test({IN_R})"),
    (
        "fit, ordinal",
        "fit",
        ["q1 ~ age + area", "--family", "ordinal"],
        "ordinal::clm(ordered(q1) ~ age + area, data = d)",
    ),
    (
        "fit, multinomial",
        "fit",
        ["area ~ age + q1", "--family", "multinomial"],
        "summary(nnet::multinom(area ~ age + q1, d))",
    ),
    (
        "fit, zero-inflated",
        "fit",
        ["visits ~ age + sex", "--family", "poisson", "--zero", "~ age"],
        "summary(pscl::zeroinfl(visits ~ age + sex | age, d))",
    ),
    (
        "fit, marginal effects",
        "fit",
        ["sex ~ age + area", "--family", "binomial", "--margins"],
        "marginaleffects::avg_slopes(glm(factor(sex) ~ age + area, binomial, d))",
    ),
    (
        "fit, survey",
        "fit",
        ["q1 ~ age + sex", "-s", "weights=w", "-s", "strata=area"],
        "summary(survey::svyglm(q1 ~ age + sex, survey::svydesign(~1, strata = ~area, weights = ~w, data = d)))",
    ),
    (
        "fit, imputed",
        "fit",
        ["q1 ~ age + q8", "--impute", "5"],
        "mice::pool(with(mice::mice(type.convert(d, as.is = FALSE), 5, maxit = 10), lm(q1 ~ age + q8)))",
    ),
    (
        "score",
        "score",
        [f"f={','.join(ITEMS)}", "--limits", "1,5", "-o", WRITTEN],
        f"d$f <- rowMeans({IN_R}); data.table::fwrite(d, '{WRITTEN}')",
    ),
    ("reliability", "reliability", [f"f={','.join(ITEMS)}"], f"psych::alpha({IN_R})"),
    ("efa", "efa", [*ITEMS, "--factors", "1"], f"psych::fa({IN_R}, 1)"),
    ("cfa", "cfa", [FACTOR, "--missing", "fiml"], f"lavaan::fitMeasures(lavaan::cfa('{FACTOR}', d, missing = 'ml'))"),
]


def questionnaire_file(n):
    """Eight ratings of one trait, of which the last has gaps, and some facts about each person."""
    rng = np.random.default_rng(n)
    trait = rng.normal(size=n)
    table = pd.DataFrame({item: np.clip(np.round(3 + trait + rng.normal(size=n)), 1, 5) for item in ITEMS}).assign(
        age=np.round(45 + 5 * trait + rng.normal(0, 10, n)),
        sex=rng.choice(["female", "male"], n),
        area=rng.choice(["city", "town", "village"], n),
        visits=rng.poisson(3, n) * (rng.random(n) < 0.7),
        w=rng.uniform(1, 5, n).round(2),
    )
    table["q8"] = table["q8"].mask(rng.random(n) < 0.1)
    table.to_csv(path := Path(FOLDER.name) / f"questionnaire-{n}.csv", index=False)
    return path


def trial_file(n):
    """Two arms, with five visits for each subject."""
    rng = np.random.default_rng(n)
    subject, t = np.divmod(np.arange(n), 5)
    y = rng.normal(size=n)[subject] + t / 10 + rng.normal(size=n)
    columns = {"id": subject, "arm": np.where(subject % 2, "a", "b"), "t": t, "y": y.round(4), "event": 1 * (y > 0)}
    pd.DataFrame(columns).to_csv(path := Path(FOLDER.name) / f"trial-{n}.csv", index=False)
    return path


def run_r(script):
    subprocess.run([os.environ.get("RSCRIPT", "Rscript"), "-e", script], check=True, capture_output=True)


def in_r(code, path):
    run_r(f"d <- data.table::fread('{path}', data.table = FALSE, nThread = 2); {code}")


JOBS = [
    Job(
        f"New process: `lineal {command}`, {size} rows",
        None,
        lambda size=size: csv_file(int(float(size))),
        lambda path, command=command, arguments=arguments: new_process("-m", "lineal", command, path, *arguments),
        {"Rscript": lambda path, code=code: in_r(code, path)},
    )
    for command, (arguments, code) in COMMANDS.items()
    for size in ("100", "1e6")
]
for subject, file, sizes, commands in (
    ("a trial", trial_file, ("100", "5e4"), ON_A_TRIAL),
    ("a questionnaire", questionnaire_file, ("200", "5e4"), ON_A_QUESTIONNAIRE),
):
    JOBS += [
        Job(
            f"New process: `lineal {command}`{name.removeprefix(command)}, {subject} of {size} rows",
            None,
            lambda size=size, file=file: file(int(float(size))),
            lambda path, words=command, rest=arguments: new_process("-m", "lineal", *words.split(), path, *rest),
            {"Rscript": lambda path, code=code: in_r(code, path)},
        )
        for name, command, arguments, code in commands
        for size in sizes
    ]
JOBS += [
    Job(
        f"New process: `lineal {' '.join(arguments)}`",
        target,
        lambda: None,
        lambda _, arguments=arguments: new_process("-m", "lineal", *arguments),
        {"Rscript": lambda _, code=code: run_r(code)},
    )
    for arguments, target, code in (
        (["--help"], 1, "NULL"),
        (["power", "t", "--effect", "0.5", "--power", "0.8"], None, "power.t.test(delta = .5, power = .8)"),
    )
]
