import csv
import io
import json
from dataclasses import dataclass

import numpy as np
import pytest

from anymargin.cli import main


@dataclass
class Result:
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def json(self):
        return json.loads(self.out)

    def column(self, name):
        return [row[name] for row in self.rows]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in a temporary folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *more])
        result = Result(*capsys.readouterr())
        assert stop.value.code == status, result.err
        return result

    return run


@pytest.fixture
def blobs(tmp_path):
    """Write a CSV file with a well separated cluster for each of some target cells."""

    def blobs(name, cells, header="class", size=12, seed=0):
        rng = np.random.default_rng(seed)
        lines, truth = [f"id,u,v,{header}"], []
        for row in range(size * len(cells)):
            k = row % len(cells)
            u, v = rng.normal([5 * k, 5 * (k % 2)], 0.3)
            lines.append(f"r{row},{u:.4f},{v:.4f},{cells[k]}")
            truth.append(cells[k])
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return truth

    return blobs
