"""The program, and its commands for models and files."""

from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

import lineal as li
from lineal.cli import describing, imputing, latent, planning, repeated, scales
from lineal.cli import margins as me
from lineal.cli import options as o
from lineal.cli.imputations import Impute, Imputed, Seed, completed, grouping
from lineal.cli.messages import in_shell_syntax
from lineal.cli.surveys import Survey, sampled

if TYPE_CHECKING:
    from lineal.analysis.inference.term_tests import TestType

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("lineal"))
        raise typer.Exit


@app.callback()
def _lineal(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Applied linear modelling with R's formulas and R's answers.

    Try: lineal report epi_bfi "bdi ~ epiNeur * stateanx" -o analysis.docx
    """


app.add_typer(describing.app)
app.add_typer(repeated.app)
app.add_typer(planning.app)
app.add_typer(scales.app)
app.add_typer(latent.app)
app.add_typer(imputing.app)


@app.command()
def fit(
    data: o.Data,
    formula: o.Formula,
    family: o.Family = None,
    link: o.Link = None,
    variance: o.Variance = None,
    correlation: o.Correlation = None,
    method: o.Method = None,
    theta: o.Theta = None,
    zero: o.Zero = None,
    reference: o.Reference = None,
    df: o.Df = None,
    quadrature: o.Quadrature = None,
    weights: o.Weights = None,
    subset: o.Subset = None,
    vcov: o.Vcov = None,
    cluster: o.Cluster = None,
    contrasts: o.Contrasts = None,
    anova: Annotated[int | None, typer.Option(min=1, max=3, help="Add the ANOVA table of this type.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Add the checks of the model's assumptions.")] = False,
    margins: me.Margins = False,
    variable: me.Variable = None,
    by: me.By = None,
    at: me.At = None,
    ratio: me.Ratio = False,
    impute: Impute = None,
    imputed: Imputed = None,
    seed: Seed = None,
    survey: Survey = None,
    read: o.Read = None,
    scheduler: o.Scheduler = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Fit a model, with its ANOVA, checks or marginal effects."""
    model = o.fitted(
        formula,
        completed(
            sampled(o.source(data, read, scheduler), survey),
            impute,
            imputed,
            seed,
            [formula],
            grouping(cluster, correlation),
            family=family,
        ),
        family=family,
        link=link,
        variance=variance,
        correlation=correlation,
        method=method,
        theta=theta,
        zero=zero,
        reference=reference,
        df=df,
        quadrature=quadrature,
        weights=weights,
        subset=subset,
        vcov=vcov,
        cluster=cluster,
        contrasts=contrasts,
    )
    results = [model]
    if anova:
        results.append(li.anova(model, type=cast("TestType", anova)))
    if check:
        results.append(li.check(model))
    effects = me.marginal_effects(model, margins, variable, by, at, ratio)
    if effects is not None and o.holds_one_table(form, output):
        results[0] = effects
    elif effects is not None:
        results += o.with_plot(effects, "Average Marginal Effects", output)
    o.emit(results, form, output)


@app.command()
def compare(
    data: o.Data,
    formulas: Annotated[list[str], typer.Argument(help="Two or more formulas, each in quotes.")],
    family: o.Family = None,
    link: o.Link = None,
    variance: o.Variance = None,
    correlation: o.Correlation = None,
    method: o.Method = None,
    theta: o.Theta = None,
    zero: o.Zero = None,
    reference: o.Reference = None,
    df: o.Df = None,
    quadrature: o.Quadrature = None,
    weights: o.Weights = None,
    subset: o.Subset = None,
    vcov: o.Vcov = None,
    cluster: o.Cluster = None,
    full: Annotated[bool, typer.Option("--full", help="Give b, SE, β, the interval and p for each model.")] = False,
    impute: Impute = None,
    imputed: Imputed = None,
    seed: Seed = None,
    survey: Survey = None,
    read: o.Read = None,
    scheduler: o.Scheduler = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Set models side by side on the rows complete for all, and test them if they are nested."""
    from lineal.models.core.common_rows import on_common_rows

    if len(formulas) < 2:
        raise typer.BadParameter("give at least two.", param_hint="FORMULAS")
    rows = o.source(data, read, scheduler)
    o.read_together(rows, formulas, [weights, subset, cluster])
    table = completed(
        sampled(rows, survey),
        impute,
        imputed,
        seed,
        formulas,
        grouping(cluster, correlation),
        family=family,
    )
    fits = on_common_rows(
        [
            o.fitted(
                each,
                table,
                family=family,
                link=link,
                variance=variance,
                correlation=correlation,
                method=method,
                theta=theta,
                zero=zero,
                reference=reference,
                df=df,
                quadrature=quadrature,
                weights=weights,
                subset=subset,
                vcov=vcov,
                cluster=cluster,
            )
            for each in formulas
        ]
    )
    results: list[Any] = [li.table(*fits, layout="full" if full else "compact")]
    if not o.holds_one_table(form, output):
        try:
            results.append(li.anova(*fits))
        except li.LinealError as error:
            typer.echo(f"No test: {error}", err=True)
    o.emit(results, form, output)


@app.command()
def mediate(
    data: o.Data,
    x: Annotated[str, typer.Option("--x", "-x", help="The predictor.")],
    m: Annotated[list[str], typer.Option("--m", "-m", help="A mediator. Repeat it for several.")],
    y: Annotated[str, typer.Option("--y", "-y", help="The outcome.")],
    covariate: Annotated[list[str] | None, typer.Option("--covariate", "-c", help="Repeat it for several.")] = None,
    subset: o.Subset = None,
    serial: Annotated[bool, typer.Option("--serial", help="Each mediator also acts on those after it.")] = False,
    moderator: Annotated[str | None, typer.Option(help="A column that moderates a stage.")] = None,
    stage: Annotated[str, typer.Option(help="first, second or both.")] = "first",
    bootstrap: Annotated[int, typer.Option(min=0, help="Replicates; 0 for Sobel's intervals.")] = 5000,
    seed: Annotated[int | None, typer.Option(min=0, help="Fixes the resampling, and any imputations.")] = None,
    impute: Impute = None,
    imputed: Imputed = None,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Split an effect into its direct and indirect parts. A document gets the diagram too."""
    paths = []
    if impute and moderator:
        from lineal.models.mediation.mediate import moderated_formulas

        paths = moderated_formulas(x, m, y, covariate or [], moderator, stage)
    result = li.mediate(
        completed(o.source(data, read), impute, imputed, seed if impute else None, paths=paths),
        x=x,
        m=m,
        y=y,
        covariates=covariate,
        subset=subset,
        serial=serial,
        moderator=moderator,
        stage=stage,
        bootstrap=bootstrap,
        seed=seed,
    )
    o.emit(o.with_plot(result, "Path Diagram", output), form, output)


@app.command()
def report(
    data: o.Data,
    formula: o.Formula,
    output: o.Output = None,
    title: Annotated[str | None, typer.Option(help="The report's title.")] = None,
    family: o.Family = None,
    link: o.Link = None,
    variance: o.Variance = None,
    correlation: o.Correlation = None,
    method: o.Method = None,
    theta: o.Theta = None,
    zero: o.Zero = None,
    reference: o.Reference = None,
    df: o.Df = None,
    quadrature: o.Quadrature = None,
    weights: o.Weights = None,
    subset: o.Subset = None,
    vcov: o.Vcov = None,
    cluster: o.Cluster = None,
    impute: Impute = None,
    imputed: Imputed = None,
    seed: Seed = None,
    survey: Survey = None,
    read: o.Read = None,
    scheduler: o.Scheduler = None,
    form: o.Format = o.Form.text,
) -> None:
    """Write the whole analysis of a model: results, tables, plots and checks."""
    model = o.fitted(
        formula,
        completed(
            sampled(o.source(data, read, scheduler), survey),
            impute,
            imputed,
            seed,
            [formula],
            grouping(cluster, correlation),
            family=family,
        ),
        family=family,
        link=link,
        variance=variance,
        correlation=correlation,
        method=method,
        theta=theta,
        zero=zero,
        reference=reference,
        df=df,
        quadrature=quadrature,
        weights=weights,
        subset=subset,
        vcov=vcov,
        cluster=cluster,
    )
    if output is None:
        o.emit([li.report(model, title=title)], form, None)
    else:
        li.report(model, title=title, to=output)  # The report's own code names the file.
        o.confirm(output)


@app.command()
def show(
    data: o.Data,
    rows: Annotated[int, typer.Option(min=1, help="How many rows to show.")] = 10,
    read: o.Read = None,
) -> None:
    """Show how a file is read: what was assumed, each column's type, and the first rows."""
    from lineal.analysis.describe.preview import preview
    from lineal.display.text import to_text

    print(to_text(preview(o.loaded(data, read), rows, in_shell_syntax)), flush=True)


@app.command()
def datasets(name: Annotated[str | None, typer.Argument(help="A data set to describe.")] = None) -> None:
    """List the bundled data sets, or give one's source, licence and columns."""
    from lineal.data.datasets import catalogue

    if name is None:
        lines = {key: entry["title"] for key, entry in catalogue().items()}
    else:
        about = li.dataset(name).attrs
        print(f"{about['title']}\nSource: {about['source']}\nLicence: {about['licence']}\n")
        lines = about["columns"]
    print("\n".join(f"{key:14} {meaning}" for key, meaning in lines.items()), flush=True)
