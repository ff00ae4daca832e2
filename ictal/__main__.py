import sys

from ictal.cli import main

if __name__ == "__main__":
    sys.exit(main())
