"""`repeated_anova`: analysis of variance with factors that vary within subjects."""

from collections.abc import Mapping
from typing import get_args

from lineal.data.inputs import Data
from lineal.errors import LinealError, listing, suggestion, warn, warnings_noted
from lineal.formula.design import factors_named
from lineal.formula.parse import parse_formula
from lineal.formula.syntax import Formula, Node
from lineal.formula.terms import Term
from lineal.models.core.building import PerRow
from lineal.models.repeated.error_term import split_error_term
from lineal.models.repeated.layout import Layout
from lineal.models.repeated.measurements import Measurements, Within, long_measurements, wide_measurements
from lineal.models.repeated.repeated_fit import RepeatedAnova
from lineal.models.repeated.strata import Correction, Stratum, type_three_tests
from lineal.models.repeated.wording import incomplete_note, unidentified_note
from lineal.numerics.runtime.parallel import one_blas_thread
from lineal.options import Names, as_list, chosen, refuse_unused


def repeated_anova(
    formula: str,
    data: Data,
    *,
    subject: str | None = None,
    within: Within | None = None,
    measure: str | None = None,
    correction: Correction = "gg",
    observed: Names = None,
    subset: PerRow = None,
) -> RepeatedAnova:
    """Test factors that vary within subjects, with any between-subject factors and covariates, as R's afex does.

    With a row for each measurement, name the `subject` column, or write Error(id/time). The data tell which variables
    vary within subjects. With a row for each subject, write "cbind(pre, post) ~ group" and name what the columns differ
    in, as within="time". For several factors, give a dict of their levels, with the last varying fastest along the
    columns. `measure` is then a name for the response.

    Every term is crossed with the within-subject factors. Tests are of Type III, at the covariates' means, and their
    `correction` is Greenhouse-Geisser's ("gg"), Huynh-Feldt's ("hf") or "none". `observed` names the predictors that
    were measured rather than manipulated, for generalised η². Several rows in a subject's cell are averaged, and a
    subject that lacks a cell is left out.

    >>> trial = {"arm": list("aaabbb"), "pre": [4, 6, 5, 5, 7, 4], "post": [5, 6, 7, 9, 12, 7]}
    >>> fit = li.repeated_anova("cbind(pre, post) ~ arm", trial, within="time")
    >>> fit.apa("arm:time")
    'F(1, 4) = 13.50, p = .021, partial η² = .77, generalised η² = .24'
    >>> li.emmeans(fit, "time", by="arm").pairs().tidy()["estimate"].round(2).tolist()
    [1.0, 4.0]
    """
    correction = chosen("correction", correction, get_args(Correction))
    parsed = parse_formula(formula)
    # The matrices have a column for each cell, which is too few to repay waking other threads.
    with warnings_noted() as doubts, one_blas_thread:
        layout = Layout.of(_measurements(parsed, data, subject, within, measure, subset))
        strata, tests = type_three_tests(layout, correction)
        _check_errors(strata)
        for note in (*unidentified_note(layout), *incomplete_note(layout)):
            warn(note)
    options: dict[str, object] = {"subject": subject, "within": within, "measure": measure}
    options |= {"observed": observed, "subset": subset}
    options["correction"] = None if correction == "gg" else correction
    call = _written_call(parsed, options)
    return RepeatedAnova(parsed.text, call, correction, layout, strata, tests, _observed(observed, layout), doubts)


def _measurements(
    formula: Formula, data: Data, subject: str | None, within: Within | None, measure: str | None, subset: PerRow
) -> Measurements:
    if not isinstance(subject, str | None):
        raise LinealError("subject= is the name of a column. For ids that groups reuse, write 'group/id'.")
    formula, error = split_error_term(formula)
    if within is not None:
        if error is not None:
            raise LinealError(
                "Error() is for a row for each measurement, and within= for one for each subject. Use one."
            )
        return wide_measurements(formula, data, subject, within, measure, subset)
    refuse_unused("only the response of wide data, with within=, needs a name", measure=measure is not None)
    if error is not None:
        refuse_unused("Error() names the subjects", subject=subject is not None)
        return long_measurements(formula, data, error.subject.label, error.within, subset)
    if subject is None:
        raise LinealError(
            "Say whose measurements are repeated. If each row is one measurement, give subject='id'. If each row is "
            "one subject, write 'cbind(pre, post) ~ group' with within='time'."
        )
    return long_measurements(formula, data, subject, (), subset)


def _check_errors(strata: Mapping[Term, Stratum]) -> None:
    """Refuse data with no error at all, and warn of a stratum that has none."""
    exact = [term for term, stratum in strata.items() if not stratum.has_error]
    if len(exact) == len(strata):
        raise LinealError("The subjects in a group all have the same values, so nothing can be tested. Check the data.")
    if () in exact:
        warn("The subjects in a group all have the same mean, so no between-subject effect can be tested.")
    names = [":".join(node.label for node in term) for term in exact if term]
    if names:
        warn(f"The effect of {listing(names)} is exactly the same for all subjects in a group, so it has no test.")


def _observed(names: Names, layout: Layout) -> list[Node]:
    predictors = list(layout.coded)
    found = []
    for name in as_list(names):
        matches = factors_named(name, predictors)
        if not matches:
            hint = suggestion(str(name), (node.label for node in predictors))
            raise LinealError(f"observed= names '{name}', which is not a predictor in this model. {hint}")
        found += matches
    return list(dict.fromkeys(found))


def _written_call(formula: Formula, options: Mapping[str, object]) -> str:
    written = [repr(formula.text), "data"]
    for name, value in options.items():
        if value is not None:
            is_array = name == "subset" and not isinstance(value, str)
            written.append(f"{name}={'...' if is_array else repr(value)}")
    return f"li.repeated_anova({', '.join(written)})"
