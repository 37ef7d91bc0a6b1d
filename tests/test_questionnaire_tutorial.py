"""The numbers of the questionnaire tutorial, against R's from the same file and the same imputed values.

Running this file writes the tutorial's imputed values anew. Then run `reference/make.R questionnaire_tutorial`.
"""

import contextlib
import warnings
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from oracle import REFERENCE, answers, assert_as_r
from test_docs import CELL_OR_INLINE, DOCS, text_of

import lineal as li

AREA = "questionnaire_tutorial"
CELLS = REFERENCE / f"{AREA}_imputations.csv"
IMPUTE = li.impute


def run_tutorial():
    """Run every cell but the one that writes the report, and return the variables."""
    variables = {}
    with contextlib.chdir(DOCS / "tutorials"):
        for cell, _ in CELL_OR_INLINE.findall(text_of(DOCS / "tutorials" / "1-questionnaire.qmd")):
            if "li.report(" not in cell:
                exec(cell, variables)
    return SimpleNamespace(**variables)


def impute_as_on_file(data, **options):
    """A chain's draws depend on the platform's rounding, so the values that R was given take their place."""
    with warnings.catch_warnings(action="ignore"):
        imputation = IMPUTE(data, **options, iterations=1)
    cells = pd.read_csv(CELLS, dtype=str).astype({"row": int}).set_index(["column", "row"])
    copies = []
    for _, values in cells.items():
        copy = data.copy()
        for column in cells.index.unique("column"):
            copy.loc[values[column].index, column] = values[column].astype(copy[column].dtype)
        copies.append(copy)
    return replace(imputation, frames=li.score(li.imputed(copies), options["scales"]).frames)


@pytest.fixture(scope="module")
def tutorial():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(li, "impute", impute_as_on_file)
        return run_tutorial()


def test_scores_and_sample(tutorial):
    assert_as_r(tutorial.scored, AREA, "scores")
    sample = tutorial.sample.tidy()
    assert_as_r(sample[sample["variable"] != "gender"], AREA, "sample numbers")
    assert_as_r(sample[sample["variable"] == "gender"], AREA, "sample gender")


def test_reliability(tutorial):
    assert_as_r(tutorial.reliability.glance(), AREA, "scales", rtol=1e-6)
    assert_as_r(tutorial.reliability.tidy(), AREA, "items", rtol=1e-6)
    assert_as_r(tutorial.reliability.glance(), AREA, "scale limits", rtol=0, atol=0.005)  # R's are bootstrapped.


def test_gaps_and_imputed_values(tutorial):
    gaps = answers(AREA)["gaps"]
    assert f"rows, {gaps['rows'][0]} (" in tutorial.gaps.apa()
    assert f"{gaps['percent'][0]:.1f}% of all values" in tutorial.gaps.apa()
    assert_as_r(tutorial.filled.tidy().query("n_missing > 0"), AREA, "imputed")


def test_the_account_of_the_imputation_names_scales_and_not_their_questions(tutorial):
    account = tutorial.filled.apa()
    assert "(Age in years and the items of Demands and Support)" in account
    assert "I have" not in account


def test_questions_in_a_list_are_in_quotation_marks(tutorial):
    filled = li.impute(tutorial.staff[["age", "dem1", "dem2", "dem3", "dem4"]], m=3, seed=1)
    assert "to “I have more work than I can finish”, “I have to work very fast”, " in filled.apa()


def test_moderation(tutorial):
    assert_as_r(tutorial.coefficients.tidy(), AREA, "coefficients")
    assert_as_r(tutorial.fit.glance(), AREA, "model")
    assert_as_r(li.standardize(tutorial.fit).tidy(), AREA, "beta")
    assert_as_r(tutorial.slopes.tidy(), AREA, "slopes")
    assert_as_r(tutorial.regions.tidy(), AREA, "bound")


def test_mediation(tutorial):
    effects = tutorial.paths.tidy()
    assert_as_r(effects, AREA, "mediation")
    assert_as_r(effects, AREA, "mediation limits", rtol=0, atol=0.01)  # This is three Monte Carlo errors.
    assert (effects["conf_low"] > 0).all()


if __name__ == "__main__":
    study = run_tutorial()
    copies = [study.filled.complete(number + 1) for number in range(study.filled.m)]
    rows = [
        {"column": column, "row": row} | {number + 1: copy.loc[row, column] for number, copy in enumerate(copies)}
        for column, values in study.staff.items()
        for row in values.index[values.isna()]
    ]
    pd.DataFrame(rows).to_csv(CELLS, index=False)
