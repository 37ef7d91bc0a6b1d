"""Questionnaires."""

import numpy as np
import pandas as pd
import pingouin
from harness import Job, R
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import lineal as li

PSYCH = "library(psych); library(GPArotation)"


def ratings(n, factors, items, gaps=0.0):
    """Ratings from 1 to 5 of correlated factors, which differ in strength."""
    rng = np.random.default_rng(1)
    scores = (rng.normal(size=(n, factors)) + rng.normal(size=(n, 1)) / 2) * np.linspace(1.1, 0.7, factors)
    latent = scores.repeat(items, axis=1) + rng.normal(size=(n, factors * items))
    answers = pd.DataFrame(1.0 + np.digitize(latent, [-1.5, -0.5, 0.5, 1.5])).add_prefix("q")
    return answers.mask(rng.random(answers.shape) < gaps)


def score_in_pandas(data):
    items = data.assign(q0=6 - data["q0"])
    assert items.min().min() >= 1
    assert items.max().max() <= 5
    return data.assign(s=items.mean(axis=1).where(items.count(axis=1) >= 8))["s"].mean()


JOBS = [
    Job(
        "score, 1e6 × 10 with missing values",
        2,
        lambda: ratings(1_000_000, 1, 10, 0.03),
        lambda d: li.score(d, {"s": ["-q0", *d.columns[1:]]}, limits=(1, 5), least=8)["s"].mean(),
        {"pandas": score_in_pandas},
    ),
    Job(
        "reliability with item statistics, 3,000 × 12",
        2,
        lambda: ratings(3000, 1, 12, 0.03),
        lambda d: li.reliability(d).glance()["alpha"],
        {"R psych": R("alpha(d)$total$raw_alpha", PSYCH)},
    ),
    Job(
        "reliability, 1e5 × 12, beside α alone",
        None,
        lambda: ratings(100_000, 1, 12, 0.03),
        lambda d: li.reliability(d).glance()["alpha"],
        {"pingouin": lambda d: pingouin.cronbach_alpha(d)[0]},
    ),
    Job(
        "efa with parallel analysis of 100 draws, 3,000 × 36",
        20,
        lambda: ratings(3000, 6, 6),
        lambda d: li.efa(d).loadings,
        {
            "R psych": R(
                "capture.output(k <- fa.parallel(d, n.iter = 100, plot = FALSE)$nfact); t(fa(d, k)$loadings[])", PSYCH
            )
        },
        rtol=1e-2,  # This is of the typical loading, which is near 0.01.
    ),
    Job(
        "efa of polychoric correlations, 3,000 × 36",
        2,
        lambda: ratings(3000, 6, 6),
        lambda d: li.efa(d, factors=6, correlation="polychoric").communalities,
        {"R psych": R("fa(d, 6, cor = 'poly', correct = 0)$communality", PSYCH)},
        rtol=1e-3,
    ),
    Job(
        "efa by maximum likelihood, 3,000 × 120",
        2,
        lambda: ratings(3000, 10, 12),
        lambda d: li.efa(d, factors=10, method="ml", rotation="varimax").communalities,
        {"R factanal": R("1 - factanal(d, 10)$uniquenesses")},
        rtol=1e-3,
    ),
    Job(
        "pca, 1e5 × 36",
        2,
        lambda: ratings(100_000, 6, 6),
        lambda d: li.pca(d, components=6).tidy()["share"],
        {"scikit-learn": lambda d: PCA().fit(scale(d)).explained_variance_ratio_},
    ),
]
