import hashlib
import io
import json
import pickle
import zipfile

import numpy as np
import pytest
import scipy.sparse as sp

from anymargin import load, save
from anymargin._runtime.points import Views
from anymargin.io import model_file
from anymargin.io.model_file import ModelFileError
from anymargin.io.storage import archive


@pytest.fixture
def path(tmp_path):
    save(Views({"weights": np.arange(4.0), "label": "cat"}), tmp_path / "model.amm")
    return tmp_path / "model.amm"


def rewrite(path, name, edit, *, sign=False):
    """Change one member, as a zip tool would; with `sign`, put its checksum right as well."""
    with zipfile.ZipFile(path) as old:
        members = {member: old.read(member) for member in old.namelist()}
    members[name] = edit(members.get(name))
    if sign:
        manifest = json.loads(members["manifest.json"])
        manifest["sha256"][name] = hashlib.sha256(members[name]).hexdigest()
        members["manifest.json"] = json.dumps(manifest).encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for member, content in members.items():
            if content is not None:
                new.writestr(member, content)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_the_file_is_plain_json_and_npy_and_always_the_same(path):
    first = path.read_bytes()
    with zipfile.ZipFile(path) as members:
        assert json.loads(members.read("manifest.json"))["format_version"] >= 1
        assert np.load(members.open("arrays/0.npy")).tolist() == [0, 1, 2, 3]
    save(load(path), path)
    assert path.read_bytes() == first


def test_every_truncation_is_refused(path):
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(ModelFileError, match="truncated" if size >= 4 else "model.amm"):
            load(path)


def test_no_changed_byte_changes_the_model(path):
    whole, refused = path.read_bytes(), 0
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x15]) + whole[place + 1 :])
        try:
            blocks = load(path).blocks
        except ModelFileError:
            refused += 1
        else:
            assert (blocks["weights"].tolist(), blocks["label"]) == ([0, 1, 2, 3], "cat")
    assert refused > len(whole) / 2


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("model.json", lambda text: text.replace(b"cat", b"dog"), "checksum of model.json"),
        ("arrays/0.npy", lambda _: npy(np.ones(4)), "checksum of arrays/0.npy"),
        ("arrays/0.npy", lambda _: None, "members are not those"),
        ("notes.txt", lambda _: b"hello", "members are not those"),
        ("manifest.json", lambda _: None, "lacks manifest.json"),
        ("manifest.json", lambda _: b"[]", "not an anymargin model"),
        ("manifest.json", lambda text: text.replace(b'n": 1', b'n": 999'), "newer.*Upgrade"),
    ],
)
def test_an_altered_file_is_refused(path, name, edit, message):
    rewrite(path, name, edit)
    with pytest.raises(ModelFileError, match=f"model.amm.*{message}"):
        load(path)


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("model.json", lambda text: text.replace(b"Views", b"pathlib.Path"), "does not have"),
        ("model.json", lambda text: text.replace(b'"blocks"', b'"__class__"'), "private"),
        ("model.json", lambda text: text.replace(b'"dict"', b'"table"'), "unknown type"),
        ("model.json", lambda text: text.replace(b'"array":0', b'"array":7'), "malformed"),
        ("model.json", lambda _: b'{"model": {"ref": 0}, "objects": [{"ref": 0}]}', "malformed"),
        ("model.json", lambda _: b'{"model": 1, "objects": []}', "no model"),
        ("arrays/0.npy", lambda _: npy(np.array([None])), "header does not fit"),
        ("arrays/0.npy", lambda data: data.replace(b"(4,), }    ", b"(40000,), }"), "not fit"),
    ],
)
def test_right_checksums_admit_nothing_foreign(path, name, edit, message):
    rewrite(path, name, edit, sign=True)
    with pytest.raises(ModelFileError, match=message):
        load(path)


def test_sparse_indices_are_checked(path):
    save(Views({"rows": sp.csr_array(np.eye(2))}), path)
    rewrite(path, "arrays/1.npy", lambda _: npy(np.array([0, 9], np.int32)), sign=True)
    with pytest.raises(ModelFileError, match="malformed"):
        load(path)


def test_the_unpacked_size_is_limited_and_save_keeps_within_the_limit(path, monkeypatch):
    monkeypatch.setattr(archive, "COMPRESSED_BYTES", 100_000)
    save(Views({str(block): np.zeros(10_000) for block in range(5)}), path)
    assert len(load(path).blocks) == 5
    rewrite(path, "model.json", lambda text: text)
    with pytest.raises(ModelFileError, match="unpacks to more than"):
        load(path)


def test_foreign_files_are_named_as_such(path):
    np.savez(path.with_suffix(".npz"), a=[1])
    for content, message in [
        (b"", "empty"),
        (b"x,y\n1,2\n", "not an anymargin model"),
        (pickle.dumps([1]), "may be a pickle"),
        (path.with_suffix(".npz").read_bytes(), "zip of something else"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ModelFileError, match=message):
            load(path)


def test_older_formats_are_migrated_step_by_step(path, monkeypatch):
    def add(value):
        return lambda document: document["objects"][0]["state"].setdefault("log", []).append(value)

    now = model_file.FORMAT_VERSION
    assert sorted(model_file.MIGRATIONS) == list(range(1, now))
    monkeypatch.setattr(model_file, "FORMAT_VERSION", now + 2)
    monkeypatch.setattr(model_file, "MIGRATIONS", {now: add("first"), now + 1: add("second")})
    assert load(path).log == ["first", "second"]
