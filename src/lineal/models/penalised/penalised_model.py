"""The result of `elastic_net`, `lasso` and `ridge`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lineal.data.inputs import Data, as_frame
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Stub
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, require_choice
from lineal.formula.syntax import Node
from lineal.formula.terms import Term
from lineal.models.core.capabilities import CoefficientList
from lineal.models.core.fit import Fit
from lineal.models.core.predicting import Rows, index_of, matrix_and_offset, with_incomplete_rows
from lineal.models.core.scales import link_scale
from lineal.models.core.stubs import design_stubs
from lineal.models.marginal.predicted_grid import ScaleName
from lineal.models.penalised.training_data import TrainingData
from lineal.numerics.arrays import Array
from lineal.numerics.penalised.paths import Path
from lineal.prose import Text, console_only, either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Lambda: TypeAlias = float | Literal["min", "1se"]
_LAMBDA_1SE = either("λ 1se", say("λ (1 SE)"))
_LAMBDA_MIN = either("λ min", "λ (minimum)")
_MOST_SHOWN = 40
_MOST_FORMULA_SHOWN = 200
_PATH_ROWS_SHOWN = 12


def checked_lambdas(lambdas: ArrayLike) -> Array:
    """Return the distinct values in falling order."""
    values = np.unique(np.asarray(lambdas, float))[::-1].copy()
    if not len(values) or not (np.isfinite(values) & (values >= 0)).all():
        raise LinealError("Each λ must be a finite number, zero or more.")
    return values


@dataclass(frozen=True, eq=False, repr=False)
class ElasticNet(Fit):
    """The path at the best `alpha`. `cv` has the held-out loss at every alpha and λ."""

    _data: TrainingData
    alpha: float
    _path: Path
    cv: pd.DataFrame
    _notes: list[str]

    @property
    def title(self) -> str:
        return {0.0: "ridge regression", 1.0: "lasso"}.get(self.alpha, f"elastic net (α = {self.alpha:g})")

    @property
    def notes(self) -> list[str]:
        return list(self._notes)

    def _offer(self, kind: object) -> object:
        return _ChosenCoefficients(self, self._data) if kind is CoefficientList else None

    @property
    def lambdas(self) -> Array:
        return self._path.lambdas.copy()

    @property
    def _own_cv(self) -> pd.DataFrame:
        return self.cv[self.cv["alpha"] == self.alpha]

    def _position_of(self, rule: str) -> int:
        """Return the place on the path that a rule chooses."""
        require_choice("lambda_", rule, ("min", "1se"))
        if self.cv.empty:
            if len(self.lambdas) > 1:
                raise LinealError("Without folds there is no best λ. Give lambda_= a number, or fit with folds=.")
            return 0
        loss, error = self._own_cv[["loss", "std_error"]].to_numpy().T
        best = int(loss.argmin())
        if rule == "min":
            return best
        return int((loss <= loss[best] + error[best]).argmax())

    @property
    def lambda_min(self) -> float:
        """The λ with the least held-out loss."""
        return float(self.lambdas[self._position_of("min")])

    @property
    def lambda_1se(self) -> float:
        """The largest λ whose loss is within a standard error of the least."""
        return float(self.lambdas[self._position_of("1se")])

    def _coef(self, lambda_: Lambda) -> Array:
        """Off the path, the fit is solved anew rather than interpolated."""
        if isinstance(lambda_, str):
            return self._data.unshifted(self._path.coef[self._position_of(lambda_.removeprefix("lambda_"))])
        on_path = np.flatnonzero(np.isclose(self.lambdas, lambda_, rtol=1e-12, atol=0))
        if len(on_path):
            return self._data.unshifted(self._path.coef[on_path[0]])
        approach = checked_lambdas([*self.lambdas[self.lambdas > lambda_][::3], lambda_])
        return self._data.unshifted(self._data.without(None).path(self.alpha, approach).coef[-1])

    @property
    def _names(self) -> list[str]:
        return self._data.problem.design.names

    @property
    def coef(self) -> "pd.Series[float]":
        """The coefficients at `lambda_1se`."""
        return pd.Series(self._coef("1se"), self._names, name="estimate")

    @property
    def path(self) -> pd.DataFrame:
        """The coefficients, with a row for each λ."""
        return pd.DataFrame(self._data.unshifted(self._path.coef), pd.Index(self.lambdas, name="lambda_"), self._names)

    def tidy(self, *, lambda_: Lambda = "1se") -> pd.DataFrame:
        """Return the coefficients in the data's units, at "1se", "min" or any λ."""
        return tidy_frame({"term": self._names, "estimate": self._coef(lambda_)})

    def chosen_formula(self, lambda_: Lambda = "1se") -> str:
        """Return the formula of the terms that have a non-zero coefficient at "1se", "min" or any λ, for lm or glm.

        A factor is kept whole, an interaction keeps its lower-order terms, and offsets stay. Give the refit the same
        family, weights and contrasts. Its p-values and intervals ignore the selection, so they are too optimistic
        unless it is fitted to other rows.

        >>> li.lasso("mpg ~ .", li.dataset("mtcars"), seed=1).chosen_formula(lambda_=1.5)
        'mpg ~ cyl + hp + wt'
        """
        design = self._data.problem.design
        is_nonzero = (self._coef(lambda_) != 0).tolist()
        selected = []
        for term, columns in zip(design.terms.terms, design.term_columns, strict=True):
            if any(is_nonzero[column] for column in columns):
                selected.append(term)
        return design.terms.written(_with_lower_order_terms(selected, design.terms.terms))

    def glance(self) -> pd.DataFrame:
        position = self._position_of("1se")
        figures = {
            "alpha": self.alpha,
            "lambda_min": self.lambda_min,
            "lambda_1se": self.lambda_1se,
            "n_nonzero": np.count_nonzero(self._path.coef[position, 1:]),
            "deviance_explained": self._path.explained[position],
            "n": self._data.problem.n,
        }
        return one_row(figures)

    def predict(self, new: Data = None, *, lambda_: Lambda = "1se", scale: ScaleName = "response") -> pd.DataFrame:
        """Predict each row of `new`, or the fitted rows, on the "response" or "link" scale."""
        require_choice("scale", scale, get_args(ScaleName))
        problem = self._data.problem
        rows: Rows = problem.loaded() if new is None else as_frame(new)
        matrix, offset = matrix_and_offset(problem.design, rows)
        estimate = matrix.times(self._coef(lambda_))
        if offset is not None:
            estimate += offset
        if scale == "response":
            estimate = self._data.link.inverse(estimate)
        return pd.DataFrame({"estimate": with_incomplete_rows(estimate, matrix, rows)}, index_of(rows))

    @property
    def _loss_name(self) -> str:
        return "Mean squared error" if self._data.is_gaussian else "Mean deviance"

    def blocks(self) -> list[Block]:
        formula = self._data.problem.terms.formula.text[:_MOST_FORMULA_SHOWN]
        title = say("{} predicting {}", say(self.title), self._data.problem.response_label)
        heading = Heading(either(f"{self.title.capitalize()} ({self._data.family.name}): {formula}", title))
        if self.cv.empty and len(self.lambdas) > 1:
            return [heading, self._path_table()]

        at_1se = self._coef("1se")
        at_min = self._coef("min")
        shown = np.flatnonzero((at_1se != 0) | (at_min != 0))
        stubs = design_stubs(self._data.problem, self._data.problem.design)
        columns = {"term": [stubs[j] for j in shown[:_MOST_SHOWN]], "estimate": at_1se[shown[:_MOST_SHOWN]]}
        headings = {"term": paper_only("Predictor"), "estimate": say("λ = {}", _written(self.lambda_min))}
        counts = f"{np.count_nonzero(at_min[1:]):,}"
        notes: list[str] = []
        if not self.cv.empty:
            columns["at_min"] = at_min[shown[:_MOST_SHOWN]]
            headings["estimate"] = say("{} = {}", _LAMBDA_1SE, _written(self.lambda_1se))
            headings["at_min"] = say("{} = {}", _LAMBDA_MIN, _written(self.lambda_min))
            counts = say("{} at {} and {} at {}", np.count_nonzero(at_1se[1:]), _LAMBDA_1SE, counts, _LAMBDA_MIN)
            losses = [_written(self._own_cv["loss"].iloc[self._position_of(rule)]) for rule in ("1se", "min")]
            template = "{} out of sample: {} at {} and {} at {}."
            notes.append(say(template, self._loss_name, losses[0], _LAMBDA_1SE, losses[1], _LAMBDA_MIN))
        notes.insert(0, say("Non-zero, of {} columns: {}.", len(at_min) - 1, counts))
        if len(shown) > _MOST_SHOWN:
            notes[0] += either(" tidy() has them all.", f" The first {_MOST_SHOWN} are shown.")
        if self.alpha > 0:  # A ridge penalty removes no term.
            notes.append(console_only(self._chosen_formula_line()))
        return [heading, tabulate(columns, headings, meanings={"at_min": "estimate"}, notes=notes + self.notes)]

    def _statements(self) -> list[Statement]:
        if self.cv.empty and len(self.lambdas) > 1:
            return [Statement(say("The {} was fitted at {} values of λ.", self.title, len(self.lambdas)))]
        coef = self._coef("1se")
        stubs = design_stubs(self._data.problem, self._data.problem.design)
        kept = say("{} of {} columns", np.count_nonzero(coef[1:]), len(coef) - 1)
        sentence = say("At λ = {}, the {} kept {}.", _written(self.lambda_1se), self.title, kept)
        statements = [Statement(sentence, kept, ["(Model)"])]
        for stub, value in zip(stubs[1:], coef[1:].tolist(), strict=True):
            statement = labelled(stub.in_full, say("b = {}", apa.value(value)), stub.name)
            statements.append(statement if value else statement._replace(sentence=""))
        return statements

    def _chosen_formula_line(self) -> str:
        label = "Chosen formula" if self.cv.empty else "Chosen formula at λ 1se"
        formula = self.chosen_formula()
        if len(formula) > _MOST_FORMULA_SHOWN:
            return f"{label}: too long to show; chosen_formula() has it."
        return f"{label}: {formula}"

    def _path_table(self) -> Table:
        columns = {
            "lambda_": self.lambdas,
            "n_nonzero": np.count_nonzero(self._path.coef[:, 1:], axis=1),
            "explained": self._path.explained,
        }
        some = tidy_frame(columns)[:: len(self.lambdas) // _PATH_ROWS_SHOWN + 1]
        return tabulate(
            some,
            {"lambda_": "λ", "n_nonzero": "Non-zero", "explained": "Explained"},
            meanings={"lambda_": "estimate", "explained": "index"},
            notes=self.notes,
        )

    def plot(self, kind: Literal["path", "cv"] | None = None) -> "Figure":
        """Draw the coefficients' "path", the "cv" error curve, or by default both."""
        from lineal.display.plots import penalised, style

        available = ["path"] if self.cv.empty else ["path", "cv"]
        require_choice("kind", kind, (None, *available))
        kinds = [kind] if kind else available
        stubs = design_stubs(self._data.problem, self._data.problem.design)
        marks = {} if self.cv.empty else {"min": self.lambda_min, "1se": self.lambda_1se}
        with style.panels(len(kinds), size=(4.8 if len(kinds) == 1 else 3.4, 3.9)) as (figure, panels):
            for axes, each in zip(panels, kinds, strict=True):
                if each == "path":
                    per_sd = self._path.coef[:, 1:] * np.nan_to_num(self._data.without(None).scale, posinf=0)
                    penalised.coefficient_path(axes, self.lambdas, per_sd, [stub.in_full for stub in stubs[1:]])
                else:
                    penalised.error_curves(axes, self.cv, self._loss_name, self.alpha)
                penalised.mark_lambdas(axes, marks)
        return figure


def _written(value: float) -> Text:
    return apa.signed(numbers.number(value))


def _with_lower_order_terms(selected: list[Term], terms: Sequence[Term]) -> list[Term]:
    """Return those of the terms that are selected, or are part of a selected interaction."""
    selected_with: defaultdict[Node, list[set[Node]]] = defaultdict(list)
    for term in selected:
        for variable in term:
            selected_with[variable].append(set(term))
    kept = []
    selected_set = set(selected)
    for term in terms:
        if term in selected_set or any(other.issuperset(term) for other in selected_with[term[0]]):
            kept.append(term)
    return kept


class _ChosenCoefficients(CoefficientList):
    """The coefficients at `lambda_1se`. Those that the penalty has removed are left blank."""

    def __init__(self, fit: ElasticNet, data: TrainingData) -> None:
        self._fit = fit
        self._problem = data.problem
        self.name = data.problem.terms.formula.text
        self.title = fit.title
        self.can_standardise = False
        self.response_label = data.problem.response_label
        self.ratio = link_scale(data.link, data.family).coefficient_ratio

    def rows(self, level: float, *, standardized: bool) -> pd.DataFrame:
        if standardized:
            raise LinealError("standardized= is not for a penalised fit. Put scale() around its variables instead.")
        table = self._fit.tidy()
        return table[table["estimate"] != 0]

    def stubs(self, labels: Mapping[str, str]) -> list[Stub]:
        return design_stubs(self._problem, self._problem.design, labels)

    @property
    def statistics(self) -> Mapping[str, Any]:
        return {"n": self._problem.n}

    @property
    def notes(self) -> list[str]:
        method = (
            f"{self._fit.title.capitalize()} at λ = "
            + _written(self._fit.lambda_1se)
            + "; penalised estimates have no standard errors, and those of zero are left out."
        )
        return [method, *self._fit.notes]
