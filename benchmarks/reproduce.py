"""Every published table, with our figures beside it. An interrupted run resumes."""

import argparse

from benchmarks import taxonomies, uci
from benchmarks.proteins import published

PARTS = {
    "uci": lambda options: uci.main(),
    "taxonomies": lambda options: taxonomies.main(),
    "proteins": lambda options: published.run(options.slow),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduce", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--slow", action="store_true", help="fit H-M3 in every protein row")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"no part is called {unknown[0]!r}")
    for part in options.parts or PARTS:
        print(f"\n## {part}", flush=True)
        PARTS[part](options)


if __name__ == "__main__":
    main()
