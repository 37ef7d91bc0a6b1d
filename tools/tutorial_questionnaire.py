"""Simulate the staff survey of the questionnaire tutorial, and write it as a labelled SPSS file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
from scipy.special import expit

FILE = Path(__file__).parents[1] / "docs" / "tutorials" / "data" / "staff.sav"
PEOPLE = 320
NO_ANSWER = -9

ITEMS = {
    "dem1": "I have more work than I can finish",
    "dem2": "I have to work very fast",
    "dem3": "I have time to take my breaks",
    "dem4": "My deadlines are hard to meet",
    "sup1": "My colleagues help when I ask",
    "sup2": "My manager listens to me",
    "sup3": "I can talk about problems at work",
    "sup4": "I am left to cope alone",
    "exh1": "I am worn out after a shift",
    "exh2": "I start the day rested",
    "exh3": "I am too tired for my hobbies",
    "exh4": "I need days to recover from work",
}
REVERSED = {"dem3", "sup4", "exh2"}
AGREEMENT = {1: "Strongly disagree", 2: "Disagree", 3: "Neither", 4: "Agree", 5: "Strongly agree"}
CATEGORIES = {"gender": {1: "Woman", 2: "Man"}, "shift": {1: "Day", 2: "Night"}}


def simulate(random: np.random.Generator) -> pd.DataFrame:
    """Draw the answers of staff in whom support weakens the effect of demands on exhaustion."""
    age = np.round(20 + 45 * random.beta(2, 2.5, PEOPLE))
    night = random.random(PEOPLE) < 0.35
    man = random.random(PEOPLE) < 0.3
    demands = 0.5 * night - 0.2 + random.normal(size=PEOPLE)
    support = -0.25 * demands + random.normal(size=PEOPLE)
    expected = 0.4 * demands - 0.25 * support - 0.28 * demands * support + 0.35 * night - 0.01 * (age - 40)
    traits = {"dem": demands, "sup": support, "exh": expected - 0.2 + random.normal(0, 0.7, PEOPLE)}

    staff = pd.DataFrame({"id": 1001 + np.arange(PEOPLE), "age": age, "gender": 1.0 + man, "shift": 1.0 + night})
    for item in ITEMS:
        feeling = random.uniform(0.7, 0.9) * traits[item[:3]] + random.normal(0, 0.6, PEOPLE)
        answer = 1.0 + np.digitize(feeling, [-1.4, -0.5, 0.4, 1.3])
        staff[item] = 6 - answer if item in REVERSED else answer

    # Night staff skip more questions, so the answers are missing at random, but not completely so.
    for column in ["age", *ITEMS]:
        skipped = random.random(PEOPLE) < expit(-4 + night)
        staff.loc[skipped, column] = random.choice([NO_ANSWER, np.nan], skipped.sum(), p=[0.7, 0.3])
    return staff


if __name__ == "__main__":
    no_answer = {NO_ANSWER: "No answer"}
    pyreadstat.write_sav(
        simulate(np.random.default_rng(1)),
        FILE,
        file_label="A simulated survey of hospital staff",
        column_labels={"id": "Respondent", "age": "Age in years", "gender": "Gender", "shift": "Shift"} | ITEMS,
        variable_value_labels=CATEGORIES | {"age": no_answer} | dict.fromkeys(ITEMS, no_answer | AGREEMENT),
        missing_ranges={column: [NO_ANSWER] for column in ["age", *ITEMS]},
        variable_format=dict.fromkeys(["id", "age", *CATEGORIES, *ITEMS], "F4.0"),
        row_compress=True,
    )
