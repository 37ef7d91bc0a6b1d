"""Imputing by chained equations: what is filled and what is left, what the draws keep, and the account of it."""

import numpy as np
import oracle
import pandas as pd
import pyreadstat
import pytest
from scipy import special
from typer.testing import CliRunner

import lineal as li
from lineal.analysis.imputation.convergence import Traces
from lineal.cli.commands import app
from lineal.numerics.imputation.linear import Variances, cluster_products, draw_linear, marginal_log_densities
from lineal.numerics.imputation.matching import matched_donors
from lineal.reports.appendix import reproduction_part

pytestmark = pytest.mark.usefixtures("in_scratch")

QUICK = {"m": 2, "iterations": 2, "seed": 1}
FIVE = {1: "never", 2: "rarely", 3: "sometimes", 4: "often", 5: "always"}


def gapped(rng, values, share=0.3):
    return pd.Series(values).mask(rng.random(len(values)) < share)


def at_random(rng, values, cause):
    return gapped(rng, values, special.expit((cause - cause.mean()) / cause.std() - 1))


def by_variable(filled, column):
    return filled.tidy().set_index("variable")[column].to_dict()


@pytest.fixture
def mixed(d):
    """The table of reference/impute.R."""
    rows = np.arange(1, len(d) + 1)
    return d[["y", "x", "z", "a", "b", "k"]].assign(
        x=d["x"].mask((rows % 3 == 0) & (d["y"] > 11)),
        a=d["a"].mask(rows % 7 == 1),
        b=d["b"].mask(rows % 6 == 2),
        k=pd.cut(d["k"], [-1, 1, 2, 99], labels=["few", "two", "many"]).mask(rows % 5 == 4),
    )


def test_agrees_with_mice_within_monte_carlo_error(mixed):
    filled = li.impute(mixed, m=40, iterations=2, seed=1)
    ours = li.lm("y ~ x + a + b + k", filled).tidy()
    theirs = oracle.answers("impute")["mixed types"]
    assert ours["term"].tolist() == theirs["term"]
    assert (np.abs(ours["estimate"] - theirs["estimate"]) / theirs["std_error"]).max() < 0.25
    np.testing.assert_allclose(ours["std_error"], theirs["std_error"], rtol=0.1)
    in_r = {"": "", "pmm": "pmm", "logistic": "logreg", "ordinal": "polr", "multinomial": "polyreg"}
    assert [in_r[method] for method in filled.tidy()["method"]] == oracle.answers("impute")["methods"]["method"]


def test_patterns_are_mices(mixed):
    patterns = li.missing_patterns(mixed)
    oracle.assert_as_r(patterns.tidy(), "impute", "patterns")
    oracle.assert_as_r(patterns.variables, "impute", "variables")
    assert li.missing_patterns(li.impute(mixed, **QUICK)).tidy().equals(patterns.tidy())
    assert li.missing_patterns(mixed, "y").apa() == "No value was missing in 120 rows."


def test_patterns_of_more_columns_than_an_integer_has_bits():
    table = pd.DataFrame(np.where(np.eye(150), np.nan, 1))
    assert li.missing_patterns(table).tidy()["missing"].tolist() == [str(name) for name in range(150)]


@pytest.mark.parametrize("formula", [None, "y ~ whole * flag + single:arrow"])
def test_observed_cells_types_labels_and_index_are_unchanged(rng, formula):
    n = 60
    columns = {
        "whole": gapped(rng, rng.integers(-120, 127, n)).astype("Int8"),
        "single": gapped(rng, rng.normal(size=n)).astype("float32"),
        "arrow": gapped(rng, rng.normal(size=n)).astype("float64[pyarrow]"),
        "flag": gapped(rng, rng.random(n) < 0.5).astype("boolean"),
        "loose": gapped(rng, rng.random(n) < 0.5),
        "text": gapped(rng, rng.choice(["<b>", "=1+1", "c"], n)),
        "unused": gapped(rng, pd.Categorical(rng.choice(["a", "c"], n), ["c", "b", "a"])),
        "wait": gapped(rng, pd.to_timedelta(rng.integers(1, 900, n), unit="s")),
        7: gapped(rng, rng.normal(size=n)),
        "y": rng.normal(size=n),
    }
    table = pd.DataFrame(columns).set_axis(pd.Index([f"r{i % 50}" for i in range(n)], name="row"))
    table.attrs["labels"] = {"whole": "A whole number"}
    before = table.copy()
    copy = li.impute(table, formula=formula, **QUICK).complete(2)
    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_frame_equal(copy.mask(table.isna().to_numpy()), table)
    assert copy.dtypes.equals(table.dtypes)
    assert not copy.isna().any(axis=None)
    assert copy.attrs["labels"] == {"whole": "A whole number"}
    if formula is None:
        assert all(copy[name].isin(table[name].dropna()).all() for name in table)


