"""Each term's hypothesis under Types I, II and III, as contrasts on the coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar, get_args

import numpy as np

from lineal.errors import LinealError, listing, require_choice
from lineal.formula.design import Design
from lineal.formula.labels import named_term
from lineal.models.core.capabilities import LikelihoodRatios, SumsOfSquares
from lineal.models.core.fit import FormulaFit
from lineal.models.core.information import Information
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.protocol import ModelProtocol
from lineal.models.core.residuals import WorkingModel
from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.linalg.triangular import independent_columns, orthogonal_complement, orthonormal_basis
from lineal.options import chosen, refuse_unused
from lineal.prose import console_only, either, say

AnyFit = TypeVar("AnyFit", bound=FormulaFit)
TestType: TypeAlias = Literal[1, 2, 3, "I", "II", "III"]
Coding: TypeAlias = Literal["sum", "model"]
TYPE_NAMES = {1: "I", 2: "II", 3: "III"}


def checked_type(test_type: TestType, coding: Coding) -> int:
    kind = chosen("type", test_type, list(TYPE_NAMES), {name: number for number, name in TYPE_NAMES.items()})
    require_choice("coding", coding, get_args(Coding))
    refuse_unused("only Type III tests depend on the contrasts", coding=kind != 3 and coding != "sum")
    return kind


def type_note(kind: int, coding: Coding, design: Design) -> str:
    if kind == 1:
        advice = console_only("; type=2 does not depend on it")
        return say("Each term is adjusted for those above it, so the order matters{}.", advice)
    if kind == 2:
        return "Each term is adjusted for all others that do not contain it."
    contrasts = "the model's own contrasts" if coding == "model" else "sum-to-zero contrasts"
    note = f"Each term is adjusted for all others, under {contrasts}."
    has_interactions = any(len(term) > 1 for term in design.terms.terms)
    if has_interactions and len(design.codings) < len(design.terms.predictors):
        note += " A term inside an interaction with a numeric variable is tested where that variable is 0."
    return note


@dataclass(frozen=True)
class TermColumns:
    """A term's coefficients, and the positions in the list of terms of the interactions that contain it."""

    label: str
    columns: Array
    containing: list[int]


def terms_of_design(design: Design) -> list[TermColumns]:
    return [
        TermColumns(label, np.array(columns), design.terms.containing(index))
        for index, (label, columns) in enumerate(zip(design.terms.labels, design.term_columns, strict=True))
    ]


def terms_of_predictors(predictors: Sequence[LinearPredictor]) -> list[TermColumns]:
    """A term is tested once in each component of a model, over all that component's predictors."""
    terms: list[TermColumns] = []
    for component in dict.fromkeys(predictor.component for predictor in predictors):
        members = [predictor for predictor in predictors if predictor.component == component]
        start = len(terms)
        for term in terms_of_design(members[0].design):
            label = f"{component}: {term.label}" if component else term.label
            columns = np.array(sorted({j for predictor in members for j in predictor.columns[term.columns].tolist()}))
            terms.append(TermColumns(label, columns, [start + index for index in term.containing]))
    return terms


def term_names(fit: ModelProtocol) -> list[str]:
    """Name the terms of `terms_of_predictors`, for the console and for a paper."""
    designs = {predictor.component: predictor.design for predictor in fit.predictors}
    names: list[str] = []
    for component, design in designs.items():
        own = [named_term(term, fit.problem.frame.labels) for term in design.terms.terms]
        opening = either(f"{component}: ", f"{component.capitalize()} part: ")
        names += [opening + name for name in own] if component else own
    return names


def left_out_terms(terms: Sequence[TermColumns], index: int, kind: int) -> list[int]:
    """Return the terms that one term's test is not adjusted for."""
    if kind == 1:
        return list(range(index + 1, len(terms)))
    return terms[index].containing if kind == 2 else []


def columns_of(terms: Sequence[TermColumns], indices: Sequence[int]) -> Array:
    return np.concatenate([np.zeros(0, int), *(terms[index].columns for index in indices)])


def term_contrasts(
    information: Information, terms: Sequence[TermColumns], kind: int, robust_root: Array | None = None
) -> list[Array]:
    """Return each term's hypothesis, as a matrix with a row for each of its degrees of freedom.

    Type II tests what is uncorrelated with the interactions that contain the term. As in car, that is judged under
    the robust covariance, if the root of one is given.
    """
    if kind == 1:
        return _sequential(information, terms)
    root = information.inverse if robust_root is None else robust_root
    hypotheses = []
    for index, term in enumerate(terms):
        own, above = _own_and_above(information, term.columns, columns_of(terms, left_out_terms(terms, index, kind)))
        hypotheses.append(_uncorrelated_part(own, above, root))
    return hypotheses


def against_first_levels(design: Design, hypotheses: Sequence[Array]) -> list[Array]:
    """Restate each term's Type III hypothesis by differences from its factors' first levels.

    The hypothesis is the same. But Satterthwaite's joint df depend a little on how it is written, and this way, which
    is lmerTest's, does not change with the contrasts.
    """
    restated = []
    for term, flags, suffixes, contrasts in zip(
        design.terms.terms, design.uses_contrasts, design.suffixes, hypotheses, strict=True
    ):
        change: Array = np.ones((1, 1))
        for variable, has_contrasts, columns in zip(term, flags, suffixes, strict=True):
            differences = np.eye(len(columns))
            coding = design.codings.get(variable)
            if coding is not None and has_contrasts and len(columns) == len(coding.levels) - 1:
                differences = (coding.matrix[:, 1:] - coding.matrix[:, :1]).T
            change = np.kron(differences, change)
        restated.append(change @ contrasts if len(change) == len(contrasts) else contrasts)
    return restated


