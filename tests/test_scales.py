"""Reliability, factor analysis and principal components: psych's answers, their properties, and what is refused."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from oracle import answers, assert_as_r, cases
from typer.testing import CliRunner

import lineal as li
from lineal.cli.commands import app
from lineal.numerics.factors import consistency, rotation
from lineal.numerics.factors.extraction import extract

AGREE = ["-A1", "A2", "A3", "A4", "A5"]
# R stops varimax early, and promax begins with it.
ROTATED_TO = {"none": 2e-5, "oblimin": 2e-5, "varimax": 5e-3, "promax": 5e-3}


@cache
def bfi():
    return li.dataset("bfi").iloc[:, :25]


def solution(fit):
    parts = {name: getattr(fit, name) for name in ("loadings", "correlations", "communalities")}
    return parts | {"variance": fit.variance["variance"], "scores": fit.scores[:3]}


def planted(rng, n, factors, items=4):
    scores = rng.normal(size=(n, factors)) + rng.normal(size=(n, 1)) / 2
    return pd.DataFrame(scores.repeat(items, axis=1) + rng.normal(size=(n, factors * items))).add_prefix("q")


def with_correlations(matrix, copies=20):
    root = np.linalg.cholesky(matrix).T
    return pd.DataFrame(np.vstack([root, -root] * copies)).add_prefix("q")


@pytest.mark.parametrize("rows", ["pairwise", "complete"])
def test_reliability_as_psych(rows):
    result = li.reliability(bfi(), AGREE, limits=(1, 6), rows=rows)
    assert_as_r(result.glance(), "scales", f"scale {rows}")
    assert_as_r(result.tidy(), "scales", f"items {rows}")
    assert {"pairwise": "deleted pairwise", "complete": "(listwise)"}[rows] in result.to_text()


def test_feldts_interval_as_psych():
    assert_as_r(li.reliability(bfi(), AGREE, rows="complete", interval="feldt").glance(), "scales", "feldt")


def test_the_robust_intervals_are_the_jackknifes(rng):
    data = np.exp(planted(rng, 150, 1) / 4).mask(rng.random((150, 4)) < 0.1)
    signs = np.array([1, -1, 1, 1])
    found = li.reliability(data * signs, ["q0", "-q1", "q2", "q3"]).glance().iloc[0]

    def coefficients(table):
        covariances = table.cov().to_numpy()
        sds = np.sqrt(covariances.diagonal())
        fit = extract(covariances / np.outer(sds, sds), 1, "ml")
        common = (sds @ fit.loadings[:, 0]) ** 2
        return consistency.alpha(covariances).estimate, common / (common + sds**2 @ fit.uniquenesses)

    left_out = np.array([coefficients(data.drop(row)) for row in data.index])
    for name, influences in zip(("alpha", "omega"), (left_out.mean(axis=0) - left_out).T, strict=True):
        limits = consistency.robust_interval(found[name], influences, 0.95)
        np.testing.assert_allclose(found[[f"{name}_low", f"{name}_high"]].astype(float), limits, atol=0.005)


def test_an_item_that_runs_the_other_way_is_named_and_left_alone():
    with pytest.warns(li.LinealWarning, match="'A1' runs against.*write '-A1'"):
        result = li.reliability(bfi(), ["A1", *AGREE[1:]])
    assert result.tidy()["opposed"].tolist() == [True, False, False, False, False]
    assert result.glance()["alpha"].item() < 0.45
    with pytest.warns(li.LinealWarning, match="write 'A2'"):
        li.reliability(bfi(), ["-A1", "-A2", *AGREE[2:]])


def test_a_note_quotes_an_items_wording():
    data = bfi().iloc[:300, :5]
    data.attrs["labels"] = {"A1": "I am cold"}
    with pytest.warns(li.LinealWarning):
        assert "“I am cold” runs against" in li.reliability(data).to_markdown()


def test_omega_needs_more_people_than_items(rng):
    with pytest.warns(li.LinealWarning, match="too few people"):
        li.reliability(planted(rng, 3, 1).add([0, 10, 20], axis=0))


def test_the_command_takes_one_scales_items_without_a_name():
    output = CliRunner().invoke(app, ["reliability", "bfi", "A2,-A1", "A3", "-f", "csv"]).stdout
    assert output == li.reliability(bfi(), ["A2", "-A1", "A3"]).to_csv()


def test_each_scale_has_its_own_rows_and_two_items_have_no_omega():
    both = li.reliability(bfi(), {"agree": AGREE, "anger": ["N1", "N2"]}, rows="complete")
    pair = bfi()[["N1", "N2"]].dropna()
    anger = both.glance().iloc[1]
    r = pair.corr().iloc[0, 1]
    assert (anger["n"], anger["alpha_standardized"]) == (len(pair), pytest.approx(2 * r / (1 + r)))
    assert np.isnan(anger["omega"])
    assert both.apa("agree:omega") == li.reliability(bfi(), AGREE, rows="complete").apa("omega")


@pytest.mark.parametrize("name", cases("scales", "efa "))
def test_efa_as_psych(name):
    method, turn = name.split()
    fit = li.efa(bfi().dropna(), factors=5, method=method, rotation=turn)
    assert_as_r(solution(fit), "scales", f"efa {name}", atol=ROTATED_TO[turn])
    assert_as_r(
        fit.glance().assign(penalty=lambda row: row.statistic - row.bic), "scales", f"fit {name}", rtol=1e-6, atol=2e-5
    )
    assert_as_r({"kmo": fit.kmo}, "scales", "kmo")


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("tight varimax", lambda: li.efa(bfi().dropna(), factors=5, method="ml", rotation="varimax")),
        ("pairwise", lambda: li.efa(bfi(), factors=5)),
        ("normalized", lambda: li.efa(bfi().dropna(), factors=2, normalize=True)),
        ("polychoric factors", lambda: li.efa(bfi().iloc[:, :10], factors=2, correlation="polychoric")),
    ],
)
def test_other_options_as_psych(name, make):
    assert_as_r(solution(make()), "scales", name, atol=5e-5)


@pytest.mark.parametrize("turn", cases("scales", "pca "))
def test_pca_as_psych(turn):
    fit = li.pca(bfi().dropna(), components=3, rotation=turn)
    assert_as_r(solution(fit), "scales", f"pca {turn}", atol=ROTATED_TO[turn])


def test_parallel_analysis_as_psych():
    factors, components = li.efa(bfi().dropna()), li.pca(bfi().dropna())
    assert [len(factors.names), len(components.names)] == answers("scales")["parallel"]["count"]
    np.testing.assert_allclose(factors.parallel["observed"], answers("scales")["parallel"]["observed"], atol=2e-4)


@pytest.mark.parametrize("factors", [1, 2, 4])
def test_parallel_analysis_finds_planted_factors(rng, factors):
    ratings = planted(rng, 400, factors).round().clip(0, 2).mask(rng.random((400, 4 * factors)) < 0.1)
    assert len(li.efa(ratings).names) == len(li.efa(ratings, correlation="polychoric").names) == factors


@pytest.mark.parametrize("correlation", ["pearson", "polychoric"])
def test_chance_is_that_of_shuffled_answers(rng, correlation):
    ratings = planted(rng, 300, 1, 5).round().clip(0, 2).mask(rng.random((300, 5)) < 0.25)
    by_chance = li.pca(ratings, correlation=correlation, simulations=1000).parallel["by_chance"].iloc[0]
    shuffles = (rng.permuted(ratings.to_numpy(), axis=0) for _ in range(40))
    firsts = [li.pca(each, components=1, correlation=correlation).tidy()["eigenvalue"][0] for each in shuffles]
    assert by_chance - 1 == pytest.approx(np.quantile(firsts, 0.95) - 1, rel=0.15)


@pytest.mark.parametrize("method", ["minres", "ml", "pa"])
def test_exact_factors_are_recovered_whatever_the_items_order_and_units(rng, method):
    loadings = np.eye(3).repeat(3, axis=0) * np.linspace(0.9, 0.5, 9)[:, None]
    between = np.array([[1, 0.4, -0.2], [0.4, 1, 0.1], [-0.2, 0.1, 1]])
    matrix = loadings @ between @ loadings.T
    np.fill_diagonal(matrix, 1)
    data = with_correlations(matrix)
    shuffled = data[rng.permutation(data.columns)] * 10.0 ** rng.integers(-6, 6, 9)
    fit = li.efa(shuffled, factors=3, method=method)
    np.testing.assert_allclose(fit.loadings.loc[data.columns], loadings, atol=1e-6)
    np.testing.assert_allclose(fit.correlations, between, atol=1e-6)
    np.testing.assert_allclose(fit.residuals, 0, atol=1e-7)


@pytest.mark.parametrize("factors", [2, 3, 6])
def test_varimax_finds_a_simple_structure_and_keeps_the_communalities(rng, factors):
    simple = np.eye(factors).repeat(3, axis=0) * np.linspace(0.9, 0.4, 3 * factors)[:, None]
    found = rotation.rotate(simple @ np.linalg.qr(rng.normal(size=(factors, factors)))[0], "varimax", normalize=True)
    np.testing.assert_allclose(found.loadings, simple, atol=1e-8)
    assert (found.starts_at_best, found.has_converged) == (rotation.STARTS, True)


def test_several_starts_escape_a_local_minimum(monkeypatch):
    loadings = np.array([[0.7, 0.4]] * 3 + [[0.7, -0.4]] * 3)  # By symmetry, no rotation at all is stationary.
    best = rotation.rotate(loadings, "oblimin", normalize=False)
    np.testing.assert_allclose(np.abs(best.loadings).min(axis=1), 0, atol=1e-6)
    monkeypatch.setattr(rotation, "STARTS", 1)
    np.testing.assert_allclose(np.abs(rotation.rotate(loadings, "oblimin", normalize=False).loadings).min(axis=1), 0.4)


@pytest.mark.parametrize("method", ["minres", "ml", "pa"])
def test_a_heywood_case_is_named(method):
    data = with_correlations([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]])
    with pytest.warns(li.LinealWarning, match="no unique variance in 'q0'"):
        fit = li.efa(data, factors=1, method=method)
    assert (fit.heywood, "Heywood" in fit.to_markdown()) == (["q0"], True)


def test_an_indefinite_matrix_has_loadings_but_no_tests(rng):
    data = planted(rng, 90, 1, 4)
    data.loc[:29, "q0"], data.loc[30:59, "q1"], data.loc[60:, "q2"] = np.nan, np.nan, np.nan
    data.loc[:29, "q2"] = -data["q1"]
    with warnings.catch_warnings(action="ignore"):
        fit = li.efa(data, factors=1)
    assert "not positive definite" in fit.to_text()
    assert fit.glance()[["kmo", "bartlett", "statistic"]].isna().all(axis=None)
    with pytest.raises(li.LinealError, match="no likelihood"):
        li.efa(data, factors=1, method="ml")


def test_components_of_more_columns_than_rows(rng):
    data = planted(rng, 6, 3)
    fit = li.pca(data, components=5)
    standardised = (data - data.mean()) / data.std()
    np.testing.assert_allclose(fit.scores @ fit.loadings.T, standardised, atol=1e-10)
    assert (fit.tidy()["eigenvalue"][5:] == 0).all()


def test_scores_keep_the_datas_rows(rng):
    data = planted(rng, 100, 1).set_axis(range(200, 0, -2))
    data.iloc[3, 0] = data.iloc[7] = np.nan
    for rows in ("pairwise", "complete"):
        scored = li.efa(data, factors=1, rows=rows).augment()
        assert scored.index[scored["F1"].isna()].tolist() == [194, 186]
        assert scored["F1"].corr(data.sum(axis=1)) > 0.98


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: li.efa(d, factors=5), "8 items can identify only 4 factors"),
        (lambda d: li.efa(d, factors=0), "1 or more"),
        (lambda d: li.efa(d, ["q0", "q1"]), "At least 3"),
        (lambda d: li.efa(d.assign(total=d.q0 + d.q1)), "One of 'q0', 'q1', 'total' is determined"),
        (lambda d: li.efa(d[:8]), "8 people are too few for 8 items"),
        (lambda d: li.efa(d.assign(q1=3)), "'q1' is constant"),
        (lambda d: li.efa(d.assign(q0=d.q0[:30], q1=d.q1[30:])), "'q0' and 'q1' share too few"),
        (lambda d: li.efa(d, correlation="polychoric"), "different values"),
        (lambda d: li.efa(d, rotation="none", normalize=True), "would change nothing"),
        (lambda d: li.efa(d, 2), "use factors="),
        (lambda d: li.efa(d, "q0,q1,q2"), "no column 'q0,q1,q2'"),
        (lambda d: li.pca(d.corr()), "matrix of correlations"),
        (lambda d: li.reliability(d.cov()), "matrix of correlations"),
        (lambda d: li.pca(d, components=9), "at most 8"),
        (lambda d: li.reliability(d, ["q0"]), "at least 2 items"),
        (lambda d: li.reliability(d.assign(q1=-d.q0), ["q0", "q1"]), "cancel out"),
        (lambda d: li.reliability(d.assign(q1="a"), ["q0", "q1"]), "no codes to score"),
        (lambda d: li.reliability(li.imputed([d, d])), "reliability cannot pool"),
        (lambda d: li.efa(li.imputed([d, d])), "efa cannot pool"),
        (lambda d: li.pca(li.imputed([d, d])), "pca cannot pool"),
    ],
)
def test_mistakes_are_named(rng, call, message):
    with pytest.raises(li.LinealError, match=message):
        call(planted(rng, 60, 2))


@pytest.mark.usefixtures("in_scratch")
def test_labelled_items_and_the_commands():
    data = bfi().iloc[:300, :5]
    labels = dict(enumerate(["no", "hardly", "little", "some", "much", "yes"], 1)) | {9: "Don't know"}
    settings = {"variable_value_labels": dict.fromkeys(data, labels), "column_labels": {"A2": "Asks & <cares>"}}
    pyreadstat.write_sav(data.fillna(9), "items.sav", **settings)
    expected = {
        "reliability": li.reliability(data, {"s": AGREE}, limits=(1, 6)),
        "efa": li.efa(data, factors=1),
        "pca": li.pca(data),
    }
    for name, arguments in {"reliability": [f"s={','.join(AGREE)}"], "efa": ["--factors", "1"], "pca": []}.items():
        with pytest.raises(li.LinealError, match="Don't know"):
            getattr(li, name)("items.sav")
        command = [name, "items.sav", *arguments, "-r", "na=9", "-f"]
        assert CliRunner().invoke(app, [*command, "csv"]).stdout == expected[name].to_csv()
        assert "Asks &amp; &lt;cares&gt;" in CliRunner().invoke(app, [*command, "html"]).stdout


def test_only_report_takes_these_results(rng):
    data = planted(rng, 60, 1)
    of_a_fit = [
        "anova",
        "standardize",
        "vif",
        "check",
        "influence",
        "ncv_test",
        "effect_sizes",
        "best_subsets",
        "box_cox",
    ]
    of_a_fit += ["step", "bootstrap", "cross_validate", "roc", "manova", "table", "durbin_watson", "marginal_effects"]
    for result in (li.reliability(data), li.efa(data, factors=1), li.pca(data)):
        assert result.to_text() in li.report(result).to_text()
        for name in of_a_fit:
            with pytest.raises(li.LinealError):
                getattr(li, name)(result)
        for name in ("hypothesis", "emmeans", "effects", "turning_points", "power"):
            with pytest.raises(li.LinealError):
                getattr(li, name)(result, "q0")


def test_polychoric_correlations_do_not_depend_on_the_other_items(rng):
    ratings = planted(rng, 400, 1, 65).round().clip(0, 1 + np.arange(65) % 3).mask(rng.random((400, 65)) < 0.1)
    few = [0, 31, 62, 64]
    with warnings.catch_warnings(action="ignore"):
        whole = li.pca(ratings, components=1, correlation="polychoric").association.matrix
    alone = li.pca(ratings.iloc[:, few], components=1, correlation="polychoric").association.matrix
    np.testing.assert_allclose(whole[np.ix_(few, few)], alone, atol=1e-7)
