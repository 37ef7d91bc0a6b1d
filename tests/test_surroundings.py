"""lineal leaves the process as it found it, and copes with the machine that it is on."""

import os
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import pytest
import threadpoolctl

import lineal as li

pytestmark = pytest.mark.usefixtures("in_scratch")


def test_threads_leave_the_process_as_it_was(d):
    def state():
        return (
            list(warnings.filters),
            dict(mpl.rcParams),
            [pool["num_threads"] for pool in threadpoolctl.threadpool_info()],
        )

    def work(_):
        fit = li.lm("y ~ x + a", "part*.csv")
        return li.report(fit).to_text(), li.check(fit).plot()._repr_png_()

    for i in range(3):
        d.to_csv(f"part{i}.csv", index=False)
    expected = work(0)
    before = state()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, range(3))) == [expected] * 3
    assert state() == before


def linear(data):
    return li.lm("y ~ x * z + a + I(z^2)", data)


def logistic(data):
    return li.glm("flag ~ x + a", data, family="binomial")


OF_A_FIT = [
    "anova",
    "box_cox",
    "check",
    "durbin_watson",
    "effect_sizes",
    "influence",
    "ncv_test",
    "vif",
    "step",
    "table",
]
OF_A_FIT += ["standardize", "best_subsets", "relative_importance", "cross_validate", "bootstrap", "report"]
OF_GROUPS = ["t_test", "wilcox_test", "var_test", "levene_test", "oneway_test", "kruskal_test", "shapiro_test"]
RESULTS = {
    "lm": linear,
    "glm": logistic,
    "ordinal check": lambda d: li.check(li.glm("k ~ x", d, family="ordinal")),
    "multinomial": lambda d: li.glm("a ~ x", d, family="multinomial", cluster="site"),
    "zero-inflated": lambda d: li.glm("I(count * event) ~ z", d, family="negative_binomial", zero="~ x"),
    "ordinal glmer": lambda d: li.glmer("k ~ x + (1 | many)", d, family="ordinal"),
    "several classes": lambda d: li.confusion(li.glm("a ~ x", d, family="multinomial")),
    "glm check": lambda d: li.check(logistic(d)),
    "count check": lambda d: li.check(li.glm("k ~ x", d, family="poisson")),
    **{name: lambda d, name=name: getattr(li, name)(linear(d)) for name in OF_A_FIT},
    **{name: lambda d, name=name: getattr(li, name)("y ~ flag", d) for name in OF_GROUPS},
    **{name: lambda d, name=name: getattr(li, name)("y ~ x + z", d) for name in ("lasso", "ridge", "elastic_net")},
    **{name: lambda d, name=name: getattr(li, name)("y ~ x + z", d) for name in ("forward_select", "sem")},
    **{name: lambda d, name=name: getattr(li, name)("~ a + flag", d) for name in ("chisq_test", "fisher_test")},
    **{name: lambda d, name=name: getattr(li, name)(logistic(d)) for name in ("roc", "confusion")},
    **{name: lambda d, name=name: getattr(li, name)(linear(d), "a") for name in ("emmeans", "effects", "tukey_hsd")},
    **{
        name: lambda d, name=name: getattr(li, name)(d, ["x", "y", "z"])
        for name in ("describe", "correlate", "partial_cor", "mahalanobis")
    },
    "cor_test": lambda d: li.cor_test("~ x + y", d),
    **{name: lambda d, name=name: getattr(li, name)(d, ["y", "y2"]) for name in ("reliability", "pca")},
    "efa": lambda d: li.efa(li.dataset("bfi")[:200], ["N1", "N2", "N3"], factors=1),
    "cfa": lambda d: li.cfa("f =~ N1 + N2 + N3 + N4", li.dataset("bfi")[:200], missing="fiml"),
    "growth": lambda d: li.growth("i =~ 1*N1 + 1*N2 + 1*N3", li.dataset("bfi")[:200]),
    "invariance": lambda d: li.invariance("f =~ N1 + N2 + N3", li.dataset("bfi")[:200], group="gender"),
    "friedman_test": lambda d: li.friedman_test("~ x + y + z", d),
    "mcnemar_test": lambda d: li.mcnemar_test("~ flag + I(x > 10)", d),
    **{name: lambda d, name=name: getattr(li, name)("y ~ a", d) for name in ("games_howell", "dunn_test")},
    "power": lambda d: li.power("anova", effect=0.25, power=0.8, groups=3),
    "simulated power": lambda d: li.power(logistic(d), "x", effect=0.2, simulations=10),
    "rlm": lambda d: li.rlm("y ~ x + a", d),
    "newey_west": lambda d: li.lm("y ~ x", d, vcov=li.newey_west(2)),
    "clustered": lambda d: li.lm("y ~ x", d, cluster="site"),
    "augment": lambda d: logistic(d).augment(),
    "predict": lambda d: linear(d).predict(interval="prediction"),
    "gls": lambda d: li.gls("y ~ x", d, variance=li.var_ident("a")),
    "lmer": lambda d: li.lmer("y ~ x + (1 | e)", d),
    "glmer": lambda d: li.glmer("event ~ x + (1 | many)", d, family="binomial"),
    "repeated_anova": lambda d: li.repeated_anova("cbind(y, y2) ~ a", d, within="time"),
    "gls with correlation": lambda d: li.gls("y ~ x", d, correlation=li.cor_ar1("~ y2 | site")),
    "manova": lambda d: li.manova(li.lm("cbind(y, x) ~ a", d)),
    "hierarchical": lambda d: li.hierarchical("y", ["x", "a"], d),
    "hypothesis": lambda d: li.hypothesis(linear(d), "x = z"),
    "marginal_effects": lambda d: li.marginal_effects(linear(d), by="a"),
    "simple_slopes": lambda d: li.simple_slopes(linear(d), "x", by="z"),
    "johnson_neyman": lambda d: li.johnson_neyman(linear(d), "x", by="z"),
    "turning_points": lambda d: li.turning_points(linear(d), "z"),
    "table_one": lambda d: li.table_one(d, ["y", "b"], by="a", tests=True),
    "survey": lambda d: li.survey(d, weights="w", cluster="site").where("x > 8"),
    "survey glm": lambda d: logistic(li.survey(d, weights="w", cluster="site", df="design")),
    "crosstab": lambda d: li.crosstab("~ a + b", d),
    "impute": lambda d: li.impute(d, m=2, iterations=1, formula="y ~ m * b", cluster="site"),
    "missing_patterns": li.missing_patterns,
    "imputed": lambda d: linear(li.imputed([li.read(d), li.read(d).round({"x": 0})])),
    "mediate": lambda d: li.mediate(d, x="x", m="z", y="y", bootstrap=200),
}