def _sequential(information: Information, terms: Sequence[TermColumns]) -> list[Array]:
    """With the coefficients in the order of the terms, each term's hypothesis is its rows of the information's root."""
    in_terms = columns_of(terms, range(len(terms)))
    order = np.concatenate([np.setdiff1d(np.arange(len(information.aliased)), in_terms), in_terms])
    order = order[~information.aliased[order]]
    root = information.root
    if (np.diff(order) < 0).any():
        root = orthonormal_basis(root[:, order]).T @ root
    return [root[np.isin(order, term.columns)] for term in terms]


def _own_and_above(information: Information, own: Array, above: Array) -> tuple[Array, Array]:
    """Return the hypotheses of some coefficients and of others above them, made estimable if any are aliased."""
    count = len(information.aliased)
    if information.is_full_rank:
        return _unit_rows(own, count), _unit_rows(above, count)
    others = np.setdiff1d(np.arange(count), np.concatenate([own, above]))
    order = np.concatenate([others, own])
    kept = independent_columns(information.root[:, order], information.floors[order])
    basis = orthonormal_basis(information.root[:, order[kept]])
    return basis[:, kept >= len(others)].T @ information.root, orthogonal_complement(basis).T @ information.root


def _unit_rows(columns: Array, count: int) -> Array:
    rows = np.zeros((len(columns), count))
    rows[np.arange(len(columns)), columns] = 1
    return rows


def _uncorrelated_part(own: Array, above: Array, root: Array) -> Array:
    """Take from some contrasts their regression on others, under the covariance root @ root'."""
    if not len(above) or not len(own):
        return own
    spread_above = (above @ root).T
    lengths = column_norms(spread_above)
    lengths[lengths == 0] = 1
    slopes = np.linalg.lstsq(spread_above / lengths, (own @ root).T)[0] / lengths[:, None]
    return np.asarray(own - slopes.T @ above)


def term_effects(squares: SumsOfSquares, design: Design, kind: int) -> list[Array]:
    """Return the orthonormal effects that each term's hypothesis tests in a least-squares fit."""
    if kind == 1:
        return [squares.sequential_effects(columns) for columns in design.term_columns]
    information = Information.of_solution(squares.solution)
    terms = terms_of_design(design)
    effects = []
    for index, term in enumerate(terms):
        own, above = _own_and_above(information, term.columns, columns_of(terms, left_out_terms(terms, index, kind)))
        # Orthonormalising in this order leaves, for the term's own contrasts, what is uncorrelated with those above.
        effects.append(squares.effects_of(np.concatenate([above, own]))[len(above) :])
    return effects


def require_unaliased(aliased: Array, terms: Sequence[TermColumns]) -> None:
    labels = [term.label for term in terms if aliased[term.columns].any()]
    if labels:
        raise LinealError(
            f"Type III tests are not defined, as {listing(labels)} has aliased coefficients (an empty cell or a "
            "redundant column). Use type=2, or drop that term."
        )


def summing_to_zero(fit: AnyFit) -> AnyFit:
    """Return the fit under contrasts that sum to zero, on which Type III hypotheses are read."""
    design = fit.problem.design
    if not any(map(_depends_on_contrasts, design.parts)):
        return fit
    recoded = fit.refit(fit.problem.with_design(design.summing_to_zero()))
    if not all(map(_has_every_margin, design.parts)) and not _fit_alike(fit, recoded):
        raise LinealError(
            "This model changes with its contrasts, as an interaction lacks some of its lower-order terms. "
            "Add those, or use coding='model'."
        )
    return recoded


def _depends_on_contrasts(design: Design) -> bool:
    in_interactions = {variable for term in design.terms.terms if len(term) > 1 for variable in term}
    return bool(design.codings) and not (design.terms.intercept and in_interactions.isdisjoint(design.codings))


def _has_every_margin(design: Design) -> bool:
    """Say whether each term, without any factor that has contrasts in it, is a term too."""
    present = {frozenset(term) for term in design.terms.terms}
    if design.terms.intercept:
        present.add(frozenset())
    for term, flags in zip(design.terms.terms, design.uses_contrasts, strict=True):
        for variable, has_contrasts in zip(term, flags, strict=True):
            if has_contrasts and variable in design.codings and frozenset(term) - {variable} not in present:
                return False
    return True


def _fit_alike(first: FormulaFit, second: FormulaFit) -> bool:
    """Say whether two fits are known to have the same rank and deviance."""
    found = []
    for fit in (first, second):
        if working := fit.capability(WorkingModel):
            found.append((working.solution, working.deviance))
        elif squares := fit.capability(SumsOfSquares):
            found.append((squares.solution, float(squares.solution.rss.sum())))
        else:
            return _equally_likely(first, second)
    (solution, deviance), (other_solution, other_deviance) = found
    rounding = 1e-20 * np.sum(solution.effects**2)
    return solution.rank == other_solution.rank and bool(np.isclose(deviance, other_deviance, 1e-6, rounding))


def _equally_likely(first: FormulaFit, second: FormulaFit) -> bool:
    one, other = (fit.capability(LikelihoodRatios) for fit in (first, second))
    return one is not None and other is not None and bool(np.isclose(one.objective, other.objective, 1e-9))
