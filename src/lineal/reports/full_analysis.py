"""The analysis that a careful statistician would write of one fit."""

import math
from dataclasses import replace
from functools import partial

from lineal.analysis.diagnostics.check import Checks, check
from lineal.analysis.inference.anova import anova
from lineal.analysis.inference.term_tests import terms_of_predictors
from lineal.analysis.requirements import described
from lineal.display import apa
from lineal.display.blocks import Block, Paragraph, Picture, Table
from lineal.display.statements import Statement
from lineal.formula.labels import named_variable
from lineal.formula.terms import OFFSET_COLUMN
from lineal.models.core.anova_table import Anova
from lineal.models.core.capabilities import BinaryOutcome, RepeatedMeasures
from lineal.models.core.categories import Categories
from lineal.models.core.component import component_names
from lineal.models.core.correlated_errors import CorrelatedErrors
from lineal.models.core.imputations import Imputations
from lineal.models.core.model import Model
from lineal.models.core.random_effects import RandomEffects
from lineal.models.core.row_scores import RowScores
from lineal.models.core.wording import overall_words, terms_in_words
from lineal.models.marginal.grid import Grid
from lineal.prose import (
    capitalised,
    either,
    join,
    of_runs,
    paper_only,
    paper_string,
    reference_to,
    runs_of,
    say,
    series,
)
from lineal.reports.appendix import checks_part, classes_part, classification_part, reproduction_part
from lineal.reports.average_effects import effects_paragraph, effects_table, reported_effects
from lineal.reports.category_findings import findings_of
from lineal.reports.component_findings import component_findings
from lineal.reports.findings import Finding, see, significance
from lineal.reports.follow_ups import main_effects_figure
from lineal.reports.repeated_findings import RepeatedFindings, cell_descriptives, overall_figure, residuals_figure
from lineal.reports.response_words import ResponseWords
from lineal.reports.sample import sample_tables
from lineal.reports.sections import Part, attempted, section
from lineal.reports.table import table


def full_analysis(fit: Model, file_name: str | None) -> tuple[list[Block], list[Statement]]:
    """Return the report's blocks and its findings. What goes into a paper comes first, and the rest is an appendix."""
    has_terms = any(design.widths for design in fit.problem.design.parts)
    tests: Anova | None = None
    findings: list[Finding] | None = None
    said: list[Block] = []
    tested = _with_intercept(fit)
    if has_terms and fit.estimates.converged:
        tests, said = attempted(lambda: anova(tested, type=2))
    if tests is not None:
        tell = partial(component_findings, tested, tests) if component_names(fit) else findings_of(tested, tests).all
        findings, about_findings = attempted(tell)
        said += about_findings
    findings = findings or []
    sampling = fit.problem.sampling
    checks, about_checks = attempted(lambda: check(fit))
    grid = Grid(fit)
    averages, about_averages = attempted(lambda: reported_effects(fit, grid))

    opening = _opening(fit)
    imputations = fit.capability(Imputations)
    paragraphs = [
        *([] if imputations is None else [imputations.rows.method_sentences()]),
        *([] if sampling is None else [join(" ", sampling.notes)]),
        join(" ", [opening.sentence, *_variation_sentences(fit)]),
        *_paragraphs(findings),
        *effects_paragraph(averages),
        join(" ", [*fit.problem.caveats, _checks_sentence(checks)]),
    ]
    follow_ups = [finding.follow_up for finding in findings if finding.follow_up is not None]
    displays: list[Part] = [
        partial(sample_tables, fit, grid),
        partial(_coefficients, fit),
        partial(_term_tests, fit, tests),
    ]
    displays += [each.blocks for each in follow_ups]
    displays.append(lambda: [*effects_table(averages), *about_averages])
    if fit.estimates.converged:
        displays.append(partial(main_effects_figure, grid, follow_ups))
        displays.append(partial(_random_effects_figure, fit))

    # Warnings go to the appendix, unless they are the reason that there are no findings.
    in_results, in_appendix = ([], said) if findings else (said, [])
    blocks = section("Results", lambda: [*map(Paragraph, paragraphs), *in_results])
    blocks += _without_repeats(section(say("Tables and figures"), *displays), fit.notes)
    blocks += section(
        say("Appendix: Checks"), lambda: in_appendix + checks_part(checks) + about_checks, starts_appendix=True
    )
    if has_terms and imputations is None and sampling is None and fit.capability(BinaryOutcome) is not None:
        blocks += section("Classification", partial(classification_part, fit))
    if has_terms and fit.capability(Categories) is not None and fit.capability(RowScores) is not None:
        blocks += section("Classification", partial(classes_part, fit))
    blocks += section(say("Reproducing this report"), partial(reproduction_part, fit, checks, file_name))
    return blocks, [opening, *(finding.statement for finding in findings)]


