import ast
import inspect
from pathlib import Path

import pytest

import lineal as li

SOURCE = Path(li.__file__).parent
LAYERS = ["errors", "numerics", "data", "formula", "display", "models", "analysis", "reports", "cli"]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{start}{alias.name}.".split(".") for alias in node.names)
            yield from (parts[1] or "cli" for parts in names if parts[0] == "lineal")


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_point_downwards(layer):
    above = set(LAYERS[LAYERS.index(layer) + 1 :])
    assert [str(path) for path in (SOURCE / layer).rglob("*.py") if above & set(imported_layers(path))] == []


def test_every_public_function_has_an_example():
    functions = [each for name in li.__all__ if inspect.isfunction(each := getattr(li, name))]
    assert [each.__name__ for each in functions if ">>>" not in (each.__doc__ or "")] == []
