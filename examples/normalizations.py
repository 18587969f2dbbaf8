"""How do the support vectors move under the three normalisations?

Without one, MMR leans on the short vectors. Unit length keeps only directions, inversion turns
the long vectors into the short ones, and the stereographic projection keeps lengths as a further
coordinate. Writes normalizations.png.
"""

import matplotlib.pyplot as plt
import numpy as np

from anymargin import Classifier
from anymargin.kernels import Linear

rng = np.random.default_rng(0)
y = np.arange(150) % 3
angles, lengths = 2 * np.pi * y / 3 + rng.normal(0, 0.3, 150), rng.uniform(0.4, 2.5, 150)
X = lengths[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
kernels = {
    "none": Linear(),
    "unit length": Linear().normalized(),
    "inversion": Linear().inverted(),
    "stereographic": Linear().stereographic(radius=1.0),
}

figure, axes = plt.subplots(1, 4, figsize=(12, 3.3), layout="constrained")
for ax, (name, kernel) in zip(axes, kernels.items(), strict=True):
    support = Classifier(kernel=kernel, method="mmr", C=0.1).fit(X, y).support_
    print(f"{name}: {len(support)} support vectors of mean length {lengths[support].mean():.2f}")
    ax.scatter(*X.T, c=y, cmap="Set2", vmax=7, s=14)
    ax.scatter(*X[support].T, facecolors="none", edgecolors="black", s=50)
    ax.plot(0, 0, "k+")
    ax.set(title=name, aspect="equal", xticks=[], yticks=[])
figure.savefig("normalizations.png")
