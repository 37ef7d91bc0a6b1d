"""Groups, robust estimators, missing values and the rest of `sem`, against lavaan."""

import json
import math
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from oracle import answers, assert_as_r, cases
from scipy import optimize, stats
from typer.testing import CliRunner

import lineal as li
from lineal.cli.commands import app
from lineal.display.plots.path_layout import Arrow, lay_out

# lavaan's optimiser stops at about this accuracy.
CLOSE = {"rtol": 2e-4, "atol": 2e-5}
TWO = "A =~ A2 + A3 + A5; N =~ N1 + N2 + N3"
ONE = "N =~ N1 + N2 + N3 + N4"
SCALAR = ["loadings", "intercepts"]


@cache
def table(name="d"):
    """The data of reference/latent.R."""
    d = li.dataset("bfi")[:400]
    d = d.assign(sex=d["gender"].map({1: "men", 2: "women"}))
    row = np.arange(1, 401)
    if name == "gaps":
        holes = {"A2": (row % 5 == 0) & (d["age"] > 22), "N2": row % 7 == 0, "A5": (row % 4 == 0) & (d["gender"] == 1)}
        return d.assign(**{item: d[item].mask(rows) for item, rows in holes.items()})
    if name == "coarse":
        d = d.assign(**{f"B{i}": np.sign(d[f"N{i}"] - cut).clip(0) for i, cut in enumerate([4, 1, 3, 3], 1)})
        d = d.assign(**{f"N{i}": d[f"N{i}"].map({1: 1, 2: 2, 3: 3, 4: 3, 5: 4, 6: 4}) for i in range(1, 6)})
        return d.assign(B2=np.maximum(d["B1"], d["B2"]))
    return d


def called(function, case):
    with warnings.catch_warnings(action="ignore", category=li.LinealWarning):
        return function(case["text"][0], table(case["data"][0]), **(json.loads(case["options"][0]) or {}))


@cache
def fitted(name):
    case = answers("latent")[f"model {name}"]
    return called(getattr(li, case["fitter"][0]), case)


def rows(tidy, case):
    keys = (tidy.get("group", "") + " " + tidy["lhs"] + " " + tidy["op"] + " " + tidy["rhs"]).str.strip()
    return tidy.set_index(keys).loc[answers("latent")[case]["key"]]


@pytest.mark.parametrize("name", cases("latent", "model "))
def test_models_are_lavaans(name):
    fit = fitted(name)
    assert_as_r(rows(fit.tidy(), f"model {name}"), "latent", f"tidy {name}", **CLOSE)
    assert_as_r(fit.glance(), "latent", f"glance {name}", **CLOSE)


@pytest.mark.parametrize("name", ["modifiers", "fiml_predictors", "ordinal_written"])
def test_printouts_are_whole(name):
    fit = fitted(name)
    assert "nan" not in repr(fit) + fit.apa() + repr(li.table(fit)) + repr(fit.residuals())


@pytest.mark.parametrize("name", cases("latent", "indices "))
def test_modification_indices_are_lavaans(name):
    found = fitted(name).modification_indices().tidy().query("kind == 'fixed'")
    assert found["statistic"].round(5).is_monotonic_decreasing
    assert_as_r(rows(found, f"freed {name}"), "latent", f"indices {name}", rtol=1e-3, atol=2e-4)


def test_the_index_of_an_equal_parameter_foretells_its_release():
    tight = li.cfa(TWO, table(), group="sex", equal=SCALAR)
    largest = tight.modification_indices().tidy().query("kind == 'equal'").iloc[0]
    released = li.cfa(TWO, table(), group="sex", equal=SCALAR, partial=largest["lhs"] + largest["op"] + largest["rhs"])
    assert largest["statistic"] == pytest.approx(li.anova(tight, released).tidy()["statistic"].iloc[1], rel=0.1)


@pytest.mark.parametrize("name", cases("latent", "scores "))
def test_factor_scores_are_lavaans(name):
    scores = fitted(name).scores
    assert scores.index.equals(table().index)
    assert_as_r(scores.dropna()[:30], "latent", f"scores {name}", atol=2e-4)


