"""The comparison of a tutorial's own variables with R's answers, which are in reference/studies.json."""

from operator import attrgetter
from types import SimpleNamespace

import numpy as np
import pandas as pd
from oracle import answers, assert_as_r, cases

# R integrates Dunnett's distribution by simulation, and clmm differences its likelihood coarsely.
TOLERANCES = {"against_control": 1e-3, "liking": 2e-3, "changes": 2e-3}


def table_of(value):
    value = value() if callable(value) else value
    return value if isinstance(value, pd.DataFrame) else value.tidy()


def assert_tutorial_as_r(tutorial, variables):
    for name in cases("studies", f"{tutorial} "):
        table = table_of(attrgetter(name)(SimpleNamespace(**variables)))
        if name == "simulated":
            exact = answers("studies")[f"{tutorial} {name}"]["power"]
            assert np.all(abs(table["power"] - exact) < 3 * table["std_error"])
        else:
            rtol = TOLERANCES.get(name.partition(".")[0], 1e-5)
            assert_as_r(table, "studies", f"{tutorial} {name}", rtol=rtol)
