import sys

from benchmarks.suite import BENCHMARKS, main

sys.exit(main(sys.argv[1:] or list(BENCHMARKS)))
