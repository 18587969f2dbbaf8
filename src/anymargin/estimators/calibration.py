"""Probabilities from scores, fitted on held-out scores."""

from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax

from anymargin._runtime.points import dense
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Matrix
from anymargin.outputs.sets import precision_recall


def _minimise(objective: Any, start: Array, lowest: list[float | None]) -> Array:
    from scipy.optimize import minimize

    bounds = [(low, None) for low in lowest]
    options = {"maxiter": 80, "ftol": 1e-7}
    return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x


@storable
class ChoiceCalibrator:
    """A softmax of an increasing function of the scores, mixed with the uniform distribution.

    The function adds, with non-negative weights, the score itself, the score relative to the row's
    largest, and two compressed forms of that. The uniform share depends on the size of the row's
    scores, which is how a sample far from all training rows loses its confidence. So the order of
    the options never changes.

    Where that size spans many orders of magnitude, as with alignment kernels, it also sets the
    softmax's temperature: a weak match then vouches for a label's neighbours more than for itself.
    """

    def __init__(self) -> None:
        self.size, self.weakest, self.sharpening = 1.0, 0.0, 0.0
        self.theta = np.array([0.0, 3.0, 0.0, 0.0, -3.0, 0.0])

    def _features(self, scores: Array, largest: Array) -> tuple[list[Array], Array]:
        relative = scores / np.maximum(largest, 1e-300)
        squashed = [np.arcsinh(relative / width) / np.arcsinh(1 / width) for width in (0.3, 0.01)]
        strength = np.log(np.maximum(largest / self.size, 1e-30))
        return [scores / self.size, relative, *squashed], np.arcsinh(strength / 3) * 3

    def fit(self, scores: Array, right: Array, weights: Array) -> None:
        """Maximise the likelihood that a right option is drawn."""
        largest = np.abs(scores).max(axis=1, keepdims=True)
        self.size = float(np.quantile(largest, 0.75)) or 1.0
        self.weakest = float(largest[largest > 0].min(initial=self.size))
        n_options = scores.shape[1]
        own = np.where(right, scores, -np.inf).max(axis=1, keepdims=True)
        columns, counts = _summary(n_options)
        features, strength = self._features(np.hstack([own, np.sort(scores)[:, columns]]), largest)
        design, strength = np.stack(features, axis=-1), strength[:, 0]
        share, prior = weights / weights.sum(), np.append(self.theta, 0.0)
        low, high = np.quantile(largest, [0.1, 0.9])
        tempering = strength[:, None] / 10 * (high > 1e4 * low)

        def objective(theta: Array) -> tuple[float, Array]:
            sharpness = np.exp(theta[6] * tempering)
            logits = design @ theta[:4] * sharpness
            logits -= logits[:, 1:].max(axis=1, keepdims=True)
            mass = np.exp(logits[:, 1:]) * counts
            total = mass.sum(axis=1)
            sure, doubt = np.exp(logits[:, 0]) / total, expit(theta[4] + theta[5] * strength)
            likelihood = (1 - doubt) * sure + doubt / n_options + 1e-300
            mean = np.einsum("ij,ijk->ik", mass / total[:, None], design[:, 1:])
            slopes = (share * (1 - doubt) * sure / likelihood)[:, None] * sharpness
            slopes = slopes * (design[:, 0] - mean)
            heat = slopes @ theta[:4] @ tempering[:, 0]
            pull = share * (1 / n_options - sure) * doubt * (1 - doubt) / likelihood
            away = 0.02 * (theta - prior) / len(share)  # Keeps separable scores finite.
            value = -share @ np.log(likelihood) + 0.5 * away @ (theta - prior)
            return value, away - np.array([*slopes.sum(axis=0), pull.sum(), pull @ strength, heat])

        best = _minimise(objective, prior + np.eye(7)[0], [0, 1e-3, 0, 0, None, None, 0])
        self.theta, self.sharpening = best[:6], float(best[6])

    def __call__(self, scores: Array) -> Array:
        largest = np.abs(scores).max(axis=1, keepdims=True)
        features, strength = self._features(scores, largest)
        logits = sum(w * feature for w, feature in zip(self.theta, features, strict=False))
        logits = logits * np.exp(self.sharpening * strength / 10)
        # The fit says nothing of scores weaker than any that it saw.
        unseen = 1 - 3 * largest / max(self.weakest, 1e-300)
        doubt = np.minimum(
            np.maximum(expit(self.theta[4] + self.theta[5] * strength), unseen), 0.999
        )
        return (1 - doubt) * softmax(logits, axis=1) + doubt / scores.shape[1]


