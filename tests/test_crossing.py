"""Every analysis on every kind of fit gives an answer or a refusal, and never passes over the fit's options unsaid."""

import pytest

import lineal as li

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
FORMULA = "y ~ x * z + a + I(z^2)"
FITS = {
    "weighted": lambda d: li.lm(FORMULA, d, weights="w"),
    "robust": lambda d: li.lm(FORMULA, d, vcov="HC3"),
    "clustered": lambda d: li.lm(FORMULA, d, cluster=d.index % 12),
    "offset": lambda d: li.lm(FORMULA, d, offset="sin(x * z)"),
    "aliased": lambda d: li.lm(f"{FORMULA} + I(x + z)", d),
    "no intercept": lambda d: li.lm(f"{FORMULA} - 1", d),
    "dropped rows": lambda d: li.lm(f"{FORMULA} + m", d),
    "glm": lambda d: li.glm(FORMULA.replace("y", "I(y > mean(y))"), d, family="binomial"),
    "gls": lambda d: li.gls(FORMULA, d, variance=li.var_ident("a")),
    "multivariate": lambda d: li.lm(FORMULA.replace("y", "cbind(y, m)"), d),
}
INFERENCES = {
    "anova": lambda fit: li.anova(fit, type=2),
    "hypothesis": lambda fit: li.hypothesis(fit, "x = z"),
    "standardize": li.standardize,
    "emmeans": lambda fit: li.emmeans(fit, "a"),
    "tukey_hsd": lambda fit: li.tukey_hsd(fit, "a"),
    "effects": lambda fit: li.effects(fit, "x", by="z"),
    "simple_slopes": lambda fit: li.simple_slopes(fit, "x", by="z"),
    "johnson_neyman": lambda fit: li.johnson_neyman(fit, "x", by="z"),
    "turning_points": lambda fit: li.turning_points(fit, "z"),
    "table": li.table,
}
# These describe the fit or its residuals, so its covariance does not enter.
DESCRIPTIONS = {
    **{name: getattr(li, name) for name in ("influence", "ncv_test", "durbin_watson", "check", "effect_sizes")},
    **{name: getattr(li, name) for name in ("step", "best_subsets", "relative_importance", "box_cox", "manova", "roc")},
    "cross_validate": lambda fit: li.cross_validate(fit, seed=1),
    "bootstrap": lambda fit: li.bootstrap(fit, n=50, seed=1),
}


def outcome(analysis, fit):
    try:
        result = analysis(fit)
    except li.LinealError:
        return None
    assert result.to_html() and result.to_text()
    return result.tidy()


@pytest.mark.parametrize("kind", FITS)
def test_no_analysis_ignores_the_kind_of_fit(d, kind):
    plain, fit = li.lm(FORMULA, d), FITS[kind](d)
    must_differ = {"robust": INFERENCES, "clustered": INFERENCES, "aliased": {}, "no intercept": {}}
    ignoring = [
        name
        for name, analysis in (INFERENCES | DESCRIPTIONS).items()
        if (found := outcome(analysis, fit)) is not None
        and name in must_differ.get(kind, [name])
        and found.equals(outcome(analysis, plain))
    ]
    assert ignoring == []
