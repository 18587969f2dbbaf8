"""Past a stated limit, a file is refused before it can use up the memory."""

import gzip
import tracemalloc
import zipfile

import pytest

from anymargin.io import DataError, problems, read, read_hierarchy


def refused_in_little_memory(words, function, *arguments, **options):
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match=words):
            function(*arguments, **options)
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()


def test_line_length(write):
    path = write("a.csv", b"x,class\n" + b"1" * (problems.MAX_LINE + 1))
    refused_in_little_memory("line 2: longer than the limit", read, path)


def test_columns(write):
    path = write("a.csv", b"1," * 5_000_000 + b"\n")
    refused_in_little_memory("line 1: has more than the limit", read, path)


def test_feature_index(write):
    refused_in_little_memory("line 1: feature index", read, write("a.svm", "1 99999999999:1\n"))


def test_depth(write):
    chain = write("tree.csv", "".join(f"n{i},n{i + 1}\n" for i in range(1000)))
    refused_in_little_memory("levels deep", read_hierarchy, chain)
    path = write("a.csv", "x,class\n1,a/b\n2," + "a/" * 100_000 + "a\n")
    refused_in_little_memory(r"a\.csv.*levels deep", read, path)


def test_unpacked_size(write, tmp_path):
    megabyte = b"1,1\n" * 250_000
    refused_in_little_memory("unpack it first", read, write("a.gz", gzip.compress(megabyte) * 3000))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=4) as packed:
        for number in range(130):
            packed.writestr(f"class/{number}", megabyte)
    refused_in_little_memory("unpack it first", read, tmp_path / "a.zip")
