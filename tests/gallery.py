"""Every kind of result and plot, on data whose columns are named q1, q2 and so on, and have labels.

To look at them all, run `python tests/gallery.py gallery.docx`, or name an .html, .pdf or .tex file.
"""

import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import lineal as li


def labelled(table, labels):
    """Rename the columns to q1, q2 and so on, in the order of their labels."""
    names = {old: f"q{number}" for number, old in enumerate(labels, 1)}
    table = table[list(labels)].rename(columns=names)
    table.attrs = {"labels": {names[old]: label for old, label in labels.items()}}
    return table


@cache
def births():
    source = li.dataset("birthwt")
    for name in ("low", "smoke"):  # As SPSS users code it, Yes comes first.
        source[name] = pd.Categorical.from_codes(1 - pd.Categorical(source[name]).codes, ["Yes", "No"])
    source["race"] = pd.Categorical.from_codes(pd.Categorical(source["race"]).codes, ["White", "Black", "Other"])
    source["lwt"] = source["lwt"] * 0.4536
    source["age"] = source["age"].mask(np.arange(len(source)) % 47 == 3)
    labels = ["Birth weight (g)", "Low weight", "Smoked", "Race", "Mother's weight (kg)", "Age", "Visits"]
    return labelled(source, dict(zip(["bwt", "low", "smoke", "race", "lwt", "age", "ftv"], labels, strict=True)))


@cache
def cars():
    labels = ["Miles per gallon", "Weight", "Horsepower", "Cylinders", "Manual", "Quarter-mile time"]
    return labelled(li.dataset("mtcars"), dict(zip(["mpg", "wt", "hp", "cyl", "am", "qsec"], labels, strict=True)))


@cache
def traits():
    items = [f"{factor}{item}" for factor in "ACENO" for item in range(1, 6)]
    return labelled(li.dataset("bfi"), {item: f"Item {item}" for item in items})


@cache
def trial():
    source = pd.read_csv(Path(__file__).parent / "reference" / "trial.csv").drop(5)
    labels = ["Anxiety", "Treatment", "Week", "Hand", "Age", "Patient"]
    return labelled(source, dict(zip(["y", "arm", "week", "hand", "age", "id"], labels, strict=True)))


@cache
def households():
    source = pd.read_csv(Path(__file__).parent / "reference" / "survey_households.csv")
    source["g"] = source["g"].map({"p": "Owner", "q": "Tenant", "r": "Lodger"})
    source["sex"] = source["sex"].map({"f": "Female", "m": "Male"})
    labels = ["Wellbeing", "Income", "Tenure", "Sex", "Voted", "Age", "Final weight", "Region", "Area"]
    names = ["y", "m", "g", "sex", "event", "age", "w", "region", "area"]
    table = labelled(source, dict(zip(names, labels, strict=True)))
    return li.survey(table, weights="q7", strata="q8", cluster="q9")


def repeated():
    return li.repeated_anova("q1 ~ q2 * q3 * q4", trial(), subject="q6")


def sleep():
    source = li.dataset("sleepstudy")
    source["group"] = np.where(pd.factorize(source["Subject"])[0] % 2, "Treated", "Control")
    labels = {"Reaction": "Reaction time (ms)", "Days": "Day", "Subject": "Participant", "group": "Group"}
    return labelled(source, labels)


def autoregressive():
    return li.gls("q1 ~ q2 * q4", sleep(), correlation=li.cor_ar1("~ q2 | q3"))


def unstructured():
    visits = {"correlation": li.cor_unstructured("~ q2 | q3"), "variance": li.var_ident("q2")}
    return li.gls("q1 ~ factor(q2) * q4", sleep(), subset="q2 %% 3 == 0", **visits)


def five_factors():
    factors = ["Agreeable", "Conscientious", "Extraverted", "Neurotic", "Open"]
    lines = [f"{name} =~ " + " + ".join(f"q{5 * j + i}" for i in range(1, 6)) for j, name in enumerate(factors)]
    return li.sem("\n".join(lines), traits())


