"""How one part of a stream becomes a problem of its own, and the counts that a pass takes as it goes."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from lineal.data.frame import Frame
from lineal.data.streams.source import Outcome
from lineal.formula.design import Design
from lineal.formula.evaluate import Memory, Scope
from lineal.formula.model_frame import ModelFrame, complete_rows, per_row
from lineal.formula.subset import SUBSET, in_subset
from lineal.formula.syntax import Node
from lineal.formula.terms import Terms
from lineal.models.core.problem import LoadedProblem


@dataclass(frozen=True)
class Recipe:
    """All that is needed to evaluate a formula on a part. It is sent to every part, so it holds no rows.

    Attributes:
        terms: The formula.
        memory: What its transforms learnt from the whole of the data.
        options: The per-row options, each a column's name or an expression.
        required: The variables that must be complete for a row to be used.
    """

    terms: Terms
    memory: Memory
    options: Mapping[str, str]
    required: tuple[Node, ...]

    def rows_of(self, frame: Frame, *, learning: bool = False) -> ModelFrame:
        """Evaluate the variables. While `learning`, a transform learns from the frame what the memory lacks."""
        scope = Scope(frame, known=self.memory) if learning else Scope(frame, self.memory)
        variables = {node: scope.variable(node) for node in self.required}
        extras = {role: per_row(text, role, scope) for role, text in self.options.items()}
        rows, incomplete = complete_rows(frame, variables, extras, quietly=True)
        return ModelFrame(frame, self.terms, variables, extras, scope.memory, rows, incomplete)

    def problem_of(self, design: Design, frame: Frame) -> LoadedProblem:
        model = self.rows_of(frame)
        return LoadedProblem(model=model, design=design, options=self.options, contrasts=None, is_part=True)


@dataclass
class RowCounts:
    """Counts over the parts, which every pass takes and must agree on.

    Attributes:
        given: The rows in the data.
        used: The complete rows.
        weighted: The complete rows that have weight.
        log_weights: The sum of the logarithms of those weights.
        undefined: The rows whose data is all there, but on which a transform is undefined.
        incomplete: Each variable's missing values.
    """

    given: int = 0
    used: int = 0
    weighted: int = 0
    log_weights: float = 0
    undefined: int = 0
    incomplete: Counter[str] = field(default_factory=Counter)

    def add(self, other: "RowCounts") -> None:
        self.given += other.given
        self.used += other.used
        self.weighted += other.weighted
        self.log_weights += other.log_weights
        self.undefined += other.undefined
        self.incomplete += other.incomplete


def work_on_part(
    recipe: Recipe, design: Design, work: Callable[[LoadedProblem], Outcome], frame: Frame
) -> tuple[RowCounts, list[Outcome]]:
    """Return a part's counts, and the work's outcome if the part has any row to use."""
    part = recipe.problem_of(design, frame)
    undefined = 0
    if part.model.rows is not None:
        is_filled = frame.table.notna().all(axis=1).to_numpy()
        if SUBSET in part.model.extras:
            is_filled = is_filled & in_subset(part.model.extras[SUBSET])
        undefined = max(int(is_filled.sum()) - part.n_rows, 0)
    counts = RowCounts(part.n_given, part.n_rows, part.n, part.log_weights, undefined, Counter(part.model.incomplete))
    outcomes = [work(part)] if part.n_rows else []
    return counts, outcomes
