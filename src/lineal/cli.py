"""The `lineal` command."""

import gc
import inspect
import io
import json
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import lineal as li
from lineal.errors import suggestion

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

DataArgument = Annotated[str, typer.Argument(metavar="DATA", help="A data file, or the name of a bundled data set.")]
ReadOption = Annotated[
    list[str] | None,
    typer.Option("--read", "-r", metavar="NAME=VALUE", help="An option for reading the file, such as na=-8 or skip=2."),
]


@app.callback()
def _lineal() -> None:
    """Applied linear modelling with R's formulas and R's answers."""


@app.command()
def fit(
    data: DataArgument,
    formula: Annotated[str, typer.Argument(help='An R formula in quotes, such as "y ~ x * group".')],
    weights: Annotated[str | None, typer.Option(help="A column or expression of weights.")] = None,
    vcov: Annotated[str | None, typer.Option(help="Robust errors: HC0, HC1, HC2 or HC3.")] = None,
    cluster: Annotated[str | None, typer.Option(help="A column by which to cluster the errors.")] = None,
    contrasts: Annotated[str | None, typer.Option(help="treatment, sum, helmert or poly.")] = None,
    anova: Annotated[int | None, typer.Option(min=1, max=3, help="Add the ANOVA table of this type.")] = None,
    read: ReadOption = None,
) -> None:
    """Fit a linear model and print its summary."""
    model = li.lm(formula, _source(data, read), weights=weights, vcov=vcov, cluster=cluster, contrasts=contrasts)
    print(model, *([li.anova(model, type=anova)] if anova else []), sep="\n\n")


@app.command()
def describe(
    data: DataArgument,
    columns: Annotated[list[str] | None, typer.Argument(help="The columns to describe; all by default.")] = None,
    by: Annotated[list[str] | None, typer.Option(help="A column of groups. Repeat it to cross several.")] = None,
    read: ReadOption = None,
) -> None:
    """Print descriptive statistics, counts of categories and patterns of missing values."""
    print(li.describe(_source(data, read), columns, by=by))


@app.command()
def show(
    data: DataArgument,
    rows: Annotated[int, typer.Option(min=1, help="How many rows to show.")] = 10,
    read: ReadOption = None,
) -> None:
    """Show how a file is read: what was assumed, each column's type, and the first rows."""
    from lineal.analysis.describe.preview import preview
    from lineal.display.text import to_text

    print(to_text(preview(_table(data, read), rows)))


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
    print("\n".join(f"{key:14} {meaning}" for key, meaning in lines.items()))


def _source(data: str, settings: list[str] | None) -> Any:
    """A bare path is passed on, so that only the columns needed are read."""
    return data if not settings and Path(data).suffix else _table(data, settings)


def _table(data: str, settings: list[str] | None) -> Any:
    if not Path(data).exists() and data.isidentifier():
        return li.dataset(data)
    known, options = list(inspect.signature(li.read).parameters)[1:], {}
    for name, _, value in (setting.partition("=") for setting in settings or ()):
        if name not in known:
            raise li.LinealError(f"--read has no option '{name}'. {suggestion(name, known)}")
        options[name] = _setting(value)
    return li.read(data, **options)


def _setting(value: str) -> Any:
    """Values are spelt as in the library's messages, with or without the quotes that a shell takes off."""
    try:
        return json.loads(value.lower() if value in ("True", "False") else value.replace("'", '"'))
    except ValueError:
        listed = value.startswith("[") and value.endswith("]")
        return [item.strip() for item in value[1:-1].split(",")] if listed else value.replace("\\t", "\t")


def main() -> None:
    gc.set_threshold(100_000)  # Imports make many objects and little garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app()
    except li.LinealError as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()  # No need to sweep on the way out.
