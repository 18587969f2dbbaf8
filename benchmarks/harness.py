"""What the benchmarks share: the data folder, stored results, timing and tables."""

import json
import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results"


def data_folder() -> Path:
    folder = os.environ.get("ANYMARGIN_DATA")
    if not folder:
        sys.exit("Set ANYMARGIN_DATA to the folder of data sets; docs/data.md gives its layout.")
    return Path(folder)


def stored(key: str, compute: Callable[[], Any]) -> Any:
    """`compute()`, kept as JSON so that an interrupted run resumes. Delete results/ to rerun."""
    path = RESULTS / f"{key}.json"
    if not path.exists():
        started = time.process_time()
        text = json.dumps(compute(), default=str)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(text)
        path.with_suffix(".part").replace(path)
        print(f"{key} ({time.process_time() - started:.0f} s): {text}", file=sys.stderr)
    return json.loads(path.read_text())


def seconds(job: Callable[[], Any], repeats: int = 3) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def in_fresh_process(
    function: Callable[..., Any], *arguments: Any, limit: float | None = None
) -> Any:
    """The call's result. Raises TimeoutError after `limit` seconds."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(function, arguments).get(limit)
        except multiprocessing.TimeoutError:
            raise TimeoutError(f"did not finish in {limit} s") from None


def peak_bytes() -> float:
    """This process's largest resident size."""
    try:  # Linux carries ru_maxrss over from the parent process.
        with open("/proc/self/status") as status:
            return 1024.0 * next(int(row.split()[1]) for row in status if row.startswith("VmHWM"))
    except OSError:
        largest = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return largest * (1.0 if sys.platform == "darwin" else 1024.0)


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Print a Markdown table."""
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