def _with_intercept(fit: Model) -> Model:
    """Return the same model with an intercept, if a factor stands in for one.

    Without it, that factor's test is of whether all its means are zero, and not of whether they differ.
    """
    design = fit.problem.design
    has_factor = any(all(node in design.codings for node in term) for term in design.terms.terms)
    return fit.update(". ~ . + 1") if has_factor and not design.terms.intercept else fit


def repeated_analysis(measures: RepeatedMeasures, file_name: str | None) -> tuple[list[Block], list[Statement]]:
    """Return the same for a repeated-measures ANOVA, whose table of tests stands where the coefficients would."""
    findings, said = attempted(RepeatedFindings(measures).all)
    findings = findings or []
    heading, tests = measures.table
    assert isinstance(tests, Table)
    opening = [statement.sentence for statement in measures.introduction]
    opening.append(paper_only(say("The tests of all effects are in {}.", reference_to("coefficients"))))
    follow_ups = [finding.follow_up for finding in findings if finding.follow_up is not None]
    displays: list[Part] = [partial(cell_descriptives, measures), lambda: [heading, replace(tests, key="coefficients")]]
    displays += [*(each.blocks for each in follow_ups), partial(overall_figure, measures, follow_ups)]

    blocks = section("Results", lambda: [*map(Paragraph, [join(" ", opening), *_paragraphs(findings)]), *said])
    # The design has every interaction, and a term is followed up only if those above it are not significant.
    needless = [note for each in follow_ups if each.means is not None for note in each.means.interaction_note]
    blocks += _without_repeats(section(say("Tables and figures"), *displays), [*measures.model.notes, *needless])
    checks: list[Part] = [lambda: list(measures.checks), partial(residuals_figure, measures)]
    blocks += section(say("Appendix: Checks"), *checks, starts_appendix=True)
    blocks += section(say("Reproducing this report"), partial(reproduction_part, measures.model, None, file_name))
    return blocks, [*measures.introduction, *(finding.statement for finding in findings)]


def _opening(fit: Model) -> Statement:
    problem = fit.problem
    sentence = say("{} predicted {}", capitalised(say(described(fit))), ResponseWords(fit).predicted)
    sentence += say(" from {} (N = {}", of_runs(runs_of(terms_in_words(problem))), fit.n)
    if (n_subjects := fit.statistics.get("n_subjects", 1)) > 1:
        sentence += say(" observations of {} subjects", n_subjects)
    dropped = problem.n_given - problem.n_rows
    if dropped:
        sentence += say("; {} more had missing values", dropped)
    sentence += ")"
    sentence += _offset_words(fit)
    random = fit.capability(RandomEffects)
    if random is not None:
        sentence += say(", with {}", random.in_words)
    if fit.estimates.is_robust:
        sentence += say(", with {}", fit.estimates.robust_method)
    if not fit.estimates.converged:
        return Statement(say("{}. {}", sentence, fit.estimates.failure))
    p_value = fit.overall_test.p_value
    if math.isnan(p_value):
        return Statement(
            say("{}.", sentence) + paper_only(say(" {} gives its estimates.", reference_to("coefficients")))
        )
    figures = overall_words(fit)
    verdict = say("The model was {}, {}{}.", significance(p_value), figures, see("coefficients"))
    return Statement(say("{}. {}", sentence, verdict), figures, ["(Model)"])


