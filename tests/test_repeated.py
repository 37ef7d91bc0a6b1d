"""Repeated-measures ANOVA: afex's answers, its kinship with simpler tests, and data as people really have it."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from oracle import REFERENCE, assert_as_r
from test_cli import lineal

import lineal as li

FULL = "y ~ arm * sex * week * hand"
WIDE = "cbind(left0, left2, left6, left12, right0, right2, right6, right12) ~ arm * sex"


@pytest.fixture
def trial():
    return pd.read_csv(REFERENCE / "trial.csv")


@pytest.fixture
def wide(trial):
    cells = trial.assign(cell=trial["hand"] + trial["week"].astype(str))
    return cells.pivot(index=["id", "arm", "sex"], columns="cell", values="y").reset_index()


def fitted(formula, data, **options):
    return li.repeated_anova(formula, data, subject="id", **options)


def assert_same_tests(first, second):
    tables = [each.tidy().drop(columns="term").sort_values("sumsq").to_numpy() for each in (first, second)]
    np.testing.assert_allclose(*tables, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("full", FULL, {}),
        ("hf", FULL, {"correction": "hf"}),
        ("none", FULL, {"correction": "none"}),
        ("observed", FULL, {"observed": "sex"}),
        ("covariate", "y ~ arm * age * week * hand", {}),
        ("additive", "y ~ arm + sex + week + hand", {}),
        ("within only", "log(y) ~ week * hand", {}),
    ],
)
def test_tests_are_afexs(trial, name, formula, options):
    assert_as_r(fitted(formula, trial, **options).tidy(), "repeated", f"tests {name}")


def test_rows_in_a_cell_are_averaged_and_counted(trial):
    fit = fitted("y ~ arm * week", trial.drop([2, 49]))
    assert_as_r(fit.tidy(), "repeated", "tests averaged")
    assert "The 182 observations were averaged within the subjects' 92 cells, with 1 to 2 in each." in fit.notes


def test_incomplete_subjects_are_named_with_the_model_that_keeps_them(trial):
    trial.loc[2, "y"] = np.nan
    with pytest.warns(li.LinealWarning, match="Of 23 subjects, 2 were left out.*'p03', 'p04'.*lmer"):
        fit = fitted("y ~ arm * week * hand", trial.drop(49))
    assert_as_r(fit.tidy(), "repeated", "tests incomplete")
    assert fit.incomplete == ["p03", "p04"]
    assert fit.mixed_formula == "y ~ arm * factor(week) * hand + (1 | id) + (1 | id:week) + (1 | id:hand)"
    assert "p03" not in fit.to_markdown() + fit.apa()


def test_rows_with_no_subject_are_counted(trial):
    with pytest.warns(li.LinealWarning, match="8 observations with no subject id"):
        fitted("y ~ week * hand", trial.assign(id=trial["id"].mask(trial["id"] == "p01")))


def test_sphericity(trial):
    assert_as_r(fitted("y ~ arm * week * hand", trial).sphericity[:1], "repeated", "sphericity")


def test_follow_ups_are_emmeans(trial):
    fit = fitted(FULL, trial)
    ancova = fitted("y ~ arm * age * week * hand", trial)
    assert_as_r(li.emmeans(fit, "week", by="arm").tidy(), "repeated", "means")
    assert_as_r(li.emmeans(ancova, "arm", by="hand").tidy(), "repeated", "adjusted means")
    assert_as_r(li.emmeans(fit, "arm", by="week").pairs().tidy(), "repeated", "pairs", rtol=1e-5)
    assert_as_r(li.emmeans(fit, "week", by="arm").contrast("poly").tidy(), "repeated", "trends")
    assert_as_r(li.simple_slopes(ancova, "age", by="week").tidy().assign(df=17), "repeated", "slopes", rtol=1e-6)


def test_simple_effects(trial):
    fit = fitted("y ~ arm * week * hand", trial)
    plain = li.lm("y ~ arm * sex + hand", trial)
    rounded = {"atol": 6e-4}  # emmeans rounds these F values to three decimals.
    assert_as_r(li.emmeans(fit, "week", by="arm").joint_tests().tidy(), "repeated", "weeks in each group")
    assert_as_r(li.emmeans(fit, "arm", by="week").joint_tests().tidy(), "repeated", "groups at each week", **rounded)
    found = li.emmeans(plain, "arm", by="sex").joint_tests().tidy()
    assert_as_r(found, "repeated", "simple effects of a regression", **rounded)
    assert li.emmeans(plain, ["arm", "hand"]).joint_tests().tidy()["term"].tolist() == ["arm", "hand"]


def test_joint_tests_of_all_the_means_are_the_table(trial):
    fit = fitted(FULL, trial)
    found = li.emmeans(fit, ["arm", "sex", "week", "hand"]).joint_tests().tidy().set_index("term")
    expected = fit.tidy().set_index("term").loc[found.index, found.columns]
    np.testing.assert_allclose(found, expected, rtol=1e-8)


def test_error_bars_are_cousineau_and_moreys(trial):
    (bars,) = fitted("y ~ week", trial).plot().axes[0].collections
    low, high = np.array(bars.get_segments())[:, :, 1].T
    assert_as_r({"estimate": (low + high) / 2, "conf_low": low}, "repeated", "bars")


def test_every_way_to_give_the_design_agrees(trial, wide):
    fit = fitted(FULL, trial)
    assert (fit.within, fit.between, fit.covariates) == (["week", "hand"], ["arm", "sex"], [])
    assert fit.apa("week:arm") == fit.apa("arm:week")
    assert_same_tests(fit, li.repeated_anova(WIDE, wide, within={"hand": ["left", "right"], "week": 4}))
    for error in ("Error(id/(week * hand))", "Error(factor(id)/week/hand)", "week * hand + Error(id)"):
        assert_same_tests(fit, li.repeated_anova(f"y ~ arm * sex + {error}", trial))
    assert_same_tests(fit, fitted(FULL, trial.assign(sex=1 * (trial["sex"] == "f"))))
    assert_same_tests(
        fitted("y ~ arm * week", trial, subset="hand == 'left' & age > 25"),
        li.repeated_anova(
            "cbind(left0, left2, left6, left12) ~ arm", wide, within="week", subset=trial["age"][:23] > 25
        ),
    )


@pytest.mark.parametrize("seed", range(5))
def test_order_origin_and_units_change_nothing(trial, seed):
    rng = np.random.default_rng(seed)
    moved = trial.assign(y=trial["y"] + 1e6, age=trial["age"] * rng.uniform(1, 9) + 1e7).sample(
        frac=1, random_state=rng
    )
    moved["arm"] = pd.Categorical(moved["arm"], rng.permutation(["drug", "placebo", "talk"]))
    assert_same_tests(*(fitted("y ~ arm * age * week", data) for data in (trial, moved)))


@pytest.mark.parametrize("seed", range(5))
def test_two_times_give_the_t_tests(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"pre": rng.normal(size=9), "post": rng.normal(size=9), "arm": list("aaabbbbbb")})
    paired = li.t_test("Pair(pre, post) ~ 1", data).tidy()["p_value"][0]
    gains = li.t_test("I(post - pre) ~ arm", data, equal_var=True).tidy()["p_value"][0]
    for right, expected in (("1", paired), ("arm", gains)):
        found = li.repeated_anova(f"cbind(pre, post) ~ {right}", data, within="time").tidy()
        assert found["p_value"].iloc[-1] == pytest.approx(expected)


def test_fewer_subjects_than_cells_are_still_corrected(trial):
    fit = fitted("y ~ week", trial[trial["id"] < "p04"])
    assert np.isnan(fit.sphericity["p_value"][0])
    assert 1 <= fit.tidy()["df"][0] <= 2


def test_a_stratum_without_error_has_no_test(trial):
    shares = trial.assign(y=trial["y"] / trial.groupby("id")["y"].transform("sum"))
    with pytest.warns(li.LinealWarning, match="same mean"):
        assert fitted("y ~ arm * week", shares).tidy()["p_value"].isna().tolist() == [True, False, False]


@pytest.mark.parametrize("baseline", [0, 100])
def test_a_cell_that_is_the_same_for_everyone_has_no_test_of_rounding_errors(trial, baseline):
    left = trial.query("hand == 'left'")
    first = left["id"].map(left.query("week == 0").set_index("id")["y"])
    change = left.assign(y=left["y"] - first + baseline)
    fit = fitted("y ~ arm * week", change)
    pairs = li.emmeans(fit, "arm", by="week").pairs().tidy()
    assert not pairs[["estimate", "std_error"]][:3].to_numpy().any()
    assert pairs["p_value"][:3].isna().all()
    last = li.emmeans(li.lm("y ~ arm", change.query("week == 12")), "arm").pairs().tidy()
    np.testing.assert_allclose(pairs["p_value"][-3:], last["p_value"], rtol=1e-9)
    means = li.emmeans(fit, "week").tidy()
    assert means["std_error"][0] == 0
    assert means["estimate"][0] == pytest.approx(baseline, rel=1e-13, abs=0)


def test_two_cells_at_a_ceiling_leave_the_test_of_their_factor(trial):
    fit = fitted("y ~ week", trial.assign(y=trial["y"].where(trial["week"] < 6, 50.1)))
    means = li.emmeans(fit, "week")
    assert means.joint_tests().tidy()["statistic"][0] == pytest.approx(fit.tidy()["statistic"][0])
    assert means.pairs().tidy()["p_value"].isna().tolist() == [False] * 5 + [True]


def test_ids_that_start_again_at_each_site_are_not_divided(trial):
    number = trial["id"].str[1:].astype(int)
    sites = trial.assign(site=number // 8 + 1, id=number % 8 + 1)
    for subject in ("site/id", "site:id", "(site/id)"):
        assert_as_r(li.repeated_anova(FULL, sites, subject=subject).tidy(), "repeated", "tests full")
    assert_as_r(li.repeated_anova(f"{FULL} + Error(site:id/(week * hand))", sites).tidy(), "repeated", "tests full")
    columns = sites.assign(cell=sites["hand"] + sites["week"].astype(str))
    columns = columns.pivot(index=["site", "id", "arm", "sex"], columns="cell", values="y").reset_index()
    assert li.repeated_anova(WIDE, columns, within="cell", subject="site/id").n == 23
    ranks = li.friedman_test("y ~ week | site/id", sites.query("hand == 'left'"))
    assert ranks.apa() == li.friedman_test("y ~ week | id", trial.query("hand == 'left'")).apa()
    with pytest.raises(li.LinealError, match="cannot name groups"):
        li.repeated_anova(FULL, sites, subject="site + id")
    with pytest.raises(li.LinealError, match=r"write Error\(site:id/"):
        li.repeated_anova("y ~ week + Error(site/id/week)", sites)


def test_labelled_items_are_compared_only_if_their_codes_agree(tmp_path):
    table = pd.DataFrame({"pre": [1.0, 2, 3, 1, 2], "post": [2.0, 3, 3, 3, 1], "flipped": [2.0, 1, 1, 1, 3]})
    rising = {1: "low", 2: "mid", 3: "high"}
    labels = {"pre": rising, "post": rising, "flipped": {1: "high", 2: "mid", 3: "low"}}
    pyreadstat.write_sav(table, tmp_path / "items.sav", variable_value_labels=labels)
    items = li.read(tmp_path / "items.sav")
    scoring = "Each of pre and post is scored by its codes, from 1 (low) to 3 (high)."
    assert scoring in li.repeated_anova("cbind(pre, post) ~ 1", items, within="time").notes
    assert "pre is scored by its codes, from 1 (low) to 3 (high)." in li.t_test("Pair(pre, post) ~ 1", items).notes
    for call in (
        lambda: li.repeated_anova("cbind(pre, flipped) ~ 1", items, within="time"),
        lambda: li.friedman_test("~ pre + post + flipped", items),
        lambda: li.t_test("Pair(pre, flipped) ~ 1", items),
        lambda: li.wilcox_test(items["pre"], items["flipped"], paired=True),
    ):
        with pytest.raises(li.LinealError, match="'high' has the code 3 in 'pre' and 1 in 'flipped'"):
            call()


def test_codes_for_groups_are_doubted(trial):
    with pytest.warns(li.LinealWarning, match=r"factor\(arm\)"):
        fitted("y ~ arm * week", trial.assign(arm=pd.factorize(trial["arm"])[0]))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: li.repeated_anova("y ~ week", d), "subject='id'"),
        (lambda d: li.repeated_anova("y ~ week", d, subject="ID"), "Did you mean 'id'"),
        (lambda d: fitted("y ~ arm", d), "No predictor varies"),
        (lambda d: fitted("y ~ week + id", d), "no predictor"),
        (lambda d: fitted("y ~ 0 + week", d), "intercept"),
        (lambda d: fitted("y ~ week + arm:sex", d), "need '"),
        (lambda d: fitted("y ~ poly(week, 2)", d), "must be a factor"),
        (lambda d: fitted("y ~ week + x", d.assign(x=np.arange(184))), "lmer"),
        (lambda d: fitted("y ~ week * arm", d.assign(arm=d["arm"].mask(d.index == 0, "talk"))), "neither.*"),
        (lambda d: fitted("y ~ week", d.assign(y=d["y"].mask(d["week"] == 6))), "'week' is '6'"),
        (lambda d: fitted(FULL, d[(d["arm"] != "talk") | (d["sex"] == "f")]), "no complete subject"),
        (lambda d: fitted("y ~ week", d.assign(y=1.1)), "same values"),
        (lambda d: fitted("y ~ week", d, within="time"), "row for each subject"),
        (lambda d: fitted("y ~ week", d, measure="mood"), "measure="),
        (lambda d: fitted("y ~ week", d, observed="sex"), "observed="),
        (lambda d: fitted("y ~ week + Error(id)", d), "subject="),
        (lambda d: fitted("cbind(y, age) ~ arm", d), "within="),
        (lambda d: fitted("cbind(y, age) ~ arm", d, within={"a": 2, "b": 2}), "4 cells"),
        (lambda d: li.repeated_anova("y ~ week * Error(id)", d), "term of its own"),
        (lambda d: li.repeated_anova("y ~ week * hand + Error(id/week)", d), "'hand' changes"),
        (lambda d: li.repeated_anova("y ~ week + Error(id/arm)", d), "not named"),
        (lambda d: li.glm("y ~ week + Error(id/week)", d), "repeated_anova"),
        (lambda d: li.oneway_test("y ~ arm + Error(id)", d), "repeated_anova"),
    ],
)
def test_mistakes_are_explained(trial, call, words):
    with pytest.raises(li.LinealError, match=words):
        call(trial)


def test_the_report_tells_an_interaction_by_its_simple_effects(trial):
    fit = fitted("y ~ arm * week", trial)
    text = " ".join(li.report(fit).to_text().split())
    assert li.emmeans(fit, "arm", by="week").joint_tests().apa("12") in text
    assert "within-subject confidence intervals" in li.report(fit).to_markdown()


def test_the_command_prints_the_librarys_table(wide, tmp_path):
    wide.to_csv(tmp_path / "wide.csv", index=False)
    done = lineal("repeated", tmp_path / "wide.csv", WIDE, "--within", "hand=left,right", "--within", "week=4")
    fit = li.repeated_anova(WIDE, wide, within={"hand": ["left", "right"], "week": 4})
    assert (done.returncode, done.stdout) == (0, f"{fit}\n")
