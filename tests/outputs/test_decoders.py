"""Every decoder against enumeration, comparing scores since ties occur."""

from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given
from hypothesis import strategies as st

from anymargin import Hierarchy
from anymargin.outputs.path_labels import PathForm
from anymargin.outputs.paths import Paths
from anymargin.outputs.set_labels import SetForm
from anymargin.outputs.sets import Sets
from anymargin.outputs.subsets import affine_loss, best_subsets, best_unit_subsets

seeds = st.integers(0, 10**6).map(np.random.default_rng)


@st.composite
def hierarchies(draw, most_parents=1):
    parents = {
        node: draw(st.lists(st.integers(0, node - 1), max_size=most_parents)) if node else []
        for node in range(draw(st.integers(2, 7)))
    }
    return Hierarchy.from_parents(parents, root=None)


def is_closed(row, tree):
    return all(row[p] for v in np.flatnonzero(row) for p in tree.parents[v])


def closed_sets(tree):
    return np.array([u for u in product((0.0, 1.0), repeat=len(tree)) if is_closed(u, tree)])


def gains_for(rng, width):
    """Real gains, and whole ones with ties and zeros."""
    return np.vstack([rng.normal(size=(4, width)), rng.integers(-2, 3, (4, width))])


def subtree_loss(truth, u, tree):
    sizes = tree.closure.toarray().sum(axis=0)
    wrong = truth != u
    return sum(
        sizes[v] for v in np.flatnonzero(wrong) if not wrong[list(tree.parents[v])].any()
    ) / len(tree)


def form_of(rows, tree):
    return PathForm([{tree.nodes[v] for v in np.flatnonzero(row)} for row in rows], tree, None)


@given(hierarchies(), seeds)
def test_best_closed_set(tree, rng):
    gains = gains_for(rng, len(tree))
    chosen = best_subsets(gains, tree.links)
    assert all(is_closed(row, tree) for row in chosen)
    assert np.allclose((gains * chosen).sum(1), (gains @ closed_sets(tree).T).max(1))


@given(hierarchies(), seeds)
def test_best_closed_set_other_than_a_given_one(tree, rng):
    gains, sets = gains_for(rng, len(tree)), closed_sets(tree)
    for avoid in (best_subsets(gains, tree.links), rng.choice(sets, len(gains)) > 0):
        chosen = best_subsets(gains, tree.links, other_than=avoid)
        others = (avoid[:, None] != sets).any(axis=2)
        assert (chosen != avoid).any(axis=1).all()
        assert all(is_closed(row, tree) for row in chosen)
        best = np.where(others, gains @ sets.T, -np.inf).max(1)
        assert np.allclose((gains * chosen).sum(1), best)


@given(st.one_of(hierarchies(), hierarchies(0)), seeds)
def test_best_unit_set(tree, rng):
    gains, squares = gains_for(rng, len(tree)), rng.uniform(0.2, 4, len(tree))
    sets = closed_sets(tree)[1:]
    chosen = best_unit_subsets(gains, squares, tree.links)
    found = (gains * chosen).sum(1) / np.sqrt(np.maximum(chosen @ squares, 1e-99))
    assert all(is_closed(row, tree) for row in chosen)
    assert np.allclose(found, np.maximum((gains @ sets.T / np.sqrt(sets @ squares)).max(1), 0))


@given(hierarchies(3), seeds, st.sampled_from(["centered", "plus_minus", "unit"]))
def test_sets_in_a_dag_are_closed(dag, rng, coding):
    sets = closed_sets(dag)[1:]
    output = Sets(form_of(sets, dag), np.ones(len(sets)), coding, "threshold", "unit")
    predicted = output.predict(rng.normal(size=(8, output.width))).toarray()
    assert all(is_closed(row, dag) and row.any() for row in predicted)


@given(hierarchies())
def test_affine_losses_equal_their_definitions(tree):
    sets = closed_sets(tree)[:24]
    definitions = {"symmetric_difference": lambda t, u, _: (t != u).sum(), "subtree": subtree_loss}
    for name, definition in definitions.items():
        constant, slopes = affine_loss(name, sets, tree.links, tree.closure)
        expected = [[definition(t, u, tree) for u in sets] for t in sets]
        assert np.allclose(constant[:, None] + slopes @ sets.T, expected)