def test_columns_that_cannot_help_are_left_out_and_named(rng):
    n = 60
    columns = {
        "id": 3 * np.arange(n),
        "row": np.arange(n),
        "same": gapped(rng, np.ones(n)),
        "empty": np.nan,
        "remark": gapped(rng, [f"remark {i}" for i in range(n)]),
        "day": pd.date_range("2020", periods=n),
        "private": rng.normal(size=n),
        "x": gapped(rng, rng.normal(size=n)),
        "year": 1950 + np.arange(n),
    }
    table = pd.DataFrame(columns)
    filled = li.impute(table, exclude="private", **QUICK)
    reasons = ["identifier", "identifier", "constant", "no values", "free text or too many categories", "date"]
    assert filled.tidy()["reason"].tolist() == [*reasons, "excluded", "", ""]
    assert "left out id and row (identifier); same (constant)" in filled.apa()
    assert "The gaps in 'same', 'empty', 'remark' remain" in " ".join(str(filled).split())
    assert filled.complete(1)["x"].equals(li.impute(table[["x", "year"]], **QUICK).complete(1)["x"])
    assert by_variable(li.impute(table, formula="x ~ day", **QUICK), "predictor")["day"]


def test_functions_of_other_columns_follow_them(rng):
    n = 150
    age = gapped(rng, rng.integers(18, 80, n))
    kg = rng.normal(70, 10, n)
    a, b = gapped(rng, rng.integers(1, 6, n)), gapped(rng, rng.integers(1, 6, n))
    table = pd.DataFrame({"total": a - b + 6, "a": a, "b": b, "band": pd.cut(age, [0, 30, 50, 99]), "age": age})
    table = table.assign(kg=gapped(rng, kg, 0.2), lb=gapped(rng, 2.2 * kg, 0.4))
    filled = li.impute(table, **QUICK)
    copy = filled.complete(1)
    assert [name for name, used in by_variable(filled, "predictor").items() if not used] == ["total", "band", "lb"]
    assert copy["total"].equals(copy["a"] - copy["b"] + 6)
    assert copy["band"].equals(pd.cut(copy["age"], [0, 30, 50, 99]))
    assert np.corrcoef(copy["kg"], copy["lb"])[0, 1] > 0.99
    assert "As a function of a and b, total was computed from the imputed values." in filled.apa()


@pytest.fixture
def questionnaire(rng):
    trait = rng.normal(size=80)
    items = {f"q{j}": gapped(rng, np.clip(np.round(3 + trait + rng.normal(size=80)), 1, 5), 0.1) for j in range(1, 5)}
    table = pd.DataFrame(items).assign(
        region=gapped(rng, rng.integers(1, 4, 80)), pay=np.append(gapped(rng, rng.normal(9, 1, 79)), 99)
    )
    labels = dict.fromkeys(items, FIVE) | {"region": {1: "North", 2: "East", 3: "West"}, "pay": {99: "Refused"}}
    pyreadstat.write_sav(table, "in.sav", column_labels={"q1": "Worry"}, variable_value_labels=labels)
    return "in.sav"


