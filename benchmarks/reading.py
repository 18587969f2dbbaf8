"""Reading time against the number of rows, memory in `predict`, and refusals past the limits.

python -m benchmarks.reading [scaling] [streaming] [limits]
"""

import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from anymargin.io import read
from benchmarks.harness import table

FEATURES = 16
NAMES = [f"x{i}" for i in range(FEATURES)]
HEADERS = {
    "csv": ",".join([*NAMES, "class"]) + "\n",
    "arff": "".join(f"@attribute {n} real\n" for n in NAMES) + "@attribute class {a,b}\n@data\n",
}


def line(format: str, values: list[float]) -> str:
    label = "ab"[values[0] + values[1] > 0]
    if format == "libsvm":
        return " ".join([label, *(f"{i}:{value}" for i, value in enumerate(values, 1))])
    if format == "jsonl":
        return json.dumps({**dict(zip(NAMES, values, strict=True)), "class": label})
    if format == "fasta":
        return f">p {label}\n" + "".join("ACDEFGHIKL"[int(abs(v) * 100) % 10] * 9 for v in values)
    return ",".join([*map(str, values), label])


def write(folder: Path, format: str, rows: int) -> Path:
    """A file of so many rows, which repeat after 10,000."""
    values = np.random.default_rng(0).normal(size=(min(rows, 10_000), FEATURES)).round(4)
    block = "".join(line(format, row) + "\n" for row in values.tolist())
    path = folder / f"{rows}.{format}"
    with open(path, "w") as file:
        file.write(HEADERS.get(format, ""))
        file.writelines([block] * (rows // len(values)))
    return path


def processor_seconds(path: Path, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        read(path)
        times.append(time.process_time() - started)
    return min(times)


def scaling(folder: Path) -> None:
    rows = []
    for format in ("csv", "arff", "libsvm", "jsonl", "fasta"):
        few = processor_seconds(write(folder, format, 10_000), repeats=3)
        many = processor_seconds(write(folder, format, 100_000), repeats=3)
        rows.append([format, f"{few:.2f}", f"{many:.2f}", f"{many / few:.1f}"])
    table(["Reader", "10,000 rows, s", "100,000 rows, s", "Ratio"], rows)


def measured(arguments: list, cap: int | None = None) -> tuple[int, float, float]:
    """A command's exit status, seconds and peak megabytes, under a cap on its memory."""

    def limit() -> None:
        if cap is not None:
            resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

    command = [sys.executable, "-m", "anymargin", *map(str, arguments)]
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, preexec_fn=limit, **quiet) as child:
        _, status, usage = os.wait4(child.pid, 0)
    return os.waitstatus_to_exitcode(status), time.perf_counter() - started, usage.ru_maxrss / 1024


def streaming(folder: Path) -> None:
    model = folder / "model.amm"
    assert measured(["fit", write(folder, "csv", 1000), "-o", model, "--no-tune"])[0] == 0
    rows = []
    for count in (1000, 100_000, 1_000_000):
        status, took, peak = measured(["predict", model, write(folder, "csv", count)])
        assert status == 0
        rows.append([f"{count:,}", f"{took:.1f}", f"{peak:.0f}"])
    table(["Rows predicted", "Seconds", "Peak MB"], rows)


def limits(folder: Path) -> None:
    files = {
        "A line of 100 MB": ("line.csv", b"12," * 33_000_000),
        "A line of ten million cells": ("cells.csv", b"12," * 10_000_000),
        "A path of a million levels": ("deep.csv", b"x,y\n1,a/b\n2," + b"a/" * 10**6 + b"a\n"),
        "Feature index 10^12": ("wide.svm", b"1 1000000000000:1\n"),
        "10 GB in 10 MB of gzip": ("bomb.csv.gz", gzip.compress(b"1,1\n" * 250_000) * 10_000),
    }
    for name, content in files.values():
        (folder / name).write_bytes(content)
    # A child's peak starts at its parent's size, so let go of the contents first.
    names, rows = {title: files.pop(title)[0] for title in list(files)}, []
    for title, name in names.items():
        status, took, peak = measured(["fit", folder / name, "-o", folder / "m.amm"], 2 * 10**9)
        rows.append([title, status, f"{took:.1f}", f"{peak:.0f}"])
    table(["File", "Exit status", "Seconds", "Peak MB"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (streaming, limits, scaling)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