TWO_FACTORS = "Agreeable =~ q1 + q2 + q3; Neurotic =~ q4 + q5 + q6"


@cache
def two_traits():
    source = li.dataset("bfi")[:600]
    source["gender"] = pd.Categorical.from_codes(source["gender"] - 1, ["Men", "Women"])
    items = {"A2": "Asks after others", "A3": "Comforts others", "A5": "Puts people at ease"}
    items |= {"N1": "Angers easily", "N2": "Is easily irritated", "N3": "Has mood swings"}
    return labelled(source, items | {"gender": "Gender", "education": "Education"})


@cache
def grouped_factors():
    options = {"group": "q7", "equal": ["loadings", "intercepts"], "estimator": "MLR", "missing": "fiml"}
    return li.sem(TWO_FACTORS + "; Neurotic ~ Agreeable + q8", two_traits(), **options)


def weight():
    return li.lm("q1 ~ q3 + q4 + q5 + q6", births())


def moderated():
    return li.lm("q1 ~ q2 * q3", cars())


def logistic():
    return li.glm("q2 ~ q3 + q4 + q5", births(), family="binomial")


@cache
def visits():
    source = births()
    source = source.assign(q7=pd.cut(source["q7"], [-1, 0, 1, 9], labels=["Zero", "One", "Two or more"]))
    return li.glm("q7 ~ q4 + q6", source, family="ordinal")


@cache
def race():
    return li.glm("q4 ~ q3 + q5", births(), family="multinomial")


@cache
def catches():
    labels = {
        "fish": "Fish caught",
        "x": "Skill",
        "bait": "Bait",
        "z": "Distance",
        "camp": "Camped",
        "lake": "Lake",
    }
    return labelled(pd.read_csv(Path(__file__).parent / "reference" / "catches.csv"), labels)


@cache
def inflated():
    return li.glm("q1 ~ q2 + q3", catches(), family="poisson", zero="~ q4 + q5")


@cache
def tiredness():
    source = nights().assign(q1=pd.qcut(nights()["q1"], 3, ["Fast", "Middling", "Slow"]))
    return li.glmer("q1 ~ q2 + (1 | q3)", source, family="ordinal")


def steps():
    return li.hierarchical("q1", ["q3 + q4", "q5 + q6"], births())


@cache
def nights():
    labels = {"Reaction": "Reaction time (ms)", "Days": "Days without sleep", "Subject": "Participant"}
    return labelled(li.dataset("sleepstudy"), labels)


@cache
def herds():
    return labelled(
        li.dataset("cbpp"), {"incidence": "New cases", "size": "Cattle", "period": "Period", "herd": "Herd"}
    )


def growth():
    return li.lmer("q1 ~ q2 + (q2 | q3)", nights())


def incidence():
    return li.glmer("cbind(q1, q2 - q1) ~ q3 + (1 | q4)", herds(), family="binomial")


@cache
def births_with_gaps():
    table = births()
    gaps = np.random.default_rng(2).random(table.shape) < [0, 0, 0.1, 0.15, 0.2, 0, 0.05]
    return table.mask(gaps)


@cache
def imputation():
    return li.impute(births_with_gaps(), m=3, iterations=4, seed=1, formula="q1 ~ q3 * q5")


@cache
def imputed_births():
    """A fifth of two columns' values are drawn from the other rows, three times."""
    source = births().dropna().reset_index(drop=True)
    holes = {"q3": source.index % 5 == 1, "q5": source.index % 5 == 3}
    copies = [source.assign(**{name: source[name].mask(rows) for name, rows in holes.items()})]
    for shift in (7, 23, 41):
        others = source.iloc[np.roll(source.index, shift)].reset_index(drop=True)
        copies.append(source.assign(**{name: source[name].mask(rows, others[name]) for name, rows in holes.items()}))
    stacked = pd.concat([copy.assign(Imputation_=number) for number, copy in enumerate(copies)])
    stacked.attrs = source.attrs
    return li.imputed(stacked)