def test_labelled_items_work_as_read_and_doubts_are_heard(questionnaire):
    with pytest.warns(li.LinealWarning):
        table = li.read(questionnaire)
    with pytest.warns(li.LinealWarning, match="Left out of the imputation: Column 'pay' has the code 99"):
        filled = li.impute(table, scales={"mood": ["-q1", "q2", "q3"]}, formula="q4 ~ mood * region", **QUICK)
    methods = by_variable(filled, "method")
    assert (methods["q1"], methods["region"], methods["pay"]) == ("residual", "multinomial", "")
    copy = filled.complete(1)
    assert copy["q1"].dtype == table["q1"].dtype
    assert copy["mood"].equals(li.score(copy.drop(columns="mood"), {"mood": ["-q1", "q2", "q3"]})["mood"])
    assert "The answers to q4 and the items of mood were taken as numbers." in filled.apa()
    for use in (lambda: li.lm("pay ~ q1", filled), lambda: li.impute(table, formula="pay ~ q1")):
        with pytest.raises(li.LinealError, match="Refused"):
            use()


def test_the_seed_fixes_the_result_whatever_the_threads(mixed, monkeypatch):
    monkeypatch.setattr("lineal.analysis.imputation.impute._FEWEST_CELLS_FOR_THREADS", 0)
    runs = []
    for threads, seed in (("1", 1), ("3", 1), ("3", 2)):
        monkeypatch.setenv("LINEAL_THREADS", threads)
        runs.append(li.impute(mixed, m=3, iterations=1, seed=seed, formula="y ~ x * b").long())
    assert runs[0].equals(runs[1])
    assert not runs[0].equals(runs[2])
    unseeded = li.impute(mixed, m=2, iterations=1)
    assert unseeded.long().equals(li.impute(mixed, m=2, iterations=1, seed=unseeded.seed).long())


def test_units_change_no_draw(mixed):
    plain = li.impute(mixed, **QUICK).complete(1)
    rescaled = li.impute(mixed.assign(x=mixed["x"] * 1e-9, z=mixed["z"] + 1e6), **QUICK).complete(1)
    np.testing.assert_allclose(rescaled["x"], plain["x"] * 1e-9)


@pytest.mark.parametrize("outcome", ["number", "binary", "scale"])
def test_a_formula_keeps_an_interaction_that_is_otherwise_flattened(rng, outcome):
    n = 2500
    x, z = rng.normal(size=(2, n))
    y = 0.5 * x + 0.8 * x * z + rng.normal(size=n)
    y = 1.0 * (y > 0) if outcome == "binary" else y
    table = pd.DataFrame({"y": y, "x": at_random(rng, x, y), "z": at_random(rng, z, y)})
    whole = pd.DataFrame({"y": y, "x": x, "z": z})
    scales = {}
    if outcome == "scale":
        noise = rng.normal(size=(3, n))
        columns = {"y1": gapped(rng, y + noise[0], 0.1), "y2": y - noise[0], "z": table["z"]}
        table = pd.DataFrame(columns | {"x1": at_random(rng, x + noise[1], y), "x2": x - noise[1]})
        scales = {"scales": {"y": ["y1", "y2"], "x": ["x1", "x2"]}}

    def interaction(data):
        return li.glm("y ~ x * z", data, family="binomial" if outcome == "binary" else "gaussian").coef["x:z"]

    kept = interaction(li.impute(table, m=3, seed=1, formula="y ~ x * z", **scales))
    assert kept == pytest.approx(interaction(whole), rel=0.1)
    with pytest.warns(li.LinealWarning, match="imputed without 'x:z'"):
        assert interaction(li.impute(table, **QUICK, **scales)) < 0.7 * kept


