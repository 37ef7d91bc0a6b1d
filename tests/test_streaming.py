import io
import os
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import lineal as li
from lineal.data.files import arrow_files, blocks

WIDE = "y ~ scale(x) * a + poly(t, 3) + cut(z, 3) + factor(k) + m + offset(z / 9)"


@pytest.fixture(scope="module")
def whole():
    """Sorted and drifting, with levels that come only at the end or only on incomplete rows."""
    rng, n = np.random.default_rng(3), 6000
    d = pd.DataFrame(
        {"t": 1.7e9 + np.arange(n) * 60.0, "x": rng.normal(np.linspace(0, 9, n)), "z": rng.uniform(1, 9, n)}
    )
    d = d.assign(
        a=rng.choice(["low", "Mid"], n),
        k=np.sort(rng.integers(8, 12, n)),
        m=rng.normal(size=n),
        w=rng.integers(0, 4, n),
    )
    d = d.assign(site=rng.integers(0, 30, n), fold=d.index % 4, one=rng.integers(0, 2, n))
    d.loc[n - 200 :, "a"] = "Late"
    d.loc[::41, "m"] = d.loc[1000:1999, "m"] = np.nan
    d.loc[41, "a"] = "absent"
    d["y"] = d.x * (1 + d.z / 9) + (d.a == "Mid") + rng.normal(size=n) * d.z
    return d.assign(event=np.where(d.y > 8, "yes", "no"), count=rng.poisson(np.exp(d.z / 5)))


@pytest.fixture(scope="module")
def folder(whole, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for i, start in enumerate(range(0, 7000, 1000)):
        whole[start : start + 1000].astype({"a": "category"}).to_parquet(folder / f"{i}.parquet", row_group_size=400)
    whole.to_csv(folder / "whole.csv", index=False, sep=";", decimal=",")
    return folder


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as local:
        yield local


@pytest.fixture(params=["parquet", "csv", "dask"])
def parts(request, whole, folder, monkeypatch):
    if request.param == "dask":
        with Client(request.getfixturevalue("cluster")):
            yield dd.from_pandas(whole, npartitions=5).query("z > 0")
        return
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 200_000)
    monkeypatch.setenv("LINEAL_STREAM_BYTES", "1000")
    yield folder / {"parquet": "*.parquet", "csv": "whole.csv"}[request.param]


def assert_same(analysis, parts, whole):
    for streamed, loaded in zip(analysis(parts), analysis(whole), strict=True):
        pd.testing.assert_frame_equal(streamed, loaded[streamed.columns], rtol=1e-10, atol=1e-11, check_dtype=False)


def tables(fit):
    return fit.tidy(), fit.glance()


@pytest.mark.parametrize("options", [{"weights": "w", "vcov": "HC3"}, {"cluster": "site"}])
def test_linear_fits(parts, whole, options):
    assert_same(lambda data: tables(li.lm(WIDE, data, **options)), parts, whole)


def test_generalised_fits(parts, whole):
    assert_same(lambda data: tables(li.glm("event ~ x + z + m", data, family="binomial", cluster="site")), parts, whole)


def moderated(data, **options):
    return li.lm("y ~ x * z + a + one + m", data, **options)


ANALYSES = {
    "ill-conditioned": lambda d: [li.lm("y ~ poly(z, 8, raw = TRUE) + t", d)],
    "families": lambda d: [
        li.glm("count ~ z + a", d, family="poisson", weights="w", vcov="HC3", offset="x / 9"),
        li.glm("z ~ x", d, family="gamma", link="log"),
    ],
    "anova": lambda d: [li.anova(li.lm("y ~ a * x + m", d), type=kind) for kind in (1, 2, 3)],
    "deviance": lambda d: [li.anova(li.glm("count ~ z + x", d, family="poisson"), type=2)],
    "means": lambda d: [li.vif(fit := moderated(d, vcov="HC1")), li.emmeans(fit, "a").pairs(), li.emmeans(fit, "one")],
    "slopes": lambda d: [li.simple_slopes(fit := moderated(d), "z", by="x"), li.johnson_neyman(fit, "z", by="x")],
    "hierarchical": lambda d: [li.hierarchical("y", ["x", "a + m"], d)],
    "step": lambda d: [li.step(li.lm("y ~ x", d), scope="~ x * z + a + m + one")],
    "importance": lambda d: [li.relative_importance(moderated(d))],
    "net": lambda d: [li.elastic_net("y ~ x + z + a + m", d, folds="fold")],
    "sem": lambda d: [li.sem("x ~ p*z; y ~ q*x + m + z:m; pq := p*q", d)],
    "describe": lambda d: [li.correlate(d, ["x", "m", "t"]), li.describe(d, ["y", "m"], by="k")],
}


@pytest.mark.parametrize("name", ANALYSES)
def test_analyses(folder, whole, name):
    assert_same(lambda data: [each.tidy() for each in ANALYSES[name](data) if repr(each)], folder / "*.parquet", whole)


