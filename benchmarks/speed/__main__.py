"""Run the named parts, as in `python -m benchmarks.speed classes tiles`; by default all."""

import argparse
import warnings

from benchmarks.speed.gaussian import classes, letter, paths
from benchmarks.speed.taxonomy import taxonomy
from benchmarks.speed.text import newsgroups, titles
from benchmarks.speed.tiles import tiles
from benchmarks.speed.tuning import tuning

PARTS = {
    part.__name__: part
    for part in (classes, paths, letter, newsgroups, titles, tiles, tuning, taxonomy)
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
names = parser.parse_args().parts or list(PARTS)
if unknown := [name for name in names if name not in PARTS]:
    parser.error(f"no part is called {unknown[0]!r}")
warnings.simplefilter("ignore")
for name in names:
    print(f"\n## {name}", flush=True)
    PARTS[name]()
