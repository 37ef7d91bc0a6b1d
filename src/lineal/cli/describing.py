"""The commands that describe data, or run a classical test."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

import lineal as li
from lineal.cli import options as o
from lineal.cli.imputations import Impute, Imputed, Seed, completed
from lineal.cli.surveys import Survey, sampled

app = typer.Typer(rich_markup_mode=None)

Columns = Annotated[list[str] | None, typer.Argument(help="The columns to use; all by default.")]
Groups = Annotated[list[str] | None, typer.Option(help="A column of groups. Repeat it to cross several.")]
Level = Annotated[float | None, typer.Option(help="The confidence level, 0.95 by default.")]
CorrelationMethod = Annotated[str | None, typer.Option(help="Of a correlation: pearson, spearman or kendall.")]
Correct = Annotated[
    bool | None, typer.Option("--correct/--no-correct", help="Whether to correct for continuity.", show_default=False)
]

_TESTS = {
    **{name: f"{name}_test" for name in ("t", "wilcox", "oneway", "kruskal", "var", "levene", "shapiro", "cor")},
    **{name: f"{name}_test" for name in ("chisq", "fisher", "friedman", "mcnemar", "dunn")},
    "games-howell": "games_howell",
}


@app.command()
def describe(
    data: o.Data,
    columns: Columns = None,
    by: Groups = None,
    survey: Survey = None,
    read: o.Read = None,
    scheduler: o.Scheduler = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Print descriptive statistics, counts of categories and patterns of missing values."""
    o.emit([li.describe(sampled(o.source(data, read, scheduler), survey), columns, by=by)], form, output)


@app.command("table-one")
def table_one(
    data: o.Data,
    columns: Columns = None,
    by: Groups = None,
    median: Annotated[list[str] | None, typer.Option(help="A column to give by its median. Repeat it.")] = None,
    categorical: Annotated[list[str] | None, typer.Option(help="A column of numbers to count. Repeat it.")] = None,
    total: Annotated[bool, typer.Option(help="Whether to add a column of all the groups together.")] = True,
    tests: Annotated[bool, typer.Option("--tests", help="Test each difference between the groups.")] = False,
    smd: Annotated[bool, typer.Option("--smd", help="Add standardised mean differences.")] = False,
    survey: Survey = None,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Describe a sample as a paper's first table does, group by group."""
    table = li.table_one(
        sampled(o.source(data, read), survey),
        columns,
        by=by,
        median=median,
        categorical=categorical,
        total=total,
        tests=tests,
        smd=smd,
    )
    o.emit([table], form, output)


@app.command()
def crosstab(
    data: o.Data,
    formula: Annotated[str, typer.Argument(help='Two variables in quotes, such as "~ sex + vote".')],
    percent: Annotated[str | None, typer.Option(help="row (the default), column, total or none.")] = None,
    test: Annotated[str | None, typer.Option(help="chisq, fisher or none; by default, whichever suits.")] = None,
    correct: Correct = None,
    level: Level = None,
    survey: Survey = None,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Count two variables, with totals, percentages and a test."""
    options = o.given(percent=percent, test=test, correct=correct, level=level)
    o.emit([li.crosstab(formula, sampled(o.source(data, read), survey), **options)], form, output)


@app.command()
def correlate(
    data: o.Data,
    columns: Columns = None,
    method: CorrelationMethod = None,
    rows: Annotated[str | None, typer.Option(help="pairwise (the default) or complete.")] = None,
    given: Annotated[list[str] | None, typer.Option(help="A column to hold fixed, for partial correlations.")] = None,
    adjust: Annotated[str | None, typer.Option(help="holm, bonferroni or fdr.")] = None,
    level: Level = None,
    impute: Impute = None,
    imputed: Imputed = None,
    seed: Seed = None,
    read: o.Read = None,
    scheduler: o.Scheduler = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Correlate each pair of numeric columns."""
    function: Callable[..., Any] = li.partial_cor if given else li.correlate
    options = o.given(method=method, rows=rows, given=given, adjust=adjust, level=level)
    result = o.called(
        function,
        "partial correlations",
        completed(o.source(data, read, scheduler), impute, imputed, seed),
        columns,
        **options,
    )
    o.emit([result], form, output)


@app.command()
def test(
    name: Annotated[str, typer.Argument(metavar="TEST", help=f"One of {', '.join(_TESTS)}.")],
    data: o.Data,
    formula: Annotated[str, typer.Argument(help='Such as "y ~ group", "Pair(a, b) ~ 1" or "~ a + b", in quotes.')],
    mu: Annotated[float | None, typer.Option(help="The mean or the difference under the null hypothesis.")] = None,
    ratio: Annotated[float | None, typer.Option(help="The ratio of variances under the null hypothesis.")] = None,
    equal_var: Annotated[
        bool, typer.Option("--equal-var", help="Pool the variances, in place of Welch's test.")
    ] = False,
    alternative: Annotated[str | None, typer.Option(help="less or greater, for a one-sided test.")] = None,
    method: CorrelationMethod = None,
    center: Annotated[str | None, typer.Option(help="Of Levene's test: median or mean.")] = None,
    exact: Annotated[
        bool | None, typer.Option("--exact/--no-exact", help="Of a rank test, or McNemar's.", show_default=False)
    ] = None,
    correct: Correct = None,
    adjust: Annotated[str | None, typer.Option(help="Of Dunn's test: holm, bonferroni, fdr or none.")] = None,
    level: Level = None,
    apa: Annotated[bool, typer.Option("--apa", help="Print only the sentence in APA style.")] = False,
    impute: Impute = None,
    imputed: Imputed = None,
    seed: Seed = None,
    survey: Survey = None,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Run a classical test, such as: lineal test t mtcars "mpg ~ am". A document gets the plot too."""
    name = name.removesuffix("_test").removesuffix(".test").removesuffix("-test").replace("_", "-")
    if name not in _TESTS:
        raise typer.BadParameter(f"use one of {', '.join(_TESTS)}.", param_hint="TEST")
    options = o.given(mu=mu, ratio=ratio, equal_var=equal_var or None, alternative=alternative, method=method)
    options |= o.given(center=center, exact=exact, correct=correct, adjust=adjust, level=level)
    result = o.called(
        getattr(li, _TESTS[name]),
        f"the {name} test",
        formula,
        completed(sampled(o.source(data, read), survey), impute, imputed, seed),
        **options,
    )
    title = "Differences Between the Means" if name == "games-howell" else "The Data Behind the Test"
    if apa:
        o.emit([li.report(result.apa())], form, output)
    else:  # Each imputation has its own values, and so a pooled test has no plot.
        o.emit([result] if impute or imputed else o.with_plot(result, title, output), form, output)
