import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lineal as li
from lineal.data.files.reader import Reader


def simulated(seed, n):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "e"]).assign(g=rng.choice(list("abc"), n))
    return data.assign(y=data.x + data.z / 2 + data.e), rng


def verdicts(fit):
    return dict(li.check(fit).tidy()[["check", "verdict"]].to_numpy())


FAULTS = {
    "linearity": lambda d, rng: d.assign(y=d.y + d.z**2 / 2),
    "constant variance": lambda d, rng: d.assign(y=d.x + d.e * np.exp(d.x / 2)),
    "normality": lambda d, rng: d.assign(y=d.x + np.exp(d.e)),
    "independence": lambda d, rng: d.assign(y=d.x + d.e.ewm(alpha=0.3).mean()),
    "collinearity": lambda d, rng: d.assign(z=d.x + d.z / 10),
    "influential rows": lambda d, rng: d.assign(x=d.x.mask(d.index == 7, 12)),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("seed", [1, 2])
def test_each_fault_is_found(fault, seed):
    assert verdicts(li.lm("y ~ x + z + g", FAULTS[fault](*simulated(seed, 300))))[fault] == "problem"


@pytest.mark.parametrize("n", [25, 300])
def test_clean_data_seldom_fails(n):
    found = [set(verdicts(li.lm("y ~ x * z + g", simulated(seed, n)[0])).values()) for seed in range(30)]
    assert sum("problem" in each for each in found) <= 5
    assert sum(each == {"ok"} for each in found) >= 20


def test_slight_departures_pass_however_significant():
    d, _ = simulated(3, 200_000)
    d["y"] = d.x + d.z**2 / 25 + (d.e + d.e**2 / 30 + d.e.shift(fill_value=0) / 30) * (1 + d.x / 30)
    table = li.check(li.lm("y ~ x + z", d)).tidy()
    assert (table["p_value"][:4] < 0.01).all()
    assert set(table["verdict"]) == {"ok"}


def test_anscombes_quartet():
    found = [verdicts(li.lm(f"y{i} ~ x{i}", li.dataset("anscombe"))) for i in range(1, 5)]
    assert set(found[0].values()) == {"ok"}
    assert [found[1]["linearity"], found[2]["influential rows"], found[3]["influential rows"]] == ["problem"] * 3


def test_the_remedies_mend_their_faults():
    bent = li.lm("y ~ x + z", FAULTS["linearity"](*simulated(1, 300)))
    formula = li.check(bent).tidy()["remedy"][0].split('"')[1]
    assert verdicts(bent.update(formula))["linearity"] == "ok"
    fanned = FAULTS["constant variance"](*simulated(1, 300))
    for fit in (li.lm("y ~ x", fanned, vcov="HC3"), li.gls("y ~ x", fanned, variance=li.var_exp("x"))):
        assert verdicts(fit)["constant variance"] == "ok"


def test_generalised_models():
    d, rng = simulated(4, 1500)
    d = d.assign(k=rng.poisson(np.exp(d.x / 2)), over=rng.poisson(np.exp(1 + d.x / 2 + d.e)))
    d = d.assign(fine=rng.logistic(size=1500) < d.x, bent=rng.logistic(size=1500) < d.x + d.x**2 - 1)
    assert li.check(li.glm("k ~ x + g", d, family="poisson")).passed
    assert li.check(li.glm("fine ~ x + z", d, family="binomial")).passed
    assert verdicts(li.glm("over ~ x", d, family="poisson"))["overdispersion"] == "problem"
    bent = verdicts(li.glm("bent ~ x", d, family="binomial"))
    assert (bent["linearity"], bent["binned residuals"]) == ("problem", "problem")


@pytest.mark.parametrize("which", [None, "all", [1, "qq"], "added_variable", "component_residual", "curve"])
def test_every_panel_draws(d, which):
    for fit in (li.lm("y ~ poly(x, 2) + a + m", d, weights="w0"), li.glm("event ~ x + a", d, family="binomial")):
        assert all(axes.has_data() for axes in fit.plot(which).axes)


def test_the_checks_plot_names_each_verdict(d):
    checks = li.check(li.glm("count ~ z + a", d, family="poisson"))
    assert "Overdispersion: problem" in [axes.get_title("left") for axes in checks.plot().axes]


def finding(fit, name):
    return next(each for each in li.check(fit).findings if each.check == name)


def assert_order_says_nothing(fit):
    found = finding(fit, "independence")
    assert found.verdict == "ok"
    assert "order says nothing" in found.message


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("keys", ["low", "bwt", "lwt", "smoke", ["race", "low"], ["race", "smoke", "low"]])
@pytest.mark.parametrize("relabelled", [True, False])
def test_a_sorted_file_of_cases_raises_no_alarm(keys, ascending, relabelled):
    data = li.dataset("birthwt").sort_values(keys, ascending=ascending, ignore_index=relabelled)
    assert_order_says_nothing(li.glm("low ~ lwt + smoke", data, family="binomial"))


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("keys", ["y", "x", "fitted", ["g", "y"], ["g", "h", "y"]])
def test_sorting_raises_no_alarm_even_if_a_curve_is_missed(keys, ascending):
    d, rng = simulated(1, 300)
    d = d.assign(y=d.y + d.x**2, h=rng.integers(4, size=300))
    d["fitted"] = li.lm("y ~ x + z", d).fitted
    assert_order_says_nothing(li.lm("y ~ x + z", d.sort_values(keys, ascending=ascending, ignore_index=True)))


def test_sorting_within_groups_that_the_data_lacks():
    d, _ = simulated(1, 2000)
    assert_order_says_nothing(li.lm("y ~ x", d.sort_values(["g", "y"])[["x", "y"]]))


def test_a_file_that_is_nearly_sorted():
    assert_order_says_nothing(li.lm("bwt ~ lwt + smoke", li.dataset("birthwt")))


def test_a_curve_along_even_doses_is_not_serial_correlation():
    d, _ = simulated(1, 100)
    d["dose"] = np.linspace(0, 4, 100)
    assert_order_says_nothing(li.lm("y ~ dose", d.assign(y=d.dose**2 + d.e / 2)))


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("y ~ year", ["year"]),
        ("y ~ k", ["k"]),
        ("y ~ when", ["when"]),
        ("y ~ after", ["after"]),
        ("y ~ stock", ["stock", "year"]),
        ("total ~ year", ["total", "year"]),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_a_time_series_is_still_checked(formula, columns, step):
    d, rng = simulated(1, 200)
    k = np.arange(200)
    d = d.assign(y=k / 100 + d.e.ewm(alpha=0.3).mean(), k=k, year=1800 + k, after=k >= 100)
    d = d.assign(stock=rng.exponential(size=200).cumsum(), total=rng.exponential(size=200).cumsum())
    d["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1, 9, 200).cumsum(), "D")
    d = d[["y", *columns]][::step].reset_index(drop=True)
    assert finding(li.lm(formula, d), "independence").verdict == "problem"


def remedied(fit, name):
    """Run the update that a remedy prints."""
    found = finding(fit, name)
    assert found.verdict != "ok"
    return eval(re.match(r'fit\.update\(".*?"\)(?=$|[,;])', found.remedy)[0], {"fit": fit})


@pytest.mark.parametrize("effects", [[0, 2, 1], [0, 2, 0, 2, 0], [0, 1, -1, 1, -1, 1, 0]])
def test_a_few_codes_are_offered_as_a_factor(effects):
    d, rng = simulated(1, 300)
    codes = rng.integers(len(effects), size=300)
    d["cyl"] = codes + 4
    assert finding(li.lm("y ~ x + z + cyl", d.assign(y=d.y + d.cyl)), "linearity").verdict == "ok"
    fit = li.lm("y ~ x + z + cyl", d.assign(y=d.y + np.take(effects, codes)))
    assert finding(fit, "linearity").remedy == 'fit.update(". ~ . - cyl + factor(cyl)")'
    assert finding(remedied(fit, "linearity"), "linearity").verdict == "ok"


@pytest.mark.parametrize("term", ["`a b`", '`a"b`', "mostly_zero", "poly(mostly_zero, 1)", "gappy", "when", "half"])
def test_the_remedy_for_a_curve_runs(term):
    d, _ = simulated(1, 400)
    u = (d.z - 0.7).clip(0) if "zero" in term else d.z
    d = d.assign(y=d.e / 3 + u**2, mostly_zero=u, gappy=u.mask(d.index < 5), half=u.round().clip(-1, 1) / 2)
    d = d.assign(**{"a b": u, 'a"b': u}, when=pd.Timestamp("2020-01-01") + pd.to_timedelta((u * 99).round(), "D"))
    fit = li.lm(f"y ~ {term}", d)
    assert finding(remedied(fit, "linearity"), "linearity").verdict == "ok"


def test_remedies_run_with_offsets_and_operators():
    d, _ = simulated(1, 400)
    crossed = li.lm("y ~ x + z + offset(o)", d.assign(o=1, y=10 + d.x + d.z + d.x * d.z + d.e))
    assert "box_cox" not in repr(li.check(crossed))
    assert "x:z" in remedied(crossed, "linearity").formula
    aliased = li.lm("y ~ up + (x > 0)", d.assign(up=d.x > 0))
    assert remedied(aliased, "collinearity").formula == "y ~ up"


def repeated(spread=1.0, n=240):
    d, rng = simulated(1, n)
    ids = rng.permutation(np.arange(n) // 4)
    return d.assign(id=ids, y=d.y + spread * rng.normal(size=n)[ids])


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ x + z + id"])
@pytest.mark.parametrize("order", ["e", "y", "id"])
def test_repeated_ids_are_noticed(formula, order):
    data = repeated().sort_values(order) if order != "e" else repeated()
    fit = li.lm(formula, data)
    found = finding(fit, "independence")
    assert found.verdict == "problem"
    assert "'id'" in found.message
    assert found.remedy == 'refit with cluster="id", or add (1 | id) to the formula of li.lmer'
    assert finding(li.lm(formula, data, cluster="id"), "independence").verdict == "ok"


def test_ids_are_known_by_name_type_or_balance():
    d = repeated()
    for name, values, rows in [("SubjectNo", d.id.mask(d.id == 3), 230), ("who", "p" + d.id.astype(str), 230)]:
        fit = li.lm("y ~ x + z", d.drop(columns="id").assign(**{name: values})[:rows])
        assert f"'{name}'" in finding(fit, "independence").message
    fit = li.lm("y ~ x + z", d.rename(columns={"id": "k"}))
    assert "'k'" in finding(fit, "independence").message
    assert all(axes.has_data() for axes in li.check(fit).plot().axes)


def test_what_is_no_fault_of_an_id():
    d = repeated()
    fits = [
        li.lm("y ~ x + z", repeated(spread=0)),
        li.lm("y ~ x + z", repeated(spread=0.15, n=80_000)),
        li.lm("y ~ x + z + factor(id)", d),
        li.lm("y ~ x + z", d.assign(pairs=d.id // 2), cluster="pairs"),
        li.lm("y ~ x + z", d.drop(columns="id").assign(age=(d.y * 5).round())),
    ]
    assert [finding(fit, "independence").verdict for fit in fits] == ["ok"] * len(fits)


def test_a_class_is_an_id_only_if_there_are_many():
    assert "'class'" in finding(li.lm("lang ~ IQ", li.dataset("nlschools")), "independence").message
    assert finding(li.lm("hwy ~ displ", li.dataset("mpg"), cluster="manufacturer"), "independence").verdict == "ok"


def test_a_doubtful_id_is_passed_over(tmp_path):
    d = repeated()
    d["id"] = ("p" + d.id.astype(str)).mask(d.index == 0, "P1")
    d.to_csv(path := tmp_path / "twins.csv", index=False)
    with pytest.raises(li.LinealError):
        li.lm("y ~ x + z", path, cluster="id")
    assert finding(li.lm("y ~ x + z", path), "independence").verdict == "ok"


def test_odd_columns_do_not_raise():
    d = repeated()
    d = d.assign(subject=[[i] for i in d.id], site=None, school=[1, "a", 2.5] * 80, day=pd.NaT, t=np.inf, c=1j)
    assert "'id'" in finding(li.lm("y ~ x + z", pd.concat([d, d.g], axis=1)), "independence").message


def test_few_columns_of_a_wide_file_are_read(tmp_path, monkeypatch):
    d = repeated()
    wide = pd.DataFrame(np.ones((len(d), 300))).add_prefix("v").assign(v1=["1", "2", "x", "3.5"] * 60)
    pd.concat([wide, d], axis=1).to_csv(path := tmp_path / "wide.csv", index=False)
    fit = li.lm("y ~ x + z", path)
    stale = li.lm("y ~ x + z", path)
    printed = repr(fit)
    read = []
    load = Reader.load
    monkeypatch.setattr(Reader, "load", lambda self, names: read.append(names) or load(self, names))
    assert "'id'" in finding(fit, "independence").message
    assert len(read) == 1
    assert len(read[0]) < 50
    assert repr(fit) == printed
    path.unlink()
    assert finding(stale, "independence").verdict == "ok"


def test_outliers_of_a_linear_model_are_offered_a_robust_regression():
    d, _ = simulated(1, 60)
    d["y"] = (d.y + 10).mask(d.index == 7, 60)
    for name in ("influential rows", "normality"):
        assert "li.rlm(fit.formula, data)" in finding(li.lm("y ~ x", d), name).remedy
    assert "rlm" not in repr(li.check(li.glm("y ~ x", d, family="gamma")))


@pytest.mark.parametrize("family", ["normal", "binomial", "poisson", "gamma"])
def test_true_models_seldom_have_a_problem(family):
    tool = runpy.run_path(str(Path(__file__).parents[1] / "tools" / "check_alarms.py"))
    cells = [tool["count_alarms"](family, design, n, 25, 1) for design in tool["FORMULAS"] for n in (20, 50)]
    assert sum(cell.failed for cell in cells) <= 0.05 * sum(cell.checked for cell in cells)


def test_options_without_effect_are_refused():
    cars = li.dataset("mtcars")
    fit = li.lm("mpg ~ wt", cars)
    for call in (lambda: li.box_cox(fit, cars), lambda: li.box_cox(cars.mpg, cars)):
        with pytest.raises(li.LinealError, match="data= would change nothing"):
            call()
    for on in ("mpg ~ hp", "~ hp - 1", "hp + offset(wt)"):
        with pytest.raises(li.LinealError, match="may only list terms"):
            li.ncv_test(fit, on)
    with pytest.raises(li.LinealError, match="kind='qq'"):
        li.durbin_watson(fit).plot("qq")
    assert "one-sided" in li.durbin_watson(fit, alternative="greater").apa()


@pytest.mark.parametrize(
    "analysis",
    [
        lambda cars: li.vif(li.lm("mpg ~ 0 + wt + hp", cars)),
        lambda cars: li.box_cox("mpg ~ cut(wt, c(2, 3, 6))", cars),
    ],
)
def test_warnings_are_also_notes(analysis):
    with pytest.warns(li.LinealWarning) as caught:
        result = analysis(li.dataset("mtcars"))
    assert {str(each.message) for each in caught} <= set(result.notes)


def test_ids_are_allowed_for_by_either_way_of_clustering(rng):
    data = pd.DataFrame({"firm_id": np.arange(600) % 30, "year": np.arange(600) // 30, "x": rng.normal(size=600)})
    data["y"] = data["x"] + 2 * rng.normal(size=30)[data["firm_id"]] + rng.normal(size=600)
    for cluster, is_ok in (("year", False), ("year + firm_id", True)):
        verdicts = li.check(li.lm("y ~ x", data, cluster=cluster)).tidy().set_index("check")["verdict"]
        assert (verdicts["independence"] == "ok") == is_ok