def test_ordinal_scores_in_a_later_group_are_posterior_modes():
    fit = fitted("ordinal_scalar")
    own = fit.tidy().query("group == 'women'").set_index(["lhs", "op", "rhs"])["estimate"].to_dict()
    person = table("coarse").iloc[1]

    def deviance(score):
        mean = own["N", "~1", ""] + own["N", "~", "age"] * person["age"]
        total = stats.norm.logpdf(score, mean, own["N", "~~", "N"] ** 0.5)
        for item in ("N1", "N2", "B3", "N4", "A1"):
            answer = stats.norm(own[item, "~1", ""] + own["N", "=~", item] * score, own[item, "~~", item] ** 0.5)
            cuts = [-np.inf, *(value for key, value in own.items() if key[:2] == (item, "|")), np.inf]
            level = int(person[item] - (item != "B3"))
            total += answer.logpdf(person[item]) if item == "A1" else np.log(np.diff(answer.cdf(cuts))[level])
        return -total

    assert fit.scores["N"].iloc[1] == pytest.approx(optimize.minimize_scalar(deviance).x, abs=1e-6)


@pytest.mark.parametrize("name", cases("latent", "standardized "))
def test_standardised_errors_are_lavaans(name):
    found = rows(fitted(name).tidy(standardized=True), f"rescaled {name}")
    assert_as_r(found, "latent", f"standardized {name}", **CLOSE)


@pytest.mark.parametrize("name", cases("latent", "reliability "))
def test_reliability_and_residuals_are_rs(name):
    assert_as_r(fitted(name).reliability().tidy(), "latent", f"reliability {name}", **CLOSE)
    pairs = fitted(name).residuals().tidy().query("op == '~~' and lhs != rhs").sort_values(["rhs", "lhs"])
    assert_as_r(pairs, "latent", f"residuals {name}", **CLOSE)


@pytest.mark.parametrize("ordered", [False, True])
def test_reversing_an_item_leaves_the_reliability(ordered):
    d = table("coarse")
    plain, turned = (li.cfa(ONE, each, ordered=ordered).reliability() for each in (d, d.assign(N3=5 - d["N3"])))
    pd.testing.assert_frame_equal(plain.tidy(), turned.tidy())
    assert "reversed: 'N3'" in repr(turned)


@pytest.mark.parametrize("name", cases("latent", "steps "))
def test_invariance_is_lavaans(name):
    steps = called(li.invariance, answers("latent")[f"steps {name}"])
    assert_as_r(steps.tidy(), "latent", f"invariance {name}", **CLOSE)
    compared = li.anova(*steps.fits.values()).tidy()
    np.testing.assert_allclose(compared["statistic"], steps.tidy()["chisq_change"])


def test_a_covariance_matrix_stands_for_its_rows(tmp_path):
    d = table().dropna()
    items = ["N3", "A2", "A3", "A5", "N1", "N2"]
    matrix = table()[items].dropna().cov()
    matrix.where(np.tri(6, dtype=bool)).to_csv(tmp_path / "lower.csv")
    for given in (matrix, tmp_path / "lower.csv"):
        assert_as_r(li.cfa(TWO, given, n=150).tidy().query("std_error > 0"), "latent", "matrix", **CLOSE)
    parts = dict(list(d.groupby("sex", sort=False)[items]))
    moments = {"n": {k: len(v) for k, v in parts.items()}, "means": {k: v.mean() for k, v in parts.items()}}
    summarised = li.invariance(TWO, {k: v.cov() for k, v in parts.items()}, **moments)
    pd.testing.assert_frame_equal(summarised.tidy(), li.invariance(TWO, d, group="sex").tidy())
    for options, words in [({}, "as n="), ({"n": 150, "meanstructure": True}, "Give means="), ({"n": 0.5}, "whole")]:
        with pytest.raises(li.LinealError, match=words):
            li.cfa(ONE.replace(" + N4", ""), matrix, **options)


