"""Runs lineal's side of a case and sets it against R's."""

import traceback
import warnings
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
from cases import Case

import lineal as li

# Digits that R loses: some multiple of the rounding unit times the condition number.
ROUNDING = 1000 * np.finfo(float).eps
NO_DIGITS = 1e-2
LOCATIONS = ("estimate", "conf_low", "conf_high")
UNITLESS = ("statistic", "log_lik", "aic", "bic", "skew", "kurtosis")


class Outcome(Enum):
    AGREED = "agreed"
    DISAGREED = "disagreed"
    BOTH_REFUSED = "both refused"
    LINEAL_REFUSED = "lineal refused"
    R_REFUSED = "R refused"
    EXCUSED = "excused"


@dataclass(frozen=True)
class Verdict:
    case: Case
    outcome: Outcome
    message: str
    ours: dict[str, Any]
    theirs: dict[str, Any]


def ask_lineal(case: Case) -> dict[str, Any]:
    """The `columns`, or a `refusal`, or a `crash`: any other exception, or a RuntimeWarning."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", li.LinealWarning)
        warnings.simplefilter("error", RuntimeWarning)
        try:
            result = case.analysis.lineal()
            table = result if isinstance(result, pd.DataFrame | dict) else result.tidy()
        except li.LinealError as error:
            return {"refusal": str(error)}
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            return {"crash": f"{error!r} at {place.filename}:{place.lineno}"}
    return {"columns": {name: np.ravel(table[name]) for name in table}}


def judge(case: Case, ours: dict[str, Any], theirs: dict[str, Any]) -> Verdict:
    return Verdict(case, *_outcome(case, ours, theirs), ours, theirs)


def _outcome(case: Case, ours: dict[str, Any], theirs: dict[str, Any]) -> tuple[Outcome, str]:
    if "crash" in ours:
        return Outcome.DISAGREED, ours["crash"]
    if "excuse" in theirs:
        return Outcome.EXCUSED, theirs["excuse"]
    if "refusal" in ours:
        return Outcome.BOTH_REFUSED if "refusal" in theirs else Outcome.LINEAL_REFUSED, ours["refusal"]
    if "refusal" in theirs:
        return Outcome.R_REFUSED, theirs["refusal"]
    tolerance = case.analysis.tolerance + ROUNDING * float(theirs["condition"])
    if tolerance > NO_DIGITS:
        return Outcome.EXCUSED, "too ill-conditioned for R to have digits to compare"
    if not theirs["columns"]:
        return Outcome.DISAGREED, "the R code returned no columns"
    for name in theirs["columns"]:
        if name not in ours["columns"]:
            return Outcome.DISAGREED, f"lineal has no column {name}"
        absolute = case.analysis.absolute.get(name, 0)
        if difference := _difference(name, ours["columns"][name], theirs["columns"], tolerance, absolute):
            return Outcome.DISAGREED, f"{name}{difference}"
    return Outcome.AGREED, ""


def _difference(name: str, ours: np.ndarray, columns: dict[str, list], tolerance: float, absolute: float) -> str:
    if len(ours) != len(columns[name]):
        return f" has {len(ours)} rows, and in R {len(columns[name])}"
    if any(isinstance(value, str) for value in ours):
        return "" if list(ours) == columns[name] else f" is {list(ours)}, and in R {columns[name]}"
    ours, theirs = ours.astype(float), _numbers(columns[name])
    with np.errstate(all="ignore"):
        allowed = np.nan_to_num(tolerance * _sizes(name, theirs, columns), posinf=0) + absolute
        wrong = ~((np.abs(ours - theirs) <= allowed) | (ours == theirs) | (np.isnan(ours) & np.isnan(theirs)))
    return next((f"[{row}] is {ours[row]:.12g}, and in R {theirs[row]:.12g}" for row in np.flatnonzero(wrong)), "")


def _sizes(name: str, values: np.ndarray, columns: dict[str, list]) -> np.ndarray:
    """What each value's error is relative to. A value that is near zero by chance is no more precise for it."""
    sizes = np.abs(values)
    if name == "p_value":  # A relative error e in a statistic is about 2 e log(1/p) in its tail area.
        return sizes * (1 - 2 * np.log(sizes)) + 1e-290
    if name in LOCATIONS and "std_error" in columns:
        return sizes + np.nan_to_num(_numbers(columns["std_error"]))
    if name == "std_error":
        return sizes
    return sizes + (1 if name in UNITLESS else np.mean(sizes[np.isfinite(sizes)]) if np.isfinite(sizes).any() else 0)


def _numbers(values: list) -> np.ndarray:
    return np.array([np.nan if value in ("NA", None) else float(value) for value in values])