def _offset_words(fit: Model) -> str:
    """An offset has no row in any table, and yet it makes every count a rate."""
    problem = fit.problem
    pieces = []
    for terms in problem.terms.parts:
        for node in terms.offsets:
            inner = node.children[0] if node.calls("offset") else node
            words = say("an offset")
            if OFFSET_COLUMN not in inner.names():
                words += say(" of {}", named_variable(inner, problem.frame.labels))
            pieces.append(say("{} in the zero part", words) if terms is problem.terms.zero else words)
    return say(", with {}", series(pieces)) if pieces else ""


def _variation_sentences(fit: Model) -> list[str]:
    """Say how much the groups of a mixed model differ, or how the errors correlate."""
    errors = fit.capability(CorrelatedErrors)
    if errors is not None:
        return [errors.sentence]
    random = fit.capability(RandomEffects)
    if random is None or not fit.estimates.converged:
        return []
    icc = fit.statistics["icc"]
    share = say("Differences between groups made up {} of the unexplained variance", apa.percent(icc))
    return [share + say(" (ICC = {}).", apa.bounded(icc)), random.singularity]


def _random_effects_figure(fit: Model) -> list[Block]:
    from lineal.models.core.fit_plots import caterpillar_plot

    random = fit.capability(RandomEffects)
    if random is None or not any(grouping.sds.any() for grouping in random.groupings):
        return []
    note = "Points are conditional modes, and bars are 95% intervals given the estimates."
    return [Picture(caterpillar_plot(random.groupings), say("Each group's departure from the average"), [note])]


def _paragraphs(findings: list[Finding]) -> list[str]:
    """A finding that is followed up has a paragraph of its own. Neighbouring short ones share one."""
    paragraphs: list[str] = []
    for before, finding in zip([None, *findings], findings, strict=False):
        sentence = finding.statement.sentence
        if before is None or finding.starts_paragraph or before.follow_up is not None or finding.follow_up is not None:
            paragraphs.append(sentence)
        else:
            paragraphs[-1] = join(" ", [paragraphs[-1], sentence])
    return paragraphs


def _checks_sentence(checks: Checks | None) -> str:
    if checks is None:
        return "The model's assumptions could not be checked."
    doubts = [finding.check for finding in checks.findings if finding.verdict != "ok"]
    if not doubts:
        return say("The checks found no clear departure from the model's assumptions{}.", see("checks"))
    template = "The checks raised concerns about {}{}, so these results should be read with care."
    return say(template, series(doubts), see("checks"))


def _coefficients(fit: Model) -> list[Block]:
    (coefficients,) = table(fit, layout="full").blocks()
    assert isinstance(coefficients, Table)
    title = either("Coefficients:", coefficients.title)
    errors = fit.capability(CorrelatedErrors)
    return [replace(coefficients, title=title, key="coefficients"), *([] if errors is None else errors.tables)]


def _term_tests(fit: Model, tests: Anova | None) -> list[Block]:
    """The table of coefficients has the same tests, unless some term has several columns or is in an interaction."""
    design = fit.problem.design
    is_single = all(len(term.columns) == 1 and not term.containing for term in terms_of_predictors(fit.predictors))
    if tests is None or (is_single and all(len(term) == 1 for term in design.terms.terms)):
        return []
    return tests.blocks()


def _without_repeats(blocks: list[Block], notes: list[str]) -> list[Block]:
    """Every result repeats the fit's notes, which a report needs only under its table of coefficients."""
    repeated = {(note, paper_string(note)) for note in notes}  # Notes that only a paper has are alike in the console.
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Table) and block.key != "coefficients":
            block = replace(block, notes=[note for note in block.notes if (note, paper_string(note)) not in repeated])
        kept.append(block)
    return kept
