"""The passes that reduce a linear mixed model's rows, loaded or streamed, to each group's cross-products."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from lineal.data.columns import Factor
from lineal.data.labels import sort_key
from lineal.errors import LinealError
from lineal.formula.random_design import GroupingDesign, Groups
from lineal.models.core.observed import with_responses
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.linear.solving import least_squares
from lineal.models.mixed.random_part import RandomPart, effect_columns, groups_in, random_designs
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.least_squares import Solution
from lineal.numerics.linalg.triangular import triangular_factor
from lineal.numerics.mixed.deviance import Criterion
from lineal.numerics.mixed.factor import CrossProducts
from lineal.numerics.mixed.factor_kernels import add_products
from lineal.numerics.mixed.structure import Grouping, Structure
from lineal.numerics.runtime.parallel import in_parallel, one_blas_thread, spans

_SPAN_CELLS = 100_000
_ROWS_PER_EFFECT = 10
_LEAST_BLOCK_ROWS = 100_000
_MOST_BLOCKS = 8
_EXACT_FIT = 1e-13


@dataclass(frozen=True, eq=False)
class GroupSummary:
    """A summary serves the fit by REML and by ML alike.

    Attributes:
        part: The groupings.
        solution: The fit by least squares, without random effects.
        basis: The matrix that takes the shifted [1 X y] to [Q e], as `Criterion` has them.
        products: Z'WZ.
        on_columns: Z'W[Q e].
        gram: [Q e]'W[Q e].
        n: The number of rows that have weight.
        log_weights: The sum of the logarithms of their weights.
    """

    part: RandomPart
    solution: Solution
    basis: Array
    products: CrossProducts
    on_columns: Array
    gram: Array
    n: int
    log_weights: float

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """Summarise a problem, and refuse one whose variances cannot be estimated."""
        if isinstance(problem, LoadedProblem):
            part = RandomPart.of(problem)
            summary = cls.of_response(problem, part, CrossProducts.of_rows(part.layout, _floats(problem.weights)))
        else:
            summary = cls._of_stream(problem)
        for design, count in zip(summary.part.designs, summary.products.groups_with_weight(), strict=True):
            if count >= summary.n:
                raise LinealError(
                    f"'{design.name}' has a different level in each of the {summary.n:,} rows, so its variance cannot "
                    "be told from the residual. After the bar, name groups that have several rows."
                )
        with one_blas_thread:
            summary.part.refuse_unidentified(summary.products, summary.on_columns[:, :-1], summary.on_columns[:, -1])
        return summary

    @classmethod
    def of_response(cls, problem: LoadedProblem, part: RandomPart, products: CrossProducts) -> Self:
        """Summarise a problem whose random part is known."""
        solution, basis = _least_squares_basis(problem)
        on_columns, gram = _column_products(problem, part.structure, basis, solution.summary.shift)
        return cls(part, solution, basis, products, on_columns, gram, problem.n, problem.log_weights)

    @classmethod
    def _of_stream(cls, problem: Problem) -> Self:
        design, *others = random_designs(problem)
        if others:
            problem.loaded("A mixed model with several grouping factors")
        transform = _streamed_transform(problem, design)
        solution, basis = _least_squares_basis(problem)
        work = partial(_sums_of_part, design, transform, basis, solution.summary.shift)
        keys, sums, gram = _merged(problem.each(work))

        width = len(transform)
        codes = np.arange(len(keys))
        members = tuple(Factor(codes, levels) for levels in zip(*keys, strict=True))
        grouping = Grouping(codes, len(keys), np.empty((width, 0)), transform, tuple(design.blocks))
        part = RandomPart([design], [Groups(codes, members)], Structure([grouping]))
        part.refuse_unusable()
        products = CrossProducts(part.layout, [np.ascontiguousarray(sums[:, :, :width])])
        on_columns = np.ascontiguousarray(sums[:, :, width:]).reshape(grouping.size, -1)
        return cls(part, solution, basis, products, on_columns, gram, problem.n, problem.log_weights)

    @property
    def residual_length(self) -> float:
        """The length of the least-squares residuals, which is the unit of e."""
        return abs(float(self.solution.residual_root[0, 0]))

    def criterion(self, *, is_restricted: bool) -> Criterion:
        return Criterion(self.products, self.on_columns, self.gram, self.n, is_restricted)

    def log_lik(self, criterion: Criterion, deviance: float) -> float:
        """Return the log-likelihood, by restoring to a criterion's deviance the terms that it omits."""
        deviance += criterion.df * (1 + math.log(2 * math.pi * self.residual_length**2 / criterion.df))
        deviance -= self.log_weights
        if criterion.is_restricted:
            deviance += 2 * float(np.log(np.abs(self.solution.factor.diagonal())).sum())
        return -deviance / 2


def _floats(weights: Array | None) -> Array | None:
    return None if weights is None else np.ascontiguousarray(weights, float)


