"""Path models and mediation."""

import contextlib
import io

import numpy as np
from harness import Job, R, normal_table

import lineal as li

MEDIATORS = ["experience", "wageh", "child6"]
PATHS = (
    "hearnw ~ c*educw + b1*experience + b2*wageh + b3*child6; experience ~ a1*educw; wageh ~ a2*educw; child6 ~"
    " a3*educw"
)
FACTORS = "A =~ A2 + A3 + A5; C =~ C1 + C2 + C3; N =~ N1 + N2 + N3"


def mroz():
    return li.dataset("mroz")[["hearnw", "educw", *MEDIATORS]]


def mediation(name, data, x, mediators, y, replicates):
    """The indirect effects are the same, and their bootstrap errors agree to within Monte Carlo error."""

    def ours(table):
        effects = li.mediate(table, x=x, m=mediators, y=y, bootstrap=replicates, seed=1).tidy()
        return effects[["estimate", "std_error"]][1 : 1 + len(mediators)].to_numpy()

    def in_process_macro(table):
        from pyprocessmacro import Process

        with contextlib.redirect_stdout(io.StringIO()):
            fit = Process(data=table, model=4, x=x, y=y, m=mediators, boot=replicates, percent=True, suppr_init=True)
        found = fit.indirect_model.estimation_results
        return np.transpose([found["effect"], found["se"]])[-len(mediators) :]

    peers = {"PyProcessMacro": in_process_macro}
    return Job(f"mediate, {name}, {replicates:,} replicates", 4, data, ours, peers, rtol=[1e-6, 4 / replicates**0.5])


JOBS = [
    Job(
        "sem, three mediators, 1,000 replicates",
        200,
        mroz,
        lambda d: li.sem(PATHS, d, bootstrap=1000, seed=1).tidy()["estimate"][:7],
        {
            "R lavaan": R(
                f"lavaan::parameterEstimates(lavaan::sem('{PATHS}', d, se = 'bootstrap', bootstrap = 1000))$est[1:7]"
            )
        },
        rtol=1e-4,
    ),
    mediation("three mediators", mroz, "educw", MEDIATORS, "hearnw", 1000),
    mediation("900 rows", lambda: normal_table(900, 3), "x1", ["x2", "x3"], "y", 5000),
    Job(
        "sem, three factors",
        3,
        lambda: li.dataset("bfi").dropna(),
        lambda d: li.sem(FACTORS, d).tidy()["estimate"][:9],
        {"R lavaan": R(f"lavaan::parameterEstimates(lavaan::sem('{FACTORS}', d))$est[1:9]")},
        rtol=1e-4,
    ),
]
