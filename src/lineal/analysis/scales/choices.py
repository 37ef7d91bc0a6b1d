"""The choices that `efa` and `pca` share: how many factors to keep, and how to rotate them."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

from lineal.analysis.scales.association import Association
from lineal.errors import LinealError, warn
from lineal.numerics.arrays import Array
from lineal.numerics.factors.parallel_analysis import ParallelAnalysis, parallel_analysis
from lineal.numerics.factors.rotation import STARTS, Rotated, Rotation, rotate
from lineal.options import refuse_unused
from lineal.prose import say

MOST_ROTATED = 50
_SIMULATIONS = range(20, 100_001)


@dataclass(frozen=True)
class Retention:
    """The parallel analysis of some correlations, which is run when it is first needed."""

    association: Association
    is_reduced: bool
    simulations: int
    seed: int

    def __post_init__(self) -> None:
        if self.simulations not in _SIMULATIONS:
            raise LinealError(f"simulations={self.simulations!r} must be a whole number from 20 to 100,000.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise LinealError(f"seed={self.seed!r} must be a whole number, zero or more.")

    @cached_property
    def analysis(self) -> ParallelAnalysis:
        matrix = self.association.matrix
        information = self.association.information
        return parallel_analysis(matrix, information, int(self.simulations), self.seed, is_reduced=self.is_reduced)

    def count(self, noun: str, most: int) -> int:
        """Return the number to keep, which is at least 1 and at `most`."""
        found = self.analysis.count
        if found == 0:
            warn(say("By parallel analysis no {} stands out from chance, so the one that is shown may be noise.", noun))
        elif found > most:
            warn(say("Parallel analysis found {} {}s, but these items can identify only {}.", found, noun, most))
        return min(max(found, 1), most)


def checked_count(option: str, count: object, most: int, reason: str) -> int:
    """Return a number of factors that the user gave, after checking it."""
    if not isinstance(count, Integral) or isinstance(count, bool) or count < 1:
        raise LinealError(f"{option}={count!r} must be a whole number, 1 or more. Leave it out to have it chosen.")
    if int(count) > most:
        raise LinealError(f"{option}={count} is too many, as {reason}. Ask for at most {most}.")
    return int(count)


def kaiser_choice(rotation: Rotation, normalize: bool | None) -> bool:
    """Return whether to use Kaiser's normalisation. As in psych, varimax and promax do so unasked."""
    if rotation == "none":
        refuse_unused("nothing is rotated", normalize=normalize is not None)
    return rotation in ("varimax", "promax") if normalize is None else bool(normalize)


def rotated(loadings: Array, rotation: Rotation, normalize: bool) -> Rotated:
    """Rotate the loadings, and warn if the search may have missed the best rotation."""
    if rotation != "none" and loadings.shape[1] > MOST_ROTATED:
        raise LinealError(f"At most {MOST_ROTATED} factors can be rotated. Ask for fewer, or use rotation='none'.")
    found = rotate(loadings, rotation, normalize=normalize)
    if not found.has_converged:
        warn(say("The {} rotation did not converge. There may be too many factors.", rotation))
    elif found.starts_at_best == 1:
        warn(say("Only one of {} starts led to this rotation, so a better one may exist.", STARTS))
    return found
