"""Given the upper half of a digit, what does the lower half look like?

Kernel ridge regression averages, and so blurs. MMR with a Gaussian output kernel picks a lower half
that exists. Writes image_completion.png.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from anymargin import Regressor, StructuredPredictor

images = load_digits().images / 16
train, test = train_test_split(images.reshape(-1, 2, 32), train_size=600, random_state=0)
models = {
    "kernel ridge": Regressor(method="ridge", gamma=0.5),
    "MMR, vectors": Regressor(method="mmr", gamma=2),
    "MMR, candidates": StructuredPredictor(method="mmr", gamma=2),
}
halves = {"truth": test[:, 1], "mean": np.tile(train[:, 1].mean(axis=0), (len(test), 1))}
for name, model in models.items():
    halves[name] = model.fit(train[:, 0], train[:, 1]).predict(test[:, 0])

figure, axes = plt.subplots(len(halves), figsize=(8, 4.5), layout="constrained")
for ax, (name, lower) in zip(axes, halves.items(), strict=True):
    error = np.sqrt(np.mean((lower - test[:, 1]) ** 2))
    print(f"{name}: root-mean-square error {error:.3f}")
    digits = np.hstack([test[:10, 0], lower[:10]]).reshape(10, 8, 8)
    ax.imshow(np.hstack(digits), cmap="gray_r", vmin=0, vmax=1)
    ax.set(xticks=[], yticks=[])
    ax.set_ylabel(f"{name}\nerror {error:.3f}", rotation=0, ha="right", va="center")
figure.savefig("image_completion.png")