@pytest.mark.parametrize("mediator", ["number", "binary", "scale"])
def test_a_mediations_formulas_keep_the_moderation_of_both_stages(rng, mediator):
    n = 4000
    x, w = rng.normal(size=(2, n))
    m = 0.5 * x + 0.8 * x * w + rng.normal(size=n)
    m = 1.0 * (m > 0) if mediator == "binary" else m
    y = 0.5 * m + 0.6 * m * w + rng.normal(size=n)
    whole = pd.DataFrame({"y": y, "m": m, "x": x, "w": w})
    table = whole.assign(m=at_random(rng, m, y), x=at_random(rng, x, y))
    options = {"m": 3, "seed": 1}
    if mediator == "scale":
        noise = rng.normal(size=n)
        table = table.drop(columns="m").assign(m1=at_random(rng, m + noise, y), m2=at_random(rng, m - noise, y))
        options["scales"] = {"m": ["m1", "m2"]}

    def shift_in_errors(formula, data):
        family = "binomial" if mediator == "binary" and formula.startswith("m") else "gaussian"
        pooled, complete = (li.glm(formula, each, family=family).tidy().iloc[-1] for each in (data, whole))
        return (pooled["estimate"] - complete["estimate"]) / pooled["std_error"]

    formulas = ["m ~ x * w", "y ~ x + m * w"]
    filled = li.impute(table, formula=formulas, **options)
    assert all(abs(shift_in_errors(formula, filled)) < 2 for formula in formulas)
    with pytest.warns(li.LinealWarning, match="imputed without 'x:w'"):
        assert shift_in_errors(formulas[0], li.impute(table, formula="y ~ (x + m) * w", **options)) < -4


def test_a_moderated_mediation_asks_for_its_formulas_and_the_command_gives_them(mixed):
    mixed.to_csv("in.csv", index=False)
    roles = {"x": "z", "m": "x", "y": "y", "moderator": "b", "stage": "both", "bootstrap": 0}
    formulas = ["x ~ z * b", "y ~ z + x * b"]
    with pytest.warns(li.LinealWarning, match="imputed without 'z:b', 'x:b'"):
        assert any(repr(formulas) in note for note in li.mediate(li.impute(mixed, **QUICK), **roles).notes)
    options = [text for name, value in roles.items() for text in (f"--{name}", str(value))]
    command = ["mediate", "in.csv", *options, "--impute", "2", "--seed", "1"]
    expected = li.mediate(li.impute("in.csv", m=2, seed=1, formula=formulas), **roles)
    assert CliRunner().invoke(app, command, catch_exceptions=False).output == f"{expected}\n"


@pytest.mark.parametrize(
    "formula",
    [
        "log(z) ~ poly(x, 2) + offset(y)",
        "a ~ ns(x, 2) * b",
        "k ~ cut(x, c(0, 10, 30)) * y",
        "cbind(x, y) ~ a * b",
        "I(x - z) ~ z * k",
        "y ~ 0 + log(x):a",
        "x ~ .^2",
    ],
)
def test_any_formula_gives_complete_data(mixed, formula):
    copy = li.impute(mixed, formula=formula, **QUICK).complete(1)
    assert not copy.isna().any(axis=None)
    assert copy["x"].min() > 0


@pytest.fixture
def schools(rng):
    school = np.arange(1500) // 10
    w, u, between = rng.normal(size=(3, 150))[:, school]
    x = 0.7 * between + rng.normal(size=1500)
    mean = pd.Series(x).groupby(school).transform("mean").to_numpy()
    y = 0.3 * x + mean + 0.5 * w + 0.3 * x * w + 0.6 * u + rng.normal(size=1500)
    kind = np.where(u + rng.logistic(size=1500) / 2 > 0, "a", "b")
    whole = pd.DataFrame({"school": school, "y": y, "x": x, "w": w, "kind": kind})
    is_lost = (school % 5 == 0) | (rng.random(1500) < 0.1)
    gaps = {name: gapped(rng, whole[name]) for name in ("y", "x", "kind")}
    return whole, whole.assign(**gaps, w=whole["w"].mask(is_lost))


def test_a_cluster_keeps_the_groups(schools):
    whole, table = schools
    filled = li.impute(table, m=2, iterations=5, seed=1, formula="y ~ x * w + (1 | school)")
    copy = filled.complete(1)
    assert (copy.groupby("school")["w"].nunique() == 1).all()
    assert copy["w"][copy["school"] % 5 > 0].equals(whole["w"][whole["school"] % 5 > 0])

    def figures(data):
        data = data.assign(mean=data.groupby("school")["x"].transform("mean"), a=1.0 * (data["kind"] == "a"))
        fit = li.lm("y ~ x * w + mean", data)
        return [*data.groupby("school")[["y", "x", "a"]].mean().std(), fit.coef["mean"], fit.sigma]

    np.testing.assert_allclose(figures(copy), figures(whole), rtol=0.12)
    assert "random intercepts for the 150 groups of school, and kept w constant within each" in filled.apa()


