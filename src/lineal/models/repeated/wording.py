"""What a repeated-measures ANOVA says of its design, its subjects and its assumptions."""

import itertools
import math
from collections.abc import Mapping, Sequence

from lineal.display import apa
from lineal.errors import counted, listing
from lineal.formula.labels import named_term, named_variable, variable_label
from lineal.formula.model_frame import dropped_note
from lineal.formula.syntax import Node
from lineal.formula.terms import Term
from lineal.models.repeated.layout import Layout
from lineal.models.repeated.measurements import SUBJECT
from lineal.models.repeated.strata import Correction, Stratum
from lineal.numerics.linalg.sphericity import Sphericity
from lineal.prose import Text, console_only, join, say, series

TITLE = "repeated-measures ANOVA"
_CORRECTIONS = {"gg": "Greenhouse–Geisser", "hf": "Huynh–Feldt"}
_MOST_SUBJECTS_NAMED = 20
_LEVEL = 0.95


def roles_note(layout: Layout) -> Text:
    """Say which variables were found to vary within subjects, and which between them."""
    roles = layout.roles

    def factors(nodes: list[Node]) -> Text:
        return join(", ", (f"{node.label} ({len(layout.levels(node))} levels)" for node in nodes))

    sentences = [f"Within subjects: {factors(roles.within)}."]
    if roles.between:
        sentences.append(f"Between subjects: {factors(roles.between)}.")
    if roles.covariates:
        sentences.append(f"Covariates: {', '.join(node.label for node in roles.covariates)}.")
    return console_only(" ".join(sentences))


def design_sentence(layout: Layout) -> Text:
    """Describe the analysis as a Results section would."""
    roles = layout.roles

    def serving_as(nodes: list[Node], role: str) -> list[Text]:
        names: list[str] = [named_variable(node, layout.labels) for node in nodes]
        if role != "covariate":
            names = [
                say("{} ({} levels)", name, len(layout.levels(node))) for name, node in zip(names, nodes, strict=True)
            ]
        if not names:
            return []
        return [say(f"{{}} as a {role}" if len(names) == 1 else f"{{}} as {role}s", series(names))]

    parts = serving_as(roles.within, "within-subjects factor")
    parts += serving_as(roles.between, "between-subjects factor")
    parts += serving_as(roles.covariates, "covariate")
    kind = "mixed" if roles.between else "repeated-measures"
    return say(
        f"A {kind} {'ANCOVA' if roles.covariates else 'ANOVA'} of {{}} (N = {{}}) had {{}}.",
        variable_label(layout.response, layout.labels),
        layout.n_subjects,
        series(parts),
    )


def averaging_note(layout: Layout) -> list[str]:
    cells = layout.cells
    if not cells.is_averaged:
        return []
    fewest = int(cells.counts.min())
    most = int(cells.counts.max())
    each = say("{}", most) if fewest == most else say("{} to {}", fewest, most)
    template = "The {} observations were averaged within the subjects' {} cells, with {} in each."
    notes: list[str] = [say(template, int(cells.counts.sum()), cells.counts.size, each)]
    model = layout.model
    if not layout.measurements.was_wide:
        notes += dropped_note(model.n_given, model.n_rows, model.incomplete, layout.labels)
    return notes


def unidentified_note(layout: Layout) -> list[str]:
    """Count the measurements that belong to no subject, and so are in no count of subjects."""
    count = layout.model.incomplete.get(SUBJECT)
    if not count:
        return []
    return [f"{counted(count, 'observation')} with no subject id {'was' if count == 1 else 'were'} left out."]