def _least_squares_basis(problem: Problem) -> tuple[Solution, Array]:
    solution = least_squares(problem)
    if len(solution.responses) > 1:
        raise LinealError(
            "lmer takes one response. Fit each in turn, or stack them as rows with a factor to say which."
        )
    length = abs(solution.residual_root[0, 0])
    if problem.n <= solution.rank or length <= _EXACT_FIT * np.linalg.norm(solution.summary.root[:, -1]):
        raise LinealError(
            "The fixed effects fit the response exactly, or it is constant, so no variance is left to divide among "
            "groups. Check the response, or use fewer terms."
        )
    whitener = solution.whitener(problem.width + 1)
    whitener[0] += solution.summary.shift @ whitener
    residual = -solution.shifted_fit()
    residual[-1] = 1
    return solution, np.hstack([whitener, residual / length])


def _column_products(problem: LoadedProblem, structure: Structure, basis: Array, shift: Array) -> tuple[Array, Array]:
    """Return Z'W[Q e] and [Q e]'W[Q e], by one pass in which the columns exist only a span at a time."""
    multiply = with_responses(problem).multiplier(basis, shift)
    all_weights = _floats(problem.weights)
    count = basis.shape[1]

    def sums_of(block: Sequence[slice]) -> tuple[Array, Array]:
        on_columns = np.zeros((structure.size, count))
        gram = np.zeros((count, count))
        for span in block:
            columns = multiply(span, None)
            weighted = columns if all_weights is None else columns * all_weights[span]
            gram += np.dot(weighted, columns.T)
            for grouping, sums in zip(structure.groupings, structure.split(on_columns), strict=True):
                effects = np.ascontiguousarray(grouping.effects[:, span])
                add_products(grouping.codes[span], effects, weighted, None, sums)
        return on_columns, gram

    # Each thread's block of spans has sums of its own, so a block has many more rows than there are effects.
    all_spans = spans(problem.n_rows, max(_SPAN_CELLS // count, 1024))
    n_blocks = min(max(problem.n_rows // max(_ROWS_PER_EFFECT * structure.size, _LEAST_BLOCK_ROWS), 1), _MOST_BLOCKS)
    blocks = [all_spans[each] for each in spans(len(all_spans), math.ceil(len(all_spans) / n_blocks))]
    with one_blas_thread:
        on_columns, grams = zip(*in_parallel(sums_of, blocks), strict=True)
    return np.asarray(sum(on_columns)), np.asarray(sum(grams))


def _root_of_part(design: GroupingDesign, part: LoadedProblem) -> Array:
    return triangular_factor(effect_columns(part, design).T)


def _streamed_transform(problem: Problem, design: GroupingDesign) -> Array:
    """Standardise the effects by their triangular factor, whose few rows have the cross-products of them all."""
    root = triangular_factor(np.vstack(list(problem.each(partial(_root_of_part, design)))))
    columns = np.ascontiguousarray(root.T) * math.sqrt(len(root) / problem.n_rows)
    return Grouping.of_columns(np.zeros(len(root), np.intp), 1, columns, design.blocks).transform


def _sums_of_part(
    design: GroupingDesign, transform: Array, basis: Array, shift: Array, part: LoadedProblem
) -> tuple[list[tuple[str, ...]], Array, Array]:
    """Return a part's groups, each one's Z'W[Z Q e], and the part's [Q e]'W[Q e]."""
    groups = groups_in(part, design)
    effects = transform.T @ effect_columns(part, design)
    grouping = Grouping(groups.codes.astype(np.intp), len(groups), effects, transform, tuple(design.blocks))
    own = np.zeros((len(groups), len(effects), len(effects)))
    add_products(grouping.codes, effects, effects, _floats(part.weights), own)
    on_columns, gram = _column_products(part, Structure([grouping]), basis, shift)
    return groups.keys, np.concatenate([own, on_columns.reshape(*own.shape[:2], -1)], axis=2), gram


def _merged(parts: Iterable[tuple[list[tuple[str, ...]], Array, Array]]) -> tuple[list[tuple[str, ...]], Array, Array]:
    """Add up the parts' sums group by group, and put the groups in order."""
    positions: dict[tuple[str, ...], int] = {}
    totals = np.zeros(0)
    grams = []
    for keys, sums, gram in parts:
        places = [positions.setdefault(key, len(positions)) for key in keys]
        if len(positions) > len(totals):
            room = np.zeros((2 * len(positions), *sums.shape[1:]))
            room[: len(totals)] = totals.reshape(-1, *sums.shape[1:])
            totals = room
        totals[places] += sums
        grams.append(gram)
    ordered = sorted(positions, key=lambda key: [_level_order(level) for level in key])
    return ordered, totals[[positions[key] for key in ordered]], np.sum(grams, axis=0)


def _level_order(level: str) -> tuple[float, object]:
    """Whole numbers go by their values, and before any words."""
    return (int(level) if level.removeprefix("-").isdecimal() else math.inf), sort_key(level)
