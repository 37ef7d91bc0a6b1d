"""Clustered and Newey-West errors, and M-estimation."""

import numpy as np
import pandas as pd
import pytest
from oracle import assert_as_r

import lineal as li


def test_cr2_is_the_default_and_is_estimatrs(d):
    assert_as_r(li.lm("y ~ x + a * z + m", d, cluster="site").tidy(), "robust", "CR2")
    assert_as_r(li.lm("y ~ x + z", d, cluster="a:b").tidy(), "robust", "CR2 large clusters")
    assert_as_r(li.lm("y ~ x + z + site", d, cluster="site").tidy()[1:3], "robust", "CR2 fixed effects", rtol=1e-7)
    assert_as_r(li.lm("y ~ x + a", d, weights="w", cluster="site").tidy(), "robust", "CR2 weighted")
    logistic = li.glm("event ~ x + a", d, family="binomial", cluster="site")
    assert_as_r(logistic.tidy(), "robust", "CR2 logistic", rtol=1e-6)


def test_a_joint_test_under_cr2_is_hotellings(d):
    fit = li.lm("y ~ x + a + z", d, cluster="site")
    assert_as_r(li.hypothesis(fit, ["aMid", "atop", "z"]).tidy(), "robust", "HTZ")
    table = li.anova(fit, type=2).tidy().set_index("term")
    coefficient = fit.tidy().set_index("term").loc["z"]
    assert "meansq" not in table
    assert tuple(table.loc["z", ["df_residual", "p_value"]]) == pytest.approx(tuple(coefficient[["df", "p_value"]]))


def test_clusters_of_one_row_give_hc2(rng):
    data = pd.DataFrame({"x": rng.normal(size=3000), "y": rng.normal(size=3000), "id": range(3000)})
    np.testing.assert_allclose(li.lm("y ~ x", data, cluster="id").vcov, li.lm("y ~ x", data, vcov="HC2").vcov, 1e-9)


def test_many_contrasts_get_the_df_that_each_gets_alone(d):
    fit = li.lm("y ~ x + z", d, cluster="site")
    alone = pd.concat(fit.predict(d[i : i + 1], interval="confidence") for i in range(20))
    pd.testing.assert_frame_equal(fit.predict(d[:20], interval="confidence"), alone)


@pytest.mark.parametrize("cluster", ["site + many", "~ site + many", ["site", "many"], "arrays"])
def test_two_ways(d, cluster):
    cluster = [d["site"], d["many"].to_numpy()] if cluster == "arrays" else cluster
    with pytest.warns(li.LinealWarning, match="only 9 clusters"):
        fit = li.lm("y ~ x + z", d, cluster=cluster, vcov="HC1")
    assert_as_r(fit.tidy(), "robust", "two-way")
    assert "only 9 clusters" in fit.to_text()
    with pytest.raises(li.LinealError, match="cross each other"):
        li.bootstrap(fit)


@pytest.mark.parametrize("vcov", ["CR2", "HC1"])
@pytest.mark.parametrize("cluster", ["site", "site + I(k + 10 * flag)"])
def test_streamed_clusters_and_rows_of_no_weight_change_nothing(d, tmp_path, vcov, cluster):
    d = d.assign(w0=d["w0"].where(d["site"] != "s03", 0))
    for i, start in enumerate(range(0, 120, 25)):
        d[start : start + 25].to_parquet(tmp_path / f"{i}.parquet")
    options = {"weights": "w0", "cluster": cluster, "vcov": vcov}
    expected = li.lm("y ~ x + b", d[d["w0"] > 0], **options).tidy()
    for data in (d, str(tmp_path / "*.parquet")):
        pd.testing.assert_frame_equal(li.lm("y ~ x + b", data, **options).tidy(), expected, rtol=1e-8)


@pytest.mark.parametrize("vcov", ["CR2", "HC1"])
def test_a_variance_of_zero_gives_no_test(d, vcov):
    with pytest.warns(li.LinealWarning, match="is zero, so there is no test"):
        fit = li.lm("y ~ site", d, cluster="site", vcov=vcov)
    assert fit.tidy()[["std_error", "p_value"]].isna().all(axis=None)
    assert li.emmeans(fit, "site").pairs().tidy()["p_value"].isna().all()
    assert fit.predict(interval="confidence")["conf_low"].isna().all()
    assert "no test" in li.table(fit).to_text()


def test_few_treated_clusters_cover(rng):
    cluster = np.repeat(np.arange(10), 10)
    covered = []
    for _ in range(400):
        data = {"c": cluster, "x": 1.0 * (cluster < 2), "y": rng.normal(size=10)[cluster] + rng.normal(size=100)}
        covered.append(li.lm("y ~ x", data, cluster="c").tidy()["p_value"][1] > 0.05)
    assert np.mean(covered) > 0.93


def test_newey_west(d):
    for name, vcov in {
        "": "NW",
        " plain": li.newey_west(prewhite=False),
        " lag 3": li.newey_west(3, prewhite=False),
    }.items():
        assert_as_r(li.lm("y ~ x + z", d, vcov=vcov).tidy(), "robust", f"NW{name}")
    assert_as_r(li.glm("count ~ z + a", d, family="poisson", vcov="NW").tidy(), "robust", "NW poisson", rtol=1e-6)
    trending = d.assign(walk=(d["y"] - 11).cumsum(), time=np.arange(1, 121))
    assert_as_r(li.lm("walk ~ x + time", trending, vcov="NW").tidy(), "robust", "NW trend")


@pytest.mark.parametrize(
    ("name", "options"), [("huber", {}), ("bisquare", {"psi": "bisquare"}), ("weighted", {"weights": "w"})]
)
def test_rlm_is_masss(d, name, options):
    assert_as_r(li.rlm("count ~ x + a * z", d, **options).tidy(), "robust", f"rlm {name}", rtol=1e-5, atol=1e-6)


def test_rlm_names_the_rows_that_it_discounts(d):
    fit = li.rlm("y ~ x", d.assign(y=d["y"].mask(d.index == 7, 1000)), psi="bisquare")
    assert fit.robust_weights[7] == fit.augment()["robust_weight"][7] == 0
    assert "'7'" in fit.to_text()
    assert fit.coef["x"] == pytest.approx(li.rlm("y ~ x", d.drop(7), psi="bisquare").coef["x"], abs=0.01)
    with pytest.raises(li.LinealError, match="fitted exactly"):
        li.rlm("y ~ x", d.assign(y=d["x"].mask(d.index == 7, 1000)))
