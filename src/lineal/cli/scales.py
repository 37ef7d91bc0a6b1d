"""The commands for questionnaires."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

import lineal as li
from lineal.cli import options as o
from lineal.cli.describing import Columns, Level

app = typer.Typer(rich_markup_mode=None)

Scales = Annotated[
    list[str],
    typer.Argument(metavar="NAME=ITEMS...", help="Each scale, as in agree=-A1,A2,A3. A minus reverses an item."),
]
Limits = Annotated[
    list[str] | None,
    typer.Option(metavar="[NAME=]LOW,HIGH", help="The lowest and highest answers, as in 1,6. Repeat it by scale."),
]
Rows = Annotated[str | None, typer.Option(help="pairwise (the default) or complete.")]
Correlation = Annotated[str | None, typer.Option(help="pearson (the default) or polychoric.")]
Normalize = Annotated[
    bool | None,
    typer.Option("--normalize/--no-normalize", help="Whether to use Kaiser's normalisation.", show_default=False),
]
Simulations = Annotated[int | None, typer.Option(help="The random data sets of parallel analysis, 100 by default.")]
Seed = Annotated[int | None, typer.Option(help="The seed of parallel analysis, 1 by default.")]

_SCREE = "Scree Plot With Parallel Analysis"


@app.command()
def score(
    data: o.Data,
    scales: Scales,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The new .sav, .dta, .parquet or .csv file.")
    ],
    limits: Limits = None,
    least: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]COUNT", help="The answers that a person needs, or their share; all by default."),
    ] = None,
    method: Annotated[str | None, typer.Option(help="mean (the default) or sum.")] = None,
    read: o.Read = None,
) -> None:
    """Write the data to a new file, with a column of scores for each scale."""
    from lineal.data.file_frame import FileFrame
    from lineal.data.files.export import checked_data_target, write_data, write_extended

    target = checked_data_target(output)
    keys = parsed_scales(scales)
    options = o.given(limits=parsed_limits(limits), least=_by_name("--least", least, _count), method=method)
    source = o.source(data, read)
    scored = li.score(source, keys, **options)
    if isinstance(source, FileFrame):
        write_extended(source.reader, scored, [name for name in scored if name not in source], target)
        for note in source.reading_note:
            print(note)
    else:
        write_data(scored, target)
    for name in keys:
        print(f"{name}: {scored[name].count():,} of {len(scored):,} rows have a score.")
    o.confirm(output)


@app.command()
def reliability(
    data: o.Data,
    scales: Annotated[
        list[str],
        typer.Argument(metavar="[NAME=]ITEMS...", help="Each scale, as in agree=-A1,A2,A3, or just one scale's items."),
    ],
    limits: Limits = None,
    rows: Rows = None,
    interval: Annotated[str | None, typer.Option(help="Of alpha: robust (the default) or feldt.")] = None,
    level: Level = None,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Give each scale's alpha and omega, and its items' statistics. A document gets the plot too."""
    options = o.given(limits=parsed_limits(limits), rows=rows, interval=interval, level=level)
    has_names = any("=" in setting for setting in scales)
    items = parsed_scales(scales) if has_names else _items(",".join(scales))
    result = li.reliability(o.source(data, read), items, **options)
    o.emit(o.with_plot(result, "Each Item's Part in Its Scale", output), form, output)


@app.command()
def efa(
    data: o.Data,
    columns: Columns = None,
    factors: Annotated[int | None, typer.Option(help="How many; by default, parallel analysis chooses.")] = None,
    method: Annotated[str | None, typer.Option(help="minres (the default), ml or pa.")] = None,
    rotation: Annotated[str | None, typer.Option(help="oblimin (the default), varimax, promax or none.")] = None,
    correlation: Correlation = None,
    rows: Rows = None,
    normalize: Normalize = None,
    simulations: Simulations = None,
    seed: Seed = None,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Find the common factors of some items. A document gets the scree plot too."""
    options = o.given(factors=factors, method=method, rotation=rotation, correlation=correlation, rows=rows)
    options |= o.given(normalize=normalize, simulations=simulations, seed=seed)
    o.emit(o.with_plot(li.efa(o.source(data, read), columns, **options), _SCREE, output), form, output)


@app.command()
def pca(
    data: o.Data,
    columns: Columns = None,
    components: Annotated[int | None, typer.Option(help="How many; by default, parallel analysis chooses.")] = None,
    rotation: Annotated[str | None, typer.Option(help="none (the default), varimax, oblimin or promax.")] = None,
    correlation: Correlation = None,
    rows: Rows = None,
    normalize: Normalize = None,
    simulations: Simulations = None,
    seed: Seed = None,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Find the principal components of some columns. A document gets the scree plot too."""
    options = o.given(components=components, rotation=rotation, correlation=correlation, rows=rows)
    options |= o.given(normalize=normalize, simulations=simulations, seed=seed)
    o.emit(o.with_plot(li.pca(o.source(data, read), columns, **options), _SCREE, output), form, output)


def parsed_limits(settings: list[str] | None) -> Any:
    return _by_name("--limits", settings, _pair)


def parsed_scales(settings: list[str]) -> dict[str, list[str]]:
    scales = {}
    for setting in settings:
        name, _, items = setting.partition("=")
        if not items or name in scales:
            raise typer.BadParameter("give each scale once, as in agree=-A1,A2,A3.", param_hint="NAME=ITEMS")
        scales[name] = _items(items)
    return scales


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def _by_name(flag: str, settings: list[str] | None, parse: Callable[[str], Any]) -> Any:
    """Read one value for all the scales, or several as NAME=VALUE."""
    if not settings:
        return None
    parts = [setting.rpartition("=") for setting in settings]
    try:
        values = {name: parse(value) for name, _, value in parts}
    except ValueError:
        raise typer.BadParameter("write it in numbers, as --help shows.", param_hint=flag) from None
    if len(values) < len(settings) or ("" in values and len(values) > 1):
        raise typer.BadParameter("give it once for all the scales, or once for each as NAME=VALUE.", param_hint=flag)
    return values.get("", values)


def _count(text: str) -> float:
    return int(text) if text.strip().removeprefix("-").isdecimal() else float(text)


def _pair(text: str) -> tuple[float, float]:
    low, high = map(_count, text.split(","))
    return low, high
