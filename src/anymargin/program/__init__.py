"""The general program: minimise `R(w) + C L(g - Gw)` over a convex set."""

from anymargin.program.games import GameResult, solve_game
from anymargin.program.losses import (
    Absolute,
    EpsilonInsensitive,
    Hinge,
    Huber,
    Loss,
    Overshoot,
    Piece,
    Pinball,
    Squared,
)
from anymargin.program.payoffs import FeaturesTimesLabels, KernelProduct
from anymargin.program.program import Program, Result
from anymargin.program.regularizers import L1, L2, ElasticNet, LinearCost, Penalty, Regularizer

__all__ = [
    "L1",
    "L2",
    "Absolute",
    "ElasticNet",
    "EpsilonInsensitive",
    "FeaturesTimesLabels",
    "GameResult",
    "Hinge",
    "Huber",
    "KernelProduct",
    "LinearCost",
    "Loss",
    "Overshoot",
    "Penalty",
    "Piece",
    "Pinball",
    "Program",
    "Regularizer",
    "Result",
    "Squared",
    "solve_game",
]
