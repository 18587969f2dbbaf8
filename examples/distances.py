"""What can be learned when only distances are known?

The distance here is the largest difference in any pixel, of which exp(-gamma d) need not be a
kernel. The two methods that accept that are set beside the nearest neighbour. Writes distances.png.
"""

import matplotlib.pyplot as plt
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from anymargin import Classifier
from anymargin.baselines import NearestNeighbor
from anymargin.kernels import Distance

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
models = {
    "nearest neighbour": NearestNeighbor(Distance("precomputed")),
    "similarity": Classifier(kernel=Distance("precomputed", gamma=0.5), method="similarity"),
    "dissimilarity": Classifier(kernel=Distance("precomputed"), method="dissimilarity"),
}
sizes = [50, 100, 200, 400]

figure, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
for name, model in models.items():
    errors = []
    for size in sizes:
        model.fit(cdist(X[:size], X[:size], "chebyshev"), y[:size])
        errors.append(100 - 100 * model.score(cdist(X_test, X[:size], "chebyshev"), y_test))
    print(f"{name}: {errors[-1]:.1f}% error")
    ax.plot(sizes, errors, "o-", label=name)
ax.set(xlabel="training digits", ylabel="test error, %", ylim=0)
ax.legend()
figure.savefig("distances.png")
