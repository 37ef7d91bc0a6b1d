"""Power analysis."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lineal.analysis.classical.samples import checked_alternative
from lineal.analysis.power.plan import Plan
from lineal.analysis.power.planned_tests import TestName
from lineal.analysis.power.quantities import checked_alpha
from lineal.analysis.power.solving import solved_plan
from lineal.errors import LinealError
from lineal.numerics.distributions.tails import Alternative
from lineal.options import refuse_unused

if TYPE_CHECKING:
    from lineal.analysis.power.simulated_power import SimulatedPower
    from lineal.models.core.model import Model


def power(
    fit: "TestName | Model",
    /,
    term: str | None = None,
    *,
    effect: float | Sequence[float] | Mapping[str, float] | None = None,
    n: int | Sequence[int] | None = None,
    power: float | None = None,
    alpha: float = 0.05,
    alternative: Alternative = "two-sided",
    groups: int | None = None,
    predictors: int | None = None,
    covariates: int | None = None,
    df: int | None = None,
    measurements: int | None = None,
    correlation: float | None = None,
    epsilon: float | None = None,
    along: str | None = None,
    simulations: int | None = None,
    seed: int | None = None,
) -> "Plan | SimulatedPower":
    """Plan a study, from the name of its test or by simulation from a fit.

    For a named test, give two of `effect`, `n` and `power`, and the third is solved for.

    | Test | `effect` | `n` counts | Its design |
    |---|---|---|---|
    | "t" | d | Each group | |
    | "paired_t" | d of the differences | Pairs | |
    | "anova" | f | Each group | `groups` |
    | "repeated" | f | Each group | `measurements`, `correlation`; `groups` with a `term`; `epsilon` |
    | "correlation" | r | All | |
    | "regression" | f² | All | `predictors`; `covariates` |
    | "chisq" | w | All | `df` |
    | "proportions" | h, or the two proportions | Each group | |

    The `term` of "repeated" is "within", "between" or "interaction".

    >>> li.power("t", effect=0.5, power=0.8).apa("n")
    '64 participants in each group (128 in all)'

    For a fit from lm, glm, lmer or glmer, `term` is a term or a coefficient, and `effect` is the coefficient's true
    value, or a value for each of the term's. `n` is one or several numbers of rows. For a mixed model it counts
    the outermost groups, or those of the grouping `along`.
    Each of the `simulations`, 1,000 by default, draws new responses, refits the model and makes Wald's test.

    >>> pilot = li.lm("mpg ~ wt + qsec", li.dataset("mtcars"))
    >>> li.power(pilot, "qsec", effect=0.5, n=64, simulations=200, seed=1).tidy()["power"].round(1).item()
    0.8
    """
    alpha = checked_alpha(alpha)
    alternative = checked_alternative(alternative, 1 - alpha)
    design = {
        "groups": groups,
        "predictors": predictors,
        "covariates": covariates,
        "df": df,
        "measurements": measurements,
        "correlation": correlation,
        "epsilon": epsilon,
    }
    if isinstance(fit, str):
        of_simulation = {"along": along is not None, "simulations": simulations is not None, "seed": seed is not None}
        refuse_unused("this power comes from a formula", **of_simulation)
        options = {**design, "term": term, "alternative": None if alternative == "two-sided" else alternative}
        given = {option: value for option, value in options.items() if value is not None}
        return solved_plan(fit, given, effect, n, power, alpha)

    from lineal.analysis.power.simulating import simulated_power

    refuse_unused("the fit gives the design", **{option: value is not None for option, value in design.items()})
    if power is not None:
        raise LinealError(
            "A simulation finds the power. Leave out power=, and give several sizes, as in n=[20, 40, 80]."
        )
    return simulated_power(fit, term, effect, n, along, alpha, alternative, simulations, seed)
