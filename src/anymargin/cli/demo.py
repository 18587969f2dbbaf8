"""The `demo` command: three jobs on the digits that come with scikit-learn."""

import time
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import pairwise_distances, r2_score
from sklearn.model_selection import train_test_split

from anymargin._runtime.types import Array
from anymargin.cli.messages import say
from anymargin.estimators import Classifier, Regressor, StructuredPredictor
from anymargin.kernels import Gaussian

_SHADES = " .:-=+*#@"
_HALF = 32


def run() -> None:
    """Classify digits, then predict the lower half of each image from the upper half."""
    images, digits = load_digits(return_X_y=True)
    train, test, y_train, y_test = train_test_split(
        images, digits, test_size=0.25, random_state=0, stratify=digits
    )
    started = time.perf_counter()
    print(f"Handwritten digits, 8 x 8 pixels: {len(train):,} to learn from, {len(test)} to test.")
    _classify(train, y_train, test, y_test)
    guessed = _complete(train, test)
    chosen = _choose(train, test)
    print("\nThe truth, then the predicted and the chosen lower half under each upper half:\n")
    print(_pictures(test[:3], guessed[:3], chosen[:3]))
    say(f"\nDone in {time.perf_counter() - started:.1f} s. Next: anymargin fit --help")


def _report(title: str, rows: dict[str, str]) -> None:
    print(f"\n{title}", *(f"   {name:<42}{value:>7}" for name, value in rows.items()), sep="\n")


def _classify(train: Array, y_train: Array, test: Array, y_test: Array) -> None:
    errors = {
        f'Classifier(method="{method}")': 1
        - Classifier(method=method).fit(train, y_train).score(test, y_test)
        for method in ("mmr", "ridge")
    }
    errors["baseline: the commonest digit"] = np.mean(y_test != np.bincount(y_train).argmax())
    _report("1. Which digit is it? (error)", {name: f"{e:.1%}" for name, e in errors.items()})


def _complete(train: Array, test: Array) -> Array:
    predicted = Regressor().fit(train[:, :_HALF], train[:, _HALF:]).predict(test[:, :_HALF])
    average = np.broadcast_to(train[:, _HALF:].mean(axis=0), predicted.shape)
    scores = {
        name: f"{r2_score(test[:, _HALF:], guess, multioutput='variance_weighted'):.3f}"
        for name, guess in (("Regressor()", predicted), ("baseline: the mean lower half", average))
    }
    _report("2. Predict the lower half from the upper half, as a vector of 32 pixels (R²)", scores)
    return predicted


def _choose(train: Array, test: Array) -> Array:
    """Pick each test image's lower half among ten: its own and those of nine others."""
    upper, lower = train[:, :_HALF], train[:, _HALF:]
    generator = np.random.default_rng(0)
    others = [generator.choice(len(test) - 1, 9, replace=False) for _ in test]
    offered = [generator.permutation([i, *(o + (o >= i))]) for i, o in enumerate(others)]
    candidates = [test[rows, _HALF:] for rows in offered]
    kernel = Gaussian(0.5 / lower.var(axis=0).sum())
    model: Any = StructuredPredictor(output_kernel=kernel).fit(upper, lower)
    chosen = np.array(list(model.predict(test[:, :_HALF], row_candidates=candidates)))
    nearest = lower[pairwise_distances(test[:, :_HALF], upper).argmin(axis=1)]
    copied = [
        c[((c - half) ** 2).sum(axis=1).argmin()]
        for c, half in zip(candidates, nearest, strict=True)
    ]
    right = {
        name: f"{np.mean((np.array(picks) == test[:, _HALF:]).all(axis=1)):.1%}"
        for name, picks in (
            ("StructuredPredictor()", chosen),
            ("baseline: follow the nearest upper half", copied),
        )
    }
    _report("3. Choose the lower half among ten candidates (right; chance is 10%)", right)
    return chosen


def _pictures(images: Array, *lower_halves: Array) -> str:
    columns = []
    for row, image in enumerate(images):
        for lower in (image[_HALF:], *(halves[row] for halves in lower_halves)):
            pixels = np.clip(np.concatenate([image[:_HALF], lower]) / 2, 0, 8).round().astype(int)
            columns.append(["".join(_SHADES[p] for p in line) for line in pixels.reshape(8, 8)])
        columns.append([" "] * 8)
    return "\n".join("".join(line).rstrip() for line in zip(*columns, strict=True))
