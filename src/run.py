"""`python -m src.run` in a checkout is `arclab run`."""

import sys

from arclab.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
