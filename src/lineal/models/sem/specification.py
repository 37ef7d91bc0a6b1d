"""This module builds one group's table of parameters: those written, and those that lavaan::sem adds by default."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from lineal.errors import LinealError, listing
from lineal.models.sem.options import Options
from lineal.models.sem.syntax import Operator, Statement, Syntax

MOST_VARIABLES = 150


@dataclass(frozen=True)
class Roles:
    """These are the names of a model's variables, by their role in it.

    Attributes:
        observed: The variables in the data, with the dependent ones first and the exogenous ones last.
        exogenous: The observed variables that only predict. Their moments are taken from the sample as they are.
        latent: The factors.
        random: The observed variables that only predict, if they have missing values and so must be modelled. They
            then come last among the dependent ones, and none is exogenous.
    """

    observed: list[str]
    exogenous: list[str]
    latent: list[str]
    random: list[str] = field(default_factory=list)

    @property
    def outcomes(self) -> list[str]:
        """Return the observed variables that do more than predict."""
        return self.observed[: len(self.observed) - len(self.exogenous) - len(self.random)]

    @property
    def dependent(self) -> list[str]:
        """Return the observed variables whose moments the model explains."""
        return self.observed[: len(self.observed) - len(self.exogenous)]

    @property
    def everything(self) -> list[str]:
        """Return all the variables, in the order of the model's matrices."""
        return self.observed + self.latent


def _left_sides(rows: list[Statement], op: Operator) -> list[str]:
    return [row.lhs for row in rows if row.op == op]


def _right_sides(rows: list[Statement], op: Operator) -> list[str]:
    return [row.rhs for row in rows if row.op == op]


def _distinct(names: list[str]) -> list[str]:
    """Return the names without repeats, in order of first appearance."""
    return list(dict.fromkeys(names))


def roles_in(syntax: Syntax) -> Roles:
    """Work out which of the model's variables are dependent, exogenous and latent."""
    rows = list(syntax.statements.values())
    latent = _distinct(_left_sides(rows, "=~"))
    modelled = _right_sides(rows, "=~") + _left_sides(rows, "~")
    for row in rows:
        if row.op == "~~":
            modelled += [row.lhs, row.rhs]
        elif row.op in ("~1", "|", "~*~"):
            modelled.append(row.lhs)
    dependent = [name for name in _distinct(modelled) if name not in latent]
    predictors = _distinct(_right_sides(rows, "~"))
    exogenous = [name for name in predictors if name not in dependent and name not in latent]

    if len(dependent) + len(exogenous) + len(latent) > MOST_VARIABLES:
        raise LinealError(f"The model has over {MOST_VARIABLES} variables, which is the limit. Use fewer.")
    modelled_products = [name for name, parts in syntax.products.items() if set(parts) & set(dependent)]
    if modelled_products:
        raise LinealError(
            f"{listing(modelled_products)} multiplies a variable that the model explains, which is not supported: the "
            "errors would be wrong. Use mediate(stage='second')."
        )
    if not dependent:
        raise LinealError("The model has no observed variable to explain. Give each factor some indicators.")
    return Roles(dependent + exogenous, exogenous, latent)


def parameter_table(
    syntax: Syntax, roles: Roles, thresholds: Mapping[str, int], options: Options, group: int
) -> list[Statement]:
    """Return the parameters that were written, and then the default ones. A `value` of None marks a free parameter.

    `thresholds` has the number of thresholds of each ordered variable. The exogenous variables' moments are not listed.
    """
    rows = [_in_group(row, group) for row in syntax.statements.values()]
    for row in rows:
        _check_ordinal_row(row, thresholds, options)

    # A factor takes its scale from its first indicator, unless that loading was fixed or freed.
    for factor in roles.latent:
        first_loading = _loadings(rows, factor)[0]
        if first_loading.value is None and not options.std_lv:
            first_loading.value = 1.0
            first_loading.is_marker = True

    defaults = [
        *_default_thresholds(thresholds),
        *_default_variances(rows, roles, thresholds, options),
        *_default_covariances(rows, roles, options),
        *_default_intercepts(rows, roles, thresholds, options),
    ]
    rows += [replace(row, group=group) for row in defaults if row.key not in syntax.statements]
    for row in rows:
        freed_by_na = row.value is not None and math.isnan(row.value)
        if freed_by_na:
            row.value = None
    return rows