def test_groups_that_were_ignored_get_warnings(schools):
    with pytest.warns(li.LinealWarning, match="Give cluster='school'"):
        filled = li.impute(schools[1], **QUICK)
    with pytest.warns(li.LinealWarning, match="imputed without the groups of 'school'"):
        li.lmer("y ~ x + (1 | school)", filled)


@pytest.mark.parametrize("ordered", [False, True])
def test_separation_and_rare_levels_are_safe(rng, ordered):
    table = pd.DataFrame(rng.normal(size=(200, 8))).add_prefix("v")
    levels = np.append(["rare", "one", "rare"], rng.choice(["a", "b"], 197))
    table["kind"] = pd.Series(pd.Categorical(levels, ["one", "a", "rare", "b"], ordered)).mask(table.index >= 120)
    table["sign"] = gapped(rng, np.where(table["v0"] > 0, "high", "low"))
    stacked = li.impute(table, m=6, iterations=1, seed=1).long().query("imputation > 0")
    assert stacked["kind"][stacked.index >= 120].isin(["rare", "one"]).mean() < 0.07
    signs = stacked[np.tile(table["sign"].isna(), 6)]
    assert ((signs["sign"] == "high") == (signs["v0"] > 0)).mean() > 0.8


def test_a_question_that_a_group_was_never_asked_gets_a_warning(rng):
    smokes = rng.random(200) < 0.4
    table = pd.DataFrame({"smoker": np.where(smokes, "yes", "no"), "age": gapped(rng, rng.normal(size=200), 0.2)})
    table["cigarettes"] = np.where(smokes, rng.poisson(12, 200), np.nan)
    with pytest.warns(li.LinealWarning, match="No value of 'cigarettes' was observed where 'smoker' is no,"):
        li.impute(table, **QUICK)
    assert not li.impute(table.fillna({"cigarettes": 0}), **QUICK).doubts


def test_a_papers_table_of_imputed_values_gives_the_method(mixed):
    assert "by chained equations" in li.impute(mixed, **QUICK).to_markdown()


def test_numbers_that_the_analysis_takes_as_categories_are_imputed_as_such(rng):
    n = 3000
    x = rng.normal(size=n)
    party = (np.outer(x, [0, 1.5, 0]) + rng.gumbel(size=(n, 3))).argmax(axis=1) + 1.0
    whole = pd.DataFrame({"x": x, "party": party, "y": x / 2 + (party == 2) + rng.normal(size=n)})
    table = whole.assign(x=gapped(rng, x, 0.3), party=gapped(rng, party, 0.3))

    def choice(data):
        return li.glm("party ~ x", data, family="multinomial")

    slope = choice(whole).tidy()["estimate"][1]
    for formula in ("factor(party) ~ x", "y ~ x + factor(party)"):
        pooled = choice(li.impute(table, m=3, seed=1, formula=formula)).tidy().iloc[1]
        assert pooled["estimate"] == pytest.approx(slope, abs=2 * pooled["std_error"])
    for fit in (choice, lambda data: li.lm("y ~ factor(party)", data)):
        with pytest.warns(li.LinealWarning, match="took the codes of 'party' as quantities"):
            assert "methods={'party': 'multinomial'}" in " ".join(fit(li.impute(table, **QUICK)).notes)

    table.to_csv("in.csv", index=False)
    command = ["fit", "in.csv", "party ~ x", "--family", "multinomial", "--impute", "2", "--seed", "1"]
    expected = choice(li.impute("in.csv", m=2, seed=1, formula="party ~ x", methods={"party": "multinomial"}))
    assert CliRunner().invoke(app, command, catch_exceptions=False).output == f"{expected}\n"
    with pytest.raises(li.LinealError, match="cannot be combined"):
        CliRunner().invoke(app, [*command, "-s", "weights=abs(y)"], catch_exceptions=False)


