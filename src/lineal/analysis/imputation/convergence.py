"""The course of the chains, and whether they have settled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import t_critical

_FEWEST_ITERATIONS = 4
_FEWEST_STEPS = 10  # Fewer, in all the chains together, may be alike by chance.
_FALSE_ALARMS = 0.002
_HARMLESS_DRIFT = 0.5  # This is in SDs between the imputations, which are roughly the mean's standard error.


@dataclass(frozen=True)
class Traces:
    """The mean and SD of each variable's imputed values, as chains × iterations × those two."""

    by_variable: Mapping[str, Array]

    @classmethod
    def of(cls, chains: Sequence[Mapping[str, Array]]) -> Self:
        return cls({name: np.array([chain[name] for chain in chains]) for name in chains[0]})

    def drifting(self) -> list[str]:
        """Return the variables whose mean moved the same way in all the chains, from the middle of the run to its end.

        A large R-hat would be no fault here. Each chain gives one value, so it need only have forgotten its start.
        """
        names = []
        for name, trace in self.by_variable.items():
            n_chains, n_iterations, _ = trace.shape
            if n_iterations < _FEWEST_ITERATIONS or n_chains * (n_iterations // 2) < _FEWEST_STEPS:
                return []
            means = trace[:, :, 0] / (np.abs(trace[:, :, 0]).max() or 1.0)
            moves = means[:, -1] - means[:, n_iterations // 2 - 1]
            critical = t_critical(1 - _FALSE_ALARMS / len(self.by_variable), n_chains - 1)
            # A few chains of whole numbers often make the very same move. Their single steps put a floor on the noise.
            steps = np.diff(means[:, n_iterations // 2 - 1 :])
            by_chance = critical * max(moves.std(ddof=1), steps.std(ddof=1) / 2) / np.sqrt(n_chains)
            if abs(moves.mean()) > max(by_chance, _HARMLESS_DRIFT * means[:, -1].std(ddof=1), 1e-9):
                names.append(name)
        return names
