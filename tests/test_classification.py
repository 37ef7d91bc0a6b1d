import warnings

import numpy as np
import pandas as pd
import pytest
from oracle import assert_as_r

import lineal as li


def logistic(d, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", li.LinealWarning)  # Weights that are not whole get a warning from glm.
        return li.glm("event ~ x + b", d, family="binomial", **options)


TABLES = {
    "fit": lambda d: li.confusion(logistic(d)),
    "level": lambda d: li.confusion("event ~ x", d, threshold=13, level=0.8),
    "perfect": lambda d: li.confusion(d.event, d.event.rename("score")),
    "reversed": lambda d: li.confusion(d.event, 1 - d.event.rename("score")),
    "counts": lambda d: li.confusion(logistic(d, weights="k")),
    "clusters": lambda d: li.confusion(logistic(d, cluster="site")),
    "weights": lambda d: li.confusion(logistic(d, weights="w")),
}


@pytest.mark.parametrize("name", TABLES)
def test_accuracy_and_its_interval_are_rs(d, name):
    assert_as_r(TABLES[name](d).glance(), "selection", f"confusion {name}")


def test_the_interval_and_the_test_are_shown():
    table = li.confusion([0, 0, 1, 1], [0.2, 0.6, 0.7, 0.9])
    assert table.apa() == (
        "At a threshold of 0.5, accuracy was .75, 95% CI [.19, .99], not significantly above the .50 of always"
        " guessing the commoner class, p = .312 (one-sided). Sensitivity was 1.00, specificity .50, and balanced"
        " accuracy .75, κ = .50."
    )
    for words in ("0.194  0.994", "Balanced accuracy", "(one-sided)", "Clopper-Pearson"):
        assert words in repr(table)


@pytest.mark.parametrize(("name", "words"), [("clusters", "rows are clustered"), ("weights", "weights are not counts")])
def test_dependent_or_weighted_rows_get_no_exact_test(d, name, words):
    table = TABLES[name](d)
    assert np.isnan(table.glance()["p_value"].item())
    assert words in table.to_html()
    assert "nan" not in (repr(table) + table.apa()).lower()


def test_copies_within_a_cluster_do_not_narrow_the_interval(d):
    limits = ["conf_low", "conf_high"]
    copies = pd.concat([d.assign(row=d.index)] * 5, ignore_index=True)
    clustered = li.confusion(logistic(copies, cluster="row")).glance()[limits].to_numpy()
    once = li.confusion(logistic(d)).glance()[limits].to_numpy()
    assert np.ptp(once) <= np.ptp(clustered) < 1.02 * np.ptp(once)


def test_the_scale_of_sampling_weights_changes_no_interval(d):
    small, large = (li.confusion(logistic(d, weights=d.w * scale)).interval for scale in (0.01, np.pi))
    assert small == pytest.approx(large)


def test_curves_without_sampling_variance(d):
    perfect = li.roc(d.event, d.event.rename("score"))
    useless = li.roc(d.event, np.zeros(len(d)))
    for paired in (True, False):
        assert perfect.compare(perfect, paired=paired).tidy()["p_value"].item() == 1
        assert perfect.compare(useless, paired=paired).tidy()["p_value"].item() == 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: li.confusion(d.event, d.x, level=95), "level=95"),
        (lambda d: li.confusion(d.event, d.x, threshold=np.nan), "threshold=nan"),
        (lambda d: li.confusion(d.event, d.x, data=d), "data= would change nothing"),
        (lambda d: li.roc(d.event, d.x).plot(labels=["a", "b"]), "2 names for 1 curve"),
        (lambda d: li.roc(d.event, d.x).plot(["a"]), "another ROC curve"),
        (lambda d: li.roc(d.event, d.x).compare(logistic(d)), "another ROC curve"),
    ],
)
def test_unusable_options_are_refused(d, call, words):
    with pytest.raises(li.LinealError, match=words):
        call(d)


def test_one_label_names_one_curve(d):
    legend = li.roc(d.event, d.x).plot(labels="Age").axes[0].get_legend()
    assert legend.get_texts()[0].get_text().endswith(", Age")
