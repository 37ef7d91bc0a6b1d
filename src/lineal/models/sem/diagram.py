"""This module chooses the arrows of a structural model's path diagram, and their labels."""

import pandas as pd

from lineal.display import apa
from lineal.display.plots import style
from lineal.display.plots.path_diagram import Arrow, path_diagram
from lineal.errors import LinealError, require_choice
from lineal.models.sem.estimation import Estimator
from lineal.numerics.sem.discrepancy import GroupPoint
from lineal.options import refuse_unused
from lineal.prose import paper_string

_MOST_GROUPS_DRAWN = 4


def structural_diagram(
    table: pd.DataFrame, estimator: Estimator[GroupPoint], *, standardized: bool, group: object
) -> style.Plot:
    """Draw the rows of a tidy table. An estimate that the groups share is written once."""
    names = [each.name for each in estimator.sample.groups]
    note = "Standardised estimates" if standardized else "Unstandardised estimates"
    if len(names) == 1:
        refuse_unused("the model has no groups", group=group is not None)
    elif group is not None:
        require_choice("group", str(group), names)
        table = table[table["group"] == str(group)]
        note += f" for {apa.level_name(str(group))}"
    elif len(names) > _MOST_GROUPS_DRAWN:
        raise LinealError(f"An arrow has room for the estimates of {_MOST_GROUPS_DRAWN} groups. Name one with group=.")
    else:
        note += f" for {' / '.join(map(apa.level_name, names))}. Equal ones are given once"

    if standardized:
        note += ". Stars test the unstandardised ones"

    is_arrow = table["op"].isin(["~", "=~", "~~"]) & (table["lhs"] != table["rhs"])
    column = "std_all" if standardized else "estimate"
    arrows = []
    for (lhs, op, rhs), rows in table[is_arrow].groupby(["lhs", "op", "rhs"], sort=False):
        if not rows["estimate"].any():
            continue
        decimals = 2 if standardized else max(map(apa.decimals_for, rows["estimate"], rows["std_error"]))
        stars = map(apa.stars, rows["p_value"])
        texts = [
            paper_string(apa.fixed(value, decimals)) + each for value, each in zip(rows[column], stars, strict=True)
        ]
        text = texts[0] if rows[column].nunique() == 1 else " / ".join(texts)
        if op == "=~":
            arrows.append(Arrow(str(lhs), str(rhs), text))
        else:
            arrows.append(Arrow(str(rhs), str(lhs), text, op == "~~"))
    roles = estimator.structure.roles
    labels = {name: estimator.sample.labels.get(name, name) for name in roles.everything}
    return path_diagram(labels, arrows, latent=roles.latent, note=note + ".")
