"""The default recipes against the best hit."""

import itertools
import os

import numpy as np
import scipy.sparse as sp

from anymargin import HierarchicalClassifier
from anymargin.kernels import ESM, Alignment
from benchmarks.proteins.data import REMOTE_TESTS, levels, load, micro_f1, nodes, right, show
from benchmarks.proteins.peers import best_hit

PEERS = {"BLASTp best hit": "blastp", "DIAMOND ultra-sensitive best hit": "diamond"}
#: The recipe for both extras, with the next larger language model.
LARGER = "(alignment + 0.015)**8 * esm('facebook/esm2_t12_35M_UR50D', gamma=10, whiten=homologues)"


def fit(train, extras, kernel="auto"):
    """The model that a user with these extras gets without setting anything but the kernel."""
    os.environ["ANYMARGIN_EXTRAS"] = extras
    model = HierarchicalClassifier(
        kernel=kernel, separator=".", calibrate=True, columns={"text": "sequence"}
    )
    return model.fit(train.sequences, train.y)


def marks(answers, labels, blast):
    """Accuracy by level, and the paired difference from BLASTp with its 95% interval."""
    gain = 100 * (right(answers, labels, 4).astype(int) - right(blast, labels, 4))
    return {
        **{f"L{depth}": 100 * right(answers, labels, depth).mean() for depth in (1, 2, 3, 4)},
        "F1": 100 * micro_f1(answers, labels),
        "L4 less BLASTp's": f"{gain.mean():+.2f} ± {1.96 * gain.std() / len(gain) ** 0.5:.1f}",
    }


def confident(model, test, least):
    calls = model.predict_confident(test.sequences, least)
    depths = np.array([len(levels(call)) for call in calls])
    return {
        "Least confidence": str(least),
        "Calls right": 100 * right(calls, test.labels)[depths > 0].mean(),
        **{f"Called to L{depth}": 100 * (depths >= depth).mean() for depth in (1, 3, 4)},
    }


def remote(*recipes, kernel="auto"):
    tests = load(*REMOTE_TESTS)
    answers = {name: best_hit(REMOTE_TESTS, "remote_train", tool) for name, tool in PEERS.items()}
    sure = []
    for extras in recipes:
        model = fit(load("remote_train"), extras, kernel)
        answers[f"Extras: {extras}"] = model.answers(tests.sequences).labels[:, 0]
        cases = [("remote_test", 0.5), *((name, 0.9) for name in REMOTE_TESTS)]
        sure += [{"Extras": extras, "Set": s, **confident(model, load(s), p)} for s, p in cases]
    ends = np.cumsum([len(load(name).labels) for name in REMOTE_TESTS])
    rows = []
    for name, found in answers.items():
        parts = zip(REMOTE_TESTS, np.split(right(found, tests.labels, 4), ends[:-1]), strict=True)
        pooled = marks(found, tests.labels, answers["BLASTp best hit"])
        rows.append({"Method": name, **pooled, **{s: 100 * part.mean() for s, part in parts}})
    show("Remote homologues, pooled; then L4 of each set (%)", rows)
    show("Confident calls (%)", sure)


def dense():
    test = load("dense_test")
    answers = {name: best_hit(["dense_test"], "dense_train", tool) for name, tool in PEERS.items()}
    answers["Extras: bio"] = fit(load("dense_train"), "bio").answers(test.sequences).labels[:, 0]
    blast = answers["BLASTp best hit"]
    show("Dense (%)", [{"Method": k, **marks(v, test.labels, blast)} for k, v in answers.items()])


def settings():
    """How the recipes' constants were chosen: leave-one-out votes on the training rows alone."""
    train = load("remote_train")
    leaves = sorted({label for labels in train.labels for label in labels})
    columns = {node: k for k, node in enumerate(sorted(nodes(*leaves)))}

    def vectors(rows):
        out = sp.lil_array((len(rows), len(columns)))
        for row, labels in enumerate(rows):
            for node in nodes(*labels):
                out[row, columns[node]] = 2.0 ** len(node)
        return sp.diags_array(out.power(2).sum(axis=1) ** -0.5) @ out.tocsr()

    known, options = vectors(train.labels), vectors([[leaf] for leaf in leaves])

    def row(name, gram):
        np.fill_diagonal(gram, 0)
        votes = [leaves[k] for k in (options @ (known.T @ gram)).argmax(axis=0)]
        return {
            "Kernel": name,
            **{f"L{d}": 100 * right(votes, train.labels, d).mean() for d in (3, 4)},
        }

    aligned, embedded = Alignment()(train.sequences), ESM(gamma=1)(train.sequences)
    rows = [row(f"alignment**{p}", aligned**p) for p in (1, 4, 6, 8)]
    rows.append(row("alignment(seeds)**6", Alignment("seeds")(train.sequences) ** 6))
    rows.append(row("esm(gamma=20)", embedded**20))
    rows.append(row("alignment**4 * esm", aligned**4 * embedded**10))
    grams = {"all": embedded, "homologues": ESM(gamma=1, whiten="homologues")(train.sequences)}
    for (c, p, gamma), whiten in itertools.product(
        [(0.02, 6, 6), (0.015, 8, 10), (0.02, 10, 11)], grams
    ):
        name = f"(alignment + {c})**{p} * esm(gamma={gamma}, whiten={whiten})"
        rows.append(row(name, (aligned + c) ** p * grams[whiten] ** gamma))
    show("Leave-one-out on remote_train (%)", rows)
