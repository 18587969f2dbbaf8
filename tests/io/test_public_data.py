"""The public data sets load as they are, with the sizes that their creators give."""

import pytest

from anymargin.io import read

WIPO, RCV1 = "text/wipo-alpha-d/", "text/rcv1-sample/"


@pytest.mark.parametrize(
    ("name", "options", "shape", "task", "nodes"),
    [
        ("uci/abalone-test.csv", {}, (1044, 8), "class", None),
        ("large/shuttle-test.csv.gz", {}, (14500, 9), "class", None),
        ("hmc/Enron_corr_test.arff.gz", {}, (660, 1001), "hierarchy", 56),
        ("hmc/ImCLEF07D_Test.arff.gz", {}, (1006, 80), "hierarchy", 46),
        ("hmc/eisen_GO.test.arff.gz", {}, (835, 79), "hierarchy", 3573),
        ("multilabel/yeast-test.arff.gz", {}, (917, 103), "labels", None),
        ("multilabel/bibtex-test.arff.gz", {}, (2515, 1836), "labels", None),
        ("regression/enb.arff", {"target": "Y*"}, (768, 8), "regression", None),
        ("enzymes/price149.tsv.gz", {}, (149, 1), "hierarchy", None),
        ("enzymes/scop40_test.fasta.gz", {}, (2695, 1), "hierarchy", None),
        (
            WIPO + "wipo-d-test.csv.gz",
            {"hierarchy": WIPO + "hierarchy.csv", "drop": "ipc6"},
            (358, 100),
            "hierarchy",
            187,
        ),
        (
            RCV1 + "rcv1_dev.hierar.jsonl.gz",
            {"hierarchy": RCV1 + "rcv1.taxonomy"},
            (2316, 1),
            "hierarchy",
            103,
        ),
        (
            "dissimilarity/protein-dissimilarity.csv",
            {"labels": "dissimilarity/protein-labels.csv"},
            (213, 213),
            "class",
            None,
        ),
    ],
)
def test_it_loads(data_dir, monkeypatch, name, options, shape, task, nodes):
    monkeypatch.chdir(data_dir)
    data = read(name, **options)
    assert (data.X.shape, len(data.y), data.task) == (shape, shape[0], task)
    assert (data.hierarchy and len(data.hierarchy)) == nodes
