"""The options of a generalised linear model."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from lineal.errors import LinealError, require_choice, suggestion
from lineal.numerics.glm.families import Binomial, Family, Gamma, Gaussian, InverseGaussian, NegativeBinomial, Poisson
from lineal.numerics.glm.links import LINKS, Link
from lineal.options import refuse_unused

FamilyName: TypeAlias = Literal[
    "gaussian",
    "binomial",
    "poisson",
    "negative_binomial",
    "gamma",
    "inverse_gaussian",
    "quasibinomial",
    "quasipoisson",
    "quasi",
    "ordinal",
    "multinomial",
]
LinkName: TypeAlias = Literal["identity", "log", "logit", "probit", "cloglog", "inverse", "1/mu^2", "sqrt"]
VarianceName: TypeAlias = Literal["constant", "mu(1-mu)", "mu", "mu^2", "mu^3"]
Method: TypeAlias = Literal["ml", "firth"]

CATEGORICAL_FAMILIES = ("ordinal", "multinomial")
_FAMILIES: dict[str, Family] = {
    "binomial": Binomial(),
    "quasibinomial": Binomial(quasi=True),
    "poisson": Poisson(),
    "quasipoisson": Poisson(quasi=True),
    "negative_binomial": NegativeBinomial(),
    "gamma": Gamma(),
    "inverse_gaussian": InverseGaussian(),
    "gaussian": Gaussian(),
}
_WITH_VARIANCE: dict[str, type[Family]] = {
    "constant": Gaussian,
    "mu(1-mu)": Binomial,
    "mu": Poisson,
    "mu^2": Gamma,
    "mu^3": InverseGaussian,
}


def family_and_link(family: str, link: str | None, variance: str | None = None) -> tuple[Family, Link]:
    """Find a family by its name, in R's spelling or ours, and a link that suits it."""
    name = str(family).lower().replace(".", "_").replace(" ", "_").replace("negbin", "negative_binomial")
    if name == "quasi":
        variance = (variance or "constant").replace(" ", "")
        require_choice("variance", variance, _WITH_VARIANCE)
        require_choice("link", link or "identity", LINKS)
        return _WITH_VARIANCE[variance](quasi=True, variance_name=variance), LINKS[link or "identity"]
    if name in CATEGORICAL_FAMILIES:
        raise LinealError(f"This model has no family={name!r}. Use glm.")
    if name not in _FAMILIES:
        raise LinealError(f"family={family!r} is not known. {suggestion(name, get_args(FamilyName))}")
    refuse_unused("only family='quasi' has a choice of variance", variance=variance is not None)
    distribution = _FAMILIES[name]
    link = link or distribution.links[0]
    require_choice("link", link, distribution.links)
    return distribution, LINKS[link]


def require_theta(family: Family, theta: float | None) -> None:
    if theta is not None and not (isinstance(family, NegativeBinomial) and theta > 0):
        raise LinealError("theta= is a positive number for family='negative_binomial'. Leave it out otherwise.")


@dataclass(frozen=True)
class Settings:
    """`theta` is a negative binomial's θ, if it is given rather than estimated."""

    family: Family
    link: Link
    firth: bool = False
    theta: float | None = None

    @property
    def estimates_theta(self) -> bool:
        return isinstance(self.family, NegativeBinomial) and self.theta is None

    @property
    def starting_family(self) -> Family:
        """The family to fit first. An unknown θ starts at infinity, which is the Poisson."""
        if self.estimates_theta:
            return Poisson()
        if self.theta is not None:
            return NegativeBinomial(theta=self.theta)
        return self.family

    @property
    def title(self) -> str:
        """The model's name in a sentence."""
        if (self.family.name, self.link.name) == ("binomial", "logit"):
            title = "logistic regression"
        else:
            article = "an" if self.link.name.startswith("i") else "a"
            family = self.family.name.replace("poisson", "Poisson").replace("gaussian", "Gaussian")
            title = f"{family.replace('quasiP', 'quasi-P')} regression with {article} {self.link.name} link"
        if self.theta is not None:
            title += f" and θ = {self.theta:g}"
        return f"Firth-penalised {title}" if self.firth else title

    @property
    def arguments(self) -> dict[str, str]:
        """The options as code."""
        arguments = {"family": repr(self.family.name.replace(" ", "_")), "link": repr(self.link.name)}
        if self.family.variance_name:
            arguments |= {"family": repr("quasi"), "variance": repr(self.family.variance_name)}
        if self.theta is not None:
            arguments["theta"] = repr(self.theta)
        if self.firth:
            arguments["method"] = repr("firth")
        return arguments


def supports_firth(family: Family, link: Link) -> bool:
    return (family.name, link.name) in (("binomial", "logit"), ("poisson", "log"))
