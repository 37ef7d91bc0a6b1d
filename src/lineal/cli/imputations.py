"""The options by which a command takes imputed data, or imputes its own."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

import lineal as li

Impute = Annotated[
    int | None, typer.Option(metavar="M", min=2, help="Impute the missing values M times, such as 20, and pool.")
]
Imputed = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Pool over the file's own imputations, which this column numbers."),
]
Seed = Annotated[int | None, typer.Option(min=0, help="Fixes the imputations.")]


def completed(
    data: Any,
    impute: int | None,
    imputed: str | None,
    seed: int | None,
    formulas: Sequence[str] = (),
    cluster: str | None = None,
    *,
    family: str | None = None,
    paths: Sequence[str] = (),
) -> Any:
    """Return the data that the options ask for.

    The imputation respects the rows' `cluster`, and the `formulas` of one response or the `paths` of a mediation.
    """
    from lineal.data.survey import Survey

    if impute is not None and imputed is not None:
        raise li.LinealError("--imputed is for data that has been imputed already. Leave out --impute.")
    if impute is None and seed is not None:
        raise li.LinealError("--seed fixes the draws of --impute. Add that, or leave it out.")
    if (impute is not None or imputed is not None) and isinstance(data, Survey):
        raise li.LinealError("A survey's design and imputations cannot be combined. Leave out one of them.")
    if imputed is not None:
        return li.imputed(data, by=imputed)
    if impute is None:
        return data
    _require_one_grouping(formulas)
    formula = list(paths) or _joined(formulas)
    return li.impute(data, m=impute, seed=seed, formula=formula, cluster=cluster, methods=_methods(formulas, family))


def grouping(cluster: str | None, correlation: str | None) -> str | None:
    """Return the column whose groups a model's options speak of: the first way of clustering, or a gls's subjects."""
    if cluster is not None:
        return cluster.partition("+")[0].strip()
    return (correlation or "").partition("|")[2].strip(" )") or None


def _require_one_grouping(formulas: Sequence[str]) -> None:
    """Refuse crossed or nested groups. A mixed model's command takes no --cluster by which to choose among them."""
    from lineal.formula.parse import parse_formula
    from lineal.formula.random_terms import is_random, sides

    random = [node for formula in formulas for node in parse_formula(formula).right.walk() if is_random(node)]
    if len({name for node in random for name in sides(node)[1].names()}) > 1:
        raise li.LinealError(
            "An imputation has two levels at most, and the formula has several groupings. Run lineal impute with the "
            "one that matters most as --cluster, and then give its file with --imputed."
        )


def _methods(formulas: Sequence[str], family: str | None) -> dict[str, Any] | None:
    """Return the method of a multinomial response, whose codes would otherwise be taken as quantities."""
    from lineal.formula.parse import parse_formula

    if (family or "").casefold() != "multinomial":
        return None
    response = parse_formula(formulas[0]).response
    return {response.value: "multinomial"} if response and response.kind == "name" else None


def _joined(formulas: Sequence[str]) -> str | None:
    """Return a formula that has the terms of them all, and the random terms of whichever has most."""
    from lineal.formula.parse import parse_formula
    from lineal.formula.random_terms import is_random

    if len(formulas) < 2:
        return formulas[0] if formulas else None
    parsed = [parse_formula(formula) for formula in formulas]
    random = [[node.text for node in each.right.walk() if is_random(node)] for each in parsed]
    fixed = []
    for formula, terms in zip(parsed, random, strict=True):
        text = formula.right.text
        for term in terms:
            text = text.replace(term, "1")
        fixed.append(f"({text})")
    right = " + ".join([*fixed, *max(random, key=lambda terms: len("".join(terms)))])
    return f"{parsed[0].response.text} ~ {right}" if parsed[0].response else None
