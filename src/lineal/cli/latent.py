"""The commands for structural equation models."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

import lineal as li
from lineal.cli import options as o

app = typer.Typer(rich_markup_mode=None)

Model = Annotated[
    str, typer.Argument(help='A model in lavaan\'s syntax, such as "f =~ a + b + c; f ~ x", or a file that holds one.')
]
Group = Annotated[str | None, typer.Option(help="The column that names the groups.")]
Partial = Annotated[
    list[str] | None, typer.Option(help='A parameter to leave free across groups, such as "x3 ~ 1". Repeat it.')
]
StdLv = Annotated[bool, typer.Option("--std-lv", help="Fix each factor's variance at 1, and not its first loading.")]
Estimator = Annotated[str | None, typer.Option(help="ML (the default), or the robust MLR or MLM.")]
Missing = Annotated[str | None, typer.Option(help="listwise (the default) drops incomplete rows; fiml keeps them.")]
Ordered = Annotated[str | None, typer.Option(metavar="A,B|all", help="The binary or ordinal variables.")]

_SUMMARIES = {
    "sem": "Fit a path or structural equation model.",
    "cfa": "Fit a confirmatory factor model.",
    "growth": "Fit a latent growth curve.",
}


def _structural(
    context: typer.Context,
    data: o.Data,
    model: Model,
    group: Group = None,
    equal: Annotated[
        str | None, typer.Option(metavar="A,B", help="What the groups share, such as loadings,intercepts.")
    ] = None,
    partial: Partial = None,
    std_lv: StdLv = False,
    orthogonal: Annotated[bool, typer.Option("--orthogonal", help="Keep the factors uncorrelated.")] = False,
    meanstructure: Annotated[bool, typer.Option("--meanstructure", help="Fit the means too.")] = False,
    estimator: Estimator = None,
    missing: Missing = None,
    ordered: Ordered = None,
    parameterization: Annotated[str | None, typer.Option(help="Of ordered variables: delta or theta.")] = None,
    n: Annotated[
        int | None, typer.Option("-n", help="The number of cases, if the data is a covariance matrix.")
    ] = None,
    subset: o.Subset = None,
    bootstrap: Annotated[int | None, typer.Option(help="The number of bootstrap replicates.")] = None,
    seed: Annotated[int | None, typer.Option(help="The bootstrap's seed.")] = None,
    modifications: Annotated[bool, typer.Option("--modifications", help="Add the modification indices.")] = False,
    residuals: Annotated[bool, typer.Option("--residuals", help="Add the residual correlations.")] = False,
    reliability: Annotated[bool, typer.Option("--reliability", help="Add each factor's reliability and AVE.")] = False,
    diagram: Annotated[bool, typer.Option("--diagram", help="Add the path diagram to the document.")] = False,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    if diagram and not (output or "").endswith((".docx", ".html", ".pdf")):
        raise li.LinealError("--diagram needs a document to stand in. Add --output, with a .docx, .html or .pdf file.")
    options = o.given(
        group=group,
        equal=_names(equal),
        partial=partial,
        std_lv=std_lv,
        orthogonal=orthogonal,
        meanstructure=meanstructure or None,
        estimator=estimator,
        missing=missing,
        ordered=ordered == "all" or _names(ordered),
        parameterization=parameterization,
        n=n,
        subset=subset,
        bootstrap=bootstrap,
        seed=seed,
    )
    fit = getattr(li, str(context.info_name))(_model_text(model), o.source(data, read), **options)
    results: list[Any] = [fit]
    for is_asked, method in (
        (modifications, fit.modification_indices),
        (residuals, fit.residuals),
        (reliability, fit.reliability),
    ):
        if is_asked:
            results.append(method())
    if diagram:
        results.append((fit.plot(standardized=True), "Path Diagram"))
    o.emit(results, form, output)


for _name, _summary in _SUMMARIES.items():
    app.command(_name, help=_summary)(_structural)


@app.command()
def invariance(
    data: o.Data,
    model: Model,
    group: Annotated[str, typer.Option(help="The column that names the groups.")],
    partial: Partial = None,
    std_lv: StdLv = False,
    estimator: Estimator = None,
    missing: Missing = None,
    ordered: Ordered = None,
    subset: o.Subset = None,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Test whether factors are measured alike in several groups. A document gets the plot of the fit too."""
    options = o.given(
        partial=partial,
        estimator=estimator,
        missing=missing,
        ordered=ordered == "all" or _names(ordered),
        subset=subset,
    )
    result = li.invariance(_model_text(model), o.source(data, read), group=group, std_lv=std_lv, **options)
    o.emit(o.with_plot(result, "Fit at Each Step of Invariance", output), form, output)


def _names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def _model_text(model: str) -> str:
    """Return the model as it was typed or, if that has no equation, as the file of that name has it."""
    if "~" in model and not os.path.isfile(model):  # noqa: PTH113  (Path's own test fails on a long name.)
        return model
    try:
        return Path(model).expanduser().read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError):
        raise li.LinealError(
            f"'{model[:60]}' is neither a model nor a UTF-8 file that holds one. Write one such as \"f =~ a + b + c\"."
        ) from None
