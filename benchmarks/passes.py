"""Count the passes over streamed data, and the bytes that one partition of 1e6 rows sends back in all of them."""

import pickle

import dask.dataframe as dd
from harness import normal_table, sum_of

import lineal as li
from lineal.data.streams.partitions import Partitions

PLAIN = f"y ~ {sum_of(10)}"
COLUMNS = ["y", *sum_of(10).split(" + ")]


class Counted(Partitions):
    passes = sent = 0

    def each(self, work, columns):
        outcomes = list(super().each(work, columns))
        self.passes, self.sent = self.passes + 1, self.sent + len(pickle.dumps(outcomes[0]))
        return iter(outcomes)


def after(analysis, formula=PLAIN):
    def run(data):
        fit = li.lm(formula, data)
        data.passes = data.sent = 0
        return analysis(fit)

    return run


METHODS = {
    "`lm`, with or without weights": lambda d: li.lm(PLAIN, d),
    "`lm` with a factor of 5 levels": lambda d: li.lm(f"{PLAIN} + g", d),
    "`lm` with one `scale()`": lambda d: li.lm(PLAIN.replace("x1 ", "scale(x1) "), d),
    "`lm` with `poly(x, 3)`": lambda d: li.lm(PLAIN.replace("x1 ", "poly(x1, 3) "), d),
    "`lm`, HC3": lambda d: li.lm(PLAIN, d, vcov="HC3"),
    "`lm`, 1,000 clusters": lambda d: li.lm(PLAIN, d, cluster="site"),
    "`glm`, logistic": lambda d: li.glm(PLAIN.replace("y", "event"), d, family="binomial"),
    "`anova` of an `lm` fit": after(lambda fit: li.anova(fit, type=2)),
    "`vif` of a fit": after(li.vif),
    "`relative_importance` of a fit": after(li.relative_importance),
    "`step` from a fit": after(li.step),
    "`emmeans` of a fit": after(lambda fit: li.emmeans(fit, "g"), f"{PLAIN} + g"),
    "`simple_slopes` of a fit": after(lambda fit: li.simple_slopes(fit, "x1", by="x2"), f"{PLAIN} + x1:x2"),
    "`johnson_neyman` of a fit": after(lambda fit: li.johnson_neyman(fit, "x1", by="x2"), f"{PLAIN} + x1:x2"),
    "`check` of a fit": after(li.check),
    "`hierarchical`, 2 blocks": lambda d: li.hierarchical("y", ["x1", "x2 + x3"], d),
    "`lasso`, 10 folds": lambda d: li.lasso(PLAIN, d),
    "`sem`, 3 variables": lambda d: li.sem("x2 ~ x1; y ~ x1 + x2", d),
    "`correlate`": lambda d: li.correlate(d, COLUMNS),
    "`describe`": lambda d: li.describe(d, COLUMNS),
}

table = normal_table(2_000_000, 10)
table = table.assign(g=(table.index % 5).astype("category"), site=table.index % 1000, event=(table.y > 0) * 1.0)
print("| Method | Passes | kB from each partition |\n|---|---|---|")
for name, method in METHODS.items():
    source = Counted(dd.from_pandas(table, npartitions=2))
    repr(method(source))
    print(f"| {name} | {source.passes} | {source.sent / 1000:,.1f} |", flush=True)
