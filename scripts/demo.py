"""Install boltseye into .venv and run the demo. Arguments go to `boltseye demo`."""

import sys

from environment import install, run

install()
run("boltseye", "demo", *sys.argv[1:])
