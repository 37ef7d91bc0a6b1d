"""The commands for missing values."""

from typing import Annotated

import typer

import lineal as li
from lineal.cli import options as o
from lineal.cli.scales import Limits, parsed_limits, parsed_scales

app = typer.Typer(rich_markup_mode=None)

_SPSS_NUMBERING = "Imputation_"


@app.command()
def missing(
    data: o.Data,
    columns: Annotated[list[str] | None, typer.Argument(help="The columns to look at; all by default.")] = None,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Count the missing values in each column, and the rows that have each pattern of them."""
    patterns = li.missing_patterns(o.source(data, read), columns or None)
    has_gaps = patterns.is_missing.any()
    o.emit(o.with_plot(patterns, "Patterns of Missing Values", output) if has_gaps else [patterns], form, output)


@app.command()
def impute(
    data: o.Data,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The new .sav, .dta, .parquet or .csv file.")
    ],
    m: Annotated[int | None, typer.Option("--m", "-m", help="The number of imputations; 20 by default.")] = None,
    iterations: Annotated[int | None, typer.Option(help="The length of each chain; 10 by default.")] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of the random draws.")] = None,
    formula: Annotated[
        list[str] | None,
        typer.Option(help="The analysis, whose interactions are then kept. Repeat it for a mediation, outcome last."),
    ] = None,
    cluster: Annotated[str | None, typer.Option(help="The column that names groups of rows.")] = None,
    scale: Annotated[
        list[str] | None, typer.Option(metavar="NAME=ITEMS", help="A scale to score, as in agree=-A1,A2,A3.")
    ] = None,
    limits: Limits = None,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=METHOD", help="A column's method: pmm, logistic, ordinal or multinomial."),
    ] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out.")] = None,
    checks: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the tables and plots to a .docx, .html or .pdf file.")
    ] = None,
    read: o.Read = None,
) -> None:
    """Impute the missing values, and write the original and its completed copies one below another."""
    from lineal.data.files.export import checked_data_target, write_data
    from lineal.display.result import checked_target

    target = checked_data_target(output)
    if checks is not None and checked_target(checks).resolve() == target.resolve():
        raise typer.BadParameter("give it a name other than that of the output.", param_hint="--checks")
    analysis = formula[0] if formula and len(formula) == 1 else formula or None
    options = o.given(m=m, iterations=iterations, seed=seed, formula=analysis, cluster=cluster, exclude=exclude or None)
    options |= o.given(
        scales=parsed_scales(scale or []) or None, limits=parsed_limits(limits), methods=_methods(method)
    )
    imputed = li.impute(o.loaded(data, read), **options)
    stacked = imputed.long(_SPSS_NUMBERING if target.suffix.lower() == ".sav" else "imputation")
    write_data(stacked.reset_index(drop=True), target)
    print(imputed.to_text())
    o.confirm(output)
    if checks is not None:
        items: list[object] = [imputed.patterns, imputed]
        if imputed.traces.by_variable and checks.lower().endswith((".docx", ".html", ".pdf")):
            items.append((imputed.plot("compare"), "Observed and Imputed Values"))
            items.append((imputed.plot("trace"), "Imputed Values by Iteration"))
        o.emit(items, o.Form.text, checks)


def _methods(settings: list[str] | None) -> dict[str, str] | None:
    parts = [setting.rpartition("=") for setting in settings or []]
    if not all(name for name, _, _ in parts):
        raise typer.BadParameter("write it as COLUMN=METHOD, as in stage=ordinal.", param_hint="--method")
    return {name: method for name, _, method in parts} or None
