"""Compare lineal with a live R on seeded, awkward analyses. R is $RSCRIPT, or else Rscript on the path."""

import argparse
import sys
from pathlib import Path

import kinds  # noqa: F401  (importing them registers them)
from cases import KINDS, Case
from r_process import ask_r
from summary import print_details, print_summary
from verdicts import Outcome, ask_lineal, judge


def main() -> int:
    parser = argparse.ArgumentParser(prog="python tools/compare_with_r", description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="cases in all, shared among the kinds")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS), metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--replay", metavar="KIND:SEED:NUMBER", help="show one case, with both answers")
    parser.add_argument("--save", type=Path, metavar="CSV", help="write the replayed case's data here")
    options = parser.parse_args()

    if options.replay:
        name, seed, number = options.replay.split(":")
        cases = [Case.drawn(name, int(seed), int(number))]
    else:
        names = options.only
        cases = [Case.drawn(names[i % len(names)], options.seed, i // len(names)) for i in range(options.count)]
    verdicts = [judge(case, ask_lineal(case), theirs) for case, theirs in zip(cases, ask_r(cases), strict=True)]
    if options.replay:
        print_details(verdicts[0])
        if options.save:
            cases[0].data.to_csv(options.save, index=False)
    else:
        print_summary(verdicts)
    return int(any(verdict.outcome is Outcome.DISAGREED for verdict in verdicts))


sys.exit(main())
