"""How does a new matrix G become a new algorithm?

Let each row of G be the difference between a better item and a worse one. The hinge loss then asks
for a margin in each comparison, which is a ranking machine; the L1 regulariser makes it choose its
features. Writes new_algorithm.png.
"""

import matplotlib.pyplot as plt
import numpy as np

from anymargin.program import Program

rng = np.random.default_rng(0)
items, taste = rng.normal(size=(100, 30)), np.zeros(30)
taste[[3, 11, 20]] = 3, -2, 1.5

pairs = items[rng.integers(0, 100, 150)] - items[rng.integers(0, 100, 150)]
preferred = np.sign(pairs @ taste + rng.normal(size=150))
G = preferred[:, None] * pairs

weights = {"truth": taste}
for regularizer in ("l2", "l1"):
    result = Program(G, 1.0, regularizer, "hinge", C=0.1).solve()
    print(f"{regularizer}: {result.status}, {np.sum(np.abs(result.w) > 1e-6)} weights in use")
    weights[regularizer] = result.w

figure, axes = plt.subplots(1, 3, figsize=(10, 2.8), sharey=True, layout="constrained")
for ax, (name, w) in zip(axes, weights.items(), strict=True):
    ax.bar(range(30), w / np.linalg.norm(w))
    ax.set(title=name, xlabel="feature")
figure.savefig("new_algorithm.png")
