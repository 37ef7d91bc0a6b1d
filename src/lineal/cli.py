"""The `lineal` command."""

import gc
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import lineal as li

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

DataArgument = Annotated[str, typer.Argument(metavar="DATA", help="A data file, or the name of a bundled data set.")]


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
) -> None:
    """Fit a linear model and print its summary."""
    model = li.lm(formula, _source(data), weights=weights, vcov=vcov, cluster=cluster, contrasts=contrasts)
    print(model, *([li.anova(model, type=anova)] if anova else []), sep="\n\n")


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


def _source(data: str) -> Any:
    from lineal.data.datasets import catalogue

    return li.dataset(data) if not Path(data).is_file() and data in catalogue() else data


def main() -> None:
    gc.set_threshold(100_000)  # Imports make many objects and little garbage.
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app()
    except li.LinealError as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()  # No need to sweep on the way out.
