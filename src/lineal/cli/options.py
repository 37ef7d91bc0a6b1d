"""Arguments and options that the commands share."""

import atexit
import inspect
import os
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any

import typer

import lineal as li
from lineal.cli.read_options import parse_read_options
from lineal.cli.structures import asks_for_gls, gls_options
from lineal.errors import import_optional


class Form(StrEnum):
    text = "text"
    markdown = "markdown"
    html = "html"
    latex = "latex"
    csv = "csv"


Data = Annotated[str, typer.Argument(metavar="DATA", help="A data file, a glob in quotes, or a bundled data set.")]
Formula = Annotated[str, typer.Argument(help='An R formula in quotes, such as "y ~ x * group + (1 | id)".')]
Read = Annotated[
    list[str] | None,
    typer.Option(
        "--read", "-r", metavar="NAME=VALUE", help="An option for reading the file, such as na=-8,-9 or skip=2."
    ),
]
Format = Annotated[Form, typer.Option("--format", "-f", help="The form in which to print.")]
Output = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write a .docx, .html, .pdf, .md, .tex, .csv or .txt file."),
]
Family = Annotated[
    str | None,
    typer.Option(
        help="Fit a glm: binomial, ordinal, multinomial, poisson, negative_binomial, gamma, inverse_gaussian or a "
        "quasi family."
    ),
]
Reference = Annotated[str | None, typer.Option(help="The reference outcome of a multinomial model.")]
Link = Annotated[str | None, typer.Option(help="The glm's link, such as probit or log.")]
Weights = Annotated[
    str | None, typer.Option(help="A column or expression of precision weights. Sampling weights go in --survey.")
]
Vcov = Annotated[str | None, typer.Option(help="Robust errors: HC0, HC1, HC2, HC3, or NW for rows in order of time.")]
Cluster = Annotated[str | None, typer.Option(help="A column by which to cluster the errors; a+b for two ways.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers read the files.")
]
Contrasts = Annotated[str | None, typer.Option(help="treatment, sum, helmert or poly.")]
Subset = Annotated[str | None, typer.Option(help='A condition that chooses the rows, such as "age > 30".')]
Variance = Annotated[
    str | None,
    typer.Option(help='Fit a gls: "ident(group)", "power(x)" or "exp(x)". Or a quasi variance function, such as mu^2.'),
]
Correlation = Annotated[
    str | None, typer.Option(help='Fit a gls with correlated errors: "ar1(time | id)" or "unstructured(time | id)".')
]
Method = Annotated[
    str | None,
    typer.Option(help="firth, under separation; huber or bisquare, to resist outliers; ML, for a mixed model or gls."),
]
Df = Annotated[str | None, typer.Option(help="Of an lmer or a gls: satterthwaite (the default) or kenward-roger.")]
Quadrature = Annotated[int | None, typer.Option(help="Of a generalised mixed model: the number of nodes.")]
Theta = Annotated[float | None, typer.Option(help="The negative binomial's theta, if it is not to be estimated.")]
Zero = Annotated[str | None, typer.Option(help="Inflate a count model's zeros, by a formula such as '~ 1' or '~ x'.")]


def given(**options: Any) -> dict[str, Any]:
    """Return the options that the user gave."""
    return {name: value for name, value in options.items() if value is not None}


def called(function: Callable[..., Any], subject: str, *arguments: Any, **options: Any) -> Any:
    """Call one of the functions that share a command, and refuse an option that is for another."""
    if unknown := [name for name in options if name not in inspect.signature(function).parameters]:
        raise li.LinealError(f"--{unknown[0].replace('_', '-')} is not for {subject}. Leave it out.")
    return function(*arguments, **options)


