"""Each term's hypothesis under Types I, II and III, as a subspace of the fit's orthonormal effects."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lineal.errors import LinealError, listing, require_choice
from lineal.models.core.fit import Fit
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.triangular import independent_columns, orthogonal_complement, orthonormal_basis

AnyFit = TypeVar("AnyFit", bound=Fit)

TYPE_NAMES = {1: "I", 2: "II", 3: "III"}
TYPE_MEANINGS = {
    1: "Each term is adjusted for those above it, so the order matters; type=2 does not depend on it.",
    2: "Each term is adjusted for all others that do not contain it.",
    3: "Each term is adjusted for all others",
}


@dataclass(frozen=True)
class Hypothesis:
    """`tested` spans what the term adds. `ignored` spans what the terms that contain it add after it (Type II)."""

    term: str
    tested: Array
    ignored: Array

    @property
    def df(self) -> int:
        return int(self.tested.shape[1])


def checked_type(type: int | str) -> int:
    kind = {name: number for number, name in TYPE_NAMES.items()}.get(str(type), type)
    require_choice("type", kind, TYPE_NAMES)
    return int(kind)


def type_note(kind: int, coding: str, fit: Fit) -> str:
    if kind != 3:
        return TYPE_MEANINGS[kind]
    interactions = any(len(term) > 1 for term in fit.problem.design.terms.terms)
    how = "the model's own contrasts" if coding == "model" else "sum-to-zero contrasts"
    at_zero = " A term inside an interaction with a numeric variable is tested where that variable is 0."
    numeric = interactions and len(fit.problem.design.codings) < len(fit.problem.design.terms.predictors)
    return f"{TYPE_MEANINGS[3]}, under {how}.{at_zero * numeric}"


def coded_for(fit: AnyFit, kind: int, coding: str) -> AnyFit:
    """The fit on which a type's hypotheses are to be read: for Type III, one whose contrasts sum to zero."""
    require_choice("coding", coding, ("sum", "model"))
    design, aliased = fit.problem.design, fit.solution.aliased
    if kind != 3:
        return fit
    if aliased.any():
        terms = [
            label for label, span in zip(design.terms.labels, design.term_columns, strict=True) if aliased[span].any()
        ]
        raise LinealError(
            f"Type III tests are not defined, as {listing(terms)} has aliased coefficients (an empty cell or a "
            "redundant column). Use type=2, or drop that term."
        )
    in_interactions = {variable for term in design.terms.terms if len(term) > 1 for variable in term}
    if (
        coding == "model"
        or not design.codings
        or (design.terms.intercept and in_interactions.isdisjoint(design.codings))
    ):
        return fit
    recoded = fit.refit(fit.problem.with_design(design.summing_to_zero()))
    before, after = (
        getattr(each, "deviance", np.linalg.norm(each.solution.residual_root) ** 2) for each in (fit, recoded)
    )
    if recoded.solution.aliased.any() or not np.isclose(
        before, after, rtol=1e-6, atol=1e-20 * np.sum(fit.solution.effects**2)
    ):
        raise LinealError(
            "This model changes with its contrasts, as an interaction lacks some of its lower-order terms. "
            "Add those, or use coding='model'."
        )
    return recoded


def term_hypotheses(fit: Fit, kind: int) -> list[Hypothesis]:
    solution, design = fit.solution, fit.problem.design
    nothing = np.zeros((solution.rank, 0))
    coordinates = solution.coordinates(solution.predictors) if kind == 2 and solution.aliased.any() else None
    hypotheses = []
    for index, (label, columns) in enumerate(zip(design.terms.labels, design.term_columns, strict=True)):
        above = [j for i in design.terms.containing(index) for j in design.term_columns[i]] if kind == 2 else []
        if kind == 1:
            first, last = solution.kept.searchsorted([columns.start, columns.stop])
            tested, ignored = np.eye(solution.rank, last - first, -first), nothing
        elif coordinates is None:
            # A row of R⁻¹ is orthogonal to every column but its own.
            basis = orthonormal_basis(solution.inverse[[*above, *columns]].T)
            tested, ignored = basis[:, len(above) :], basis[:, : len(above)]
        else:
            others = np.setdiff1d(np.arange(len(solution.predictors)), [*above, *columns])
            order = np.concatenate([others, columns])
            kept = independent_columns(coordinates[:, order], solution.floors[order])
            basis = orthonormal_basis(coordinates[:, order[kept]])
            tested, ignored = basis[:, kept >= len(others)], orthogonal_complement(basis)
        hypotheses.append(Hypothesis(label, tested, ignored))
    return hypotheses