@pytest.mark.parametrize("options", [{}, {"missing": "fiml"}])
def test_units_change_no_test(options, rng):
    d = table("gaps")
    items = ["A2", "A3", "A5", "N1", "N2", "N3"]
    rescaled = d.assign(**{item: (d[item] + 500) * 10 ** rng.uniform(-5, 6) for item in items})
    plain, other = (li.cfa(TWO, each, group="sex", equal=SCALAR, estimator="MLR", **options) for each in (d, rescaled))
    for key in ("chisq", "chisq_scaled", "cfi_robust", "srmr"):
        assert other.glance()[key].item() == pytest.approx(plain.glance()[key].item(), rel=1e-6)


def test_fiml_on_complete_rows_is_ml():
    d = table().dropna()
    full, plain = (
        li.sem(TWO + "; N ~ age", d, estimator="MLR", meanstructure=True, missing=m) for m in ("fiml", "listwise")
    )
    pd.testing.assert_frame_equal(full.tidy(), plain.tidy())


def test_fiml_accounts_for_every_row():
    d = table("gaps").copy()
    d.loc[:2, ["N1", "N2", "N3", "N4", "education"]] = np.nan
    d.loc[3, "sex"] = None
    fit = li.sem(ONE + "; N ~ education", d, missing="fiml", group="sex")
    assert fit.glance()["n"].item() == 396
    for words in ("1 of 400 rows dropped", "3 of 399 rows had none", "no value for 'education'"):
        assert words in " ".join(fit.notes)