def pooled():
    return li.lm("q1 ~ q3 + q4 + q5", imputed_births())


def path_model():
    return li.sem("q2 ~ a*q3; q1 ~ b*q2 + q3; indirect := a*b", cars())


RESULTS = {
    "survey": households,
    "survey description": lambda: li.describe(households().where("q6 > 30"), ["q1", "q2", "q3"], by="q4"),
    "survey table_one": lambda: li.table_one(households(), ["q1", "q2", "q3"], by="q4", median="q2", tests=True),
    "survey t_test": lambda: li.t_test("q1 ~ q4", households()),
    "survey chisq_test": lambda: li.chisq_test("~ q3 + q4", households()),
    "survey crosstab": lambda: li.crosstab("~ q3 + q4", households()),
    "survey steps": lambda: li.hierarchical("q5", ["q6", "q3"], households(), family="binomial"),
    "lm": weight,
    "lm with transforms": lambda: li.lm("log(q1) ~ poly(q3, 2) + factor(q4) * scale(q2) + I(q6^2)", cars()),
    "lm of noise": lambda: li.lm("scale(q1) ~ scale(q2)", cars()),
    "lm clustered": lambda: li.lm("q1 ~ q3 + q5", births(), cluster="q6", weights="q5", subset="q7 < 4"),
    "lm aliased": lambda: li.lm("q1 ~ q2 + I(2 * q2) + C(factor(q4), sum)", cars()),
    "glm": logistic,
    "poisson": lambda: li.glm("q7 ~ q3 + I(q5 * 1000) + q6", births(), family="poisson"),
    "ordinal": visits,
    "multinomial": race,
    "ordinal glmer": tiredness,
    "zero-inflated": inflated,
    "tests of two parts": lambda: li.anova(inflated()),
    "check of a zero-inflated model": lambda: li.check(inflated()),
    "check of too many zeros": lambda: li.check(li.glm("q1 ~ q2 + q3", catches(), family="poisson")),
    "check of an ordinal model": lambda: li.check(visits()),
    "probabilities of outcomes": lambda: li.emmeans(race(), "q3"),
    "several classes": lambda: li.confusion(race()),
    "several classes held out": lambda: li.cross_validate(visits(), folds=3, seed=1),
    "gls": lambda: li.gls("q1 ~ q3 + q5", births(), variance=li.var_ident("q4")),
    "gls, autoregressive": autoregressive,
    "gls, unstructured": unstructured,
    "gls comparison": lambda: li.anova(li.lm("q1 ~ q2 * q4", sleep()), autoregressive()),
    "pooled": pooled,
    "impute": imputation,
    "missing_patterns": lambda: li.missing_patterns(births_with_gaps()),
    "pooled mediation": lambda: li.mediate(imputed_births(), x="q6", m="q5", y="q1", bootstrap=300, seed=1),
    "pooled correlations": lambda: li.correlate(imputed_births(), ["q1", "q5", "q6"]),
    "rlm": lambda: li.rlm("q1 ~ q2 + q3", cars()),
    "lmer": growth,
    "lmer singular": lambda: li.lmer("q1 ~ q5 + (q5 | q7)", births()),
    "glmer": incidence,
    "anova of a mixed model": lambda: li.anova(growth()),
    "mixed models compared": lambda: li.anova(li.lmer("q1 ~ q2 + (1 | q3)", nights()), growth()),
    "random terms": lambda: growth().random_tests(),
    "table of mixed models": lambda: li.table(li.lmer("q1 ~ q2 + (1 | q3)", nights()), growth()),
    "check of a mixed model": lambda: li.check(li.lmer("q1 ~ q2 + (1 | q3)", nights())),
    "effect sizes of a mixed model": lambda: li.effect_sizes(growth()),
    "repeated_anova": repeated,
    "repeated_anova of wide data": lambda: li.repeated_anova("cbind(q1, q2, q3) ~ 1", traits()[:60], within="item"),
    "simple effects": lambda: li.emmeans(repeated(), "q3", by="q2").joint_tests(),
    "multivariate": lambda: li.lm("cbind(q1, q6) ~ q2", cars()),
    "lasso": lambda: li.lasso("q1 ~ q2 + q3 + factor(q4) + q5 + q6", cars(), seed=1),
    "ridge": lambda: li.ridge("q1 ~ q2 + q3", cars(), seed=1),
    "elastic_net": lambda: li.elastic_net("q1 ~ .", cars(), alpha=np.linspace(0.1, 1, 10), seed=1),
    "sem": five_factors,
    "paths": path_model,
    "cfa of ordered items": lambda: li.cfa("Neurotic =~ q4 + q5 + q6 + q1", two_traits(), ordered=["q4", "q5"]),
    "growth curve": lambda: li.growth("Level =~ 1*q4 + 1*q5 + 1*q6", two_traits()),
    "sem of groups": grouped_factors,
    "modification indices": lambda: grouped_factors().modification_indices(),
    "residuals of a sem": lambda: grouped_factors().residuals(),
    "reliability of factors": lambda: grouped_factors().reliability(),
    "invariance": lambda: li.invariance(TWO_FACTORS, two_traits(), group="q7", partial="q5 ~ 1"),
    "sem comparison": lambda: li.anova(path_model(), li.sem("q2 ~ q3; q1 ~ q2 + 0*q3", cars())),
    "mediate": lambda: li.mediate(cars(), x="q4", m=["q2", "q3"], y="q1", covariates="q5", bootstrap=200, seed=1),
    "moderated mediation": lambda: li.mediate(births(), x="q3", m="q5", y="q1", moderator="q6", bootstrap=200, seed=1),
    "table": lambda: li.table(li.lm("q1 ~ q3", births()), weight()),
    "table full": lambda: li.table(weight(), layout="full"),
    "table of ratios": lambda: li.table(logistic(), exponentiate=True),
    "table of steps": lambda: li.table(steps()),
    "table wide": lambda: li.table(li.hierarchical("q1", ["q3", "q4", "q5", "q6"], births()), layout="full"),
    "table of a sem": lambda: li.table(path_model()),
    "table_one": lambda: li.table_one(births(), ["q1", "q4", "q6", "q7"], by="q3", median="q7", tests=True, smd=True),
    "crosstab": lambda: li.crosstab("~ q4 + q2", births()),
    "reliability": lambda: li.reliability(
        traits(), {"Warmth": ["-q1", "q2", "q3"], "Care": ["q6", "q7", "q9"]}, limits=(1, 6)
    ),
    "efa": lambda: li.efa(traits(), [f"q{number}" for number in range(6, 21)]),
    "pca": lambda: li.pca(cars(), components=2, rotation="varimax"),
    "table_one of a scale": lambda: li.table_one(
        li.score(traits(), {"Warmth": ["-q1", "q2"]}, limits=(1, 6)), "Warmth"
    ),
    "describe": lambda: li.describe(births(), ["q1", "q4", "q6"], by="q3"),
    "correlate": lambda: li.correlate(cars()),
    "partial_cor": lambda: li.partial_cor(cars(), ["q1", "q2", "q3"], given="q6"),
    "mahalanobis": lambda: li.mahalanobis(births(), ["q1", "q5", "q6"]),
    "t_test": lambda: li.t_test("q1 ~ q3", births()),
    "paired t_test": lambda: li.t_test("Pair(q1, q6) ~ 1", cars(), mu=-1),
    "wilcox_test": lambda: li.wilcox_test("q1 ~ q3", births()),
    "oneway_test": lambda: li.oneway_test("q1 ~ q4", births()),
    "kruskal_test": lambda: li.kruskal_test("q1 ~ factor(q4)", cars()),
    "var_test": lambda: li.var_test("q1 ~ q3", births()),
    "levene_test": lambda: li.levene_test("q1 ~ q4", births()),
    "shapiro_test": lambda: li.shapiro_test("q1 ~ q3", births()),
    "cor_test": lambda: li.cor_test("~ q1 + q2", cars(), method="spearman"),
    "chisq_test": lambda: li.chisq_test("~ q4 + q3", births()),
    "fisher_test": lambda: li.fisher_test("~ q2 + q3", births()),
    "friedman_test": lambda: li.friedman_test("~ q2 + q3 + q4", traits()),
    "mcnemar_test": lambda: li.mcnemar_test("~ q2 + q3", births()),
    "games_howell": lambda: li.games_howell("q1 ~ q4", births()),
    "dunn_test": lambda: li.dunn_test("q1 ~ q4", births()),
    "dunnett": lambda: li.emmeans(weight(), "q4").contrast("control", adjust="dunnett"),
    "power": lambda: li.power("correlation", n=50, power=0.9, alternative="less"),
    "power of repeated measures": lambda: li.power("repeated", effect=0.25, power=0.8, measurements=3, correlation=0.5),
    "simulated power of groups": lambda: li.power(
        li.lmer("q1 ~ q5 + (1 | q6)", births()), "q5", effect=10, simulations=20, seed=1
    ),
    "simulated power": lambda: li.power(weight(), "q4", effect=[-300, -200], n=[100, 200], simulations=50, seed=1),
    "anova": lambda: li.anova(li.lm("q1 ~ q3 * q4", births()), type=2),
    "anova of a glm": lambda: li.anova(logistic()),
    "anova of two": lambda: li.anova(li.lm("q1 ~ q2", cars()), moderated()),
    "manova": lambda: li.manova(li.lm("cbind(q1, q6) ~ q2 + factor(q4)", cars())),
    "hierarchical": steps,
    "hypothesis": lambda: li.hypothesis(weight(), ["q4Black = q4Other", "2 * q5 - q6 = -1"]),
    "effect_sizes": lambda: li.effect_sizes(weight()),
    "standardize": lambda: li.standardize(weight()),
    "emmeans": lambda: li.emmeans(weight(), "q4"),
    "emmeans by": lambda: li.emmeans(li.lm("q1 ~ q3 * q4", births()), "q4", by="q3"),
    "pairs": lambda: li.emmeans(li.lm("q1 ~ q3 * q4", births()), "q4", by="q3").pairs(),
    "tukey_hsd": lambda: li.tukey_hsd(li.lm("q1 ~ q3 + q4", births()), "q4"),
    "ratios": lambda: li.emmeans(logistic(), "q4").pairs(),
    "effects": lambda: li.effects(li.lm("log(q3) ~ q2 * factor(q5)", cars()), "q2", by="q5"),
    "simple_slopes": lambda: li.simple_slopes(moderated(), "q2", by="q3"),
    "slope differences": lambda: li.simple_slopes(moderated(), "q2", by="q3").differences(),
    "marginal_effects": lambda: li.marginal_effects(logistic()),
    "risk ratios": lambda: li.marginal_effects(logistic(), "q3", by="q4", compare="ratio"),
    "effect differences": lambda: li.marginal_effects(logistic(), "q5", by="q4").differences(),
    "effects on outcomes": lambda: li.marginal_effects(li.glm("q4 ~ q3 + q5", births(), family="multinomial")),
    "johnson_neyman": lambda: li.johnson_neyman(moderated(), "q2", by="q3"),
    "turning_points": lambda: li.turning_points(li.lm("q1 ~ poly(q3, 2)", cars()), "q3"),
    "check": lambda: li.check(li.lm("q1 ~ q2 + q3", cars())),
    "influence": lambda: li.influence(moderated()),
    "vif": lambda: li.vif(weight()),
    "ncv_test": lambda: li.ncv_test(weight(), "~ q5"),
    "durbin_watson": lambda: li.durbin_watson(moderated()),
    "box_cox": lambda: li.box_cox(moderated()),
    "step": lambda: li.step(li.lm("q1 ~ .", cars())),
    "forward_select": lambda: li.forward_select("q1 ~ .", cars(), seed=1),
    "best_subsets": lambda: li.best_subsets(li.lm("q1 ~ .", cars())),
    "relative_importance": lambda: li.relative_importance(weight(), bootstrap=100, seed=1),
    "cross_validate": lambda: li.cross_validate(li.lm("q1 ~ q2", cars()), moderated(), seed=1),
    "bootstrap": lambda: li.bootstrap(moderated(), n=300, seed=1),
    "roc": lambda: li.roc(logistic()),
    "confusion": lambda: li.confusion(logistic()),
}

