"""How long the command line takes to start, beside importing the libraries that it stands on."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sklearn.datasets import load_iris

from benchmarks.harness import table

REPEATS = 5
ANYMARGIN = [sys.executable, "-m", "anymargin"]


def seconds(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, model = (str(Path(folder, name)) for name in ("iris.csv", "iris.amm"))
        load_iris(as_frame=True).frame.to_csv(data, index=False)
        commands = {
            "import sklearn.svm, pandas, numba": [
                sys.executable,
                "-c",
                "import sklearn.svm, pandas, numba",
            ],
            "anymargin predict": [*ANYMARGIN, "predict", model, data],
            "anymargin --help": [*ANYMARGIN, "--help"],
        }
        seconds([*ANYMARGIN, "fit", data, "-o", model, "--no-tune"])
        seconds(commands["anymargin predict"])  # Fills the cache of compiled code.
        rounds = [[seconds(command) for command in commands.values()] for _ in range(REPEATS)]
    medians = [sorted(times)[REPEATS // 2] for times in zip(*rounds, strict=True)]
    rows = [
        [f"`{n}`", f"{m:.2f}", f"{m / medians[0]:.2f}"]
        for n, m in zip(commands, medians, strict=True)
    ]
    table(["Command", "Seconds", "Ratio"], rows)


if __name__ == "__main__":
    main()
