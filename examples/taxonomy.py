"""Where does a product belong, and how far down the taxonomy can one be sure?

The titles are generated. Some name the product, some only hint at its shelf or its department.
Writes taxonomy.png, of which docs/images holds a copy.
"""

import matplotlib.pyplot as plt
import numpy as np

from anymargin import HierarchicalClassifier

DEPARTMENTS = {"Kitchen": "dishwasher-safe steel", "Outdoor": "waterproof trail"}
SHELVES = {
    "Kitchen/Cookware": ("nonstick induction", "Pans", "Pots"),
    "Kitchen/Cutlery": ("sharp forged", "Knives", "Scissors"),
    "Outdoor/Camping": ("foldable overnight", "Tents", "Stoves"),
    "Outdoor/Cycling": ("bike commuter", "Helmets", "Lights"),
}
FILLER = ["black", "red", "large", "small", "new", "classic", "premium", "set"]
QUERIES = ["red induction pans", "large nonstick steel set", "new waterproof trail set"]


def catalogue(size, rng):
    titles, paths = [], []
    for shelf in rng.choice(list(SHELVES), size):
        hints, *products = SHELVES[shelf]
        product = rng.choice(products)
        words = [*DEPARTMENTS[shelf.split("/")[0]].split(), *hints.split(), product.lower()]
        kept = np.array(words)[rng.random(5) < [0.5, 0.5, 0.45, 0.45, 0.6]]
        titles.append(" ".join([*rng.choice(FILLER, 2, replace=False), *kept]))
        paths.append(f"{shelf}/{product}")
    return titles, paths


titles, paths = catalogue(800, np.random.default_rng(0))
model = HierarchicalClassifier(calibrate=True).fit(titles, paths)
answers = model.predict_confident(QUERIES, min_confidence=0.8)
print(dict(zip(QUERIES, answers, strict=True)))

leaves = sorted(set(paths))
place = {
    node: (node.count("/"), -np.mean([k for k, leaf in enumerate(leaves) if leaf.startswith(node)]))
    for node in model.nodes_
}
figure, axes = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
for ax, query, answer, p in zip(axes, QUERIES, answers, model.predict_proba(QUERIES), strict=True):
    for node, chance in zip(model.nodes_, p, strict=True):
        parent, _, name = node.rpartition("/")
        called = answer is not None and answer.startswith(node)
        if parent:
            ends = zip(place[parent], place[node], strict=True)
            ax.plot(*ends, color="#1f5fa8" if called else "0.8", linewidth=2.5 if called else 1)
        box = {"boxstyle": "round", "fc": plt.cm.Blues(0.85 * chance), "ec": "0.7"}
        text = f"{name} {chance:.0%}" if chance >= 0.05 else name
        ink = "white" if chance > 0.65 else "0.15"
        ax.text(*place[node], text, ha="center", va="center", size=9, color=ink, bbox=box)
    ax.set_title(f"“{query}”\n→ {answer}", size=11)
    ax.set(xlim=(-0.55, 2.55), ylim=(-7.5, 0.5))
    ax.axis("off")
figure.savefig("taxonomy.png", dpi=90)