@pytest.mark.parametrize(("data", "options"), [("d", {}), ("gaps", {"missing": "fiml"}), ("coarse", {"ordered": True})])
def test_a_replicate_of_groups_is_a_fit_to_the_drawn_rows(data, options, rng):
    estimator = li.cfa(ONE, table(data), group="sex", equal="loadings", **options).estimator
    counts = np.concatenate([rng.multinomial(each.n, np.full(each.n, 1 / each.n)) for each in estimator.sample.groups])
    drawn = table(data).iloc[np.concatenate([each.positions for each in estimator.sample.groups]).repeat(counts)]
    refit = li.cfa(ONE, drawn, group="sex", equal="loadings", **options).estimator
    np.testing.assert_allclose(estimator.refitted(counts[None].astype(float))[0], refit.theta, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("name", ["structural", "fiml_mlr", "ordinal_scalar", "ordinal_groups", "ordinal chain"])
def test_derivatives_are_those_of_the_discrepancy(name, rng):
    if name == "ordinal chain":
        fit = li.sem("N1 ~ age; N2 ~ N1; N3 ~ N2; A1 ~ N2", table("coarse"), ordered=["N1", "N2", "N3"])
    else:
        fit = fitted(name)
    at = fit.estimator.discrepancy.at
    theta = fit.estimator.theta[None] * rng.uniform(0.95, 1.05, fit.estimator.n_free)
    step = rng.normal(size=theta.shape) * 1e-7
    here, above, below = at(theta), at(theta + step), at(theta - step)
    np.testing.assert_allclose((below.value - above.value) / 4, here.gradient[0] @ step[0], rtol=1e-5)
    if not name.startswith("ordinal"):
        np.testing.assert_allclose((below.gradient - above.gradient)[0] / 2, here.hessian[0] @ step[0], atol=1e-12)


def test_constraints_that_only_set_a_scale_change_no_test():
    coded = "N =~ NA*N1 + a*N1 + b*N2 + c*N3 + d*N4; a + b + c + d == 4"
    for options in ({"estimator": "MLR"}, {"ordered": True}):
        found = [
            li.anova(*(li.cfa(m + e, table("coarse"), **options) for e in ("", "; N3 ~~ N4"))) for m in (ONE, coded)
        ]
        pd.testing.assert_frame_equal(*(each.tidy() for each in found), rtol=1e-5)
    replicates = li.cfa(coded, table(), bootstrap=20, seed=1).draws
    np.testing.assert_allclose(replicates[:, :4].sum(axis=1), 4, rtol=1e-7)


def test_a_bound_on_a_variance_holds_it_at_zero():
    model = "f =~ educw + hearnw + educwm; educw ~~ v*educw"
    bounded, fixed = (li.cfa(model + extra, li.dataset("mroz")) for extra in ("; v > 0", "; v == 0"))
    for column in ("estimate", "std_error"):
        np.testing.assert_allclose(bounded.tidy()[column], fixed.tidy()[column], rtol=1e-6, atol=1e-7)
    assert "only just meet v > 0" in repr(bounded)


def test_a_parameter_that_runs_off_is_named():
    """Only d reaches the other factor, so the fit is best as the loading of e nears zero."""
    names = list("abcde")
    matrix = pd.DataFrame(np.eye(5), names, names)
    matrix.iloc[:3, :3] = np.where(np.eye(3), 1, 0.5)
    matrix.iloc[3, :3] = matrix.iloc[:3, 3] = 0.2
    matrix.iloc[3, 4] = matrix.iloc[4, 3] = 0.3
    with pytest.raises(li.LinealError, match=r"ever larger .*'g ~~ g'"):
        li.cfa("f =~ a + b + c; g =~ d + e", matrix, n=400)


def test_an_empty_cell_is_named():
    with pytest.warns(li.LinealWarning, match="empty cell in the 2 × 2 table of B1 with B2"):
        fit = li.sem("B1 ~~ B2", table("coarse"), ordered=True)
    assert 0.5 < fit.tidy()["estimate"].iloc[0] < 0.95


def test_labelled_items_and_groups_show_their_labels(tmp_path):
    import pyreadstat

    items = ["N1", "N2", "N3", "N4"]
    scale = dict(enumerate(["Never", "Rarely", "Sometimes", "Often", "Mostly", "Always"], 1))
    pyreadstat.write_sav(
        table()[[*items, "gender"]][1:].astype(float),
        str(tmp_path / "worry.sav"),
        column_labels=["Angry", "Irritated", "Moody", "Blue", "Gender"],
        variable_value_labels=dict.fromkeys(items, scale) | {"gender": {1: "Male", 2: "Female"}},
    )
    fit = li.cfa(ONE, li.read(tmp_path / "worry.sav"), group="gender", missing="fiml")
    plain = li.cfa(ONE, table()[1:], group="gender", missing="fiml")
    assert (list(fit.tidy()["group"].unique()), list(plain.tidy()["group"].unique())) == (
        ["Male", "Female"],
        ["2", "1"],
    )
    assert fit.glance()["chisq"].item() == pytest.approx(plain.glance()["chisq"].item())
    for words in ("Irritated", "groups by Gender", "Female"):
        assert words in fit.to_markdown()


def test_a_growth_curve_leaves_other_outcomes_their_intercepts():
    curve = "i =~ 1*N1 + 1*N2 + 1*N3; age ~ i"
    written = li.growth(curve + "; age ~ 1", table())
    assert li.growth(curve, table()).glance()["chisq"].item() == pytest.approx(written.glance()["chisq"].item())


def test_a_second_order_factor_of_three_changes_no_scalar_test():
    three = TWO + "; C =~ C1 + C2 + C3"
    options = {"group": "gender", "equal": "intercepts"}
    with warnings.catch_warnings(action="ignore", category=li.LinealWarning):
        flat, nested = (li.cfa(model, li.dataset("bfi"), **options) for model in (three, three + "; G =~ A + N + C"))
    pd.testing.assert_frame_equal(flat.glance(), nested.glance(), rtol=1e-6)


def test_a_dropped_row_does_not_change_the_reference_group():
    d = table().copy()
    d.loc[0, "N1"] = np.nan
    assert list(d["sex"][:2]) == ["men", "women"]
    assert li.cfa(ONE, d, group="sex").tidy()["group"].iloc[0] == "men"


def test_parameters_of_later_groups_have_names():
    fit = fitted("modifiers")
    by_name, defined = (li.hypothesis(fit, text).tidy()["statistic"].item() for text in ("A=~A3 = A=~A3.g2", "gap = 0"))
    assert by_name == pytest.approx(defined)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"equal": "loadings"}, "no group="),
        ({"group": "sex", "equal": "loading"}, "equal='loading' is not known"),
        ({"group": "sex", "equal": "loadings", "partial": "N2 ~ 1"}, "does not hold equal"),
        ({"group": "sex", "equal": "means", "partial": "N ~ 1"}, "is fixed"),
        ({"group": "sex", "equal": "thresholds"}, "no variable is ordered"),
        ({"group": "sex", "equal": "residuals", "ordered": True}, "parameterization='theta'"),
        ({"group": "sex", "subset": "gender == 1"}, "2 to 100 groups"),
        ({"group": "N1"}, "names the groups"),
        (
            {"group": "sex", "ordered": True, "subset": "N1 < 6 | gender == 1"},
            "group 'women' has the level '6' of 'N1'",
        ),
        ({"missing": "fiml", "ordered": True}, "not supported with ordered"),
        ({"missing": "fiml", "se": "robust"}, "MLR"),
        ({"missing": "fiml", "subset": "is.na(N1) | is.na(N4)"}, "No row has both"),
        ({"missing": "pairwise"}, "not known"),
        ({"estimator": "GLS"}, "not known"),
        ({"estimator": "WLSMV"}, "ordered="),
        ({"group.equal": "loadings"}, "Use equal="),
        ({"n": 400}, "square covariance matrix"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(li.LinealError, match=words):
        li.cfa(ONE, table(), **options)


def test_what_cannot_be_done_is_refused():
    d = table().dropna()
    for call, words in [
        (lambda: li.sem(ONE, li.imputed([d, d])), 'missing="fiml"'),
        (lambda: li.invariance("f =~ B1 + B3 + B4", table("coarse"), group="sex", ordered=True), "is binary"),
        (lambda: li.anova(li.cfa(ONE, d), li.cfa(ONE, d, group="sex")), "different groups"),
        (lambda: li.anova(fitted("mlr_groups"), fitted("mlm_groups")), "same kind of errors"),
        (lambda: li.anova(*(li.cfa(TWO, d, group="sex", equal=e) for e in ("loadings", "residuals"))), "not nested"),
        (lambda: li.sem("N1 ~ N2", d).scores, "no factors"),
    ]:
        with pytest.raises(li.LinealError, match=words):
            call()


def test_commands_print_the_librarys_results(tmp_path):
    (tmp_path / "model.txt").write_text(ONE)
    bfi = li.dataset("bfi")
    options = ["--group", "gender", "--equal", "loadings,intercepts", "--estimator", "mlr", "--reliability"]
    fit = li.cfa(ONE, bfi, group="gender", equal=SCALAR, estimator="MLR")
    done = CliRunner().invoke(app, ["cfa", "bfi", str(tmp_path / "model.txt"), *options])
    assert done.stdout == f"{fit}\n\n{fit.reliability()}\n"
    assert CliRunner().invoke(app, ["growth", "bfi", ONE]).stdout == f"{li.growth(ONE, bfi)}\n"
    done = CliRunner().invoke(app, ["invariance", "bfi", ONE, "--group", "gender", "--partial", "N4 ~ 1"])
    assert done.stdout == f"{li.invariance(ONE, bfi, group='gender', partial='N4 ~ 1')}\n"


@pytest.mark.parametrize("name", cases("latent", "omega "))
def test_omega_of_other_designs_is_semtools(name):
    count = len(answers("latent")[f"omega {name}"]["omega"])
    found = fitted(name).reliability()
    assert_as_r(found.tidy()[:count], "latent", f"omega {name}", **CLOSE)
    assert "nan" not in repr(found) + found.apa()


def test_ordinal_models_are_compared_in_any_order_of_their_items():
    for model in ("G =~ A2 + A3 + A5 + N1 + N2 + N3", "G =~ N2 + A3 + N1 + A2 + N3 + A5"):
        compared = li.anova(*(li.cfa(each, table("coarse"), ordered=True) for each in (TWO, model)))
        assert_as_r(compared.tidy()[1:], "latent", "ordinal difference", **CLOSE)


def test_a_saturated_mean_structure_changes_no_score():
    case = answers("latent")["model random_predictors"]
    with_means = li.sem(case["text"][0], table(), meanstructure=True)
    pd.testing.assert_frame_equal(fitted("random_predictors").scores, with_means.scores, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "partial", "written"), [("means", "N ~ 1", "A ~ 0*1"), ("lv_variances", "N ~~ N", "A ~~ 1*A")]
)
def test_a_factors_mean_or_variance_can_be_released(family, partial, written):
    options = {"group": "sex", "std_lv": True}
    released = li.cfa(TWO, table(), equal=[*SCALAR, family], partial=partial, **options)
    by_hand = li.cfa(f"{TWO}; {written}", table(), equal=SCALAR, **options)
    pd.testing.assert_frame_equal(released.glance(), by_hand.glance(), rtol=1e-6)


