import numpy as np
import pytest

AMINO_ACIDS = list("ARNDCQEGHILKMFPSTWYV")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYMARGIN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def protein():
    rng = np.random.default_rng(0)
    return lambda length: "".join(rng.choice(AMINO_ACIDS, length))


@pytest.fixture
def mutate(protein):
    rng = np.random.default_rng(1)

    def mutated(sequence, rate=0.3):
        """Substitutions, and now and then a deletion or an insertion."""
        sizes = rng.choice([0, 1, 4], len(sequence), p=[0.05, 0.9, 0.05])
        changed = rng.random(len(sequence)) < rate
        return "".join(
            protein(n) if c else a for a, c, n in zip(sequence, changed, sizes, strict=True)
        )

    return mutated


@pytest.fixture
def families(protein, mutate):
    """Eight families of five proteins each, family by family."""
    return [mutate(root, 0.2) for root in map(protein, range(70, 150, 10)) for _ in range(5)]
