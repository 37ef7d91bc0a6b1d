"""The table of model × analysis in docs/models.md: each cell is either right, by a check of its own, or refused."""

import inspect
from pathlib import Path

import category_cells
import numpy as np
import outcome_cells
import pandas as pd
import pytest
from oracle import assert_as_r, survey, with_imputations

import lineal as li

RIGHT_SIDE = "x * z + a + I(z^2)"
Y = f"y ~ {RIGHT_SIDE}"
MODELS = {
    "lm": lambda d: li.lm(Y, d, weights="w"),
    "lm, robust": lambda d: li.lm(Y, d, weights="w", vcov="HC3"),
    "lm, clustered": lambda d: li.lm(Y, d, weights="w", cluster="site"),
    "lm, streamed": lambda d: li.lm(Y, d, weights="w"),
    "lm, several responses": lambda d: li.lm(f"cbind(y, y2) ~ {RIGHT_SIDE}", d),
    "glm": lambda d: li.glm(f"event ~ {RIGHT_SIDE}", d, family="binomial"),
    "glm, ordinal": lambda d: li.glm(f"{category_cells.RATING} ~ {RIGHT_SIDE}", d, family="ordinal"),
    "glm, multinomial": lambda d: li.glm(f"{category_cells.CHOICE} ~ {RIGHT_SIDE}", d, family="multinomial"),
    "glm, zero-inflated": lambda d: li.glm(f"I(count * event) ~ {RIGHT_SIDE}", d, family="poisson", zero="~ x"),
    "lm, survey": lambda d: li.lm(Y, li.survey(d, weights="w", strata="b", cluster="site")),
    "glm, survey": lambda d: li.glm(
        f"event ~ {RIGHT_SIDE}", li.survey(d, weights="w", strata="b", cluster="site"), family="binomial"
    ),
    "gls": lambda d: li.gls(Y, d, variance=li.var_ident("a")),
    "gls, correlated": lambda d: li.gls(Y, with_times(d), correlation=li.cor_ar1("~ time | subject")),
    "rlm": lambda d: li.rlm(Y, d),
    "lmer": lambda d: li.lmer(f"{Y} + (1 | round(y2))", d),
    "lmer, streamed": lambda d: li.lmer(f"{Y} + (1 | round(y2))", d),
    "glmer": lambda d: li.glmer(f"event ~ {RIGHT_SIDE} + (1 | many)", d, family="binomial"),
    "glmer, ordinal": lambda d: li.glmer(
        f"{category_cells.RATING} ~ {RIGHT_SIDE} + (1 | round(y2))", d, family="ordinal"
    ),
    "lm, pooled": lambda d: li.lm(Y, with_imputations(d), weights="w"),
    "glm, pooled": lambda d: li.glm(f"event ~ {RIGHT_SIDE}", with_imputations(d), family="binomial"),
    "lmer, pooled": lambda d: li.lmer(f"{Y} + (1 | many)", with_imputations(d)),
    "repeated_anova": lambda d: li.repeated_anova(f"cbind(y, y2) ~ {RIGHT_SIDE}", d, within="time"),
    "elastic_net": lambda d: li.lasso("y ~ x + z + a", d, lambdas=0.3, folds=None),
    "sem": lambda d: li.sem("y ~ p*x + q*z", d),
}
CATEGORICAL = ("glm, ordinal", "glm, multinomial")
# R's gls searches without derivatives, and rlm stops at 1e-6 of an SD.
TOLERANCES = {"gls": 2e-4, "rlm": 2e-4}


def with_times(d):
    """A site's rows are its series. A site that is drawn twice is two subjects."""
    copy = d.groupby(["site", "day"]).cumcount().astype(str)
    return d.assign(subject=d["site"] + copy, time=d.get("time", d.groupby("site")["day"].rank()))


