"""The options of a generalised linear mixed model."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, Self, TypeAlias, get_args

from lineal.errors import LinealError, listing
from lineal.models.glm.settings import Settings, family_and_link, require_theta
from lineal.numerics.glm.families import Gaussian

MixedFamilyName: TypeAlias = Literal["binomial", "poisson", "negative_binomial", "gamma", "ordinal"]
MOST_NODES = 100


@dataclass(frozen=True)
class MixedSettings:
    """`conditional` is the model of the rows given the random effects. One node is Laplace's approximation."""

    conditional: Settings
    n_nodes: int

    @classmethod
    def checked(cls, family: str, link: str | None, quadrature: int | None, theta: float | None) -> Self:
        choices = listing(get_args(MixedFamilyName))
        if family == "multinomial":
            raise LinealError(f"glmer has no {family} family. Its families are {choices}.")
        distribution, link_function = family_and_link(family, link)
        if distribution.quasi:
            raise LinealError(
                f"family={family!r} has no likelihood to integrate the random effects out of. For overdispersion, use "
                "family='negative_binomial', or add a random intercept with a group for each row."
            )
        if isinstance(distribution, Gaussian):
            raise LinealError("For a normal response, use li.lmer.")
        if distribution.name.replace(" ", "_") not in get_args(MixedFamilyName):
            raise LinealError(f"glmer has no {distribution.name} family. Its families are {choices}.")
        require_theta(distribution, theta)
        return cls(Settings(distribution, link_function, theta=theta), checked_nodes(quadrature))

    @property
    def arguments(self) -> dict[str, str]:
        """The options as code."""
        return {**self.conditional.arguments, **nodes_argument(self.n_nodes)}


def checked_nodes(quadrature: int | None) -> int:
    n_nodes = 1 if quadrature is None else quadrature
    if isinstance(n_nodes, bool) or not isinstance(n_nodes, Integral) or not 1 <= n_nodes <= MOST_NODES:
        raise LinealError(f"quadrature={quadrature!r} must be a number of nodes from 1 to {MOST_NODES}, such as 15.")
    return int(n_nodes)


def nodes_argument(n_nodes: int) -> dict[str, str]:
    return {} if n_nodes == 1 else {"quadrature": repr(n_nodes)}


def integration_method(n_nodes: int) -> str:
    """Say how the random effects are integrated out."""
    if n_nodes == 1:
        return "Laplace's approximation"
    return f"adaptive Gauss-Hermite quadrature with {n_nodes} nodes"