def test_invariance_releases_items_with_odd_names():
    d = table().rename(columns={"N2": "n-2", "N3": "item 3"})
    odd = li.invariance("N =~ N1 + `n-2` + `item 3` + N4", d, group="sex", partial=["`n-2` ~ 1", "N =~ `item 3`"])
    plain = li.invariance(ONE, table(), group="sex", partial=["N2 ~ 1", "N =~ N3"])
    pd.testing.assert_frame_equal(odd.tidy(), plain.tidy())


def test_a_paper_has_no_syntax_and_no_empty_columns():
    assert "except for the loading of A3 on A and the intercept of N2" in fitted("scalar").to_markdown()
    heading = next(line for line in fitted("curve").to_markdown().splitlines() if "Factor and indicator" in line)
    assert "SE" not in heading


def test_a_bifactor_diagram_has_its_items_between_the_factors():
    items = ["a", "b", "c", "d", "e"]
    arrows = [Arrow("g", item, "") for item in items] + [Arrow(*pair, "") for pair in ("ua", "uc", "vb", "vd")]
    boxes = lay_out({name: name for name in [*items, "g", "u", "v"]}, arrows).boxes
    assert boxes["g"][0] < boxes["a"][0] < boxes["u"][0] == boxes["v"][0]
    assert boxes["a"][1] > boxes["c"][1] > boxes["b"][1] > boxes["d"][1]


