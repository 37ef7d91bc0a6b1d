import io
import pickle

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot

import lineal as li

LABEL = r"_50% & $\bad{x}_1$"
PLOTS = {
    **{
        kind: lambda d, kind=kind: li.describe(d, [LABEL, "y", "flag"], by="a").plot(
            kind, LABEL if kind == "bar" else None
        )
        for kind in ("histogram", "density", "box", "dot", "qq", "pairs", "bar")
    },
    "heat map": lambda d: li.correlate(d).plot(),
    "t_test": lambda d: li.t_test(d[LABEL]).plot(),
    "cor_test": lambda d: li.cor_test(d[LABEL], d.y).plot(),
    "chisq_test": lambda d: li.chisq_test((d[LABEL] > 10), d.b).plot(),
}


@pytest.mark.parametrize("name", PLOTS)
def test_plots_keep_labels_as_text_and_leave_no_global_state(d, name):
    before = dict(mpl.rcParams)
    figure, image = PLOTS[name](d.rename(columns={"x": LABEL})), io.StringIO()
    figure.savefig(image, format="svg")
    assert r"$\bad{x}_1$" in image.getvalue()
    assert (dict(mpl.rcParams), pyplot.get_fignums()) == (before, [])


def test_a_plot_saves_shows_and_pickles(d, monkeypatch):
    figure, document = pickle.loads(pickle.dumps(li.describe(d.y).plot())), io.BytesIO()
    figure.savefig(document, format="pdf")
    assert (document.getvalue()[:4], figure._repr_png_()[1:4]) == (b"%PDF", b"PNG")
    shown = []
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    figure.show()
    pyplot.close("all")
    assert shown == [figure]


def test_a_crowded_scatterplot_is_thinned_but_keeps_its_outlier(rng):
    x, y = rng.normal(size=(2, 100_000))
    y[500] = 40
    drawn = np.concatenate([line.get_ydata() for line in li.cor_test(x, y).plot().axes[0].lines])
    assert (len(drawn) < 9000, np.max(drawn)) == (True, 40)
