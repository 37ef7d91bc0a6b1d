"""The coefficients of some fits in one table, above their figures of fit."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, TypeAlias

import pandas as pd

from lineal.analysis.inference.standardize import basis_coefficients, standardised_note, standardize
from lineal.analysis.requirements import require_fit, require_model
from lineal.display import apa
from lineal.display.blocks import FooterRow, Table
from lineal.display.columns import Column, Meaning, Numbers, Precision, Stub, Stubs, intervals
from lineal.formula.contrasts import Coding
from lineal.models.core.capabilities import CoefficientList, RefitByML
from lineal.models.core.model import Model
from lineal.models.core.random_effects import RandomEffects
from lineal.models.core.wording import (
    coefficient_stubs,
    exponentiated,
    intercept_names,
    ratio_heading,
    shared_ratio,
    threshold_names,
)
from lineal.prose import capitalised, either, paper_only, paper_string, say, series

Uncertainty: TypeAlias = Literal["se", "interval"]

_ONE_DECIMAL = partial(apa.fixed, decimals=1)
_INDEX = partial(apa.bounded, decimals=3)
_FIT_ROWS: dict[str, tuple[str, Callable[[float], str]]] = {
    "n": (say("N"), "{:,}".format),
    "n_subjects": ("Subjects", "{:,}".format),
    "r_squared": (say("R²"), _INDEX),
    "adj_r_squared": (say("Adjusted R²"), _INDEX),
    "r2_nagelkerke": (say("Nagelkerke R²"), _INDEX),
    "r2_marginal": (say("Marginal R²"), _INDEX),
    "r2_conditional": (say("Conditional R²"), _INDEX),
    "icc": ("ICC", _INDEX),
    "chisq": ("χ²", apa.value),
    "df_model": (say("df"), "{:,}".format),
    "cfi": ("CFI", _INDEX),
    "rmsea": ("RMSEA", _INDEX),
    "srmr": ("SRMR", _INDEX),
    "aic": ("AIC", _ONE_DECIMAL),
    "bic": ("BIC", _ONE_DECIMAL),
}


class ModelCoefficients(CoefficientList):
    """The column of any model that implements the protocol."""

    def __init__(self, fit: Model) -> None:
        self._fit = fit
        self.name = fit.problem.formulas
        self.title = fit.title
        self.response_label = fit.problem.response_label
        self.ratio = shared_ratio(fit)
        self.can_standardise = not fit.problem.is_streamed
        self.without_beta = basis_coefficients(fit)
        self.intercepts = intercept_names(fit)
        self.thresholds = threshold_names(fit)

    def rows(self, level: float, *, standardized: bool) -> pd.DataFrame:
        rows = standardize(self._fit, level=level).tidy() if standardized else self._fit.tidy(level=level)
        return rows.assign(term=self._fit.estimates.names)  # Several predictors may have terms of one name.

    def stubs(self, labels: Mapping[str, str]) -> list[Stub]:
        return coefficient_stubs(self._fit, labels)

    @cached_property
    def baselines(self) -> Mapping[str, Hashable]:
        names = self._fit.estimates.names
        found: dict[str, Hashable] = {}
        for predictor in self._fit.predictors:
            design = predictor.design
            outcomes = "" if predictor.has_threshold else str(predictor.name)
            found |= {names[j]: (outcomes,) for j in predictor.columns}
            for term, suffixes, columns in zip(design.terms.terms, design.suffixes, design.term_columns, strict=True):
                coded = [(node, ends) for node, ends in zip(term, suffixes, strict=True) if node in design.codings]
                levels = [_baseline(design.codings[node], ends) for node, ends in coded]
                found |= {names[predictor.columns[j]]: (outcomes, *levels) for j in columns}
        return found

    @property
    def statistics(self) -> Mapping[str, Any]:
        return self._fit.statistics

    @property
    def notes(self) -> list[str]:
        return self._fit.notes

    @cached_property
    def criteria_by_ml(self) -> Mapping[str, float]:
        by_ml = self._fit.capability(RefitByML)
        if by_ml is None:
            return {}
        figures = by_ml.refit().statistics
        return {key: figures[key] for key in ("aic", "bic")}

    @property
    def random_figures(self) -> Sequence[tuple[str, str]]:
        random = self._fit.capability(RandomEffects)
        return () if random is None else random.figures

    @property
    def standardised_note(self) -> str:
        return standardised_note(self._fit)


def _baseline(coding: Coding, suffixes: Sequence[str]) -> Hashable:
    """Return what a factor's columns are measured against: its reference, or else its contrasts among its levels."""
    if coding.given is not None:
        weights = [frozenset(zip(coding.levels, each.tolist(), strict=True)) for each in coding.given.values()]
        return frozenset(zip(suffixes, weights, strict=False))
    if coding.scheme in ("treatment", "SAS") or len(suffixes) == len(coding.levels):
        return frozenset(coding.levels) - set(suffixes)
    return coding.scheme, coding.levels


