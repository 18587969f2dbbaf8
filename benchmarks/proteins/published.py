"""The shape of Szedmak and Hussain's experiment, on our data and with our trace kernel."""

import time
import warnings

from anymargin import HierarchicalClassifier
from anymargin.kernels import Gappy, Precomputed, Spectrum, Trace
from benchmarks.proteins.data import load, micro_f1, right, show

#: With so small a C every coefficient is at its bound, so the model is a vote with equal weights.
EQUAL = 1e-6
LINEAR, DEGREE_51 = Precomputed(), ((Precomputed() + 1.0) * 0.5) ** 51
MODELS = {
    "MMR linear": (LINEAR, 1.0),
    "Vote linear": (LINEAR, EQUAL),
    "MMR degree 51": (DEGREE_51, 1.0),
    "Vote degree 51": (DEGREE_51, EQUAL),
}


def compare(known, new, y, truth):
    """Each method's 0/1 loss and micro-label F1. A row of zeros gets no answer from any."""
    answers = {"Nearest neighbour": [y[row] for row in new.argmax(axis=1)]}
    seconds = {}
    for name, (kernel, C) in MODELS.items():
        model = HierarchicalClassifier(
            separator=".", kernel=kernel, method="mmr", C=C, depth_weight=10
        )
        start = time.process_time()
        model.fit(known, y)
        seconds[name] = time.process_time() - start
        answers[name] = model.predict(new)
    cells = {}
    for name, found in answers.items():
        found = [a if seen else None for a, seen in zip(found, new.any(axis=1), strict=True)]
        loss = 100 - 100 * right(found, truth, 4).mean()
        cells[name] = f"{loss:.1f} / {100 * micro_f1(found, truth):.1f}"
    return cells | {"Fit, CPU s": f"{seconds['MMR linear']:.1f}, {seconds['MMR degree 51']:.1f}"}


def run():
    warnings.filterwarnings("ignore", ".*zero length")
    others = {"trace + spectrum": Spectrum(4).normalized(), "trace + gappy": Gappy().normalized()}
    for name in ("dense", "scop40"):
        train, test = load(f"{name}_train"), load(f"{name}_test")
        y = [labels[0] for labels in train.labels]
        sides = [(train.sequences,), (test.sequences, train.sequences)]
        trace = [Trace()(*side) for side in sides]
        rows = [{"Set": name, "Kernel": "trace", **compare(*trace, y, test.labels)}]
        for title, kernel in others.items():
            mean = [(part + kernel(*side)) / 2 for part, side in zip(trace, sides, strict=True)]
            rows.append({"Set": name, "Kernel": title, **compare(*mean, y, test.labels)})
        show("0/1 loss / micro-label F1 (%)", rows)
