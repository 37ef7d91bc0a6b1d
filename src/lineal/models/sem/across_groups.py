"""This module holds families of parameters equal across groups, and frees those that the constraints identify."""

from collections.abc import Mapping, Sequence

from lineal.errors import LinealError
from lineal.formula.labels import Labels
from lineal.models.sem.options import Family, Options
from lineal.models.sem.specification import Roles
from lineal.models.sem.syntax import Key, Statement, parse_parameters
from lineal.prose import say, series

_WORDS: dict[Family, str] = {
    "means": "factor means",
    "regressions": "path coefficients",
    "residuals": "residual variances",
    "residual_covariances": "residual covariances",
    "lv_variances": "factor variances",
    "lv_covariances": "factor covariances",
}


def family_words(family: Family) -> str:
    """Return what a paper calls a family of parameters."""
    return _WORDS.get(family, family)


def family_of(row: Statement, roles: Roles) -> Family | None:
    """Return the family that `equal=` knows a parameter by. A predictor's own moments are in none."""
    is_latent = row.lhs in roles.latent
    if row.lhs in roles.random or row.op == "~*~":
        return None
    if row.op == "~1":
        return "means" if is_latent else "intercepts"
    if row.op != "~~":
        by_operator: dict[str, Family] = {"=~": "loadings", "~": "regressions", "|": "thresholds"}
        return by_operator[row.op]
    if row.lhs == row.rhs:
        return "lv_variances" if is_latent else "residuals"
    if is_latent != (row.rhs in roles.latent):
        return None
    return "lv_covariances" if is_latent else "residual_covariances"


def hold_equal(
    tables: list[list[Statement]], roles: Roles, thresholds: Mapping[str, int], options: Options, labels: Labels
) -> tuple[set[Key], list[str]]:
    """Return the parameters that `equal=` ties across the groups, and a sentence on them.

    Defaults that served only to set a scale or an origin are freed in the later groups, once the ties do that.
    """
    if not options.equal:
        return set(), []
    if "thresholds" in options.equal and not thresholds:
        raise LinealError("equal= has 'thresholds', and no variable is ordered. Name some in ordered=.")
    if "residuals" in options.equal and thresholds and options.parameterization == "delta":
        raise LinealError("Ordered variables have residual variances to hold equal only with parameterization='theta'.")
    members = {row.key for row in tables[0] if family_of(row, roles) in options.equal}
    released = _released(members, options)
    tied = members - released
    # Equal intercepts identify the means of factors with observed indicators, and leave none for a factor above them.
    measured = {row.lhs for row in tables[0] if row.op == "=~" and row.rhs in roles.observed}
    settled = tied | {(name, "~1", "") for name in roles.latent if name not in measured}
    for table in tables[1:]:
        for row in table:
            is_open_default = not row.line and row.key not in settled
            is_released_marker = row.is_marker and row.key in released
            if is_released_marker or (is_open_default and _is_identified_by_ties(row, roles, thresholds, options)):
                row.value = None

    exceptions = []
    for copies in zip(*tables, strict=True):
        first = copies[0]
        if first.key in tied:
            _share_fixed_value(copies)
        elif first.key in released and all(row.value is not None for row in copies):
            raise LinealError(f"partial= names '{first.text}', which is fixed in every group. Free it with NA*.")
        differs = len({(row.label, row.value) for row in copies}) > 1
        if first.key in released or (first.key in tied and differs):
            exceptions.append(first.in_sentence(labels))
    families = series(list(map(family_words, options.equal)))
    but = say(", except for {}", series(exceptions)) if exceptions else ""
    return tied, [say("The {} were held equal across groups{}.", families, but)]


def _released(members: set[Key], options: Options) -> set[Key]:
    """Return the parameters that `partial=` names, and refuse any that is not held equal."""
    released = set()
    for text in options.partial:
        for key in (row.key for row in parse_parameters(text)):
            if key not in members:
                raise LinealError(
                    f"partial= names '{text}', which equal= does not hold equal. Check it, or leave it out."
                )
            released.add(key)
    return released


def _share_fixed_value(copies: Sequence[Statement]) -> None:
    """Where a parameter is held equal and some group fixes it, give that value to the groups that leave it free."""
    value = next((row.value for row in copies if row.value is not None), None)
    for row in copies:
        if row.value is None and not row.label:
            row.value = value


def _is_identified_by_ties(row: Statement, roles: Roles, thresholds: Mapping[str, int], options: Options) -> bool:
    """Say whether a default of a later group can be free. Ordered variables follow Wu and Estabrook (2016)."""
    is_scale = row.op in ("~~", "~*~") and row.lhs == row.rhs
    if row.lhs in roles.latent:
        if row.op == "~1":
            return "intercepts" in options.equal
        return is_scale and "loadings" in options.equal
    if row.lhs in thresholds and "thresholds" in options.equal:
        return row.op == "~1" or (is_scale and thresholds[row.lhs] > 1)
    return False