def fitted(formula: str, data: Any, **all_options: Any) -> Any:
    """Random terms make the model mixed, a robust method an rlm, and any option that only a glm has a glm."""
    from lineal.formula.terms import has_random_terms

    options = given(**all_options)
    if has_random_terms(formula):
        if options.get("family", "gaussian") == "gaussian" and options.get("link", "identity") == "identity":
            options = {name: value for name, value in options.items() if name not in ("family", "link")}
            return called(li.lmer, "a linear mixed model", formula, data, **options)
        if "family" not in options:
            raise li.LinealError("A mixed model with --link needs --family too. Add it.")
        return called(li.glmer, "a generalised mixed model", formula, data, **options)
    if asks_for_gls(options):
        return called(li.gls, "a gls", formula, data, **gls_options(options))
    if "df" in options:
        raise li.LinealError("--df is for a random term, such as (1 | id), or for --correlation. Leave it out.")
    if "quadrature" in options:
        raise li.LinealError("--quadrature is for a formula with a random term, such as (1 | id). Leave it out.")
    if options.get("method") in ("huber", "bisquare"):
        return called(li.rlm, "a robust regression", formula, data, psi=options.pop("method"), **options)
    if options.keys().isdisjoint(["family", "link", "variance", "method", "theta", "zero", "reference"]):
        return li.lm(formula, data, **options)
    return li.glm(formula, data, **options)


def with_plot(result: Any, title: str, output: str | None) -> list[Any]:
    """Return a result, followed by its plot if the output is a document that can hold one."""
    if not (output or "").endswith((".docx", ".html", ".pdf")):
        return [result]
    return [result, (result.plot(), title)]


def holds_one_table(form: Form, output: str | None) -> bool:
    return form == Form.csv or (output or "").endswith(".csv")


def confirm(output: str) -> None:
    print(f"Wrote {output}", flush=True)


def emit(results: list[Any], form: Form, output: str | None) -> None:
    """Print the results, or write them to one file."""
    if output is None:
        print("\n\n".join(getattr(result, f"to_{form}")().rstrip("\n") for result in results), flush=True)
        return
    if len(results) == 1:
        results[0].save(output)
    else:
        li.report(*results, to=output)
    confirm(output)


def source(data: str, settings: list[str] | None, scheduler: str | None = None) -> Any:
    """Return a bundled data set, a stream, or a frame that reads a file's columns as they are needed."""
    from lineal.data.file_frame import FileFrame
    from lineal.data.files.paths import find_files
    from lineal.data.inputs import is_streamed

    if _is_bundled(data, settings or scheduler):
        return li.dataset(data)
    options = parse_read_options(settings or [])
    if scheduler is not None:
        try:
            atexit.register(import_optional("distributed", "dask", "--scheduler").Client(scheduler, timeout=10).close)
        except (OSError, ValueError) as error:
            raise li.LinealError(f"Cannot use the scheduler at {scheduler}: {error}") from None
    elif not is_streamed(find_files(data)):
        if "columns" in options:
            return li.read(data, **options)
        return FileFrame(li.read(data, stream=True, **options).reader)
    stream = li.read(data, stream=True, **options)
    stream.reader.on_cluster = scheduler is not None
    return stream


def read_together(data: Any, formulas: list[str], expressions: list[str | None]) -> None:
    """Read in one pass the columns of a file that several models will need."""
    from lineal.data.file_frame import FileFrame
    from lineal.formula.model_frame import load_frame
    from lineal.formula.parse import parse_formula

    if isinstance(data, FileFrame):
        load_frame([parse_formula(formula) for formula in formulas], data, expressions)


def loaded(data: str, settings: list[str] | None) -> Any:
    if _is_bundled(data, settings):
        return li.dataset(data)
    return li.read(data, **parse_read_options(settings or []))


def _is_bundled(data: str, file_options: object) -> bool:
    if not data.isidentifier() or os.path.exists(data):  # noqa: PTH110  (Path's own test fails on a long name.)
        return False
    if file_options:
        li.dataset(data)
        raise li.LinealError(f"'{data}' is a bundled data set, on which --read and --scheduler have no effect.")
    return True
