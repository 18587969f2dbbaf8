import errno
import os
import subprocess
import sys

import numpy as np
import pytest

from anymargin import save
from anymargin._runtime.points import Views
from anymargin.io.atomic import check_writable, replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and limits")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model.amm").write_bytes(b"earlier")
    return tmp_path / "model.amm"


@posix
def test_a_full_disk_leaves_the_earlier_file_and_nothing_else(path):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    model = Views({"weights": np.random.default_rng(0).normal(size=500_000)})
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"model\.amm'") as caught:
            save(model, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert path.read_bytes() == b"earlier"
    assert list(path.parent.iterdir()) == [path]


def test_a_kill_while_writing_leaves_the_earlier_file(path):
    script = (
        "import sys; from anymargin.io.atomic import replacing\n"
        "with replacing(sys.argv[1]) as file:\n"
        "    file.write(b'half'); file.flush(); print('writing', flush=True); input()"
    )
    command = [sys.executable, "-c", script, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"writing"
        process.kill()
    assert path.read_bytes() == b"earlier"


def test_an_interrupt_leaves_no_draft(path):
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert list(path.parent.iterdir()) == [path]


@posix
def test_links_permissions_and_pipes_are_kept(path):
    link, pipe = path.with_name("latest.amm"), path.with_name("pipe")
    link.symlink_to(path)
    path.chmod(0o640)
    with replacing(link, "w", encoding="utf-8") as file:
        file.write("new")
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)

    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as file:
            file.write(b"through")
        assert reader.read() == b"through"


def test_unwritable_targets_are_found_beforehand(path):
    os.link(path, path.with_name("alias"))
    for target, message in [
        (path.parent, "is a folder"),
        (f"{path.parent}/new/", "names a folder"),
        (path.parent / "absent" / "model.amm", "no folder"),
        (path.with_name("x" * 300), "too long"),
        (path.with_name("alias"), "is an input file"),
    ]:
        with pytest.raises(ValueError, match=message):
            check_writable(target, inputs=["-", path])
    check_writable(path)
    assert path.read_bytes() == b"earlier"
    assert len(list(path.parent.iterdir())) == 2
