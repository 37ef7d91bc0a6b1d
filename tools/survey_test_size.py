"""Measure how often a survey's joint tests reject a true null at the 5% level, with 15 design degrees of freedom."""

import numpy as np
import pandas as pd

import lineal as li

N_SAMPLES = 1500
N_CLUSTERS = 30
CLUSTER_SIZE = 25
RULES = {"default": {}, "unadjusted": {"wald": "unadjusted"}, "design df": {"df": "design"}}
# Each has the number of coefficients that are tested, and the number of other slopes in the model.
CASES = ((4, 0), (4, 4), (10, 0))


def drawn(rng: np.random.Generator, n_predictors: int) -> pd.DataFrame:
    """The clusters are in strata of two, and differ in the response and in each predictor, which are unrelated."""
    cluster = np.arange(N_CLUSTERS).repeat(CLUSTER_SIZE)
    shared = rng.normal(0, 0.4, (N_CLUSTERS, n_predictors + 1))
    table = pd.DataFrame(rng.normal(size=(len(cluster), n_predictors + 1)) + shared[cluster])
    table.columns = ["y", *(f"x{j}" for j in range(n_predictors))]
    return table.assign(cluster=cluster, stratum=cluster // 2, w=rng.lognormal(0, 0.6, len(cluster)))


def main() -> None:
    rng = np.random.default_rng(1)
    for n_tested, n_others in CASES:
        names = [f"x{j}" for j in range(n_tested + n_others)]
        rejections = dict.fromkeys(RULES, 0)
        for _ in range(N_SAMPLES):
            table = drawn(rng, len(names))
            for rule, options in RULES.items():
                sample = li.survey(table, weights="w", strata="stratum", cluster="cluster", **options)
                fit = li.lm(f"y ~ {' + '.join(names)}", sample)
                rejections[rule] += li.hypothesis(fit, names[:n_tested]).test.p_value < 0.05
        rates = ", ".join(f"{rule} {count / N_SAMPLES:.3f}" for rule, count in rejections.items())
        print(f"{n_tested} of {len(names)} slopes: {rates}")


if __name__ == "__main__":
    main()
