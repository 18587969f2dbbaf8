"""Should the kernels of several views be added or multiplied?

A sum gives each view an operator of its own. A product lets them interact, which matters when
neither view says anything alone. Writes views.png.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score

from anymargin import Classifier
from anymargin.kernels import Gaussian

X, y = (part[:600] for part in load_digits(return_X_y=True))
other = np.random.default_rng(0).permutation(len(y))
tasks = {
    "Which digit? Two halves of one image": (X, y),
    "Same parity? Two images": (np.hstack([X, X[other]]), (y + y[other]) % 2),
}

figure, axes = plt.subplots(1, 2, figsize=(9, 3), sharey=True, layout="constrained")
for ax, (title, (X, y)) in zip(axes, tasks.items(), strict=True):
    half = X.shape[1] // 2
    first, second = Gaussian().on(slice(0, half)), Gaussian().on(slice(half, None))
    kernels = {"first": first, "second": second, "sum": first + second, "product": first * second}
    errors = {
        name: 100 - 100 * cross_val_score(Classifier(kernel=kernel), X, y, cv=3).mean()
        for name, kernel in kernels.items()
    }
    print(title, {name: round(float(error), 1) for name, error in errors.items()})
    ax.bar_label(ax.barh(list(errors), list(errors.values())), fmt="%.1f")
    ax.set(title=title, xlabel="error, %")
    ax.margins(x=0.12)
figure.savefig("views.png")