def tables_of_the_manual():
    """Each table is a list of rows of cells, without its rule."""
    tables = []
    for block in (Path(__file__).parents[1] / "docs" / "models.md").read_text("utf-8").split("\n\n"):
        if block.startswith("|"):
            header, _, *rows = block.strip().splitlines()
            tables.append([[cell.strip(" `") for cell in line.strip("|").split("|")] for line in (header, *rows)])
    return tables


def verdict_on(analysis, cell):
    """A cell that names a function is right for that one alone, or after "not" for the column's others."""
    if cell.startswith("not "):
        return "refused" if cell == f"not `{analysis}" else "right"
    if cell in ("right", "refused"):
        return cell
    return "right" if cell == analysis else "refused"


(HEADER, *ROWS), (_, *GROUPS) = tables_of_the_manual()
ANALYSES_OF = {group: [name.strip("` ") for name in names.split(",")] for group, names, _ in GROUPS}
CELLS = [
    (model.replace("`", ""), analysis, verdict_on(analysis, verdict))
    for model, *verdicts in ROWS
    for group, verdict in zip(HEADER[1:], verdicts, strict=True)
    for analysis in ANALYSES_OF[group]
]


def x_equals_z(fit):
    """A sem has labels, and a multinomial fit is tested in its first outcome's equation."""
    table = fit.tidy()
    if "label" in table:
        return "p = q"
    return " = ".join(fit.coef.index[1:3]) if "multinomial" in fit.title or "component" in table else "x = z"


def on_link(fit):
    """A zero-inflated fit has a link for each part."""
    return {"scale": "link", "component": "count" if "zero-inflated" in fit.title else None}


# These give the figures that reference/crossing.R has for each model.
AS_IN_R = {
    "anova": lambda fit: li.anova(fit, type=2).tidy()[3:5],
    "hypothesis": lambda fit: li.hypothesis(fit, x_equals_z(fit)).tidy(),
    "emmeans": lambda fit: li.emmeans(fit, "a", **on_link(fit)).tidy(),
    "tukey_hsd": lambda fit: li.tukey_hsd(fit, "a").tidy(),
    "effects": lambda fit: li.effects(fit, "x", at={"x": [8, 12]}, weights="equal", **on_link(fit)).tidy(),
    "simple_slopes": lambda fit: li.simple_slopes(fit, "x", by="z", at=[3]).tidy(),
    "turning_points": lambda fit: li.turning_points(fit, "z", at={"x": 10}).tidy(),
    "best_subsets": lambda fit: li.best_subsets(fit).tidy().tail(1),
    # Unlike car, lmerTest does not take a numeric x to lie within x:z, so its first two tests are of other hypotheses.
    "effect_sizes": lambda fit: li.effect_sizes(fit).tidy()[2 if "|" in fit.formula else 0 :],
    "step": lambda fit: li.step(fit).model.glance(),
    "roc": lambda fit: li.roc(fit).glance(),
    "confusion": lambda fit: li.confusion(fit).glance(),
    **{
        name: lambda fit, name=name: getattr(li, name)(fit).tidy()
        for name in ("vif", "influence", "durbin_watson", "ncv_test", "box_cox", "manova", "table")
    },
}


def check_johnson_neyman(fit, make, d):
    alpha = 0.05 if fit.title == "survey-weighted logistic regression" else 1e-4  # Its few df leave no bound at 1e-4.
    bounds = li.johnson_neyman(fit, "x", by="z", level=1 - alpha).tidy()["bound"]
    assert len(bounds)
    assert li.simple_slopes(fit, "x", by="z", at=list(bounds)).tidy()["p_value"].to_numpy() == pytest.approx(
        alpha, rel=1e-5
    )


