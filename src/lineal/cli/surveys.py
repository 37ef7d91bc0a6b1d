"""The options of `survey`, as `-s NAME=VALUE` spells them."""

import re
from typing import Annotated, Any

import typer

import lineal as li
from lineal.errors import suggestion

Survey = Annotated[
    list[str] | None,
    typer.Option(
        "--survey",
        "-s",
        metavar="NAME=VALUE",
        help="Part of a survey's design: weights, strata, cluster, fpc, lonely, df, wald or where. Repeat for several.",
    ),
]

_OPTIONS = ("weights", "strata", "cluster", "fpc", "lonely", "df", "wald")
_OPTION_IN_MESSAGE = re.compile(rf"\b({'|'.join(_OPTIONS)})=")


def sampled(data: Any, settings: list[str] | None) -> Any:
    """Return the data under the design that the settings give, or as it is if there are none."""
    if not settings:
        return data
    options: dict[str, Any] = {}
    conditions = []
    for setting in settings:
        name, _, value = setting.partition("=")
        if name not in (*_OPTIONS, "where"):
            raise li.LinealError(f"--survey has no option '{name}'. {suggestion(name, (*_OPTIONS, 'where'))}")
        if not value.strip():
            raise li.LinealError(f"-s {name} has no value. Give one after an equals sign.")
        if name == "where":
            conditions.append(value)
        elif options.setdefault(name, value) != value:
            raise li.LinealError(f"-s {setting} contradicts an earlier one. Give it once.")
    try:
        sample = li.survey(data, **options)
    except li.LinealError as error:  # Here weights= is not the commands' own --weights.
        raise li.LinealError(_OPTION_IN_MESSAGE.sub(r"-s \1=", str(error))) from None
    for condition in conditions:
        sample = sample.where(condition)
    return sample