def coefficient_list(given: object, analysis: str) -> CoefficientList:
    own = require_fit(given, analysis).capability(CoefficientList)
    return own or ModelCoefficients(require_model(given, analysis))


@dataclass(frozen=True)
class Layout:
    """The options of `table`. A layout that `is_full` has b, SE, β, the interval and p."""

    is_full: bool = False
    uncertainty: Uncertainty = "se"
    stars: bool = True
    standardized: bool = False
    exponentiate: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    digits: int | None = None
    level: float = 0.95
    are_steps: bool = False  # The steps of a hierarchy share the last one's notes.


class SideBySide(NamedTuple):
    """Some fits in one table.

    Attributes:
        table: The table.
        rows: Each fit's rows, with any ratios taken.
        starts: The position of each fit's first column.
        stubs: The table's rows, each under a name of its own.
        places: For each fit, the name of the row that each of its terms is in.
    """

    table: Table
    rows: list[pd.DataFrame]
    starts: list[int]
    stubs: list[Stub]
    places: list[dict[str, str]]


def side_by_side(fits: Sequence[CoefficientList], names: Sequence[str], layout: Layout) -> SideBySide:
    by_fit = [fit.rows(layout.level, standardized=layout.standardized) for fit in fits]
    if layout.exponentiate and not layout.is_full:
        by_fit = [_without_thresholds(rows, fit) for fit, rows in zip(fits, by_fit, strict=True)]
    stubs, places = _stubs(fits, by_fit, layout.labels)
    repeats = Counter(map(_flat_name, stubs))
    in_console = [stub._replace(name=_flat_name(stub, with_reference=repeats[_flat_name(stub)] > 1)) for stub in stubs]
    columns: list[Column] = [Stubs(paper_only("Predictor"), in_console)]
    starts = []
    for fit, name, rows, own in zip(fits, names, by_fit, places, strict=True):
        term_in = {place: term for term, place in own.items()}
        terms = [term_in.get(stub.name) for stub in stubs]
        starts.append(len(columns))
        columns += [replace(column, spanner=name) for column in _FitColumns(fit, rows, terms, layout).all()]

    if layout.exponentiate:
        by_fit = [
            _as_ratios(_without_thresholds(rows, fit)) if fit.ratio else rows
            for fit, rows in zip(fits, by_fit, strict=True)
        ]
    notes = _notes(fits[-1:], names[-1:], layout) if layout.are_steps else _notes(fits, names, layout)
    table = Table(columns, "", notes, _figures_of_fit(fits, starts), is_rounded=True)
    return SideBySide(table, by_fit, starts, stubs, places)


def _flat_name(stub: Stub, *, with_reference: bool = False) -> str:
    if with_reference and stub.reference:
        return f"{stub.group} [{stub.label} vs. {stub.reference}]"
    if stub.name == "(Intercept)" and stub.label == "Intercept":
        return stub.name
    return f"{stub.group} [{stub.label}]" if stub.group else str(stub.label)


