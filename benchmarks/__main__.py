"""python -m benchmarks [SUITE …]. docs/performance.md says what each figure means."""

import os
import sys
import tempfile
from importlib import import_module

SUITES = ("homework", "learning", "scale", "checking", "screen", "features")

if unknown_suites := set(sys.argv[1:]) - set(SUITES):
    sys.exit(f"unknown suite {unknown_suites.pop()}; choose from {', '.join(SUITES)}")

with tempfile.TemporaryDirectory() as home:
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed copy has its bytecode
    os.environ |= {"HOME": home, "NUMBA_CACHE_DIR": f"{home}/cache", "OPENBLAS_NUM_THREADS": "1"}
    suites = [import_module(f"benchmarks.{name}") for name in sys.argv[1:] or SUITES]
    os.chdir(home)
    for suite in suites:
        suite.main()
