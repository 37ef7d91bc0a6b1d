"""Questionnaires. Each case replaces the usual table with ratings."""

from typing import Any

import numpy as np
import pandas as pd
from cases import Analysis, Draw, kind, to_r

import lineal as li


def ratings(draw: Draw, factors: int, items: int) -> pd.DataFrame:
    """Skewed ratings from 1 to 5, some of them reversed, with cross-loadings and perhaps gaps."""
    rng, n = draw.rng, draw.pick(80, 200, 600)
    loadings = np.eye(factors).repeat(items, axis=1) * rng.uniform(0.5, 1.3, factors * items)
    loadings += rng.normal(0, 0.12, loadings.shape)
    scores = rng.normal(size=(n, factors)) + draw.pick(0, 0.6) * rng.normal(size=(n, 1))
    latent = scores @ loadings + rng.normal(size=(n, factors * items)) + rng.normal(0, 0.5, factors * items)
    answers = 1.0 + np.digitize(latent * rng.choice([1, 1, 1, -1], factors * items), [-1.5, -0.5, 0.5, 1.5])
    draw.data = pd.DataFrame(answers).add_prefix("q").mask(rng.random(answers.shape) < draw.pick(0, 0, 0.04))
    return draw.data


def _keyed(draw: Draw) -> tuple[list[str], str]:
    """The items with their signs, and R code that makes x of them as scored."""
    data = ratings(draw, 1, draw.pick(3, 4, 8))
    is_reversed = (data.corr().iloc[0] < 0).tolist()
    items = [f"-{name}" if back else name for name, back in zip(data, is_reversed, strict=True)]
    return items, f"x <- d; back <- {to_r(is_reversed)}; if (any(back)) x[back] <- 6 - x[back]"


@kind
def score(draw: Draw) -> Analysis:
    items, scored = _keyed(draw)
    least, method = draw.pick(1, 2, len(items)), draw.pick("mean", "sum")
    r = f"""{scored}; s <- rowMeans(x, TRUE) * {len(items) if method == "sum" else 1}
    list(s = ifelse(rowSums(!is.na(x)) >= {least}, s, NA))"""
    return Analysis(lambda: li.score(draw.data, {"s": items}, limits=(1, 5), least=least, method=method), r)


@kind
def reliability(draw: Draw) -> Analysis:
    items, scored = _keyed(draw)
    rows = draw.pick("pairwise", "complete")
    r = f"""{scored}; x <- {"na.omit" * (rows == "complete")}(x); a <- psych::alpha(x); C <- cov(x, use = 'pairwise')
    f <- factanal(covmat = C, factors = 1, control = list(opt = list(factr = 1e4)))
    common <- sum(f$loadings * sqrt(diag(C)))^2
    list(alpha = a$total$raw_alpha, alpha_standardized = a$total$std.alpha, item_rest = a$item.stats$r.drop,
         alpha_if_dropped = a$alpha.drop$raw_alpha, omega = common / (common + sum(f$uniquenesses * diag(C))))"""

    def ours() -> dict:
        result = li.reliability(draw.data, items, rows=rows)
        return dict(result.tidy()) | dict(result.glance())

    return Analysis(ours, r, absolute={"omega": 1e-5})


_SOLUTION = """L <- unclass(f$loadings); Phi <- if (is.null(f$Phi)) diag(ncol(L)) else f$Phi
    answer <- list(loadings = t(L), correlations = Phi, communalities = diag(L %*% Phi %*% t(L)))"""


def _solution(fit: Any) -> dict:
    names = ("loadings", "correlations", "communalities")
    return {name: getattr(fit, name).to_numpy() for name in names} | dict(fit.glance())


def _absolute(rotation: str) -> dict[str, float]:
    """stats::varimax, on which promax builds, stops when its criterion changes by 1e-5."""
    rotated = 1e-2 if rotation in ("varimax", "promax") else 5e-4
    return {"loadings": rotated, "correlations": rotated, "communalities": 5e-4, "statistic": 1e-2, "tli": 1e-4}


@kind
def efa(draw: Draw) -> Analysis:
    factors = draw.pick(1, 2, 3, 4)
    ratings(draw, factors, draw.pick(4, 6))
    method, rotation = draw.pick("minres", "ml", "pa"), draw.pick("oblimin", "varimax", "promax", "none")
    correlation, rows = draw.pick("pearson", "pearson", "polychoric"), draw.pick("pairwise", "complete")
    r = f"""x <- {"na.omit" * (rows == "complete")}(d); options(mc.cores = 1)
    poly <- {to_r(correlation == "polychoric")}
    excuse_if(poly && any(sapply(x, function(v) length(table(v))) < 5), 'psych then takes thresholds from each pair')
    R <- cor(x, use = 'pairwise')
    if (poly) capture.output(R <- psych::polychoric(x, correct = 0, smooth = FALSE)$rho)
    excuse_if(min(eigen(R)$values) < 0, 'psych smooths a matrix that is not positive definite')
    f <- psych::fa(R, {factors}, nrow(x), fm = '{method}', rotate = '{rotation}', max.iter = 1e4, min.err = 1e-10)
    excuse_if(max(f$communality) > .99, 'psych does not hold a Heywood case to one bound'); {_SOLUTION}
    if (anyNA(x) || poly) answer else c(answer, list(statistic = f$STATISTIC, tli = f$TLI, kmo = psych::KMO(R)$MSA))"""
    options = {"factors": factors, "method": method, "rotation": rotation, "correlation": correlation, "rows": rows}
    return Analysis(lambda: _solution(li.efa(draw.data, **options)), r, absolute=_absolute(rotation))


@kind
def pca(draw: Draw) -> Analysis:
    count, rotation = draw.pick(1, 2, 3), draw.pick("oblimin", "varimax", "none")
    ratings(draw, count, 4)
    r = f"f <- psych::principal(d, {count}, rotate = '{rotation}'); {_SOLUTION}; answer"
    options = {"components": count, "rotation": rotation}
    return Analysis(lambda: _solution(li.pca(draw.data, **options)), r, absolute=_absolute(rotation))