def test_more_predictors_than_rows(rng):
    whole = pd.DataFrame(rng.normal(size=(60, 150))).add_prefix("v")
    whole["v0"] += 3 * whole["v149"]
    table = whole.assign(v0=whole["v0"].mask(whole.index < 15), v1=whole["v1"].mask(whole.index >= 45))
    with pytest.warns(li.LinealWarning, match="too many predictors for 'v0', 'v1'"):
        filled = li.impute(table, m=10, iterations=1, seed=1)
    drawn = np.array([filled.complete(number)[["v0", "v1"]] for number in range(1, 11)])
    assert np.corrcoef(drawn[:, :15, 0].mean(axis=0), whole["v0"][:15])[0, 1] > 0.8
    assert drawn[:, 45:, 1].std(axis=0, ddof=1).mean() > 0.7 * table["v1"].std()


def test_chains_that_are_still_moving_get_a_warning(rng):
    x = rng.normal(size=2000)
    y = x + 0.5 * rng.normal(size=2000)
    lacks_x = (y > 0) & (rng.random(2000) < 0.8)
    lacks_y = ~lacks_x & (rng.random(2000) < 0.85)
    table = pd.DataFrame({"x": pd.Series(x).mask(lacks_x), "y": pd.Series(y).mask(lacks_y)})
    with pytest.warns(li.LinealWarning, match="still moving"):
        li.impute(table, m=20, iterations=4, seed=1)


def test_two_chains_that_make_the_same_move_are_not_drifting():
    means = np.array([[3, 2, 4, 3, 2, 5, 1, 3, 2, 4], [2, 4, 3, 1, 2, 1, 4, 2, 5, 4]], float)
    assert Traces({"item": np.dstack([means, means])}).drifting() == []


def test_ordered_items_are_ratings_unless_the_analysis_uses_their_categories(rng):
    codes = rng.integers(0, 5, (400, 4))
    table = pd.DataFrame({f"q{i}": pd.Categorical.from_codes(codes[:, i], [*FIVE.values()], True) for i in range(4)})
    table["y"] = gapped(rng, 3.0 * (codes[:, 0] == 2) + rng.normal(size=400))
    table[["q0", "q1"]] = table[["q0", "q1"]].mask(rng.random((400, 2)) < 0.05)
    filled = li.impute(table, **QUICK)
    assert by_variable(filled, "method")["q0"] == "pmm"
    assert filled.complete(1).dtypes.equals(table.dtypes)
    with pytest.warns(li.LinealWarning, match="took the categories of 'q0' as numbers"):
        li.lm("y ~ q0", filled)

    filled = li.impute(table, formula="y ~ q0", **QUICK)
    methods = by_variable(filled, "method")
    assert (methods["q0"], methods["q1"]) == ("ordinal", "pmm")
    means = li.emmeans(li.lm("y ~ q0", filled), "q0").tidy()
    assert means["estimate"].tolist() == pytest.approx([0, 0, 3, 0, 0], abs=0.5)


def test_a_report_has_the_code_that_imputed_a_table_in_memory(mixed):
    blocks = reproduction_part(li.lm("y ~ x", li.impute(mixed, **QUICK)), None, None)
    assert "data = li.impute(your_table, m=2, iterations=2, seed=1)" in str(blocks[0])


def test_donors_are_the_five_nearest_and_ties_share_the_chance(rng):
    donors, recipients = rng.normal(size=40), 2 * rng.normal(size=25)
    drawn = np.concatenate([matched_donors(donors, recipients, rng) for _ in range(100)])
    for column, recipient in zip(drawn.T, recipients, strict=True):
        assert set(column) == set(np.argsort(np.abs(donors - recipient))[:5])
    tied = np.repeat([0.0, 1.0], 30)
    assert {row for _ in range(30) for row in matched_donors(tied, np.full(50, 0.8), rng)[0]} == set(range(30, 60))


