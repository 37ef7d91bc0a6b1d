"""Repeated measures."""

import numpy as np
import pandas as pd
from harness import Job, R

import lineal as li


def trial():
    """2,000 subjects in three groups, each measured at 6 times under 4 tasks."""
    rng = np.random.default_rng(1)
    subject, time, task = np.indices((2000, 6, 4)).reshape(3, -1)
    y = rng.normal(size=2000)[subject] * (1 + time / 5) + time / 50 + rng.normal(size=len(subject))
    codes = {"id": subject, "group": subject % 3, "time": time, "task": task}
    return pd.DataFrame({name: [f"{name}{code}" for code in values] for name, values in codes.items()}).assign(y=y)


def coded_trial():
    """The same with numbers for ids and categories for factors, as an SPSS or R file has them."""
    data = trial()
    return data.astype(dict.fromkeys(["group", "time", "task"], "category")).assign(id=pd.factorize(data["id"])[0])


JOBS = [
    Job(
        f"repeated_anova, 2,000 subjects × 24 cells, {form}",
        20,
        data,
        lambda d: li.repeated_anova("y ~ group * time * task", d, subject="id").tidy()[["statistic", "df"]],
        {"R afex": R("t(aov_car(y ~ group + Error(id / (time * task)), d)$anova_table[c(4, 1)])", "library(afex)")},
    )
    for form, data in (("coded", coded_trial), ("all text", trial))
]