def _summary(n_options: int) -> tuple[Array, Array]:
    """Columns of ascending scores that stand for all: the top 30, and the middles of runs below."""
    rest = max(n_options - 30, 0)
    edges = np.unique(np.rint(rest + 1 - np.geomspace(1, rest + 1, 20)).astype(np.intp))
    columns = np.concatenate([(edges[:-1] + edges[1:] - 1) // 2, np.arange(rest, n_options)])
    return columns, np.concatenate([np.diff(edges), np.ones(n_options - rest)])


@storable
class SetCalibrator:
    """One logistic model for all labels, then a slope and an intercept for each, held near it.

    The shared model sees a label's margin, how unusual that is for the label, the label's
    frequency and the row's best margin, so that rare labels borrow from common ones.

    Attributes
    ----------
    threshold : the probability at which held-out micro-F1 was best.
    """

    def __init__(self, frequency: Array) -> None:
        self.frequency = frequency
        self.mean, self.spread = np.zeros(len(frequency)), np.ones(len(frequency))
        self.size, self.threshold = 1.0, 0.5
        self.theta = 4 * np.eye(9)[1]
        self.slope, self.intercept = np.ones(len(frequency)), np.zeros(len(frequency))

    def _features(self, margins: Array, best: Array, labels: Any) -> list[Any]:
        prior = logit(np.clip(self.frequency, 1e-4, 1 - 1e-4))[labels] / 4
        lift = (margins - self.mean[labels]) / self.size
        unusual = np.arcsinh((margins - self.mean[labels]) / self.spread[labels])
        lead = (margins - best) / self.size
        squashed = np.arcsinh(5 * lift) / 2
        return [
            1.0,
            margins / self.size,
            prior,
            lift,
            squashed,
            unusual,
            unusual * prior,
            lead,
            prior**2,
        ]

    def _shared(self, margins: Array) -> Array:
        features = self._features(margins, margins.max(axis=1, keepdims=True), slice(None))
        return np.asarray(sum(w * part for w, part in zip(self.theta, features, strict=True)))

    def fit(self, margins: Array, truth: Matrix, weights: Array, links: Matrix) -> None:
        """Maximise the likelihood of each label, then micro-F1 by the threshold."""
        on = dense(truth) > 0
        self.mean = margins.mean(axis=0)
        self.size = 4 * float(margins.std(axis=0).max()) or 1.0
        self.spread = margins.std(axis=0) + 0.005 * self.size
        # All positives, and enough of the negatives, weighted up.
        kept = min(1.0, 2e5 / on.size)
        rows, labels = np.nonzero(on | (np.random.default_rng(0).random(on.shape) < kept))
        features = self._features(margins[rows, labels], margins.max(axis=1)[rows], labels)
        design, target = np.column_stack(np.broadcast_arrays(*features)), on[rows, labels]
        weight = weights[rows] / weights.mean() * np.where(target, 1, 1 / kept)
        self.theta = _logistic(design, target, weight, self.theta)
        self._fit_labels(self._shared(margins), on, weights[:, None] / weights.mean())
        precision, recall, levels = precision_recall(truth, self(margins, links), weights)
        best = int(np.argmax(precision * recall / np.maximum(precision + recall, 1e-300)))
        self.threshold = float(levels[best : best + 2].mean() - 1e-12)

    def _fit_labels(self, logits: Array, on: Array, weights: Array) -> None:
        centre = (logits * on).sum(axis=0) / np.maximum(on.sum(axis=0), 1)
        x, a, b = logits - centre, np.zeros(len(centre)), np.zeros(len(centre))
        for _ in range(3):
            p = expit(logits + a * x + b)
            error, curve = weights * (p - on), weights * p * (1 - p)
            ga, gb = (error * x).sum(axis=0) + 30 * a, error.sum(axis=0) + 30 * b
            haa, hab, hbb = (curve * x * x).sum(0) + 30, (curve * x).sum(0), curve.sum(0) + 30
            determinant = haa * hbb - hab**2
            a = np.maximum(a - (hbb * ga - hab * gb) / determinant, -0.9)
            b = b - (haa * gb - hab * ga) / determinant
        self.slope, self.intercept = 1 + a, b - a * centre

    def __call__(self, margins: Array, links: Matrix) -> Array:
        p = expit(self.slope * self._shared(margins) + self.intercept)
        p[:, self.frequency == 0], p[:, self.frequency > 1 - 1e-12] = 0, 1
        return capped_by_parents(p, links)


def _logistic(design: Array, target: Array, weight: Array, prior: Array) -> Array:
    """Logistic regression pulled gently towards `prior`, by Newton's method with halving."""

    def loss(theta: Array) -> float:
        z = design @ theta
        return weight @ (np.logaddexp(0, z) - target * z) + 0.05 * (theta - prior) @ (theta - prior)

    theta = np.zeros(len(prior))
    value = loss(theta)
    for _ in range(30):
        p = expit(design @ theta)
        curvature = (design.T * (weight * p * (1 - p))) @ design + 0.1 * np.eye(len(prior))
        step = np.linalg.solve(curvature, (weight * (p - target)) @ design + 0.1 * (theta - prior))
        while (lower := loss(theta - step)) > value and np.abs(step).max() > 1e-9:
            step /= 2
        theta, gain, value = theta - step, value - lower, lower
        if gain < 1e-6 * value:
            break
    return theta


def capped_by_parents(values: Array, links: Matrix) -> Array:
    """The values of nodes, in place, lowered so that none exceeds a parent's."""
    children, parents = links.nonzero()
    for child, parent in zip(children.tolist(), parents.tolist(), strict=True):
        np.minimum(values[:, child], values[:, parent], out=values[:, child])
    return values
