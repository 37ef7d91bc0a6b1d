import numpy as np
import oracle
import pytest


@pytest.fixture
def d():
    return oracle.survey()


@pytest.fixture
def rng():
    return np.random.default_rng(7)
