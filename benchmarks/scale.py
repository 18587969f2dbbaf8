"""Time and peak memory on generated data that outgrows the Gram matrix, and then a worker.

    python -m benchmarks.scale [exact] [rows] [nystroem] [dask] [--fraction F]

Each fit runs in a fresh process, after a small one that loads the compiled code. Peak memory is
that process's largest resident size, X and the interpreter included.
"""

import argparse
import json
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import RESULTS, in_fresh_process, peak_bytes

FEATURES, BLOBS, CLASSES, BLOCK = 50, 20, 5, 50_000
GAMMA, C, TOL = 0.02, 1.0, 1e-3


def block(number, rows=BLOCK):
    """Unit Gaussians around 20 fixed centres, four to a class. Block 0 is the test set."""
    centres = 0.5 * np.random.default_rng(0).standard_normal((BLOBS, FEATURES))
    rng = np.random.default_rng([1, number])
    blob = rng.integers(BLOBS, size=rows)
    return centres[blob] + rng.standard_normal((rows, FEATURES)), blob % CLASSES


def generate(rows):
    X, y = np.empty((rows, FEATURES)), np.empty(rows, int)
    for number, start in enumerate(range(0, rows, BLOCK), 1):
        X[start : start + BLOCK], y[start : start + BLOCK] = block(number, min(BLOCK, rows - start))
    return X, y


def ours(**settings):
    from anymargin import Classifier

    return Classifier(gamma=GAMMA, C=C, tol=TOL, **settings)


def nystroem(rank):
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import RidgeClassifier
    from sklearn.pipeline import make_pipeline

    return make_pipeline(
        Nystroem(gamma=GAMMA, n_components=rank, random_state=0),
        RidgeClassifier(alpha=1 / (2 * C), copy_X=False),
    )


def _measure(make, rows):
    make().fit(*generate(2500))
    X, y = generate(rows)
    times = []
    while sum(times) < 3 and len(times) < 5:
        started = time.perf_counter()
        model = make().fit(X, y)
        times.append(time.perf_counter() - started)
    found = {
        "rows": rows,
        "seconds": float(np.median(times)),
        "peak GB": peak_bytes() / 1e9,
        "accuracy": model.score(*block(0, 10_000)),
    }
    if hasattr(model, "solution_"):
        found |= {"support": len(model.support_), "status": model.solution_.status}
        if model.rank is not None:
            found["entries a second"] = rows * len(model.support_) / found["seconds"]
    return found


def measure(make, rows):
    found = in_fresh_process(_measure, make, rows)
    print(" ", found, flush=True)
    return found


def growth(make, rows):
    small, large = measure(make, rows // 10), measure(make, rows)
    return {"small": small, "large": large, "time ratio": large["seconds"] / small["seconds"]}


def exact(fraction):
    """Exact mmr within 1 GB, as the rows grow tenfold."""
    found = growth(partial(ours, method="mmr", max_memory="1GB"), int(100_000 * fraction))
    X, y = generate(10_000)
    model, new = ours(method="mmr").fit(X, y), generate(100_000)[0]
    model.predict(new[:5000])
    started = time.perf_counter()
    model.predict(new)
    rate = len(new) * len(model.support_) / (time.perf_counter() - started)
    return {**found, "entries a second in predict": rate}


def rows(fraction):
    """Low-rank ridge as the rows grow tenfold."""
    return growth(partial(ours, method="ridge", rank=2000), int(1_000_000 * fraction))


def against_nystroem(fraction):
    """Low-rank ridge against scikit-learn's pipeline for the same model."""
    mine = measure(partial(ours, method="ridge", rank=2000), int(200_000 * fraction))
    peer = measure(partial(nystroem, 2000), int(200_000 * fraction))
    return {
        "anymargin": mine,
        "scikit-learn": peer,
        "times as fast": peer["seconds"] / mine["seconds"],
        "share of its memory": mine["peak GB"] / peer["peak GB"],
    }


def _read(path, number, fuse):
    """One partition. The worker that makes the fuse's last read ends its own process."""
    if fuse is not None:
        log, reads = fuse
        with log.open("a") as file:
            file.write(".")
        if log.stat().st_size >= reads:
            try:
                log.with_suffix(".blown").touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os._exit(1)
    offset = np.load(path, mmap_mode="r").offset + 8 * number * BLOCK * FEATURES
    return np.fromfile(path, count=BLOCK * FEATURES, offset=offset).reshape(BLOCK, FEATURES)


def on_dask(fraction, limit=600_000_000):
    """Two workers that could neither hold X, against one machine; then with a worker lost."""
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster

    parts = max(2, round(32 * fraction))
    found = {"X GB": 8 * parts * BLOCK * FEATURES / 1e9, "worker limit GB": limit / 1e9}
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": limit}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(host="127.0.0.1", dashboard_address=None, **workers) as cluster,
        Client(cluster) as client,
    ):
        path, (X, y) = Path(folder) / "X.npy", generate(parts * BLOCK)
        np.save(path, X)

        def partitions(fuse=None):
            reads = [dask.delayed(_read)(path, number, fuse) for number in range(parts)]
            return da.concatenate([da.from_delayed(r, (BLOCK, FEATURES), float) for r in reads])

        # Both fits read X twice before they solve, for the width and for the landmarks.
        for method, rank, passes in (("ridge", 200, 2.5), ("mmr", 50, 12.5)):
            make, log = partial(ours, method=method, rank=rank), Path(folder) / method
            local = make().fit(X, y)
            client.wait_for_workers(2)
            calm = make().fit(partitions(), y)
            shaken = make().fit(partitions((log, passes * parts)), y)
            found[method] = {
                "objective": calm.solution_.objective,
                "from local": abs(calm.solution_.objective / local.solution_.objective - 1),
                "rounds": calm.n_iter_,
                "status": calm.solution_.status,
                "accuracy": calm.score(*block(0, 10_000)),
                "worker lost": log.with_suffix(".blown").exists(),
                "same after the loss": not (shaken.dual_coef_ != calm.dual_coef_).sum(),
            }
            print(" ", method, found[method], flush=True)
    return found


CASES = {"exact": exact, "rows": rows, "nystroem": against_nystroem, "dask": on_dask}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--fraction", type=float, default=1.0, help="of the usual rows")
    arguments = parser.parse_args()
    names = arguments.cases or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"unknown case {unknown.pop()!r}")
    RESULTS.mkdir(exist_ok=True)
    for name in names:
        print(f"{name}: {CASES[name].__doc__}", flush=True)
        found = CASES[name](arguments.fraction)
        for label, value in found.items():
            if not isinstance(value, dict):
                print(f"  {label}: {value:.3g}", flush=True)
        (RESULTS / f"scale-{name}.json").write_text(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
