"""False calls among enzymes and non-enzymes, at equal recall.

A call names an enzyme down to some level, and is false if the protein is no enzyme or another one.
Every method has its threshold set on the test rows to reach each recall; BLASTp also gets its best
pair of coverage cut-offs there.
"""

import itertools

import numpy as np
import pandas as pd

from benchmarks.proteins.accuracy import fit
from benchmarks.proteins.data import levels, load, right, show
from benchmarks.proteins.peers import hits

TESTS = ("remote_test", "non_enzymes_test")
TRAINING = ("remote_train", "non_enzymes_train")
RECALLS = {3: (0.4, 0.5, 0.6), 4: (0.3, 0.4, 0.5)}


def false_calls(answers, strength, depth, recall):
    """The false calls, and the non-enzymes among them, before this share of enzymes is right."""
    called = np.array([len(levels(answer)) >= depth for answer in answers])
    good = right(answers, load(*TESTS).labels, depth)
    needed = int(np.ceil(recall * len(load(TESTS[0]).labels)))
    if good.sum() < needed:
        return np.inf, np.inf
    false = called & ~good & (strength >= np.sort(strength[good])[-needed])
    return int(false.sum()), int(false[len(load(TESTS[0]).labels) :].sum())


def fewest(variants, depth, recall):
    """Each of the two counts at the cut-offs that suit it best."""
    counts = [false_calls(*variant, depth, recall) for variant in variants]
    return "{:.0f} ({:.0f})".format(*np.min(counts, axis=0))


def blast_calls(databases):
    """(answers, strength) for each pair of coverage cut-offs, as from one joint database."""
    sizes = {name: sum(map(len, load(name).sequences)) for name in databases}
    parts = []
    for (k, queries), database in itertools.product(enumerate(TESTS), databases):
        table = hits(queries, database)
        table["qseqid"] += k * len(load(TESTS[0]).labels)
        table["evalue"] *= sum(sizes.values()) / sizes[database]
        parts.append(table)
    table = pd.concat(parts).sort_values("bitscore", ascending=False, kind="stable")
    ours = (table["qend"] - table["qstart"] + 1) / table["qlen"]
    theirs = (table["send"] - table["sstart"] + 1) / table["slen"]
    for query, target in itertools.product((0, 0.3, 0.5, 0.7, 0.8), repeat=2):
        best = table[(ours >= query) & (theirs >= target)].groupby("qseqid").first()
        best = best.reindex(range(len(load(*TESTS).labels)))
        yield best["label"].fillna("").tolist(), -best["evalue"].fillna(np.inf).to_numpy()


def run():
    test = load(*TESTS)
    model = fit(load(*TRAINING), "bio")
    probabilities, names = model.predict_proba(test.sequences), model.nodes_
    ours = {}
    for depth in RECALLS:
        level = np.array([len(levels(name)) == depth for name in names])
        p = probabilities[:, level]
        ours[depth] = [(names[level][p.argmax(axis=1)], p.max(axis=1))]
    methods = {
        "BLASTp": dict.fromkeys(RECALLS, tuple(blast_calls(TRAINING[:1]))),
        "BLASTp, background in the database": dict.fromkeys(RECALLS, tuple(blast_calls(TRAINING))),
        "Extras: bio, with background": ours,
    }
    rows = [
        {"Method": name}
        | {
            f"L{depth} at {recall:.0%}": fewest(calls[depth], depth, recall)
            for depth, recalls in RECALLS.items()
            for recall in recalls
        }
        for name, calls in methods.items()
    ]
    show("False calls (non-enzymes called) at equal recall", rows)
    calls = [levels(call) for call in model.predict_confident(test.sequences, 0.9)]
    kinds = pd.Series(["none" if c == ("none",) else "enzyme" if c else "no call" for c in calls])
    truth = pd.Series(["non-enzymes" if y == ["none"] else "enzymes" for y in test.labels])
    table = pd.crosstab(truth.rename("Truth"), kinds).reset_index()
    show("Calls at confidence 0.9", table.to_dict("records"))