OTHER_PLOTS = {
    "forest of a fit": lambda: logistic().plot("forest"),
    "all diagnostics": lambda: moderated().plot("all"),
    "correlated errors": lambda: autoregressive().plot("correlation"),
    "added variables": lambda: weight().plot("added_variable"),
    "components": lambda: weight().plot("component_residual"),
    "caterpillar": lambda: growth().plot("caterpillar"),
    "groups": lambda: growth().plot("groups"),
    "groups by category": lambda: incidence().plot("groups"),
    "many groups": lambda: li.lmer("lang ~ IQ + SES + (IQ | class)", li.dataset("nlschools")).plot("groups"),
    "long caterpillar": lambda: li.lmer("lang ~ IQ + (1 | class)", li.dataset("nlschools")).plot("caterpillar"),
    "surface": lambda: li.effects(moderated(), "q2", by="q3").plot("surface"),
    "no bands": lambda: li.effects(moderated(), "q2", by="q3").plot(bands=False),
    "pairs": lambda: li.describe(births(), ["q1", "q5", "q6"], by="q3").plot("pairs"),
    "traces": lambda: imputation().plot("trace", ["q3", "q5"]),
    "whole numbers": lambda: li.describe(li.dataset("epi_bfi"), ["bfext", "stateanx", "bdi"]).plot(),
    "many rows": lambda: li.lm("lang ~ IQ + SES", li.dataset("nlschools")).plot(),
    "standardised diagram": lambda: five_factors().plot(standardized=True),
    "loadings": lambda: li.efa(traits()[:500], [f"q{number}" for number in range(1, 11)], factors=2).plot("loadings"),
}

