"""`survey`: a table with the design by which it was sampled."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import get_args

import numpy as np

from lineal.data.columns import Column, Numeric
from lineal.data.frame import Frame
from lineal.data.imputed import Imputed
from lineal.data.inputs import Data, as_frame, as_source
from lineal.data.labels import parse_number
from lineal.data.sampling import DfRule, Sampling, WaldRule
from lineal.data.streams.source import needs_memory
from lineal.data.survey import Survey, SurveyFrame
from lineal.errors import LinealError, require_choice
from lineal.formula.evaluate import Scope
from lineal.formula.model_frame import per_row
from lineal.formula.parse import parse_expression
from lineal.models.core.building import PerRow
from lineal.models.core.vcov_options import Clusters, cluster_options
from lineal.models.survey.sample import SurveySample
from lineal.models.survey.stages import checked_strata, checked_weights, inverse_chances, stages_of
from lineal.models.survey.wording import DesignWords
from lineal.numerics.survey.stage import Lonely
from lineal.options import chosen

_R_NAMES: dict[str, Lonely] = {"fail": "refuse", "remove": "certainty"}


def survey(
    data: Data,
    *,
    weights: PerRow = None,
    strata: PerRow = None,
    cluster: Clusters = None,
    fpc: PerRow | Sequence[PerRow] = None,
    lonely: Lonely = "refuse",
    df: DfRule = "residual",
    wald: WaldRule = "adjusted",
) -> SurveySample:
    """Declare how a sample was drawn, as `data` whose estimates are weighted and whose errors are design-based.

    `weights` are sampling weights. `cluster` names the primary sampling units, which are nested in the `strata`, or
    those of each stage, as "district + school". `fpc` is each stratum's number of such units in the population, or the
    fraction of them that was sampled, again for each stage. Without `weights`, those that `fpc` implies are used.
    A stratum with one cluster is refused unless `lonely` is "adjust", "average" or "certainty". A model's tests have
    the design's degrees of freedom less one for each slope, or with `df="design"` all of them. A joint test is the
    adjusted Wald F; `wald="unadjusted"` gives R's, which rejects too often when the clusters are few.

    Choose a subpopulation with the result's `where`, and never by filtering the table first.

    >>> pupils = li.survey(li.dataset("nlschools"), cluster="class")
    >>> li.lm("lang ~ IQ", pupils.where("SES > 20")).glance()[["n", "df_residual"]]
          n  df_residual
    0  1426          128
    """
    lonely = chosen("lonely", lonely, get_args(Lonely), _R_NAMES)
    require_choice("df", df, get_args(DfRule))
    require_choice("wald", wald, get_args(WaldRule))
    if isinstance(data, Survey):
        raise LinealError("The data has a design already. Give survey the table, with all of the design in one call.")
    if isinstance(data, Imputed):
        raise LinealError(
            "A survey's design cannot be combined with imputed data. Give it data.original, whose incomplete rows are "
            "dropped with the design kept whole."
        )
    if as_source(data) is not None:
        raise needs_memory("survey")
    frame = as_frame(data, ())
    if not frame.n_rows:
        raise LinealError("The data has no rows. Check the filter or the file that it came from.")
    weights = _without_tilde(weights, frame)
    by_stratum = _ways("strata", strata, frame)
    clusters = _ways("cluster", cluster, frame)
    fpcs = _fpcs(fpc, frame)
    if len(by_stratum) > 1:
        raise LinealError("strata= takes one column, for the first stage. For the cells of two, write 'a:b'.")
    if fpcs and len(fpcs) != max(len(clusters), 1):
        raise LinealError(
            f"fpc= has {len(fpcs)} columns and cluster= has {len(clusters)}. Give one of each for each stage, as "
            "cluster='district + school', fpc='n_districts + n_schools'."
        )
    if weights is None and not (by_stratum or clusters or fpcs):
        raise LinealError("survey needs a design. Give weights=, and any strata=, cluster= and fpc= that there are.")

    groups = checked_strata(_column(by_stratum[0], "strata", frame) if by_stratum else None, frame)
    units: list[Column | None] = [_column(each, "cluster", frame) for each in clusters]
    stages = stages_of(groups, units or [None], [_column(each, "fpc", frame) for each in fpcs], frame, lonely)
    if weights is not None:
        values = checked_weights(_column(weights, "weights", frame), frame)
    else:
        values = inverse_chances(stages) if fpcs else np.ones(frame.n_rows)

    words = DesignWords(frame.labels, weights, by_stratum, clusters, fpcs, stages, df, wald)
    rows = None if values.all() else np.flatnonzero(values)
    notes = words.notes(n_unweighted=frame.n_rows - int(np.count_nonzero(values)))
    sampling = Sampling(values, float(values[values > 0].mean()), stages, df, wald, notes, words.code).take(rows)
    return SurveySample(SurveyFrame(frame, rows, sampling), groups)


def _without_tilde(value: PerRow, frame: Frame) -> PerRow:
    """R writes each of the design's columns as a formula."""
    return value.strip().removeprefix("~").strip() if isinstance(value, str) and value not in frame else value


def _ways(option: str, value: Clusters, frame: Frame) -> list[PerRow]:
    """Return the columns that an option names. R writes ~1 or ~0 for none."""
    if isinstance(value, str) and value in frame:
        return [value]
    if isinstance(value, str) and _without_tilde(value, frame) in ("0", "1"):
        return []
    return list(cluster_options(value, None, option).values())


def _fpcs(fpc: PerRow | Sequence[PerRow], frame: Frame) -> list[PerRow]:
    """Return the correction of each stage. A sum names several stages, and any other arithmetic is one value."""
    if isinstance(fpc, str) and fpc not in frame:
        text = str(_without_tilde(fpc, frame))
        with suppress(LinealError):  # The error is raised when the text is evaluated.
            if set(parse_expression(text).marks) != {"+"}:
                return [text]
    if isinstance(fpc, list | tuple) and len(fpc) < frame.n_rows:
        return list(fpc) if len(fpc) <= 3 else [np.asarray(fpc)]
    return _ways("fpc", fpc, frame)


def _column(value: PerRow, role: str, frame: Frame) -> Column:
    if isinstance(value, str) and value not in frame and not math.isnan(parse_number(value)):
        value = parse_number(value)
    if isinstance(value, int | float | np.number):
        return Numeric(np.full(frame.n_rows, float(value)))
    return per_row(value, role, Scope(frame))
