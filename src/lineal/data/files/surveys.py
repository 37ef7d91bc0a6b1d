"""This module recognises the headers of survey tools' exports, which take up several rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from lineal.data.files.rows import Row
from lineal.data.files.spellings import is_word

# Qualtrics adds these columns of dates and numbers to every survey.
_QUALTRICS_VALUES = {"StartDate", "EndDate", "RecordedDate", "Progress", "Duration (in seconds)"}
_TELLING_QUALTRICS_COLUMNS = 3
_SURVEYMONKEY_IDS = {"respondent id", "respondent_id", "respondentid"}
_SURVEYMONKEY_FILLERS = {"", "Response", "Open-Ended Response"}


@dataclass(frozen=True)
class SurveyHeader:
    """A name for each field, the question in each field that has one, and the header's last line."""

    tool: str
    names: list[str]
    labels: dict[int, str]
    last_line: int


def survey_header(rows: Sequence[Row]) -> SurveyHeader | None:
    """Recognise an export by its first rows, which are not empty."""
    if len(rows) < 2:
        return None
    return _qualtrics(rows) or _surveymonkey(rows[0], rows[1])


def _qualtrics(rows: Sequence[Row]) -> SurveyHeader | None:
    """Return the header of a Qualtrics export, or None if the rows are not one.

    The names come first, then the questions and, except in a workbook, a row of identifiers in JSON.
    """
    names, questions = rows[:2]
    if _is_import_ids(questions):
        return SurveyHeader("Qualtrics", names.cells, {}, questions.last_line)
    if len(rows) > 2 and _is_import_ids(rows[2]):
        last_line = rows[2].last_line
    elif _has_questions(names, questions):
        last_line = questions.last_line
    else:
        return None
    labels = {j: " ".join(questions.cells[j].split()) for j in questions.filled}
    return SurveyHeader("Qualtrics", names.cells, labels, last_line)


def _is_import_ids(row: Row) -> bool:
    """Tell whether most of a row's cells are Qualtrics' identifiers in JSON."""
    identifiers = [cell for cell in row.cells if cell.startswith(('{"ImportId"', "{'ImportId'"))]
    return len(identifiers) > len(row.filled) / 2


def _has_questions(names: Row, second: Row) -> bool:
    """Tell whether the second row has Qualtrics' questions for the names in the first."""
    below = dict(zip(names.cells, second.cells, strict=False))
    if below.get("ResponseId") == "Response ID" or below.get("V1") == "ResponseID":
        return True
    # The questions may be in any language, but they are words where dates and numbers belong.
    standard = _QUALTRICS_VALUES.intersection(below)
    return len(standard) >= _TELLING_QUALTRICS_COLUMNS and all(is_word(below[name]) for name in standard)


def _surveymonkey(questions: Row, items: Row) -> SurveyHeader | None:
    """Return the header of a SurveyMonkey export, or None if the rows are not one.

    A question heads the first of its columns, and the second row names the item or the choice in each.
    """
    if questions.cell(0).lower() not in _SURVEYMONKEY_IDS or items.cell(0) or items.cell(1):
        return None
    names = []
    question = ""
    for j in range(max(len(questions.cells), len(items.cells))):
        question = questions.cell(j) or question
        if items.cell(j) not in _SURVEYMONKEY_FILLERS:
            names.append(f"{question} - {items.cell(j)}")
        elif questions.cell(j) or items.cell(j):
            names.append(question)
        else:
            names.append("")
    return SurveyHeader("SurveyMonkey", names, {}, items.last_line)