def check_marginal_effects(fit, make, d):
    """A repeated-measures ANOVA has no predictions, and its effects over the times are those on a subject's mean."""
    options = {"random_effects": "zero"} if "|" in fit.formula else {}
    weights = d["w"] if "survey" in fit.title else None
    found = li.marginal_effects(fit, "z", weighted=weights is not None, **options).tidy()["estimate"]
    if hasattr(fit, "sphericity"):
        fit = li.lm(f"I((y + y2) / 2) ~ {RIGHT_SIDE}", d)
    typical = {"random": False} if options else {}
    slopes = []
    for each in getattr(fit, "fits", [fit]):  # Each imputation has its own rows.
        rows = d if each is fit else each.augment()
        above, below = (each.predict(rows.assign(z=rows["z"] + step), **typical)["estimate"] for step in (1e-4, -1e-4))
        changes = (above.to_numpy() - below.to_numpy()).reshape(len(rows), -1)
        slopes.append(np.average(changes, axis=0, weights=weights) / 2e-4)
    np.testing.assert_allclose(found, np.mean(slopes, axis=0), rtol=1e-6)


def check_standardize(fit, make, d):
    found = li.standardize(fit).tidy()
    assert found["statistic"][-2:].to_numpy() == pytest.approx(fit.tidy()["statistic"][-2:], rel=1e-5)
    weights = d["w"] if "Weighted by w." in fit.notes else None
    sd = {name: np.sqrt(np.cov(d[name], aweights=weights)) for name in ("x", "z", "y")}
    if hasattr(fit, "fits"):  # The variance of an imputed column is about its mean in all the imputations.
        copies = np.array([each.augment()["x"] for each in fit.fits])
        centre = np.average(copies.mean(axis=0), weights=weights)
        shares = np.ones(len(d)) / len(d) if weights is None else weights / weights.sum()
        sd["x"] = np.sqrt(((copies - centre) ** 2).mean(axis=0) @ shares / (1 - shares @ shares))
    if "survey" in fit.title:
        sd = {name: np.sqrt(np.cov(d[name], aweights=d["w"], ddof=0) * len(d) / (len(d) - 1)) for name in sd}
    per_unit = 1 if "event" in fit.formula else sd["y"]
    assert found["estimate"].iloc[-1] == pytest.approx(fit.coef["x:z"] * sd["x"] * sd["z"] / per_unit, rel=1e-5)


def check_check(fit, make, d):
    verdicts = li.check(fit).tidy().set_index("check")["verdict"]
    bent = d.assign(y=d["y"] + (d["x"] - 10) ** 2, event=1 * ((d["x"] - 10).abs() > 2) ^ (d.index % 10 == 0))
    assert verdicts["linearity"] != "problem"
    # A survey's score test has only its few clusters to go on. Its p-value is checked against R in test_surveys.
    expected = "caution" if fit.title == "survey-weighted linear regression" else "problem"
    assert li.check(make(bent)).tidy().set_index("check")["verdict"]["linearity"] == expected


def check_relative_importance(fit, make, d):
    shares = li.relative_importance(fit).tidy()
    assert shares["lmg"].sum() == pytest.approx(fit.r_squared)
    assert shares["last"].iloc[-1] == pytest.approx(fit.r_squared - fit.update(". ~ . - x:z").r_squared)


def remade(fit, make, rows):
    """In a mixed model, each copy of a group is a group of its own."""
    if "|" not in fit.formula:
        return make(rows)
    return fit.update(fit.formula.removesuffix(")") + ":copy)", rows.assign(copy=rows.groupby(["x", "y"]).cumcount()))


def check_bootstrap(fit, make, d):
    refits = []
    found = li.bootstrap(fit, n=3, seed=1, statistic=lambda each: refits.append(each.augment()) or each.coef)
    expected = [remade(fit, make, rows).coef for rows in refits[1:]]
    np.testing.assert_allclose(found.replicates, expected, rtol=1e-5)
    np.testing.assert_allclose(li.bootstrap(fit, n=3, seed=1).replicates, expected, rtol=1e-5)
    if "clustered" in " ".join(fit.notes):
        assert (refits[1]["site"].value_counts() % d["site"].value_counts()).fillna(0).eq(0).all()