def _stubs(
    fits: Sequence[CoefficientList], by_fit: Sequence[pd.DataFrame], labels: Mapping[str, str]
) -> tuple[list[Stub], list[dict[str, str]]]:
    """Return every fit's terms in order of first appearance, but with each group's rows together, and their places.

    Terms of one name that are measured against different references have rows of their own.
    """
    stubs: dict[str, Stub] = {}
    baselines: dict[str, list[Hashable]] = {}
    places = []
    for fit, rows in zip(fits, by_fit, strict=True):
        own = {stub.name: stub for stub in fit.stubs(labels)}
        place = {}
        for term in rows["term"].tolist():
            baseline = fit.baselines.get(term)
            seen = baselines.setdefault(term, [])
            if baseline is not None and baseline not in seen:
                seen.append(baseline)
            number = 0 if baseline is None else seen.index(baseline)
            place[term] = f"{term}\n{number}" if number else term
            stubs.setdefault(place[term], own[term]._replace(name=place[term]))
        places.append(place)
    groups: dict[tuple[str, str], list[Stub]] = {}
    for stub in stubs.values():
        groups.setdefault((stub.group, stub.reference) if stub.group else ("", stub.name), []).append(stub)
    return [stub for group in groups.values() for stub in group], places


def _without_thresholds(rows: pd.DataFrame, fit: CoefficientList) -> pd.DataFrame:
    """A threshold has no place among ratios."""
    return rows[~rows["term"].isin(fit.thresholds)] if fit.ratio and fit.thresholds else rows


def _as_ratios(rows: pd.DataFrame) -> pd.DataFrame:
    keys = [key for key in ("estimate", "conf_low", "conf_high") if key in rows]
    return rows.assign(**{key: exponentiated(rows[key].to_numpy()) for key in keys})


class _FitColumns:
    """One fit's columns. A term that the fit lacks is blank, and one that it cannot estimate has a dash."""

    def __init__(self, fit: CoefficientList, rows: pd.DataFrame, terms: list[str | None], layout: Layout) -> None:
        self._fit = fit
        self._terms = terms
        self._layout = layout
        self._rows = rows
        self._has_errors = "std_error" in rows
        self._symbol = "β" if layout.standardized else say("b")
        own_terms = set(rows["term"].tolist())
        self._is_in_fit = [term in own_terms for term in terms]
        self._p_values = self._values(rows, "p_value") if "p_value" in rows else None

    def _values(self, rows: pd.DataFrame, key: str) -> list[float]:
        by_term = dict(zip(rows["term"].tolist(), rows[key].tolist(), strict=True)) if key in rows else {}
        return [by_term.get(term, math.nan) for term in self._terms]

    def _estimates(self, heading: str, rows: pd.DataFrame, meaning: Meaning) -> tuple[Numbers, Numbers, Column]:
        """Return the columns of the estimates, of their errors and of their intervals."""
        layout = self._layout
        values = [self._values(rows, key) for key in ("estimate", "std_error", "conf_low", "conf_high")]
        estimates, errors, lows, highs = values
        precision = Precision(estimates, errors, lows, highs)
        return (
            Numbers(heading, estimates, meaning, precision, layout.digits, marks_missing=self._is_in_fit),
            Numbers(say("SE"), errors, meaning, precision, layout.digits),
            intervals(lows, highs, layout.level, meaning, precision, layout.digits),
        )

    def all(self) -> list[Column]:
        return self._full() if self._layout.is_full else self._compact()

    def _compact(self) -> list[Column]:
        layout = self._layout
        is_ratio = layout.exponentiate and bool(self._fit.ratio)
        if is_ratio:
            estimate, error, interval = self._estimates(ratio_heading(self._fit.ratio), _as_ratios(self._rows), "ratio")
        else:
            estimate, error, interval = self._estimates(self._symbol, self._rows, "estimate")
        estimate = replace(estimate, p_values=self._p_values if layout.stars else None)
        if not self._has_errors:
            return [estimate]
        return [
            estimate,
            interval if is_ratio or layout.uncertainty == "interval" else replace(error, in_brackets=True),
        ]

    def _full(self) -> list[Column]:
        """Under a log or logit link, the ratio takes the place of β, and the interval is the ratio's."""
        estimate, error, interval = self._estimates(self._symbol, self._rows, "estimate")
        if not self._has_errors:
            return [estimate]
        columns: list[Column] = [estimate, error]
        if self._fit.ratio:
            ratios = _as_ratios(_without_thresholds(self._rows, self._fit))
            ratio, _, interval = self._estimates(ratio_heading(self._fit.ratio), ratios, "ratio")
            columns.append(replace(ratio, marks_missing=[term in set(ratios["term"]) for term in self._terms]))
        elif _has_beta(self._fit, self._layout):
            rows = self._fit.rows(self._layout.level, standardized=True)
            betas = self._values(rows[~rows["term"].isin([*self._fit.intercepts, *self._fit.without_beta])], "estimate")
            columns.append(Numbers("β", betas, "statistic", decimals=self._layout.digits))
        return [*columns, interval, Numbers(say("p"), self._p_values or [], "p")]


