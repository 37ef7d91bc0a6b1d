"""Print a table of the jobs whose names hold any of the given words, or of all."""

import importlib
import sys
from pathlib import Path

from harness import run

print("| Job | lineal | Fastest peer | Ratio | Target |\n|---|---|---|---|---|")
for file in sorted(Path(__file__).parent.glob("jobs_*.py")):
    for job in importlib.import_module(file.stem).JOBS:
        if not sys.argv[1:] or any(word in job.name or file.stem.endswith(word) for word in sys.argv[1:]):
            print(run(job), flush=True)
