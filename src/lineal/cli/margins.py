"""The options of `lineal fit` that ask for average marginal effects."""

from typing import Annotated, Any

import typer

import lineal as li

Margins = Annotated[bool, typer.Option("--margins", help="Add the average marginal effects.")]
Variable = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="With --margins: a predictor, or values to compare, as in age=30,60. Repeat it."),
]
By = Annotated[list[str] | None, typer.Option(help="With --margins: a column in whose groups to average.")]
At = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUES", help="With --margins: values for every row, as in age=30,60.")
]
Ratio = Annotated[bool, typer.Option("--ratio", help="With --margins: ratios, such as risk ratios, not differences.")]


def marginal_effects(
    fit: Any, is_asked: bool, variables: list[str] | None, by: list[str] | None, at: list[str] | None, ratio: bool
) -> Any:
    """Return the effects, or None if they were not asked for."""
    if not is_asked:
        for flag, value in {"variable": variables, "by": by, "at": at, "ratio": ratio}.items():
            if value:
                raise typer.BadParameter("it needs --margins.", param_hint=f"--{flag}")
        return None
    settings = _named_values(at or [])
    if None in settings.values():
        raise typer.BadParameter("write NAME=VALUES, as in age=30,60.", param_hint="--at")
    chosen = _named_values(variables) if variables else None
    return li.marginal_effects(fit, chosen, by=by, at=settings, compare="ratio" if ratio else "difference")


def _named_values(written: list[str]) -> dict[str, list[Any] | None]:
    """Read each NAME=A,B as a name with its values, and a lone NAME as one with none."""
    named: dict[str, list[Any] | None] = {}
    for each in written:
        name, _, values = each.partition("=")
        named[name.strip()] = _typed([value.strip() for value in values.split(",")]) if values else None
    return named


def _typed(values: list[str]) -> list[Any]:
    try:
        return list(map(float, values))
    except ValueError:
        return values
