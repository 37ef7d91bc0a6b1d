"""Has R answer the cases, many to a process."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cases import Case

BATCH = 1000


def ask_r(cases: Sequence[Case]) -> Iterator[dict[str, Any]]:
    """For each case: its `columns` and the fit's `condition`, or R's `refusal`, or an `excuse` not to compare."""
    for start in range(0, len(cases), BATCH):
        with tempfile.TemporaryDirectory() as folder:
            questions, answers = Path(folder, "questions.jsonl"), Path(folder, "answers.jsonl")
            questions.write_text("".join(f"{_question(case)}\n" for case in cases[start : start + BATCH]))
            here = Path(__file__).parent
            command = [os.environ.get("RSCRIPT", "Rscript"), here / "answer.R", here / "shared.R", questions, answers]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            yield from map(json.loads, answers.read_text(encoding="utf-8").splitlines())


def _question(case: Case) -> str:
    columns = case.data.astype(object).where(case.data.notna(), None).to_dict("list")
    return json.dumps({"code": case.analysis.r, "data": columns})
