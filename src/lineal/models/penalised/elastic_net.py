"""The elastic net, the lasso and ridge regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.data.inputs import Data, as_frame
from lineal.display import numbers
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, require_choice, suggestion, warn
from lineal.formula.contrasts import Contrasts
from lineal.formula.design import Design
from lineal.models.core.folds import fold_error
from lineal.models.core.problem import pose
from lineal.models.glm.response import family_and_link
from lineal.models.penalised.training_data import PenalisedData
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import chosen_seed
from lineal.numerics.penalised.paths import Path, PenalisedLikelihood
from lineal.numerics.runtime.parallel import in_parallel
from lineal.numerics.runtime.progress import tracked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PENALISED_COLUMNS = 100_000
_MOST_SHOWN = 40


@dataclass(frozen=True, eq=False, repr=False)
class ElasticNet(Result):
    """The result of `elastic_net`, at the best `alpha`. `cv` has the held-out loss at every alpha and λ."""

    data: PenalisedData
    alpha: float
    fitted_path: Path
    cv: pd.DataFrame
    notes: list[str]

    @property
    def lambdas(self) -> Array:
        return self.fitted_path.lambdas.copy()

    def _chosen(self, rule: str) -> int:
        require_choice("lambda_", rule, ("min", "1se"))
        if self.cv.empty:
            if len(self.lambdas) > 1:
                raise LinealError("Without folds there is no best λ. Give lambda_= a number, or fit with folds=.")
            return 0
        loss, error = self.cv.loc[self.cv["alpha"] == self.alpha, ["loss", "std_error"]].to_numpy().T
        best = int(loss.argmin())
        return best if rule == "min" else int((loss <= loss[best] + error[best]).argmax())

    @property
    def lambda_min(self) -> float:
        return float(self.lambdas[self._chosen("min")])

    @property
    def lambda_1se(self) -> float:
        """The largest λ whose loss is within a standard error of the least."""
        return float(self.lambdas[self._chosen("1se")])

    def _coef(self, lambda_: float | str) -> Array:
        """Off the path, the fit is solved anew rather than interpolated."""
        if isinstance(lambda_, str):
            return self.data.unshifted(self.fitted_path.coef[self._chosen(lambda_.removeprefix("lambda_"))])
        if len(on_path := np.flatnonzero(np.isclose(self.lambdas, lambda_, rtol=1e-12, atol=0))):
            return self.data.unshifted(self.fitted_path.coef[on_path[0]])
        lambdas = _checked_lambdas([*self.lambdas[self.lambdas > lambda_][::3], lambda_])
        return self.data.unshifted(self.data.without(None).path(self.alpha, lambdas).coef[-1])

    @property
    def coef(self) -> "pd.Series[float]":
        return pd.Series(self._coef("1se"), self.data.problem.design.names, name="estimate")

    @property
    def path(self) -> pd.DataFrame:
        """The coefficients, with a row for each λ."""
        return pd.DataFrame(
            self.data.unshifted(self.fitted_path.coef),
            pd.Index(self.lambdas, name="lambda_"),
            self.data.problem.design.names,
        )

    def tidy(self, *, lambda_: float | str = "1se") -> pd.DataFrame:
        """The coefficients in the data's units, at "1se", "min" or any λ."""
        return tidy_frame({"term": self.data.problem.design.names, "estimate": self._coef(lambda_)})

    def glance(self) -> pd.DataFrame:
        at = self._chosen("1se")
        figures = {"alpha": self.alpha, "lambda_min": self.lambda_min, "lambda_1se": self.lambda_1se}
        sizes = {
            "n_nonzero": np.count_nonzero(self.fitted_path.coef[at, 1:]),
            "deviance_explained": self.fitted_path.explained[at],
        }
        return one_row({**figures, **sizes, "n": self.data.problem.n})

    def predict(self, new: Data = None, *, lambda_: float | str = "1se", scale: str = "response") -> pd.DataFrame:
        require_choice("scale", scale, ("response", "link"))
        problem, frame = self.data.problem, None if new is None else as_frame(new)
        matrix, offset = (problem.matrix, self.data.offset) if frame is None else problem.design.on(frame)
        eta = matrix.times(self._coef(lambda_)) + (0 if offset is None else offset)
        estimate = np.full(matrix.n_rows if frame is None else frame.n_rows, np.nan)
        estimate[slice(None) if frame is None or matrix.rows is None else matrix.rows] = (
            self.data.link.inverse(eta) if scale == "response" else eta
        )
        return pd.DataFrame({"estimate": estimate}, problem.model.index if frame is None else frame.index)

    @property
    def _loss_name(self) -> str:
        return "Mean squared error" if self.data.gaussian else "Mean deviance"

    def blocks(self) -> list[Block]:
        name = {0.0: "Ridge regression", 1.0: "Lasso"}.get(self.alpha, f"Elastic net, α = {self.alpha:g}")
        heading = Heading(f"{name} ({self.data.family.name}): {self.data.problem.model.terms.formula.text[:200]}")
        if self.cv.empty and len(self.lambdas) > 1:
            sizes = {"lambda_": self.lambdas, "n_nonzero": np.count_nonzero(self.fitted_path.coef[:, 1:], axis=1)}
            steps = tidy_frame({**sizes, "explained": self.fitted_path.explained})[:: len(self.lambdas) // 12 + 1]
            return [
                heading,
                tabulate(steps, {"lambda_": "λ", "n_nonzero": "Non-zero", "explained": "Explained"}, notes=self.notes),
            ]
        table = self.tidy().assign(at_min=self._coef("min"))
        kept = table[(table[["estimate", "at_min"]] != 0).any(axis=1)]
        at_1se, at_min = (np.count_nonzero(table[key][1:]) for key in ("estimate", "at_min"))
        counts = f"{at_min:,}" if self.cv.empty else f"{at_1se:,} at λ 1se and {at_min:,} at λ min"
        notes = [
            f"Non-zero, of {len(table) - 1:,} columns: {counts}." + " tidy() has them all." * (len(kept) > _MOST_SHOWN)
        ]
        headings = {
            "estimate": f"λ 1se = {numbers.number(self.lambda_1se)}",
            "at_min": f"λ min = {numbers.number(self.lambda_min)}",
        }
        if self.cv.empty:
            kept, headings = kept.drop(columns="at_min"), {"estimate": f"λ = {numbers.number(self.lambda_min)}"}
        else:
            losses = self.cv.loc[self.cv["alpha"] == self.alpha, "loss"].to_numpy()[
                [self._chosen("1se"), self._chosen("min")]
            ]
            notes.append(
                "{} out of sample: {} at λ 1se and {} at λ min.".format(self._loss_name, *map(numbers.number, losses))
            )
        return [heading, tabulate(kept.head(_MOST_SHOWN), headings), Paragraph("\n".join(notes + self.notes))]

    def plot(self, kind: str | None = None) -> "Figure":
        """The coefficients' "path", the "cv" error curve, or by default both."""
        from lineal.display.plots import penalised, style

        kinds = ["path", "cv"][: 2 - self.cv.empty]
        require_choice("kind", kind, (None, *kinds))
        kinds, marks = (
            [kind] if kind else kinds,
            {} if self.cv.empty else {"min": self.lambda_min, "1se": self.lambda_1se},
        )
        with style.panels(len(kinds), size=(4, 3.4)) as (figure, panels):
            for axes, each in zip(panels, kinds, strict=True):
                if each == "path":
                    scaled = self.fitted_path.coef[:, 1:] * np.nan_to_num(self.data.without(None).scale, posinf=0)
                    penalised.coefficient_path(axes, self.lambdas, scaled, self.data.problem.design.names[1:])
                else:
                    penalised.error_curves(axes, self.cv, self._loss_name)
                penalised.mark_lambdas(axes, marks)
        return figure


def elastic_net(
    formula: str,
    data: Data,
    *,
    alpha: float | Sequence[float] = 0.5,
    family: str = "gaussian",
    lambdas: Any = None,
    folds: Any = 10,
    unpenalized: str | Sequence[str] = (),
    weights: Any = None,
    contrasts: Contrasts = None,
    seed: int | None = None,
) -> ElasticNet:
    """Fit a penalised "gaussian", "binomial" or "poisson" model along a path of λ, under glmnet's conventions.

    `alpha` runs from 0 (ridge) to 1 (lasso); a list is searched on the same folds. `folds` is a count, each row's fold,
    or None for no cross-validation. `unpenalized` names terms that are never shrunk.

    >>> fit = li.elastic_net("mpg ~ .", li.dataset("mtcars"), alpha=1, seed=1)
    >>> fit.tidy(lambda_=1.5).query("estimate != 0")["term"].tolist()
    ['(Intercept)', 'cyl', 'hp', 'wt']
    """
    require_choice("family", family, ("gaussian", "binomial", "poisson"))
    alphas = list(dict.fromkeys(np.atleast_1d(alpha).astype(float).tolist()))
    if not alphas or not all(0 <= each <= 1 for each in alphas) or (len(alphas) > 1 and folds is None):
        raise LinealError("alpha must lie from 0 (ridge) to 1 (lasso), and a list of them needs folds= to choose by.")
    grid = None if lambdas is None else _checked_lambdas(lambdas)
    options = {"weights": weights, "folds": folds if isinstance(folds, str) and folds != "loo" else None}
    problem, seed = (
        pose(formula, data, options, contrasts=contrasts, most_columns=MOST_PENALISED_COLUMNS),
        chosen_seed(seed),
    )
    source = PenalisedData(
        problem, *family_and_link(family, None), _penalty_factors(problem.design, unpenalized), folds, seed
    )
    sizes, held, notes = source.sizes, len(source.sizes), problem.notes()
    notes += [f"{held}-fold cross-validation" + (f", seed={seed}." if isinstance(folds, int) else ".")] * bool(held)
    notes += [f"The event is {source.response.event}."] * bool(source.response.event)

    if (
        not (source.gaussian or source.factors.all())
        and isinstance(unshrunk := source.without(None), PenalisedLikelihood)
        and unshrunk.separated
    ):
        notes.append(
            "Separation: the unpenalized terms fit some rows perfectly, so their coefficients may be infinite and the"
            " fit arbitrary. Penalise them too."
        )
        warn(notes[-1])

    def run(fold: int | None) -> list[tuple[Path, Array]]:
        paths = map(source.without(fold).path, alphas, [grid] * len(alphas))
        return [
            (p, p.coef) if fold is None else (Path(p.lambdas, p.coef[:0], p.explained), source.held_out(fold, p))
            for p in paths
        ]

    try:
        whole, *parts = tracked(in_parallel(run, [None, *range(held)]), held + 1, "Folds")
    except ArithmeticError:
        raise LinealError(
            "The fit did not converge: at so small a λ the data is separated. Use larger lambdas."
        ) from None
    cv: dict[str, list[Any]] = {key: [] for key in ("alpha", "lambda_", "loss", "std_error", "n_nonzero")}
    for i, (path, _) in enumerate(whole if held else ()):
        losses = np.array(
            [source.loss(k, part[i][0].weights_at(path.lambdas) @ part[i][1]) for k, part in enumerate(parts)]
        )
        columns = (
            np.full(len(path.lambdas), alphas[i]),
            path.lambdas,
            sizes @ losses / sizes.sum(),
            fold_error(losses, sizes),
        )
        for key, values in zip(cv, (*columns, np.count_nonzero(path.coef[:, 1:], axis=1)), strict=True):
            cv[key] += values.tolist()
    best = alphas.index(cv["alpha"][np.argmin(cv["loss"])]) if held else 0
    return ElasticNet(source, alphas[best], whole[best][0], tidy_frame(cv), notes)


def _with_alpha(alpha: float, name: str, example: str) -> "partial[ElasticNet]":
    function = partial(elastic_net, alpha=alpha)
    function.__doc__ = f"{name}: `elastic_net` with alpha={alpha}, and all its other options.\n\n{example}"
    return function


_EXAMPLE = '>>> li.{}("mpg ~ wt + qsec", li.dataset("mtcars"), lambdas=3, folds=None).coef.round(2).tolist()\n{}\n'
lasso = _with_alpha(1, "The lasso", _EXAMPLE.format("lasso", [27.33, -2.25, 0.0]))
ridge = _with_alpha(0, "Ridge regression", _EXAMPLE.format("ridge", [18.45, -3.43, 0.71]))


def _checked_lambdas(lambdas: Any) -> Array:
    values = np.unique(np.asarray(lambdas, float))[::-1].copy()
    if not len(values) or not (np.isfinite(values) & (values >= 0)).all():
        raise LinealError("Each λ must be a finite number, zero or more.")
    return values


def _penalty_factors(design: Design, unpenalized: str | Sequence[str]) -> Array:
    """0 or 1 for each column, rescaled to average 1."""
    if not design.terms.intercept:
        raise LinealError("The columns are centred, so the model needs its intercept. Take 0 or -1 out of the formula.")
    factors = np.ones(len(design.columns))
    for name in [unpenalized] if isinstance(unpenalized, str) else unpenalized:
        spans = [
            span
            for term, label, span in zip(design.terms.terms, design.terms.labels, design.term_columns, strict=True)
            if name == label or (len(term) == 1 and term[0].names() == [name])
        ]
        if not spans:
            raise LinealError(
                f"unpenalized names '{name}', which is not a term. {suggestion(name, design.terms.labels)}"
            )
        factors[[j for span in spans for j in span]] = 0
    if not factors[1:].any():
        raise LinealError("There is no term to penalise. Add some, or use lm or glm.")
    return np.asarray(factors[1:] / factors[1:].mean())