ANALYSED = {
    "slanted names": lambda: li.lm(
        "`Miles per gallon on a highway` ~ displ + drv + class",
        li.dataset("mpg").rename(columns={"hwy": "Miles per gallon on a highway"}),
    ),
    "four predictors": weight,
    "imputed": pooled,
    "moderation": moderated,
    "null interaction": lambda: li.lm("q1 ~ q2 * q6", cars()),
    "logistic": logistic,
    "ordered categories": visits,
    "unordered categories": race,
    "repeated measures": repeated,
    "repeated measures with a covariate": lambda: li.repeated_anova("q1 ~ q5 + Error(q6/q3)", trial()),
    "factorial": lambda: li.lm("cty ~ drv * factor(year) + poly(displ, 2)", li.dataset("mpg")),
    "groups by slope": lambda: li.lm("log(q1) ~ q2 * factor(q5)", cars()),
    "growth": growth,
    "incidence": incidence,
    "counts": lambda: li.glm("count ~ spray", li.dataset("insect_sprays"), family="poisson"),
    "correlated errors": unstructured,
    "survey": lambda: li.glm("q5 ~ q1 + q3", households().where("q6 > 30"), family="binomial"),
}


def made(make):
    with warnings.catch_warnings(action="ignore", category=li.LinealWarning):
        return make()


def items():
    for name, make in RESULTS.items():
        result = made(make)
        yield f"# {name}"
        yield result.apa()
        yield result
        if hasattr(result, "plot"):
            yield result.plot(), f"Plot of {name}"
    for name, make in OTHER_PLOTS.items():
        yield made(make), name
    for name, make in ANALYSED.items():
        yield li.report(made(make), title=name)


if __name__ == "__main__":
    li.report(*items(), to=sys.argv[1])