def _in_group(written: Statement, group: int) -> Statement:
    """Return a copy of a parameter, with its own group's entries of any c()."""
    row = replace(written, group=group)
    for entries in row.by_group:
        if entries[group] != "":
            row.apply(entries[group])
    return row


def _check_ordinal_row(row: Statement, thresholds: Mapping[str, int], options: Options) -> None:
    """Refuse a parameter that does not suit its variable, by whether that is ordered."""
    is_variance = row.op == "~~" and row.rhs == row.lhs
    is_theta = options.parameterization == "theta"
    if row.op in ("|", "~*~") and row.lhs not in thresholds:
        raise LinealError(f"Line {row.line}: {row.op} is for ordered variables. Name '{row.lhs}' in ordered=.")
    if row.op == "|" and row.rhs not in _threshold_names(thresholds[row.lhs]):
        raise LinealError(
            f"Line {row.line}: '{row.lhs}' has no threshold '{row.rhs}'. Use t1 to t{thresholds[row.lhs]}."
        )
    if row.op == "~*~" and is_theta:
        raise LinealError(f"Line {row.line}: parameterization='theta' has no scaling factors. Write variances instead.")
    if is_variance and row.lhs in thresholds and not is_theta:
        raise LinealError(
            f"Line {row.line}: the ordered '{row.lhs}' has no variance of its own. Leave that out, or use "
            "parameterization='theta'."
        )


def _threshold_names(count: int) -> list[str]:
    return [f"t{k}" for k in range(1, count + 1)]


def _loadings(rows: list[Statement], factor: str) -> list[Statement]:
    return [row for row in rows if row.op == "=~" and row.lhs == factor]


def _default(lhs: str, op: Operator, rhs: str, value: float | None = None) -> Statement:
    return Statement(line=0, lhs=lhs, op=op, rhs=rhs, value=value)


def _default_thresholds(thresholds: Mapping[str, int]) -> Iterator[Statement]:
    """Yield the free thresholds t1, t2, … of each ordered variable."""
    for name, count in thresholds.items():
        for threshold in _threshold_names(count):
            yield _default(name, "|", threshold)


def _default_variances(
    rows: list[Statement], roles: Roles, thresholds: Mapping[str, int], options: Options
) -> Iterator[Statement]:
    """Yield the residual variances. They are free, but zero for an observed variable that alone measures one factor."""
    indicators = _right_sides(rows, "=~")
    sole_indicators = set()
    for factor in roles.latent:
        loadings = _loadings(rows, factor)
        if len(loadings) == 1 and indicators.count(loadings[0].rhs) == 1:
            sole_indicators.add(loadings[0].rhs)
    for name in roles.dependent:
        if name not in thresholds:
            yield _default(name, "~~", name, 0.0 if name in sole_indicators else None)
        else:
            yield _default(name, "~~" if options.parameterization == "theta" else "~*~", name, 1.0)
    for name in roles.latent:
        yield _default(name, "~~", name, 1.0 if options.std_lv else None)


def _default_covariances(rows: list[Statement], roles: Roles, options: Options) -> Iterator[Statement]:
    """Yield free covariances among the exogenous factors, and among the outcomes that predict nothing."""
    outcomes = set(_left_sides(rows, "~"))
    predictors = set(_right_sides(rows, "~"))
    indicators = set(_right_sides(rows, "=~"))
    exogenous_factors = [name for name in roles.latent if name not in outcomes and name not in indicators]
    only_outcomes = outcomes - predictors - indicators
    final_outcomes = [name for name in roles.latent + roles.dependent if name in only_outcomes]
    for names in (exogenous_factors, final_outcomes, roles.random):
        for first, second in itertools.combinations(names, 2):
            is_zero = options.orthogonal and first in roles.latent and second in roles.latent
            yield _default(first, "~~", second, 0.0 if is_zero else None)


def _default_intercepts(
    rows: list[Statement], roles: Roles, thresholds: Mapping[str, int], options: Options
) -> Iterator[Statement]:
    """Yield the intercepts, if the model has a mean structure. The factors' are zero, or else their indicators' are."""
    if not (thresholds or options.has_means or any(row.op == "~1" for row in rows)):
        return
    is_growth = options.meanstructure == "latent"
    indicators = _right_sides(rows, "=~")
    for name in roles.dependent:
        if name not in thresholds:
            yield _default(name, "~1", "", 0.0 if is_growth and name in indicators else None)
        elif options.group is not None:
            yield _default(name, "~1", "", 0.0)
    for name in roles.latent:
        yield _default(name, "~1", "", None if is_growth else 0.0)
