"""Print a table of the jobs whose names or subjects hold any of the given words, or of all."""

import importlib
import sys

from harness import run

SUBJECTS = [
    "lm", "files", "describe", "inference", "glm", "effects", "selection", "mediation", "streaming", "reports",
    "commands", "lmer", "glmer", "repeated", "planning", "correlated", "scales",
    "impute", "pooled", "margins", "surveys", "categorical",
    "latent", "zeros",
]  # fmt: skip

words = sys.argv[1:]
print("| Job | lineal | Fastest peer | Ratio | Target |\n|---|---|---|---|---|")
for subject in SUBJECTS:
    for job in importlib.import_module(f"jobs.{subject}").JOBS:
        if not words or any(word in job.name or word == subject for word in words):
            print(run(job), flush=True)
