"""Path models and mediation."""

import contextlib
import io

from harness import Job, R

import lineal as li

MEDIATORS = ["experience", "wageh", "child6"]
PATHS = (
    "hearnw ~ c*educw + b1*experience + b2*wageh + b3*child6; experience ~ a1*educw; wageh ~ a2*educw; child6 ~"
    " a3*educw"
)
FACTORS = "A =~ A2 + A3 + A5; C =~ C1 + C2 + C3; N =~ N1 + N2 + N3"


def mroz():
    return li.dataset("mroz")[["hearnw", "educw", *MEDIATORS]]


def in_process_macro(data):
    from pyprocessmacro import Process

    with contextlib.redirect_stdout(io.StringIO()):
        fit = Process(data=data, model=4, x="educw", y="hearnw", m=MEDIATORS, boot=1000, percent=True, suppr_init=True)
    return fit.indirect_model.estimation_results["effect"][-3:]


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
    Job(
        "mediate, three mediators, 1,000 replicates",
        4,
        mroz,
        lambda d: li.mediate(d, x="educw", m=MEDIATORS, y="hearnw", bootstrap=1000, seed=1).tidy()["estimate"][1:4],
        {"PyProcessMacro": in_process_macro},
    ),
    Job(
        "sem, three factors",
        3,
        lambda: li.dataset("bfi").dropna(),
        lambda d: li.sem(FACTORS, d).tidy()["estimate"][:9],
        {"R lavaan": R(f"lavaan::parameterEstimates(lavaan::sem('{FACTORS}', d))$est[1:9]")},
        rtol=1e-4,
    ),
]
