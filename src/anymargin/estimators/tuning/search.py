"""The order in which candidates are tried."""

import math
from itertools import product

from anymargin.estimators.defaults import default_method
from anymargin.estimators.tuning.axes import Axes, Point
from anymargin.estimators.tuning.trials import Trial, Trials, noise

# A ladder ends at this power of two either side of its default, if scores never stop rising.
_FARTHEST = {"gamma": 16, "C": 16, "depth_weight": 5}
#: Above this many rows, each candidate of "ridge" costs as much as a whole search of another.
_COSTLY_RIDGE = 3500
#: Up to this many, it is still worth one candidate where "rival" is the only other method.
_LAST_RIDGE = 12_000
# A wider kernel wants a larger C, so the best scores lie along a diagonal.
_COARSE: list[Point] = [{"C": 2}, {"gamma": 2}, {"gamma": -2, "C": 2}]
_FINE: list[Point] = [{"gamma": 1}, {"C": 2}, {"gamma": -1, "C": 2}]
_SURVEY = {"gamma": (0, 4, 8, 12), "C": (0, -7)}


def climb(trials: Trials, best: Trial, moves: list[Point]) -> Trial:
    """Take any move that improves the score, and repeat it, until none does."""
    moves = [move for move in moves if all(name in trials.axes.ladders for name in move)]
    moves = [
        {name: sign * step for name, step in move.items()} for move in moves for sign in (1, -1)
    ]
    failures = 0
    while failures < len(moves):
        ahead = [
            {**best.point, **{name: best.point[name] + step for name, step in move.items()}}
            for move in moves[: len(moves) - failures]
        ]
        trials.expect(ahead)
        point = ahead[0]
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
        choices = product(*(range(len(axes.lists[name])) for name in group))
        points = [{**best.point, **dict(zip(group, values, strict=True))} for values in choices]
        for number, point in enumerate(points):
            trials.expect(points[number:])
            trial = trials(point, best)
            best = trial if trial.score > best.score else best
    return best


def _automatic(axes: Axes, name: str) -> list[Point]:
    searched = name in axes.lists and name not in axes.given
    return [{name: k} for k in range(len(axes.lists[name]))] if searched else [{}]


def _first(trials: Trials, point: Point) -> Trial:
    """Where a climb starts.

    MMR has no bias, so on uneven classes its score is flat and poor around the defaults. Narrower
    kernels and smaller C are surveyed first.
    """
    names = [name for name in _SURVEY if name in trials.axes.ladders]
    names = names if trials.axes.method(point) == "mmr" else []
    steps = product(*(_SURVEY[name] for name in names))
    points = [{**point, **dict(zip(names, values, strict=True))} for values in steps]
    trials.expect(points)
    best = trials(points[0])
    for other in points[1:]:
        best = max(best, trials(other, best), key=lambda trial: trial.score)
    return best


def _screen(trials: Trials) -> list[Trial]:
    """The kernel families and scalings, each at its best width, best first."""
    axes = trials.axes
    start = _sweep_given(trials, trials(axes.start())).point
    found = []
    for family, scale in product(_automatic(axes, "kernel"), _automatic(axes, "scale")):
        trial = _first(trials, {**start, **family, **scale})
        found.append(climb(trials, trial, [{"gamma": 2} if "gamma" in trial.params else {"C": 3}]))
    return sorted(found, key=lambda trial: -trial.score)


def search(small: Trials, full: Trials) -> Trial:
    """Screen on `small`, which may be `full` itself, and let the leaders compete on all rows."""
    axes = full.axes
    screened = _screen(small)
    floor = screened[0].score - 2.5 * noise(screened[0].score, len(small.rows))
    leaders = [trial.point for trial in screened if trial.score >= floor]
    # A subsample flatters smooth kernels, so each family that came close is given its chance.
    families = {point.get("kernel"): point for point in reversed(leaders)}
    leaders = [
        p
        for k, p in enumerate(leaders)
        if k < (3 if small is full else 1) or p in families.values()
    ]
    methods = _automatic(axes, "method")
    ridge_waits = len(methods) > 1 and len(full.rows) > _COSTLY_RIDGE
    if ridge_waits:
        methods = [method for method in methods if axes.method(method) != "ridge"]

    def tuned(point: Point) -> Trial:
        """The point after its climb, on the folds of all rows, where methods compare fairly."""
        if len(full.rows) <= _COSTLY_RIDGE:
            trial = climb(full, full(point), _COARSE)
        else:
            trial = full(climb(small, small(point), _COARSE).point)
            trial = climb(full, trial, [{"gamma": 2}])
        return full(trial.point, by_folds=len(methods) > 1)

    # The kernel is chosen with the first method, and then the method with that kernel.
    best = max((tuned({**point, **methods[0]}) for point in leaders), key=lambda t: t.score)
    for method in methods[1:]:
        point = {**best.point, **method}
        if len(full.rows) > _COSTLY_RIDGE:
            trial = full(point, best)
        else:
            trial = small(point)
            close = small(best.point, by_folds=True).score - noise(best.score, len(small.rows))
            if trial.score < close:
                continue
            trial = full(climb(small, trial, _COARSE).point, best)
        best = trial if trial.score > best.score else best
    best = climb(full, full(best.point), _FINE)
    others = [{name: 2.0} for name in axes.ladders if name not in ("gamma", "C")]
    moved = _sweep_given(full, climb(full, best, others))
    best = best if moved is best else climb(full, moved, _FINE)
    if ridge_waits and _ridge_is_affordable(full, screened[0], len(methods)):
        trial = full(climb(small, screened[0], _COARSE).point, best, by_folds=True)
        best = trial if trial.score > best.score else best
    return best


def _ridge_is_affordable(full: Trials, screened: Trial, others: int) -> bool:
    axes, size = full.axes, len(full.rows)
    if default_method(axes.data, axes.build(screened.params)._kernel(axes.data)) == "ridge":
        return True
    return others == 1 and size <= _LAST_RIDGE and 10 * size**2 <= full.resources.memory
