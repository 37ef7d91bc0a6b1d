"""The tables of a mixed model's variances and correlations."""

import pandas as pd

from lineal.display.blocks import Block
from lineal.display.tabulate import tabulate
from lineal.formula.labels import named_expression
from lineal.models.core.problem import Problem
from lineal.models.mixed.effect_names import named_effects
from lineal.models.mixed.fitted_effects import FittedEffects
from lineal.models.mixed.singular import singular_note
from lineal.prose import either, paper_only, say


def variance_tables(
    problem: Problem, effects: FittedEffects, variances: pd.DataFrame, correlations: pd.DataFrame
) -> list[Block]:
    """Return the table of variances, and that of correlations if there are any."""
    labels = problem.frame.labels
    named = {"": ""}
    for design in problem.design.random:
        named |= {str(name): name for name in named_effects(problem, design)}

    def readable(table: pd.DataFrame) -> dict[str, object]:
        columns: dict[str, object] = {str(name): column.to_numpy() for name, column in table.items()}
        columns["group"] = [named_expression(name, labels) for name in table["group"]]
        for key in table.columns.intersection(["term", "other_term"]):
            columns[key] = [named[name] for name in table[key]]
        return columns

    headings = {"group": "Group", "term": "Effect", "other_term": "With", "variance": "Variance"}
    blocks: list[Block] = [
        tabulate(
            readable(variances),
            {**headings, "sd": either("Std. Dev.", say("SD"))},
            title=either("Random effects:", say("variances of the random effects on {}", problem.response_label)),
            notes=list(map(paper_only, singular_note(effects, problem))),
        )
    ]
    if len(correlations):
        blocks.append(
            tabulate(
                readable(correlations),
                {**headings, "correlation": either("Corr.", say("r"))},
                meanings={"correlation": "bounded"},
                title=either("Correlations:", say("correlations of the random effects on {}", problem.response_label)),
                marks_missing=True,
            )
        )
    return blocks