def test_subtree_loss_refuses_a_dag():
    dag = Hierarchy.from_edges([("a", "c"), ("b", "c")])
    with pytest.raises(ValueError, match="needs a tree"):
        affine_loss("subtree", np.ones((1, 3)), dag.links, dag.closure)


@given(
    hierarchies(),
    seeds,
    st.sampled_from(["zero_one", "symmetric_difference", "subtree", "distance"]),
)
def test_worst_rival_of_a_set(tree, rng, loss):
    sets = closed_sets(tree)
    truth = rng.choice(sets[1:], 4)
    output = Sets(form_of(truth, tree), np.ones(4), "centered", "threshold", "contrast", 1.5)
    F, w = rng.normal(size=(4, len(tree))), 1.5 ** (tree.depths - 1)
    definition = {
        "zero_one": lambda t, u: 1.0 if (t != u).any() else -np.inf,
        "symmetric_difference": lambda t, u: (t != u).sum(),
        "subtree": lambda t, u: subtree_loss(t, u, tree),
        "distance": lambda t, u: ((w * (t - u)) ** 2).sum(),
    }[loss]
    worst, *_ = output.rivals(loss)(np.arange(4), F, np.zeros(4))
    pairs = zip(truth, F, strict=True)
    assert np.allclose(
        worst, [max(definition(t, u) + (u - t) * w @ f for u in sets) for t, f in pairs]
    )


@given(hierarchies(2), seeds, st.sampled_from([0.5, 1, 2, 10]))
def test_one_path(dag, rng, gamma):
    output = Paths(PathForm(dag.nodes, dag, None), gamma, None, np.ones(len(dag)))
    psi = dag.closure.toarray() * float(gamma) ** (dag.depths - 1)
    psi /= np.linalg.norm(psi, axis=1, keepdims=True)
    F = rng.normal(size=(5, len(dag)))
    scores = F @ psi.T
    assert np.allclose(output.scores(F), scores)
    assert np.allclose(scores[np.arange(5), output.ends[output.predict(F)]], scores.max(1))
    through = np.where(dag.closure.toarray().T > 0, scores[:, None], -np.inf).max(axis=2)
    assert np.allclose(output.node_scores(scores), through)


@given(hierarchies(), st.sampled_from(["symmetric_difference", "subtree"]))
def test_losses_between_paths(tree, loss):
    output, paths = (
        Paths(PathForm(tree.nodes, tree, None), 1, None, np.ones(len(tree))),
        tree.closure.toarray(),
    )
    expected = [
        [subtree_loss(t, u, tree) if loss == "subtree" else (t != u).sum() for u in paths]
        for t in paths
    ]
    table, others = output.loss_table(loss, np.arange(len(tree))), ~np.eye(len(tree), dtype=bool)
    assert np.allclose(table[others], np.array(expected)[others])
    assert np.isnan(table.diagonal()).all()


@given(
    seeds,
    st.sampled_from(["centered", "plus_minus", "unit"]),
    st.sampled_from(["threshold", "known"]),
)
def test_label_sets(rng, coding, decoder):
    Y = np.vstack([rng.integers(0, 2, (6, 4)), np.zeros(4, int)])
    assume(Y.any(axis=0).all())
    output = Sets(SetForm(sp.csr_array(Y)), np.ones(7), coding, decoder, "plain")
    F = rng.normal(size=(6, 7)) @ output.targets(np.arange(7)).toarray()
    f = output.embed(F)

    def score(u):
        if coding == "unit":
            return f @ u.T / np.sqrt(np.maximum(u.sum(1), 1))
        psi = 2 * u - 1 if coding == "plus_minus" else u - Y.mean(0)
        return f @ psi.T - 0.5 * (psi**2).sum(1)

    options = Y if decoder == "known" else np.array(list(product((0, 1), repeat=4)))
    assert np.allclose(score(output.predict(F).toarray()).diagonal(), score(options).max(1))