def pairs_of(counts):
    u, v = np.indices(np.shape(counts))
    return pd.DataFrame({"u": u.repeat(np.ravel(counts)), "v": v.repeat(np.ravel(counts))})


@pytest.mark.parametrize("name", cases("latent", "polychoric "))
@pytest.mark.parametrize("sign", [1, -1])
def test_strong_polychoric_correlations_maximise_the_likelihood(name, sign):
    case = answers("latent")[f"polychoric {name}"]
    size = math.isqrt(len(case["counts"]))
    d = pairs_of(np.reshape(case["counts"], (size, size))[:, ::sign].astype(int))
    # A predictor that is balanced in every cell changes no correlation, but has it estimated from the rows.
    doubled = pd.concat([d.assign(x=0), d.assign(x=1)])
    found = [
        li.pca(d, components=1, correlation="polychoric").association.matrix[0, 1],
        li.sem("u ~~ v", d, ordered=True).tidy()["estimate"].iloc[0],
        li.sem("u ~~ v; u + v ~ x", doubled, ordered=True).tidy()["estimate"].iloc[0],
    ]
    np.testing.assert_allclose(found, sign * case["correlation"][0], atol=1e-6)


def test_a_perfectly_ordered_table_is_named():
    d = pairs_of([[336, 0, 0, 0], [690, 129, 102, 79]])
    with pytest.warns(li.LinealWarning, match="'u', 'v' are perfectly ordered"):
        assert li.pca(d, components=1, correlation="polychoric").association.matrix[0, 1] > 0.95
    with pytest.warns(li.LinealWarning, match="almost perfectly related for u with v"):
        assert li.sem("u ~~ v", d, ordered=True).tidy()["estimate"].iloc[0] > 0.95