def _has_beta(fit: CoefficientList, layout: Layout) -> bool:
    """Say whether a fit has a column of β beside its column of b."""
    return layout.is_full and fit.can_standardise and not fit.ratio and not layout.standardized


def _figures_of_fit(fits: Sequence[CoefficientList], starts: list[int]) -> list[FooterRow]:
    statistics = [fit.statistics for fit in fits]
    if len(fits) > 1:  # Restricted likelihoods of different fixed effects are of different data.
        statistics = [{**fit.statistics, **fit.criteria_by_ml} for fit in fits]
    by_fit = [fit.random_figures for fit in fits]
    random: dict[str, dict[int, str]] = {label: {} for label, _ in max(by_fit, key=len)}  # The fullest gives the order.
    for start, figures_of_fit in zip(starts, by_fit, strict=True):
        for label, cell in figures_of_fit:
            random.setdefault(label, {})[start] = cell
    rows = [FooterRow(label, cells) for label, cells in random.items()]
    for key, (label, write) in _FIT_ROWS.items():
        values = {start: figures.get(key, math.nan) for start, figures in zip(starts, statistics, strict=True)}
        if cells := {start: write(value) for start, value in values.items() if not math.isnan(value)}:
            rows.append(FooterRow(label, cells))
    return rows


def _notes(fits: Sequence[CoefficientList], names: Sequence[str], layout: Layout) -> list[str]:
    """A note that holds for only some of the models names them."""
    has_several_responses = len({fit.response_label for fit in fits}) > 1
    has_several_kinds = len({fit.title for fit in fits}) > 1
    holders: dict[tuple[str, str], tuple[str, list[str]]] = {}
    for name, fit in zip(names, fits, strict=True):
        own = list(fit.notes)
        if layout.standardized or _has_beta(fit, layout):
            own.insert(0, fit.standardised_note)
        if layout.is_full:
            own.insert(0, say("The interval is that of {}.", f"the {fit.ratio}" if fit.ratio else say("b")))
        if has_several_responses and fit.response_label:
            own.insert(0, say("The response is {}.", fit.response_label))
        if has_several_kinds:
            own.insert(0, say("{}.", capitalised(say(fit.title))))
        for note in own:
            holders.setdefault((note, paper_string(note)), (note, []))[1].append(name)

    notes = [note if len(held) == len(fits) else _only_of(held, note) for note, held in holders.values()]
    if len(fits) > 1 and any(fit.criteria_by_ml for fit in fits):
        notes.append("AIC and BIC are those of fits by ML, so that they can be compared.")
    if len({fit.statistics["n"] for fit in fits}) > 1:
        has_criteria = sum("aic" in fit.statistics for fit in fits) > 1
        consequence = ", so their AIC and BIC cannot be compared" if has_criteria else ""
        notes.append(f"The models use different rows{consequence}.")
    return notes


def _only_of(names: Sequence[str], note: str) -> str:
    """Say which fits a note is about, in those styles that have the note."""
    named = say("{}: {}", series(names), note)
    return either(named if note else "", named if paper_string(note) else "")
