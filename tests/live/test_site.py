import pytest

from tinygrad_edu.live import site


def test_a_download_with_another_hash_is_refused(tmp_path):
    (tmp_path / site.DOWNLOADS[0].file).write_bytes(b"something else")
    with pytest.raises(SystemExit, match="not the file that was pinned"):
        site.build(tmp_path / "page", tmp_path)
    assert not (tmp_path / "page").exists()


def test_without_npm_the_need_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="needs npm"):
        site.build(tmp_path / "page", tmp_path)