def test_linear_draws_have_the_posteriors_moments(rng, d):
    columns = np.array([np.ones(len(d)), d["x"], 2 * d["x"], d["z"], d["y"]])
    draws = np.array([draw_linear(columns @ columns.T, rng).drawn.fixed for _ in range(1000)])
    fit = li.lm("y ~ x + z", d).tidy()
    assert not draws[:, 2].any()
    standard = (draws[:, [0, 1, 3]] - fit["estimate"].to_numpy()) / fit["std_error"].to_numpy()
    np.testing.assert_allclose([standard.mean(axis=0), standard.std(axis=0) - 1], 0, atol=0.1)


def test_a_clusters_density_integrates_its_effects_out(rng):
    z = np.array([np.ones(5), rng.normal(size=5)])
    residuals = rng.normal(size=(3, 5))
    covariance = np.array([[2, 0.5], [0.5, 1]])
    clusters = np.zeros(5, int)
    found = marginal_log_densities(residuals, z, clusters, 1, Variances(0.7, np.linalg.inv(covariance)))
    precision = np.linalg.inv(z.T @ covariance @ z + 0.7 * np.eye(5))
    np.testing.assert_allclose(found[:, 0], -np.einsum("ki,ij,kj->k", residuals, precision, residuals) / 2)
    np.testing.assert_allclose(cluster_products(z, z, clusters, 1)[0], z @ z.T)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"m": 1}, "from 2 to 1,000"),
        ({"iterations": 0.5}, "whole number"),
        ({"seed": -1}, "from 0"),
        ({"exclude": "X"}, "Did you mean 'x'"),
        ({"exclude": "x", "formula": "y ~ x"}, "another option needs it"),
        ({"formula": "~ x"}, "no response"),
        ({"formula": "y ~ rank(x)"}, "Compute that column first"),
        ({"formula": "y ~ x + (1 | a) + (1 | b)"}, "two levels at most"),
        ({"formula": ["y ~ x * z", "x ~ z"]}, "in causal order"),
        ({"formula": ["log(x) ~ z", "y ~ x * z"]}, "a column as its response"),
        ({"formula": ["x ~ z", "y ~ x + (1 | a)"]}, "takes one formula"),
        ({"formula": ["x ~ z", 1]}, "or a list of them"),
        ({"cluster": "a"}, "group cannot be imputed"),
        ({"cluster": ["a"]}, "name of one column"),
        ({"methods": {"a": "pmm"}}, "no order or codes"),
        ({"methods": {"a": "logistic"}}, "needs two"),
        ({"methods": {"x": "ordinal"}}, "50 at most"),
        ({"methods": {"x": "norm"}}, "not known"),
        ({"limits": (1, 5)}, "no scales"),
        ({"maxit": 5}, "iterations"),
    ],
)
def test_bad_options_are_refused(mixed, options, message):
    with pytest.raises(li.LinealError, match=message):
        li.impute(mixed, **options)


def test_bad_data_is_refused(mixed):
    for data, message in (
        (mixed.assign(z=np.append(np.inf, mixed["z"][1:])), "infinite"),
        (mixed[:2], "at least 3 rows"),
        (mixed[["x"]] * np.nan, "No column can take part"),
        (li.impute(mixed, **QUICK), "imputed already"),
    ):
        with pytest.raises(li.LinealError, match=message):
            li.impute(data)
    with pytest.warns(li.LinealWarning, match="all the imputations are the same"):
        assert "imputed 2 times" in str(li.impute(mixed[["y", "z"]], **QUICK))


@pytest.mark.parametrize("name", ["out.sav", "out.csv"])
def test_the_command_writes_what_imputed_reads(mixed, name):
    mixed.drop(columns="k").to_csv("in.csv", index=False)
    options = ["-m", "3", "--iterations", "1", "--seed", "1", "--formula", "y ~ x * b", "--checks", "checks.md"]
    done = CliRunner().invoke(app, ["impute", "in.csv", "-o", name, *options], catch_exceptions=False)
    filled = li.impute("in.csv", m=3, iterations=1, seed=1, formula="y ~ x * b")
    assert done.output.startswith(str(filled))
    pd.testing.assert_frame_equal(li.lm("y ~ x * b", li.imputed(name)).tidy(), li.lm("y ~ x * b", filled).tidy())
    assert CliRunner().invoke(app, ["missing", "in.csv"]).output == f"{li.missing_patterns('in.csv')}\n"
