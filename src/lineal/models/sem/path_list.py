"""A structural model's column in a table of models."""

import math
from collections.abc import Callable, Mapping

import pandas as pd

from lineal.display.columns import Stub
from lineal.models.core.capabilities import CoefficientList
from lineal.models.sem.wording import in_group, parameter_words, with_terms


class PathList(CoefficientList):
    """The loadings, paths, estimated covariances and defined parameters. Variances and thresholds are left out."""

    def __init__(
        self,
        tidy: Callable[..., pd.DataFrame],
        figures: Mapping[str, float],
        notes: list[str],
        variable_labels: Mapping[str, str],
    ) -> None:
        self.name = self.title = "structural equation model"
        self._tidy = tidy
        self._figures = figures
        self._notes = notes
        self._variable_labels = variable_labels

    def _shown(self, level: float) -> pd.DataFrame:
        table = self._tidy(level=level)
        is_covariance = (table["op"] == "~~") & (table["lhs"] != table["rhs"]) & (table["std_error"] > 0)
        is_path = table["op"].isin(["=~", "~", ":="]) & ((table["std_error"] > 0) | (table["estimate"] != 0))
        return table.assign(term=[term for _, term in with_terms(table)])[is_path | is_covariance]

    def rows(self, level: float, *, standardized: bool) -> pd.DataFrame:
        """A fixed parameter has no error. Nor has a standardised one, whose p-value is the unstandardised test's."""
        table = self._shown(level)
        if standardized:
            return table[["term", "std_all", "p_value"]].rename(columns={"std_all": "estimate"})
        table.loc[table["std_error"] == 0, ["std_error", "conf_low", "conf_high"]] = math.nan
        return table[["term", "estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]]

    def stubs(self, labels: Mapping[str, str]) -> list[Stub]:
        """A parameter can also be named by its label in the model's syntax."""
        known = {**self._variable_labels, **labels}
        stubs = []
        for row, term in with_terms(self._tidy()):
            stubs.append(Stub(term, labels.get(term) or in_group(parameter_words(row, known), row.get("group", ""))))
            if row["label"] and row["label"] != term:
                stubs.append(Stub(row["label"], row["label"]))
        return stubs

    @property
    def statistics(self) -> Mapping[str, float]:
        return {**self._figures, "df_model": self._figures["df"]}

    @property
    def notes(self) -> list[str]:
        return self._notes
