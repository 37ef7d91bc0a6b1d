"""The command for repeated measures."""

from typing import Annotated, Any

import typer

import lineal as li
from lineal.cli import options as o

app = typer.Typer()


@app.command()
def repeated(
    data: o.Data,
    formula: o.Formula,
    subject: Annotated[str | None, typer.Option(help="The column that tells the subjects apart.")] = None,
    within: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=LEVELS]",
            help="What the columns of cbind() differ in. For several, repeat it as time=pre,post; the last is fastest.",
        ),
    ] = None,
    measure: Annotated[str | None, typer.Option(help="A name for the response of wide data.")] = None,
    correction: Annotated[str, typer.Option(help="gg (Greenhouse-Geisser), hf (Huynh-Feldt) or none.")] = "gg",
    observed: Annotated[
        list[str] | None, typer.Option(help="A predictor that was measured, not manipulated. Repeat it for several.")
    ] = None,
    subset: o.Subset = None,
    report: Annotated[bool, typer.Option("--report", help="Write the whole analysis, with its follow-ups.")] = False,
    read: o.Read = None,
    form: o.Format = o.Form.text,
    output: o.Output = None,
) -> None:
    """Test factors that vary within subjects. A document gets the plot of the means too."""
    fit = li.repeated_anova(
        formula,
        o.source(data, read),
        subject=subject,
        within=_factors(within) if within else None,
        measure=measure,
        correction=correction,  # type: ignore[arg-type]
        observed=observed,
        subset=subset,
    )
    if not report:
        o.emit(o.with_plot(fit, "Means by Condition", output), form, output)
    elif output is None:
        o.emit([li.report(fit)], form, None)
    else:
        li.report(fit, to=output)  # The report's own code names the file.
        o.confirm(output)


def _factors(settings: list[str]) -> Any:
    """Read "time" as one factor's name, and "time=pre,post" or "time=2" as a factor with its levels."""
    if len(settings) == 1 and "=" not in settings[0]:
        return settings[0]
    factors: dict[str, int | list[str]] = {}
    for setting in settings:
        name, _, levels = setting.partition("=")
        if not levels or name in factors:
            raise typer.BadParameter(
                "give each factor once, with its levels, as in time=pre,post.", param_hint="--within"
            )
        factors[name] = int(levels) if levels.isdecimal() else [level.strip() for level in levels.split(",")]
    return factors
