"""What the estimators of discrete outputs add: rankings, probabilities and abstention."""

from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from anymargin._runtime.checks import positive, whole
from anymargin._runtime.points import object_array
from anymargin._runtime.types import Array
from anymargin.estimators.answers import Answers, choice_answers, join_explanations, set_answers
from anymargin.estimators.base import Estimator
from anymargin.estimators.calibration import ChoiceCalibrator, SetCalibrator
from anymargin.methods.base import Problem
from anymargin.outputs.choices import top_columns
from anymargin.outputs.sets import Sets


def calibrated(estimator: Any) -> bool:
    """For `available_if`: raises unless the estimator has, or will have, probabilities."""
    if not getattr(estimator, "calibrator_", estimator.calibrate):
        raise AttributeError("Probabilities need a fit with calibrate=True.")
    return True


class DiscreteEstimator(Estimator):
    """The output is one of some options, or a set."""

    output_: Any

    def _calibrate(self, problem: Problem, held_out: tuple[Array, Array] | None) -> None:
        output, sets = self.output_, isinstance(self.output_, Sets)
        self.calibrator_: Any = None
        if self.calibrate:
            self.calibrator_ = SetCalibrator(output.frequency) if sets else ChoiceCalibrator()
        if held_out is None:
            return
        scores = output.scores(held_out[0])
        rows, weights = problem.rows[held_out[1]], problem.weights[held_out[1]]
        if sets:
            self.calibrator_.fit(scores, output.members(rows), weights, output.links)
        else:
            self.calibrator_.fit(scores, output.right(rows), weights)

    def _calibrated(self, scores: Array) -> Array:
        """Probabilities of the options, or of a set's labels; the scores if there are none."""
        if self.calibrator_ is None:
            return scores
        if isinstance(self.output_, Sets):
            return self.calibrator_(scores, self.output_.links)
        return self.calibrator_(scores)

    def _ranked(self, F: Array) -> Array:
        return self._calibrated(self.output_.scores(F))

    def _decode(self, F: Array) -> Any:
        if isinstance(self.output_, Sets) and self.calibrator_ is not None:
            return self.output_.decode(self._ranked(F) - self.calibrator_.threshold)
        return self.output_.predict(F)

    @available_if(calibrated)
    def predict_proba(self, X: Any) -> Array:
        """Probabilities, in the columns of `decision_function`; one for each of two classes."""
        return self._each(X, self._ranked)

    def predict_top(self, X: Any, k: int = 3) -> tuple[Array, Array]:
        """The k best outputs, or for sets the k best labels, and their scores.

        Both have shape (n, k), best first, or fewer columns if there are not k to choose from.
        Scores are probabilities if the model is calibrated.
        """
        picks, values = [], []
        for _, F in self._blocks(X):
            scores = self.output_.scores(F)
            ranked = self._calibrated(scores)
            order = ranked if isinstance(self.output_, Sets) else scores
            picks.append(top_columns(order, min(whole(k, "k"), ranked.shape[1])))
            values.append(np.take_along_axis(ranked, picks[-1], 1))
        columns = np.vstack(picks)
        if isinstance(self.output_, Sets):
            labels = object_array(map(self.output_.form.label, columns.ravel().tolist()))
            return labels.reshape(columns.shape), np.vstack(values)
        return self.output_.labels[columns], np.vstack(values)

    @available_if(calibrated)
    def predict_confident(self, X: Any, min_confidence: float = 0.9) -> Array:
        """As much of each prediction as has at least that probability; None if nothing has.

        A path stops at its deepest node that is that sure, and a set keeps only such labels.
        """
        return self.answers(X, min_confidence=min_confidence).labels[:, 0]

    def answers(
        self, X: Any, top: int = 1, min_confidence: float | None = None, explain: int = 0
    ) -> Answers:
        """Predictions, `top - 1` runners-up, confidence, status and `explain` training rows."""
        check_is_fitted(self)
        whole(top, "top")
        if min_confidence is not None:
            if self.calibrator_ is None:
                raise ValueError("min_confidence needs a model fitted with calibrate=True.")
            if positive(min_confidence, "min_confidence", zero=True) > 1:
                raise ValueError(f"min_confidence is a probability, not {min_confidence!r}.")
        parts, evidence = [], []
        for block, F in self._blocks(X):
            parts.append(self._answers(F, top, min_confidence))
            if explain:
                evidence.append(self._explain(block, F, whole(explain, "explain")))
        labels, confidence, status = (np.concatenate(part) for part in zip(*parts, strict=True))
        missing = ((0, 0), (0, top - labels.shape[1]))
        return Answers(
            np.hstack([labels, np.full((len(labels), missing[1][1]), None)]),
            np.pad(confidence, missing, constant_values=np.nan),
            status,
            join_explanations(evidence) if explain else None,
        )

    def _answers(self, F: Array, top: int, least: float | None) -> tuple[Array, Array, Array]:
        output, sure = self.output_, self.calibrator_ is not None
        if isinstance(output, Sets):
            found = set_answers(output, self._decode(F), self._ranked(F), sure, top, least)
        else:
            scores = output.scores(F)
            p = self._calibrated(scores) if sure else None
            found = choice_answers(output, scores, p, min(top, scores.shape[1]), least)
        blank = ~F.any(axis=1)
        found[2][blank] = "no evidence"
        if least is not None or not isinstance(output, Sets):
            found[0][blank] = None
        return found
