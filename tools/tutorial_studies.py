"""Simulate the raw files of the tutorials on an experiment and on grouped data, in docs/tutorials/data."""

import csv
import json
import string
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parents[1] / "docs" / "tutorials" / "data"
# The columns with which Qualtrics begins an export: each one's name, heading and import id.
RECORD = (
    ("StartDate", "Start Date", "startDate"),
    ("EndDate", "End Date", "endDate"),
    ("Status", "Response Type", "status"),
    ("Progress", "Progress", "progress"),
    ("Duration (in seconds)", "Duration (in seconds)", "duration"),
    ("Finished", "Finished", "finished"),
    ("RecordedDate", "Recorded Date", "recordedDate"),
    ("ResponseId", "Response ID", "_recordId"),
    ("DistributionChannel", "Distribution Channel", "distributionChannel"),
    ("UserLanguage", "User Language", "userLanguage"),
)
QUESTIONS = (
    ("age", "How old are you?", "QID2_TEXT"),
    ("before_1", "How anxious do you feel right now? - Anxiety", "QID4_1"),
    ("after_1", "How anxious do you feel right now? - Anxiety", "QID7_1"),
    ("later_1", "How anxious do you feel right now? - Anxiety", "QID9_1"),
    ("condition", "condition", "condition"),
)
MEAN_ANXIETY = {"Control": (58, 56, 54), "Distraction": (58, 43, 51), "Reappraisal": (58, 44, 40)}


def anxiety(rng: np.random.Generator) -> pd.DataFrame:
    """There are two previews, and then 94 people, of whom four leave before the last rating."""
    n = 96
    condition = np.concatenate([rng.permutation(list(MEAN_ANXIETY)) for _ in range(n // 3)])
    drift = rng.normal(0, (5, 7, 8), (n, 3)).cumsum(axis=1)  # Ratings that are further apart differ more.
    ratings = np.array([MEAN_ANXIETY[name] for name in condition]) + rng.normal(0, 11, (n, 1)) + drift
    table = pd.DataFrame(ratings.clip(0, 100).round(), columns=["before_1", "after_1", "later_1"]).astype("Int64")
    preview = np.arange(n) < 2
    left = np.isin(np.arange(n), rng.choice(np.arange(2, n), 4, replace=False))
    table.loc[preview] = 100
    table.loc[left, "later_1"] = pd.NA
    start = pd.Timestamp("2025-03-03 09:00") + pd.to_timedelta(rng.integers(600, 9000, n).cumsum(), unit="s")
    seconds = np.where(preview, 40, np.where(left, 700, 1700)) + rng.integers(0, 300, n)
    end = start + pd.to_timedelta(seconds, unit="s")
    return table.assign(
        StartDate=start,
        EndDate=end,
        Status=np.where(preview, "Survey Preview", "IP Address"),
        Progress=np.where(left, 71, 100),
        Finished=~left,
        RecordedDate=end + pd.to_timedelta(np.where(left, 7, 0), unit="D"),
        ResponseId=["R_" + "".join(rng.choice(list(string.ascii_letters + string.digits), 15)) for _ in range(n)],
        DistributionChannel=np.where(preview, "preview", "anonymous"),
        UserLanguage="EN",
        age=18 + rng.poisson(rng.gamma(2, 3, n)),
        condition=condition,
        **{"Duration (in seconds)": seconds},
    )


def write_as_qualtrics(table: pd.DataFrame, path: Path) -> None:
    names, headings, ids = zip(*RECORD, *QUESTIONS, strict=True)
    imports = [{"ImportId": name} | ({"timeZone": "Europe/London"} if name.endswith("Date") else {}) for name in ids]
    with path.open("w", encoding="utf-8", newline="") as file:
        header = [names, headings, [json.dumps(entry, separators=(",", ":")) for entry in imports]]
        csv.writer(file, lineterminator="\n").writerows(header)
        table[list(names)].to_csv(file, header=False, index=False, lineterminator="\n")


def classes(rng: np.random.Generator) -> pd.DataFrame:
    """Half of 24 classes have tutoring. A pupil who missed the last test has the code -99."""
    room = np.arange(24).repeat(rng.integers(14, 23, 24))
    n = len(room)
    tutored = (rng.permutation(24) < 12)[room]
    pretest = (50 + rng.normal(0, 3, 24)[room] + rng.normal(0, 9, n)).round()
    reading = 55 + 0.7 * (pretest - 50) + 5 * tutored + rng.normal(0, 3, 24)[room] + rng.normal(0, 7, n)
    liking = 0.04 * (pretest - 50) + 1.1 * tutored + rng.normal(0, 0.6, 24)[room] + rng.logistic(size=n)
    return pd.DataFrame(
        {
            "pupil": 1001 + np.arange(n),
            "classroom": [f"C{number + 1:02}" for number in room],
            "teaching": np.where(tutored, "Tutoring", "Standard"),
            "pretest": pretest.astype(int),
            "reading": np.where(rng.random(n) < 0.03, -99, reading.round()).astype(int),
            "enjoyment": np.array(["Not at all", "A little", "Quite a lot", "Very much"])[
                np.digitize(liking, (-1.4, 0.2, 1.7))
            ],
        }
    )


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    write_as_qualtrics(anxiety(np.random.default_rng(2)), FOLDER / "anxiety.csv")
    classes(np.random.default_rng(1)).to_csv(FOLDER / "reading.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
