"""The order in which candidates are tried."""

import math
from itertools import product

from anymargin.estimators.tuning.axes import Axes, Point
from anymargin.estimators.tuning.trials import Trial, Trials, noise

# A ladder ends at this power of two either side of its default, if scores never stop rising.
_FARTHEST = {"gamma": 16, "C": 16, "depth_weight": 5}
#: Above this many rows, each candidate of "ridge" costs as much as a whole search of another.
_COSTLY_RIDGE = 3500
# A wider kernel wants a larger C, so the best scores lie along a diagonal.
_COARSE: list[Point] = [{"C": 2}, {"gamma": 2}, {"gamma": -2, "C": 2}]
_FINE: list[Point] = [{"gamma": 1}, {"C": 2}, {"gamma": -1, "C": 2}]


def climb(trials: Trials, best: Trial, moves: list[Point]) -> Trial:
    """Take any move that improves the score, and repeat it, until none does."""
    moves = [move for move in moves if all(name in trials.axes.ladders for name in move)]
    moves = [
        {name: sign * step for name, step in move.items()} for move in moves for sign in (1, -1)
    ]
    failures = 0
    while failures < len(moves):
        point = {**best.point, **{name: best.point[name] + step for name, step in moves[0].items()}}
        inside = all(abs(point[name]) <= _FARTHEST.get(name, 8) for name in moves[0])
        if inside and (trial := trials(point, best)).score > best.score + 1e-5:
            best, failures = trial, 0
        else:
            moves, failures = [*moves[1:], moves[0]], failures + 1
    return best


def _sweep_given(trials: Trials, best: Trial) -> Trial:
    """The user's lists: all combinations if they are few, else one list at a time."""
    axes = trials.axes
    combinations = math.prod(len(axes.lists[name]) for name in axes.given)
    names = [axes.given] if combinations <= 60 else [[name] for name in axes.given] * 2
    for group in names:
        for values in product(*(range(len(axes.lists[name])) for name in group)):
            trial = trials({**best.point, **dict(zip(group, values, strict=True))}, best)
            best = trial if trial.score > best.score else best
    return best


def _automatic(axes: Axes, name: str) -> list[Point]:
    searched = name in axes.lists and name not in axes.given
    return [{name: k} for k in range(len(axes.lists[name]))] if searched else [{}]


def _screen(trials: Trials) -> list[Trial]:
    """The kernel families and scalings, each at its best width, best first."""
    axes = trials.axes
    start = _sweep_given(trials, trials(axes.start())).point
    found = []
    for family, scale in product(_automatic(axes, "kernel"), _automatic(axes, "scale")):
        trial = trials({**start, **family, **scale})
        found.append(climb(trials, trial, [{"gamma": 2} if "gamma" in trial.params else {"C": 3}]))
    return sorted(found, key=lambda trial: -trial.score)


def search(small: Trials, full: Trials) -> Trial:
    """Screen on `small`, which may be `full` itself, and let the leaders compete on all rows."""
    axes = full.axes
    screened = _screen(small)
    floor = screened[0].score - 2 * noise(screened[0].score, len(small.rows))
    leaders = [
        trial.point for trial in screened[: 3 if small is full else 2] if trial.score >= floor
    ]
    methods = _automatic(axes, "method")
    if len(methods) > 1 and len(full.rows) > _COSTLY_RIDGE:
        methods = [method for method in methods if axes.method(method) != "ridge"]
    # Every method is tuned where that is cheap; all then meet on the same folds of all rows.
    stage = full if len(full.rows) <= _COSTLY_RIDGE else small
    best = None
    for leader, method in product(leaders, methods):
        point = climb(stage, stage({**leader, **method}), _COARSE).point
        if len(leaders) * len(methods) == 1:
            best = full(point)
            break
        trial = full(point, best, by_folds=True)
        best = trial if best is None or trial.score > best.score else best
    assert best is not None
    best = climb(full, full(best.point), _FINE)
    others = [{name: 2.0} for name in axes.ladders if name not in ("gamma", "C")]
    moved = _sweep_given(full, climb(full, best, others))
    return best if moved is best else climb(full, moved, _FINE)
