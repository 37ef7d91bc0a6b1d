"""This module holds the options of a structural equation model, and refuses those that do not go together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from lineal.errors import LinealError, require_choice
from lineal.models.core.building import PerRow
from lineal.numerics.distributions.resampling import checked_replicates
from lineal.options import Names, as_list, chosen, refuse_unused

StandardErrors = Literal["standard", "robust", "bootstrap"]
Method = Literal["ML", "MLM", "MLR", "WLSMV"]
Missing = Literal["listwise", "fiml"]
Parameterization = Literal["delta", "theta"]
Family = Literal[
    "loadings",
    "thresholds",
    "intercepts",
    "means",
    "regressions",
    "residuals",
    "residual_covariances",
    "lv_variances",
    "lv_covariances",
]

_DEFAULT_REPLICATES = 1000


def checked_method(estimator: str | None, se: StandardErrors | None) -> Method | None:
    """Return the estimator that was named, in any case, or None if it is left to the data."""
    require_choice("se", se, (None, *get_args(StandardErrors)))
    if estimator is None:
        return None
    method: Method = chosen("estimator", estimator, get_args(Method))
    if method in ("MLM", "MLR", "WLSMV") and se == "standard":
        raise LinealError(f"estimator={method!r} has robust errors. Leave se out.")
    return method


def checked_missing(missing: str) -> Missing:
    """Return the treatment of missing values. lavaan has several names for full information."""
    aliases: dict[str, Missing] = {"ml": "fiml", "ml.x": "fiml", "fiml.x": "fiml", "direct": "fiml"}
    return chosen("missing", missing, get_args(Missing), aliases)


def checked_families(equal: Names) -> list[Family]:
    """Return the families of parameters to hold equal. lavaan's names have dots for the underscores."""
    families: tuple[Family, ...] = get_args(Family)
    aliases = {name.replace("_", "."): name for name in families}
    return [chosen("equal", name, families, aliases) for name in as_list(equal)]


def replicate_count(se: StandardErrors | None, bootstrap: int | None) -> int:
    """Return the number of bootstrap replicates that the options ask for, which is 0 for no bootstrap."""
    if se == "bootstrap":
        return checked_replicates(_DEFAULT_REPLICATES if bootstrap is None else bootstrap)
    if not bootstrap:
        return 0
    if se is not None:
        raise LinealError(f"se={se!r} does not go with bootstrap=. Leave se out.")
    return checked_replicates(bootstrap)


@dataclass(frozen=True, eq=False)
class Options:
    """These are the options of `sem`, which describes them."""

    group: str | None = None
    equal: Sequence[Family] = ()
    partial: Sequence[str] = ()
    std_lv: bool = False
    orthogonal: bool = False
    meanstructure: bool | Literal["latent"] = False
    estimator: Method | None = None
    missing: Missing = "listwise"
    ordered: Collection[str] | bool = ()
    parameterization: Parameterization = "delta"
    n: int | Mapping[Any, int] | None = None
    means: Any = None
    subset: PerRow = None
    se: StandardErrors | None = None
    n_replicates: int = 0
    seed: int | None = None

    def __post_init__(self) -> None:
        require_choice("meanstructure", self.meanstructure, (False, True, "latent"))
        require_choice("parameterization", self.parameterization, get_args(Parameterization))
        if not isinstance(self.group, str | None):
            raise LinealError("group= takes the name of one column. Combine several columns into one first.")
        if self.group is None and not isinstance(self.n, Mapping):
            refuse_unused("there is no group=", equal=bool(self.equal))
        if not self.equal:
            refuse_unused("there is no equal=", partial=bool(self.partial))
        if self.is_fiml and (self.estimator in ("MLM", "WLSMV") or (self.se == "robust" and self.estimator != "MLR")):
            raise LinealError("With missing='fiml', the robust estimator is MLR. Use estimator='MLR'.")
        if self.needs_numbers and self.ordered:
            raise LinealError(
                f"{self.needs_numbers} is not supported with ordered variables. Leave it out, or treat them as numbers."
            )
        if self.n is None:
            refuse_unused("the data has rows, and no n=", means=self.means is not None)
        else:
            self._refuse_need_of_rows()

    def _refuse_need_of_rows(self) -> None:
        needs = {
            "group=": self.group is not None,
            "subset=": self.subset is not None,
            "ordered=": bool(self.ordered),
            "missing='fiml'": self.is_fiml,
            "A robust estimator": self.estimator not in (None, "ML") or self.se == "robust",
            "A bootstrap": self.n_replicates > 0,
        }
        for what, is_asked in needs.items():
            if is_asked:
                raise LinealError(f"{what} needs the rows of the data, and not a covariance matrix. Leave it out.")

    @property
    def is_fiml(self) -> bool:
        return self.missing == "fiml"

    @property
    def needs_numbers(self) -> str:
        """Return the option that rules out ordered variables, or nothing if none does."""
        if self.is_fiml:
            return "missing='fiml'"
        return "" if self.estimator in (None, "WLSMV") else f"estimator={self.estimator!r}"

    @property
    def has_means(self) -> bool:
        """Say whether the options call for a mean structure."""
        is_implied = self.group is not None or self.is_fiml or self.means is not None
        return is_implied or bool(self.meanstructure) or "intercepts" in self.equal or "means" in self.equal

    def method(self, *, is_ordinal: bool) -> Method:
        """Return the estimator, now that it is known whether any variable is ordered."""
        if is_ordinal:
            if self.se == "standard":
                raise LinealError("se='standard' does not go with ordered variables. Leave se out.")
            return "WLSMV"
        if self.estimator == "WLSMV":
            raise LinealError("estimator='WLSMV' is for ordered variables. Name them in ordered=.")
        refuse_unused("no variable is ordered", parameterization=self.parameterization != "delta")
        if self.estimator in (None, "ML"):
            return "MLM" if self.se == "robust" else "ML"
        return self.estimator
