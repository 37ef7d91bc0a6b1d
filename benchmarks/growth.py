"""How time and memory grow from 1e5 to 1e6 rows, for each call of sizes.py that is timed at 1e6."""

import tracemalloc
import warnings

from harness import time_python
from sizes import CALLS, Shared, finished

import lineal as li


def cost(call, shared):
    seconds, _ = time_python(lambda each: finished(call(each)), shared, 0.1)
    tracemalloc.start()
    finished(call(shared))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


warnings.simplefilter("ignore", li.LinealWarning)
small, large = Shared(100_000, 5), Shared(1_000_000, 5)
print("| Function | Time | Memory | Peak at 1e6 rows |\n|---|---|---|---|")
for name, (call, _, shapes) in CALLS.items():
    if "1e6 rows" in shapes:
        (time, memory), (more_time, more_memory) = cost(call, small), cost(call, large)
        print(f"| `{name}` | {more_time / time:.1f}× | {more_memory / memory:.1f}× | {more_memory / 1e6:.0f} MB |")
