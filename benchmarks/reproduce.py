"""Every published table, with our figures beside it. An interrupted run resumes."""

import argparse
import contextlib
import io
import time

from benchmarks import taxonomies, uci
from benchmarks.harness import stored, table
from benchmarks.proteins import published

# Szedmak and Hussain: 0/1 loss / F1, in percent.
PROTEINS = [
    ["EC", "GTG", "16.8 / 89.3", "18.6 / 88.3", "16.7 / 89.4", "", "16.7 / 89.3"],
    ["EC", "GTG + STR", "14.2 / 91.7", "16.9 / 90.0", "14.2 / 91.7", "", "14.2 / 91.7"],
    ["EC", "GTG + GAP", "14.8 / 90.9", "19.7 / 86.0", "14.8 / 90.9", "", "14.8 / 90.9"],
    [
        "Gold Standard",
        "GTG",
        "24.1 / 88.0",
        "36.3 / 81.9",
        "21.4 / 89.3",
        "23.3 / 90.2",
        "21.6 / 89.6",
    ],
]


def proteins() -> None:
    def measure() -> dict[str, object]:
        started = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()) as text:
            published.run()
        return {"text": text.getvalue(), "seconds": time.perf_counter() - started}

    print(
        "\nSUBSTITUTE DATA. 'dense' stands in for the published EC set and SCOP40 for the Gold "
        "Standard; the trace, spectrum and gappy kernels stand in for GTG, STR and GAP."
    )
    ours = stored("proteins/published", measure)
    print(ours["text"])
    print(f"All of these took {ours['seconds']:.0f} s, kernels included.\n\nAs published:")
    models = ["Nearest neighbour", "MMR linear", "MMR degree 51", "H-M3 linear", "H-M3 degree 51"]
    table(["Set", "Kernel", *models], PROTEINS)


PARTS = {"uci": uci.main, "taxonomies": taxonomies.main, "proteins": proteins}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduce", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"no part is called {unknown[0]!r}")
    for part in parts:
        print(f"\n## {part}", flush=True)
        PARTS[part]()


if __name__ == "__main__":
    main()
