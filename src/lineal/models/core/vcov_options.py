"""The options vcov= and cluster=."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, cast, get_args

import pandas as pd

from lineal.data.inputs import Data
from lineal.errors import LinealError
from lineal.formula.groupings import interaction_of
from lineal.formula.parse import parse_expression
from lineal.formula.syntax import Node
from lineal.models.core.building import PerRow
from lineal.models.core.problem import Problem
from lineal.models.core.units import ROWS, Units
from lineal.options import chosen

CLUSTER_ROLES = ("cluster", "second cluster", "third cluster")
VcovName: TypeAlias = Literal["classical", "HC0", "HC1", "HC2", "HC3", "CR2", "NW"]
Clusters: TypeAlias = PerRow | Sequence[PerRow] | pd.DataFrame


@dataclass(frozen=True, repr=False)
class NeweyWest:
    """The result of `newey_west`."""

    lag: int | None = None
    prewhite: bool = True

    def __repr__(self) -> str:
        return f"li.newey_west(lag={self.lag}, prewhite={self.prewhite})"


Vcov: TypeAlias = VcovName | NeweyWest


def newey_west(lag: int | None = None, *, prewhite: bool = True) -> NeweyWest:
    """For `vcov=`: errors that allow for unequal variances and for correlation between rows up to `lag` apart.

    The rows must be in order of time. The defaults, which vcov="NW" also gives, are those of R's sandwich::NeweyWest:
    the lag is chosen from the data, after an autoregression has taken out most of the correlation.

    >>> fit = li.lm("mpg ~ wt", li.dataset("mtcars"), vcov=li.newey_west(2, prewhite=False))
    >>> fit.tidy()["std_error"].round(2).tolist()
    [2.16, 0.65]
    """
    if lag is not None and (lag < 0 or lag != int(lag)):
        raise LinealError(f"lag={lag!r} must be a whole number, zero or more. Leave it out to have it chosen.")
    return NeweyWest(None if lag is None else int(lag), prewhite)


def checked_vcov(vcov: Vcov | None, clustered: bool) -> Vcov:
    if vcov is None:
        return "CR2" if clustered else "classical"
    if not isinstance(vcov, NeweyWest):
        vcov = chosen("vcov", vcov, get_args(VcovName))
    if clustered and vcov not in ("CR2", "HC0", "HC1"):
        raise LinealError(f"vcov={vcov!r} cannot be combined with cluster=. Leave vcov out, or use 'HC0' or 'HC1'.")
    if vcov == "CR2" and not clustered:
        raise LinealError("vcov='CR2' is for clusters. Give cluster=, or use 'HC2', which is the same for single rows.")
    return NeweyWest() if vcov == "NW" else vcov


def cluster_options(cluster: Clusters, data: Data, option: str = "cluster") -> dict[str, PerRow]:
    """Return a per-row option for each way in which the rows are clustered."""
    ways: list[PerRow]
    if cluster is None:
        return {}
    if isinstance(cluster, str):
        ways = [cluster] if cluster in getattr(data, "columns", ()) else list(_named_ways(cluster, option))
    elif isinstance(cluster, pd.DataFrame):
        ways = [column for _, column in cluster.items()]
    elif isinstance(cluster, list | tuple) and _is_list_of_ways(cluster):
        ways = list(cluster)
    else:
        ways = [cast("PerRow", cluster)]
    if not 1 <= len(ways) <= len(CLUSTER_ROLES):
        raise LinealError(f"{option}= takes one to {len(CLUSTER_ROLES)} columns, and has {len(ways)}. Name fewer.")
    return dict(zip(CLUSTER_ROLES, ways, strict=False))


def _is_list_of_ways(cluster: Sequence[object]) -> bool:
    """A short list of names or of columns is not a value for each row."""
    return len(cluster) <= len(CLUSTER_ROLES) + 1 and all(hasattr(each, "__len__") for each in cluster)


def _named_ways(text: str, option: str) -> list[str]:
    """As in a formula, a + b is two ways, and a:b is one way whose clusters are the cells."""
    expression = text.strip().removeprefix("~")
    try:
        node = parse_expression(expression)
    except LinealError:
        return [text]  # A column's own name need not parse.
    if node.kind == "chain" and set(node.marks) == {"+"}:
        return list(dict.fromkeys(_one_way(child, option) for child in node.children))
    return [_one_way(node, option)]


def _one_way(node: Node, option: str) -> str:
    if node.kind == "chain" and set(node.marks) == {":"}:
        return interaction_of(node.children).text
    if node.kind == "chain" and set(node.marks) & {"*", "/", "+", "-"}:
        raise LinealError(
            f"{option}={node.text!r} is ambiguous. Write 'a + b' for two ways, 'a:b' for their cells, or put "
            "arithmetic inside I()."
        )
    return node.value if node.kind == "name" else node.text


def cluster_roles(problem: Problem) -> list[str]:
    return [role for role in CLUSTER_ROLES if role in problem.options]


def cluster_units(problem: Problem) -> Units:
    """Return the clusters if there are any, and otherwise the rows."""
    roles = cluster_roles(problem)
    return Units("clusters", roles[0], tuple(roles[1:])) if roles else ROWS
