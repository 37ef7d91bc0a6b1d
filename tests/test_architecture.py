import ast
import graphlib
import inspect
from pathlib import Path

import pytest

import lineal as li

SOURCE = Path(li.__file__).parent
LAYERS = ["errors", "numerics", "data", "formula", "display", "models", "analysis", "reports", "cli"]
MODULES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}
PROTOCOL = ("lineal.models.core.", "lineal.models.marginal.")
# An analysis may fit a model, and pass on the options for that.
FITTING = {"lineal.models.linear.lm.lm", *(f"lineal.models.glm.glm.{n}" for n in ("glm", "FamilyName", "LinkName"))}


def imported_names(path):
    """Every full name that a file imports, at its top, in a function or for type checking."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (name for alias in node.names if (name := start + alias.name).split(".")[0] == "lineal")


def layer_of(name):
    return "cli" if name == "lineal" else name.split(".")[1]


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_point_downwards(layer):
    above = set(LAYERS[LAYERS.index(layer) + 1 :])
    files = (SOURCE / layer).rglob("*.py")
    assert [str(path) for path in files if above & set(map(layer_of, imported_names(path)))] == []


def test_there_is_no_import_cycle():
    imports = {
        module: {name if name in MODULES else name.rpartition(".")[0] for name in imported_names(path)} - {module}
        for module, path in MODULES.items()
        if module != "lineal"  # It imports each public name only when that is first used.
    }
    assert set(graphlib.TopologicalSorter(imports).static_order()) >= set(imports)


@pytest.mark.parametrize("layer", ["analysis", "reports"])
def test_analyses_know_no_concrete_model(layer):
    names = {name for path in (SOURCE / layer).rglob("*.py") for name in imported_names(path)}
    assert {name for name in names if layer_of(name) == "models" and not name.startswith(PROTOCOL)} <= FITTING
    assert "lineal.models.core.independent_rows.IndependentRowsModel" not in names


def test_every_public_function_has_an_example():
    functions = [each for name in li.__all__ if inspect.isfunction(each := getattr(li, name))]
    assert [each.__name__ for each in functions if ">>>" not in (each.__doc__ or "")] == []


def test_a_linear_fit_shows_few_names_and_documents_them():
    fit = li.lm("mpg ~ wt", li.dataset("mtcars"))
    li.report(fit)  # Whatever is cached on first use is there now.
    shown = {name for name in dir(fit) if not name.startswith("_")}
    results = "tidy glance augment apa plot blocks save to_text to_markdown to_html to_latex to_csv"
    figures = "coef vcov fitted residuals n df_residual deviance log_lik aic bic sigma r_squared formula call"
    protocol = "title notes problem estimates predictors mean units refit statistics overall_test capability"
    assert shown == {*results.split(), *figures.split(), *protocol.split(), "predict", "update", "model_matrix"}
    assert len(shown) <= 40
    manual = "".join(
        (Path(__file__).parents[1] / "docs" / page).read_text("utf-8") for page in ("reference.md", "architecture.md")
    )
    assert [name for name in shown if f"`{name}`" not in manual and f"`{name}(" not in manual] == []