def check_cross_validate(fit, make, d):
    groups = d["y2"].round() if "y2" in fit.formula else d["many" if "many" in fit.formula else "site"]
    folds = groups.rank(method="dense") % 3
    options = {"random": False} if "|" in fit.formula else {}
    held_out = [make(d[folds != k]).predict(d[folds == k], **options) for k in range(3)]
    expected = pd.concat(held_out)["estimate"].sort_index()
    np.testing.assert_allclose(li.cross_validate(fit, folds=folds).predictions.iloc[:, 0], expected, rtol=1e-4)


def check_power(fit, make, d):
    """An effect of two standard errors is found about half of the time."""
    effect = 2 * fit.tidy()["std_error"].iloc[-1]
    assert li.power(fit, "x:z", effect=effect, simulations=200, seed=1).tidy()["power"].item() == pytest.approx(
        0.5, abs=0.15
    )


def check_report(fit, make, d):
    report = " ".join(li.report(fit).to_text().split())
    if hasattr(fit, "sphericity"):
        assert fit.apa("x:z:time").partition(", generalised")[0] in report
        return
    is_analysed = hasattr(fit, "predictors")
    assert (li.anova(fit, type=2).apa("x:z") if is_analysed else " ".join(fit.to_text().split())) in report


BY_DEFINITION = {
    name.removeprefix("check_"): each for name, each in list(globals().items()) if name.startswith("check_")
}
ARGUMENTS = {"johnson_neyman": lambda fit: li.johnson_neyman(fit, "x", by="z")}


def test_the_table_has_every_model_and_every_analysis_of_a_fit():
    takes_a_fit = {
        name for name in li.__all__ if {"fit", "truth", "models", "items"} & set(parameters_of(getattr(li, name)))
    }
    takes_a_fit.remove("reliability")  # Its items are those of a questionnaire, and not of a report.
    assert {analysis for _, analysis, _ in CELLS} == takes_a_fit
    assert {model for model, _, _ in CELLS} == set(MODELS)
    assert {verdict for _, _, verdict in CELLS} == {"right", "refused"}


def parameters_of(function):
    return inspect.signature(function).parameters if inspect.isfunction(function) else ()


@pytest.fixture(scope="module")
def fits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for i in range(2):
        survey()[60 * i : 60 * (i + 1)].to_parquet(folder / f"{i}.parquet")
    return {name: make(str(folder / "*.parquet") if "streamed" in name else survey()) for name, make in MODELS.items()}


@pytest.mark.parametrize(("model", "analysis", "verdict"), CELLS)
def test_cell(fits, d, model, analysis, verdict):
    fit = fits[model]
    if verdict == "refused":
        call = AS_IN_R.get(analysis) or ARGUMENTS.get(analysis) or getattr(li, analysis)
        with pytest.raises(li.LinealError, match=f"{analysis}|in memory"):
            call(fit)
    elif analysis in AS_IN_R:
        name = f"{model.removesuffix(', streamed')} {analysis}"
        area = "pooled" if "pooled" in model else "surveys" if "survey" in model else "crossing"
        area = "categorical" if model in CATEGORICAL else area
        area = "crossing_outcomes" if model in outcome_cells.BY_DEFINITION else area
        assert_as_r(AS_IN_R[analysis](fit), area, name, rtol=TOLERANCES.get(model, 2e-5), atol=1e-7)
    elif analysis in outcome_cells.BY_DEFINITION.get(model, ()):
        outcome_cells.BY_DEFINITION[model][analysis](fit, MODELS[model], d)
    elif model in CATEGORICAL and analysis in category_cells.BY_DEFINITION:
        category_cells.BY_DEFINITION[analysis](fit, MODELS[model], d)
    else:
        BY_DEFINITION[analysis](fit, MODELS[model], d)
