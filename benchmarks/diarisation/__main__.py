"""python -m benchmarks.diarisation {parties,ami,speed,long} DATA FOLDER"""

import argparse
from operator import call
from pathlib import Path

from benchmarks.diarisation import accuracy, cost
from benchmarks.diarisation.parties import SPLITS, long_party, parties
from steps_py.core.jobs import Runner

LONG_SEEDS = range(1100, 1145)
"""2.5 hours."""
RECOGNISED = (0, 1, 2, 3, 4, 12, 13, 14, 18, 19)
"""Half of the parties, since recognition takes most of the time: five in each kind of room."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["parties", "ami", "speed", "long"])
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("folder", type=Path, help="where the parties are simulated, and kept")
    parser.add_argument("--set", choices=list(SPLITS), default="eval")
    parser.add_argument("--seed", type=int, help="that of the first party; another gives other parties")
    parser.add_argument("--no-words", action="store_true", help="leave out recognition")
    parser.add_argument("--nj", type=int, default=1)
    given = parser.parse_args()
    if given.what == "ami":
        accuracy.on_ami(given.data)
    elif given.what == "long":
        parts = Runner(given.nj).map(
            call, list(long_party(given.data, given.set, given.folder, range(4, 8), LONG_SEEDS))
        )
        cost.on_long_recording(parts, given.folder)
    else:
        chosen = Runner(given.nj).map(call, list(parties(given.data, given.set, given.folder, given.seed)))
        if given.what == "speed":
            cost.beside_gss(chosen[2::10], given.folder)
        else:
            accuracy.on_parties(chosen, [] if given.no_words else [chosen[n] for n in RECOGNISED], given.nj)


if __name__ == "__main__":
    main()
