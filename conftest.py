import pytest

import lineal


@pytest.fixture(autouse=True)
def _examples_know_lineal(doctest_namespace):
    doctest_namespace["li"] = lineal