def test_predictions_come_back_lazily(parts, whole, tmp_path):
    def gathered(lazy):
        lazy.to_parquet(tmp_path / "out")
        return pd.read_parquet(tmp_path / "out").reset_index(drop=True)

    streamed, loaded = (li.lm("y ~ x + a + m", data, weights="1 + w") for data in (parts, whole))
    pd.testing.assert_frame_equal(
        gathered(streamed.augment())[["resid", "cooks_d"]],
        loaded.augment()[["resid", "cooks_d"]].reset_index(drop=True),
    )
    pd.testing.assert_frame_equal(
        streamed.predict(whole[:5], interval="prediction"), loaded.predict(whole[:5], interval="prediction")
    )
    small = li.lm("y ~ x", whole)
    np.testing.assert_allclose(
        pd.concat([small.predict(parts).compute()] if hasattr(parts, "dask") else small.predict(parts))["estimate"],
        small.fitted,
    )


def test_checks_and_reports_say_that_they_sample(folder):
    fit = li.glm("event ~ x * z + factor(one)", folder / "*.parquet", family="binomial")
    assert "seeded sample" in repr(li.check(fit))
    text = li.report(fit).to_text()
    assert ("seeded sample" in text, "Not shown" in text) == (True, False)


@pytest.mark.parametrize(
    "call",
    [
        lambda d: li.t_test("y ~ one", d),
        lambda d: li.gls("y ~ x", d),
        lambda d: li.lm("y ~ ns(x, 3)", d),
        lambda d: li.lm("y ~ x", d).residuals,
        lambda d: li.lm("y ~ x", d).plot(),
        lambda d: li.glm("count ~ x", d, family="poisson").fitted,
        lambda d: li.glm("count ~ x", d, family="negative_binomial"),
        lambda d: li.sem("y ~ x", d, se="robust"),
        lambda d: li.correlate(d, method="spearman"),
        *(
            lambda d, f=f: repr(getattr(li, f)(li.lm("y ~ x", d)))
            for f in ("influence", "bootstrap", "cross_validate", "standardize", "box_cox", "ncv_test", "durbin_watson")
        ),
        lambda d: li.roc(li.glm("one ~ x", d, family="binomial")),
    ],
)
def test_everything_else_says_that_it_needs_memory(folder, call):
    with pytest.raises(li.LinealError, match="in memory"):
        call(folder / "*.parquet")


def test_a_bad_file_is_named(whole, tmp_path):
    for i in range(2):
        whole.to_parquet(tmp_path / f"{i}.parquet")
    fit = li.lm("y ~ x", tmp_path / "*.parquet")
    whole[:50].to_parquet(tmp_path / "1.parquet")
    with pytest.raises(li.LinealError, match=r"1\.parquet' has changed"):
        fit.update(". ~ . + z")
    for spoilt, words in (
        (whole.drop(columns="x"), r"1\.parquet' has another schema"),
        (whole.assign(x="?"), r"numbers but for '\?' in '1\.parquet'"),
    ):
        spoilt.to_parquet(tmp_path / "1.parquet")
        with pytest.raises(li.LinealError, match=words):
            li.lm("y ~ x", tmp_path / "*.parquet")
    (tmp_path / "1.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(li.LinealError, match=r"1\.parquet': it is cut short"):
        li.lm("y ~ x", tmp_path / "*.parquet")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_text_column_that_is_empty_at_first(whole, tmp_path, suffix):
    parts = [whole[:100].assign(a=np.nan), whole[100:]]
    for i, part in enumerate(parts):
        getattr(part, f"to_{suffix}")(tmp_path / f"{i}.{suffix}", index=False)
    assert_same(lambda data: tables(li.lm("y ~ x + a", data))[:1], tmp_path / f"*.{suffix}", whole[100:])


def test_the_size_of_a_part_changes_nothing(folder, whole, monkeypatch):
    monkeypatch.setattr(arrow_files, "PART_CELLS", 1370)
    assert_same(lambda data: tables(li.lm(WIDE, data)), folder / "*.parquet", whole)


def test_a_worker_killed_in_mid_fit(whole, cluster, tmp_path):
    def die_once(part):
        if part.index[0] > 3000 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return part

    with Client(cluster):
        data = dd.from_pandas(whole, npartitions=6).map_partitions(die_once, meta=whole[:0])
        assert_same(lambda each: tables(li.lm("y ~ x + z", each)), data, whole)
    assert (tmp_path / "died").exists()


def test_a_cluster_reads_text_with_the_options_of_read(whole, cluster, tmp_path):
    for i in range(2):
        whole[i::2].fillna({"m": -8}).to_csv(tmp_path / f"{i}.csv", index=False)
    arguments = [
        "fit",
        tmp_path / "*.csv",
        "y ~ m",
        "-r",
        "na=-8",
        "-f",
        "csv",
        "--scheduler",
        cluster.scheduler_address,
    ]
    printed = subprocess.run([sys.executable, "-m", "lineal", *arguments], capture_output=True, check=True).stdout
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(printed))["estimate"], li.lm("y ~ m", whole).coef)


def test_the_command_line_takes_a_glob_and_a_scheduler(folder, cluster):
    command = [
        sys.executable,
        "-m",
        "lineal",
        "fit",
        str(folder / "*.parquet"),
        "y ~ x + a",
        "--scheduler",
        cluster.scheduler_address,
    ]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert printed == f"{li.lm('y ~ x + a', folder / '*.parquet')}\n"