def incomplete_note(layout: Layout) -> list[str]:
    """Count the subjects that were left out. The console names them, and gives the model that would keep them."""
    cells = layout.cells
    count = len(cells.incomplete)
    if not count:
        return []
    note = say(
        "Of {} subjects, {} {} left out for missing values{}.",
        count + layout.n_subjects,
        count,
        "was" if count == 1 else "were",
        console_only(f": {listing(cells.incomplete, _MOST_SUBJECTS_NAMED)}"),
    )
    if cells.n_with_some:
        kept = "their other values" if cells.n_with_some == count else f"{counted(cells.n_with_some, 'subject')} more"
        form = " on the data in long form" if layout.measurements.was_wide else ""
        note += console_only(f" To keep {kept}, use lmer({mixed_formula(layout)!r}, data){form}.")
        if len(layout.roles.within) > 1 and not layout.measurements.declared:
            # Unequal groups that each number their subjects from 1 look just like this.
            remedy = f"subject='interaction(group, {layout.measurements.subject})'"
            note += console_only(f" If one of these factors is really of groups that reuse ids, give {remedy}.")
    return [note]


def mixed_formula(layout: Layout) -> str:
    """Return the mixed model with a variance for each error stratum. With a row to a cell, the last is residual."""
    within = layout.roles.within
    highest = len(within) if layout.cells.is_averaged else len(within) - 1
    terms = [term for order in range(highest + 1) for term in itertools.combinations(within, order)]
    groups = [":".join([layout.measurements.subject, *(node.text for node in term)]) for term in terms]
    return layout.crossed_formula + "".join(f" + (1 | {group})" for group in groups)


def correction_note(correction: Correction) -> Text:
    """Say what became of the degrees of freedom of effects that could depart from sphericity."""
    if correction == "none":
        return say("Sphericity is assumed.")
    return say(f"Degrees of freedom have the {_CORRECTIONS[correction]} correction.")


def covariates_note(layout: Layout) -> list[str]:
    if not layout.roles.covariates:
        return []
    return ["Covariates are centred, so the other effects are tested at their means."]


def observed_note(observed: Sequence[Node], layout: Layout) -> Text:
    if not observed:
        return say("Generalised η² takes every predictor as manipulated{}.", console_only("; see observed="))
    names = series([named_variable(node, layout.labels) for node in observed])
    return say("Generalised η² takes {} as measured rather than manipulated.", names)


def mauchly_words(sphericity: Sphericity) -> Text:
    test = apa.test("χ²", sphericity.chi_squared, sphericity.p_value, sphericity.df)
    w = math.exp(sphericity.log_w)
    return say("W < .01, {}", test) if w < 0.005 else say("W = {}, {}", apa.bounded(w), test)


def sphericity_sentence(layout: Layout, strata: Mapping[Term, Stratum], correction: Correction) -> Text:
    """Say which effects departed from sphericity, and what was done. It is empty if none could."""
    measured = {term: stratum.sphericity for term, stratum in strata.items() if stratum.sphericity is not None}
    if not measured:
        return Text()
    departing = []
    others = []
    untested = []
    for term, sphericity in measured.items():
        name = named_term(term, layout.labels)
        if math.isnan(sphericity.p_value):
            untested.append(name)
        elif sphericity.p_value < 1 - _LEVEL:
            departing.append(say("{}, {}", name, mauchly_words(sphericity)))
        else:
            others.append(say("{}, {}", name, mauchly_words(sphericity)))
    sentences = []
    if departing:
        sentences.append(say("Mauchly's test showed a departure from sphericity for {}.", join("; for ", departing)))
    if others:
        opening = "It was" if departing else "Mauchly's test of sphericity was"
        sentences.append(say(f"{opening} not significant for {{}}.", join("; or for ", others)))
    if untested:
        sentences.append(say("Sphericity could not be tested for {}.", series(untested)))
    if correction == "none":
        return join(" ", [*sentences, say("Degrees of freedom were not corrected.")])
    sizes = [say("ε = {}", apa.bounded(strata[term].epsilon)) for term in measured]
    if len(sizes) > 1:
        sizes = [
            say("{} for {}", size, named_term(term, layout.labels)) for size, term in zip(sizes, measured, strict=True)
        ]
    corrected = say(
        f"Degrees of freedom were corrected by the {_CORRECTIONS[correction]} method ({{}}).", join("; ", sizes)
    )
    return join(" ", [*sentences, corrected])
