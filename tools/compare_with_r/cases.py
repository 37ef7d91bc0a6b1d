"""A case is one table and one analysis of it, written for both sides.

To add a kind, write a function in kinds/ that takes a `Draw` and returns an `Analysis`, and mark it with `@kind`.
"""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from awkward import awkward_table


class Draw:
    """A case's data, and the source of its random choices."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.data = awkward_table(rng)

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)


@dataclass(frozen=True)
class Analysis:
    """`lineal` returns a result, a frame or a dict. `r` sees the data as `d` and returns a list of columns.

    Every column that R returns is compared. `tolerance` is relative, and grows with the condition number that the R
    code reports through `fitted_model`. `absolute` is for columns that R knows only to a fixed number of decimals.
    """

    lineal: Callable[[], Any]
    r: str
    tolerance: float = 1e-9
    absolute: dict[str, float] = field(default_factory=dict)


KINDS: dict[str, Callable[[Draw], Analysis]] = {}


def kind(function: Callable[[Draw], Analysis]) -> Callable[[Draw], Analysis]:
    KINDS[function.__name__] = function
    return function


@dataclass(frozen=True)
class Case:
    kind: str
    name: str
    data: pd.DataFrame
    analysis: Analysis

    @classmethod
    def drawn(cls, kind: str, seed: int, number: int) -> Self:
        """A case depends on its name alone, so that new kinds leave the old cases as they were."""
        draw = Draw(np.random.default_rng([zlib.crc32(kind.encode()), seed, number]))
        analysis = KINDS[kind](draw)
        return cls(kind, f"{kind}:{seed}:{number}", draw.data, analysis)


def to_r(value: Any) -> str:
    """A Python constant or list as R source."""
    if isinstance(value, list | tuple):
        return f"c({', '.join(map(to_r, value))})"
    return str(value).upper() if isinstance(value, bool) else json.dumps(value)
