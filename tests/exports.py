"""Made-up answers, laid out as survey tools and spreadsheets save them."""

import csv
import datetime as dt
import io
import json
import zipfile

import numpy as np
import openpyxl

RESPONDENTS = 40
QUESTIONS = {
    "StartDate": "Start Date",
    "EndDate": "End Date",
    "Status": "Response Type",
    "Progress": "Progress",
    "Duration (in seconds)": "Duration (in seconds)",
    "ResponseId": "Response ID",
    "Q1": "What is your age?",
    "Q2": "Which describes you?\n\n - Selected Choice",
    "Q3": "How satisfied are you, all in all?",
    "Q4": "Which have you used?",
    "Q5": 'Any "other" comments?',
}


def answers():
    rng = np.random.default_rng(5)
    for i in range(RESPONDENTS):
        start = dt.datetime(2024, 3, 1, 9) + dt.timedelta(hours=7 * i)
        comment = ["", "Too long,\nreally", 'The "best"', ""][i % 4]
        about = [start, start + dt.timedelta(minutes=5), "IP Address", 100, 300, f"R_{i:03x}q"]
        yield [
            *about,
            20 + i,
            ["Student", "Staff"][i % 2],
            int(rng.integers(1, 8)),
            ["1,3", "2", "2,4"][i % 3],
            comment,
        ]


def delimited(rows, sep=","):
    text = io.StringIO()
    csv.writer(text, delimiter=sep, lineterminator="\n").writerows(rows)
    return text.getvalue()


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    book.save(path)
    return path


def qualtrics(path):
    """A workbook has two header rows, and text has a third. Tab-separated text is in UTF-16."""
    header = [list(QUESTIONS), list(QUESTIONS.values())]
    if path.suffix == ".xlsx":
        return workbook(path, [*header, *answers()])
    rows = [*header, [json.dumps({"ImportId": name}, separators=",:") for name in QUESTIONS], *answers()]
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("My survey_March 1, 2024_09.00.csv", delimited(rows))
    else:
        path.write_bytes(delimited(rows, "\t").encode("utf-16") if path.suffix == ".tsv" else delimited(rows).encode())
    return path
