"""The table of Szedmak and Hussain, on substitute data and with our trace kernel."""

import functools
import time
import warnings
from collections import Counter

import numpy as np

from anymargin import HierarchicalClassifier
from anymargin.baselines import HM3
from anymargin.kernels import Gappy, Precomputed, Spectrum, Trace
from benchmarks.harness import stored
from benchmarks.proteins.data import Proteins, load, nodes, show

#: With so small a C every coefficient is at its bound, so the model is a vote with equal weights.
EQUAL = 1e-6
LINEAR, DEGREE_51 = Precomputed(), ((Precomputed() + 1.0) * 0.5) ** 51
MMR = functools.partial(HierarchicalClassifier, method="mmr", depth_weight=10)
NEAREST = "Nearest neighbour"
MODELS = {
    "MMR linear": functools.partial(MMR, kernel=LINEAR, C=1.0),
    "Vote linear": functools.partial(MMR, kernel=LINEAR, C=EQUAL),
    "MMR degree 51": functools.partial(MMR, kernel=DEGREE_51, C=1.0),
    "Vote degree 51": functools.partial(MMR, kernel=DEGREE_51, C=EQUAL),
    # In a large tree, the last digits take most of the time.
    "H-M3 linear": functools.partial(HM3, kernel=LINEAR, C=1.0, tol=0.5),
    "H-M3 degree 51": functools.partial(HM3, kernel=DEGREE_51, C=1.0, tol=0.5),
}
#: What is averaged with the trace kernel.
KERNELS = {"trace": None, "trace + spectrum": Spectrum(4), "trace + gappy": Gappy()}
SETS = ("SCOP40 common", "SCOP40", "dense")

#: 0/1 loss / F1 in percent, under the set and kernel that stand in for the paper's.
_COLUMNS = (NEAREST, "MMR linear", "MMR degree 51", "H-M3 degree 51", "H-M3 linear")
PUBLISHED = {
    row: dict(zip(_COLUMNS, cells.split(", "), strict=False))
    for row, cells in {
        ("SCOP40 common", "trace"): "24.1 / 88.0, 36.3 / 81.9, 21.4 / 89.3, 21.6 / 89.6, "
        "23.3 / 90.2",
        ("dense", "trace"): "16.8 / 89.3, 18.6 / 88.3, 16.7 / 89.4, 16.7 / 89.3",
        ("dense", "trace + spectrum"): "14.2 / 91.7, 16.9 / 90.0, 14.2 / 91.7, 14.2 / 91.7",
        ("dense", "trace + gappy"): "14.8 / 90.9, 19.7 / 86.0, 14.8 / 90.9, 14.8 / 90.9",
    }.items()
}
SUBSTITUTES = (
    "SUBSTITUTE DATA. 'dense' stands in for the published EC set, and 'SCOP40 common' (the "
    "families with six or more training domains) for the Gold Standard. The trace, spectrum and "
    "gappy kernels stand in for GTG, STR and GAP."
)


def common_families(train, test):
    """The families with six or more training rows, in two levels: superfamily and family."""
    sizes = Counter(label for (label,) in train.labels)

    def cut(part):
        rows = [row for row, (label,) in enumerate(part.labels) if sizes[label] >= 6]
        labels = [[part.labels[row][0].replace(".", "_", 2)] for row in rows]
        return Proteins([part.sequences[row] for row in rows], labels)

    return cut(train), cut(test)


def split(name):
    """The training and the test proteins."""
    if name == "SCOP40 common":
        return common_families(*split("SCOP40"))
    return load(f"{name.lower()}_train"), load(f"{name.lower()}_test")


@functools.lru_cache(maxsize=2)
def matrices(name, kernel):
    """The similarities of the training and of the test proteins to the training proteins."""
    train, test = split(name)
    sides = [(train.sequences,), (test.sequences, train.sequences)]
    if KERNELS[kernel] is None:
        return [Trace()(*side) for side in sides]
    other, trace = KERNELS[kernel].normalized(), matrices(name, "trace")
    return [(part + other(*side)) / 2 for part, side in zip(trace, sides, strict=True)]


def marks(answers, labels):
    """The 0/1 loss and the micro-label F1 of answers that are each a set of paths."""
    pairs = [(nodes(*found), nodes(*truth)) for found, truth in zip(answers, labels, strict=True)]
    shared, total = sum(len(a & b) for a, b in pairs), sum(len(a) + len(b) for a, b in pairs)
    return {
        "loss": np.mean([a != b for a, b in pairs]),
        "f1": 2 * shared / total,
        "unanswered": np.mean([not a for a, _ in pairs]),
    }


def measure(name, kernel, method):
    """One cell. A protein that is similar to nothing gets no answer from any method."""
    (train, test), (known, new) = split(name), matrices(name, kernel)
    y, fitting = [label for (label,) in train.labels], {}
    if method == NEAREST:
        found = [y[row] for row in new.argmax(axis=1)]
    else:
        model = MODELS[method](separator=".", n_jobs=1, random_state=0)
        warm = slice(50 if isinstance(model, HM3) else None)
        model.fit(known[warm, warm], y[warm])  # Keeps compilation out of the time.
        started = time.process_time()
        solution = model.fit(known, y).solution_
        fitting = {
            "seconds": time.process_time() - started,
            "status": solution.status,
            "gap": solution.gap / solution.objective,
        }
        found = model.predict(new)
    answers = [{answer} if isinstance(answer, str) else answer for answer in found]
    answers = [a if seen else () for a, seen in zip(answers, new.any(axis=1), strict=True)]
    return marks(answers, test.labels) | fitting


def quick(name, kernel, method):
    """H-M3 is quick only on the small tree, and there only if the kernel is nearly diagonal."""
    if not method.startswith("H-M3"):
        return True
    return name == "SCOP40 common" and (kernel == "trace" or method == "H-M3 degree 51")


def results(name, kernel, slow):
    """Each method's result, or None for one that is left out."""

    def result(method):
        if not (slow or quick(name, kernel, method)):
            return None
        key = f"published/{name}/{kernel}/{method}".replace(" + ", "+").replace(" ", "-")
        return stored(f"proteins/{key}", lambda: measure(name, kernel, method))

    return {method: result(method) for method in (NEAREST, *MODELS)}


def _figures(result, published):
    ours = f"{100 * result['loss']:.1f} / {100 * result['f1']:.1f}" if result else "not run"
    return f"{ours} ({published})" if published else ours


def _seconds(result):
    if not result:
        return "not run"
    note = "" if result["status"] == "optimal" else f" ({result['status']})"
    return f"{result['seconds']:.1f}{note}"


def run(slow=False):
    """Print both tables. `slow` adds the H-M3 fits that are not `quick`."""
    warnings.filterwarnings("ignore", ".*zero length")
    figures, times = [], []
    for name in SETS:
        for kernel in KERNELS:
            found, row = results(name, kernel, slow), {"Set": name, "Kernel": kernel}
            theirs = PUBLISHED.get((name, kernel), {})
            figures.append(row | {m: _figures(r, theirs.get(m)) for m, r in found.items()})
            times.append(row | {m: _seconds(found[m]) for m in MODELS if "Vote" not in m})
    matrices.cache_clear()
    print(f"\n{SUBSTITUTES}")
    show("0/1 loss / micro-label F1 (%). Published figures are in brackets.", figures)
    show("One fit from the kernel matrix, CPU s", times)
