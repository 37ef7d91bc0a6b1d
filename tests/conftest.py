import numpy as np
import oracle
import pytest


@pytest.fixture
def d():
    return oracle.survey()


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
