"""Prints the verdicts."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd
from verdicts import Outcome, Verdict


def print_summary(verdicts: Sequence[Verdict]) -> None:
    counts = defaultdict(Counter)
    for verdict in verdicts:
        counts[verdict.case.kind][verdict.outcome] += 1
    counts["all"] = Counter(verdict.outcome for verdict in verdicts)
    table = pd.DataFrame({outcome.value: {kind: row[outcome] for kind, row in counts.items()} for outcome in Outcome})
    table.insert(0, "compared", table["agreed"] + table["disagreed"])
    print(table.drop(columns="agreed").to_string())

    for outcome in (Outcome.EXCUSED, Outcome.R_REFUSED, Outcome.LINEAL_REFUSED):
        _print_messages(outcome, [verdict for verdict in verdicts if verdict.outcome is outcome])
    if disagreed := [verdict for verdict in verdicts if verdict.outcome is Outcome.DISAGREED]:
        print("\ndisagreed (show one with --replay NAME):")
        for verdict in sorted(disagreed, key=lambda verdict: verdict.case.kind):
            print(f"  {verdict.case.name}  {verdict.message}")


def _print_messages(outcome: Outcome, verdicts: Sequence[Verdict]) -> None:
    """Each message once, whatever its numbers, with its count and its first case."""
    alike = defaultdict(list)
    for verdict in verdicts:
        alike[re.sub(r"\d[\d.e+-]*", "", verdict.message)].append(verdict)
    if alike:
        print(f"\n{outcome.value}:")
    for group in sorted(alike.values(), key=len, reverse=True):
        print(f"{len(group):5}  {' '.join(group[0].message.split())}  ({group[0].case.name})")


def print_details(verdict: Verdict) -> None:
    print(verdict.case.data, verdict.case.analysis.r, sep="\n\n")
    for side, answer in (("lineal", verdict.ours), ("R", verdict.theirs)):
        print(f"\n{side}:")
        for name, value in answer.get("columns", answer).items():
            print(f"  {name}: {value}")
    print(f"\n{verdict.outcome.value}  {verdict.message}")