STREAMED = ["lm", "glm", "multinomial", "zero-inflated", "clustered", "augment", "predict", "emmeans", "lasso", "sem"]


def test_the_results_above_are_of_every_function():
    others = {
        "LinealError",
        "LinealWarning",
        "dataset",
        "dummy_code",
        "cor_ar1",
        "cor_unstructured",
        "markup",
        "read",
        "score",
        "var_exp",
        "var_ident",
        "var_power",
    }
    assert set(li.__all__) - others <= set(RESULTS)


@pytest.mark.parametrize(
    ("name", "data"),
    [*((name, "a.csv") for name in RESULTS), *((name, "a*.csv") for name in STREAMED)],
)
def test_every_result_pickles(d, name, data):
    d.to_csv("a.csv", index=False)
    result = RESULTS[name](data)
    printed = repr(result)
    assert repr(pickle.loads(pickle.dumps(result))) == printed


def test_kernels_compile_with_no_writable_cache():
    """With this locator alone, Numba finds no folder for a module's cache."""
    code = "import lineal.numerics.linalg.branch_and_bound, lineal.numerics.penalised.kernels"
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="The system has no named pipes.")
def test_saving_does_not_replace_a_pipe(d, tmp_path):
    os.mkfifo(tmp_path / "fit.txt")
    with pytest.raises(li.LinealError, match="a device or a pipe"):
        linear(d).save("fit.txt")
    assert (tmp_path / "fit.txt").is_fifo()


def test_a_full_disk_gives_a_message_and_spares_the_old_file(d, monkeypatch, tmp_path):
    def fail(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "fit.txt").write_text("old")
    monkeypatch.setattr("pathlib.Path.write_bytes", fail)
    with pytest.raises(li.LinealError, match="No space left"):
        linear(d).save("fit.txt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
