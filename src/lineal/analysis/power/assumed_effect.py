"""The coefficients that a simulation tests, and the values that it takes to be true."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from lineal.analysis.inference.term_tests import term_names, terms_of_predictors
from lineal.analysis.power.quantities import checked_number
from lineal.errors import LinealError, counted, listing, suggestion
from lineal.models.core.model import Model
from lineal.models.core.wording import coefficient_stubs
from lineal.numerics.arrays import Array
from lineal.prose import say


@dataclass(frozen=True, eq=False)
class AssumedEffect:
    """A term, or one of its coefficients, with the true values of the model's coefficients.

    Attributes:
        term: Its name as the user gave it.
        label: Its name for a paper.
        columns: The positions of the coefficients that are tested.
        labels: Their names for a paper.
        coef: All the true coefficients.
        notes: What a reader must know of the test and of those values.
    """

    term: str
    label: str
    columns: Array
    labels: list[str]
    coef: Array
    notes: list[str]

    @property
    def values(self) -> Array:
        return np.asarray(self.coef[self.columns])

    @classmethod
    def of(cls, fit: Model, term: str | None, effect: Any, matrix: Array) -> Self:
        """Find a term, and give it the `effect` or else its estimate. `matrix` has a column for each coefficient."""
        estimates = fit.estimates
        terms = terms_of_predictors(fit.predictors)
        names = term_names(fit)
        stubs = coefficient_stubs(fit)
        whole = {each.label: (index, each.columns) for index, each in enumerate(terms)}
        single = {estimates.names[j]: (index, np.array([j])) for index, each in enumerate(terms) for j in each.columns}
        known = whole | single
        if not isinstance(term, str):
            raise LinealError(f"Name the term whose power to simulate: {listing(whole) or 'this model has none'}.")
        if term not in known:
            raise LinealError(f"The model has no term or coefficient '{term}'. {suggestion(term, known)}")
        index, columns = known[term]
        if estimates.rank < len(estimates.coef):
            raise LinealError(
                f"power needs every coefficient, but {listing(estimates.aliased_names)} cannot be estimated. Refit "
                "without what is aliased."
            )

        coef = estimates.coef.copy()
        notes: list[str] = []
        if effect is not None:
            coef[columns] = _checked_values(effect, term, [estimates.names[j] for j in columns])
            beneath = [j for each in terms if index in each.containing for j in each.columns]
            if fit.problem.design.terms.intercept:
                beneath.append(0)
            if beneath and _is_slope(fit, index, matrix[:, columns]):
                # A slope turns about the centre of the data. About zero, it would move a glm's outcome rate too.
                change = matrix @ (coef - estimates.coef)
                coef[beneath] -= np.linalg.lstsq(matrix[:, beneath], change)[0]
                if fit.predictors[0].scale.is_link:
                    notes.append("The slope was changed about the centre of the data, so the typical outcome is kept.")
        if terms[index].containing:
            notes.append(
                say(
                    "As {} is part of an interaction, it is tested where the other variables in that are at 0 or at "
                    "their reference levels.",
                    names[index],
                )
            )
        labels = [stubs[j].in_full for j in columns]
        return cls(term, labels[0] if len(columns) == 1 else names[index], columns, labels, coef, notes)


def _is_slope(fit: Model, index: int, columns: Array) -> bool:
    """Say whether a term has a numeric variable that is more than an indicator."""
    design = fit.problem.design
    has_numbers = any(variable not in design.codings for variable in design.terms.terms[index])
    return has_numbers and not np.isin(columns, (0, 1)).all()


def _checked_values(effect: Any, term: str, names: list[str]) -> list[float]:
    if isinstance(effect, Mapping | pd.Series):
        by_name = dict(effect.items())
        values = [by_name[name] for name in names] if by_name.keys() == set(names) else []
    else:
        values = list(effect) if np.ndim(effect) else [effect]
    if len(values) != len(names):
        raise LinealError(
            f"'{term}' has {counted(len(names), 'coefficient')}: {listing(names)}. Give effect= a value for each, in "
            "that order or by name."
        )
    return [checked_number("effect", value) for value in values]
