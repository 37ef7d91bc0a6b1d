"""The command that plans a study."""

from typing import Annotated, Any

import typer

import lineal as li
from lineal.cli import options as o

app = typer.Typer(rich_markup_mode=None)

_TESTS = "t, paired_t, anova, repeated, correlation, regression, chisq or proportions"


@app.command()
def power(
    subject: Annotated[str, typer.Argument(metavar="TEST|DATA", help=f"{_TESTS}; or the data to simulate from.")],
    formula: Annotated[str | None, typer.Argument(help="After data, the model's formula in quotes.")] = None,
    term: Annotated[
        str | None, typer.Option(help="The model's term; for repeated, within, between or interaction.")
    ] = None,
    effect: Annotated[
        list[float] | None, typer.Option(help="The effect. Repeat it for two proportions, or several coefficients.")
    ] = None,
    n: Annotated[list[int] | None, typer.Option("--n", "-n", help="The size. Repeat it to simulate several.")] = None,
    power: Annotated[float | None, typer.Option(help="The power that is wanted, such as 0.8.")] = None,
    alpha: Annotated[float | None, typer.Option(help="The significance level, 0.05 by default.")] = None,
    alternative: Annotated[str | None, typer.Option(help="less or greater, for a one-sided test.")] = None,
    groups: Annotated[int | None, typer.Option(help="The number of groups.")] = None,
    predictors: Annotated[int | None, typer.Option(help="The number of a regression's tested predictors.")] = None,
    covariates: Annotated[int | None, typer.Option(help="The number of its other predictors.")] = None,
    df: Annotated[int | None, typer.Option(help="The chi-squared test's degrees of freedom.")] = None,
    measurements: Annotated[int | None, typer.Option(help="The number of repeated measurements.")] = None,
    correlation: Annotated[float | None, typer.Option(help="The correlation between them.")] = None,
    epsilon: Annotated[float | None, typer.Option(help="Their correction for nonsphericity.")] = None,
    along: Annotated[str | None, typer.Option(help="The grouping of a mixed model that -n counts.")] = None,
    simulations: Annotated[
        int | None, typer.Option(help="The number of studies of each size, 1000 by default.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of the simulation.")] = None,
    family: o.Family = None,
    link: o.Link = None,
    weights: o.Weights = None,
    subset: o.Subset = None,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Plan a study, such as: lineal power t --effect 0.5 --power 0.8. A document gets the power curve too."""
    of_model = o.given(family=family, link=link, weights=weights, subset=subset)
    planned: Any
    if formula is not None:
        planned = o.fitted(formula, o.source(subject, read), **of_model)
    elif of_model or read:
        raise li.LinealError(
            f"--{next(iter(of_model), 'read')} is for data and a formula. Give those, or leave it out."
        )
    else:
        planned = subject.replace("-", "_")
    options = o.given(effect=_one_or_all(effect), n=_one_or_all(n), power=power, alpha=alpha, alternative=alternative)
    options |= o.given(groups=groups, predictors=predictors, covariates=covariates, df=df, measurements=measurements)
    options |= o.given(correlation=correlation, epsilon=epsilon, along=along, simulations=simulations, seed=seed)
    o.emit(o.with_plot(li.power(planned, term, **options), "Power by Size of Sample", output), form, output)


def _one_or_all(values: list[Any] | None) -> Any:
    return values[0] if values and len(values) == 1 else values or None
