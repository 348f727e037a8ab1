"""Run the shipped studies, and print their findings as Markdown.

    python benchmarks/studies.py --photos LABELLED_PHOTOS --workers 2
    python benchmarks/studies.py error-budget line          some of them

A second run does only the trials that are missing. The reports are in runs/studies.
"""

import argparse
import os
import sys
from pathlib import Path

from boltseye.lab.findings import Findings
from boltseye.lab.running import run_study
from boltseye.lab.study import Study

STUDIES = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("studies/*.toml"))}
NEEDS_PHOTOS = "training-data"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=", ".join(STUDIES))
    parser.add_argument("--photos", help=f"a labelled dataset; without one, {NEEDS_PHOTOS} is left out")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seeds", type=int, help="in place of each study's own number")
    parser.add_argument("--out", type=Path, default=Path("runs/studies"))
    options = parser.parse_args()
    if unknown := set(options.names) - set(STUDIES):
        parser.error(f"no such study: {', '.join(unknown)}")

    failed = False
    for name in options.names or STUDIES:
        if name == NEEDS_PHOTOS and not options.photos:
            print(f"{name} is left out: it needs --photos.\n")
            continue
        start_s = sum(os.times()[:4])
        study = Study.load(
            STUDIES[name], {"data": options.photos} if name == NEEDS_PHOTOS else {}, options.seeds
        )
        findings = Findings(study, run_study(study, options.out / name, options.workers))
        findings.write(options.out / name)
        cost = f"{len(study.seeds)} seeds; {sum(os.times()[:4]) - start_s:.0f} CPU-seconds."
        tables = (table.markdown() for table in findings.tables())
        print(f"### {study.title}", *tables, *findings.problems, cost, sep="\n\n", end="\n\n", flush=True)
        failed |= bool(findings.problems)
    sys.exit(failed)


if __name__ == "__main__":
    main()
