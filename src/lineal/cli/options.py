"""Arguments and options that the commands share."""

import atexit
import inspect
import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import lineal as li
from lineal.errors import extra, suggestion


class Form(StrEnum):
    text = "text"
    markdown = "markdown"
    html = "html"
    latex = "latex"
    csv = "csv"


Data = Annotated[str, typer.Argument(metavar="DATA", help="A data file, a glob in quotes, or a bundled data set.")]
Formula = Annotated[str, typer.Argument(help='An R formula in quotes, such as "y ~ x * group".')]
Read = Annotated[
    list[str] | None,
    typer.Option("--read", "-r", metavar="NAME=VALUE", help="An option for reading the file, such as na=-8 or skip=2."),
]
Format = Annotated[Form, typer.Option("--format", "-f", help="The form in which to print.")]
Output = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write a .docx, .html, .pdf, .md, .tex, .csv or .txt file."),
]
Family = Annotated[
    str | None, typer.Option(help="Fit a glm: binomial, poisson, negative_binomial, gamma or a quasi family.")
]
Link = Annotated[str | None, typer.Option(help="The glm's link, such as probit or log.")]
Weights = Annotated[str | None, typer.Option(help="A column or expression of weights.")]
Vcov = Annotated[str | None, typer.Option(help="Robust errors: HC0, HC1, HC2 or HC3.")]
Cluster = Annotated[str | None, typer.Option(help="A column by which to cluster the errors.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers read the files.")
]
Contrasts = Annotated[str | None, typer.Option(help="treatment, sum, helmert or poly.")]


def fitted(formula: str, data: Any, family: str | None, link: str | None, **options: str | None) -> Any:
    if family is None and link is None:
        return li.lm(formula, data, **options)
    settings: Any = options
    return li.glm(formula, data, family=family or "gaussian", link=link, **settings)


def emit(results: list[Any], form: Form, output: str | None, data: str) -> None:
    """Print the results, or write them to one file."""
    if output is None:
        print("\n\n".join(getattr(result, f"to_{form}")().rstrip("\n") for result in results))
        return
    if Path(output).exists() and Path(data).exists() and Path(output).samefile(data):
        raise li.LinealError(f"'{output}' is the data file. Write the results under another name.")
    if len(results) == 1:
        results[0].save(output)
    else:
        li.report(*results, to=output)
    print(f"Wrote {output}")


def source(data: str, settings: list[str] | None, scheduler: str | None = None) -> Any:
    """A bare path is passed on, so that only the columns needed are read."""
    if scheduler is not None:
        if settings:
            raise li.LinealError("--read does not apply to files read on a cluster. Use one or the other.")
        return _on_cluster(data, scheduler)
    return data if not settings and (Path(data).exists() or not data.isidentifier()) else loaded(data, settings)


def _on_cluster(data: str, address: str) -> Any:
    from lineal.data.streams.files import Files
    from lineal.data.streams.source import as_source

    files = as_source(data)
    paths = files.paths if isinstance(files, Files) else [Path(data)]
    try:
        atexit.register(extra("distributed", "dask", "--scheduler").Client(address, timeout=10).close)
    except (OSError, ValueError) as error:
        raise li.LinealError(f"Cannot use the scheduler at {address}: {error}") from None
    return Files(paths, on_cluster=True)


def loaded(data: str, settings: list[str] | None) -> Any:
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
