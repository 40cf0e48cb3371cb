import threading
from http.client import HTTPConnection

import pytest

from tinygrad_edu.live import site


def test_a_download_with_another_hash_is_refused(tmp_path):
    (tmp_path / site.DOWNLOADS[0].file).write_bytes(b"something else")
    with pytest.raises(SystemExit, match="not the file that was pinned"):
        site.build(tmp_path / "page", tmp_path)
    assert not (tmp_path / "page").exists()


def test_only_the_folder_is_served_and_only_to_this_machine(tmp_path):
    (tmp_path / "page").mkdir()
    for path in tmp_path / "outside", tmp_path / "page" / "inside":
        path.touch()
    with site.server(tmp_path / "page", 0) as server:
        assert server.server_address[0] == "127.0.0.1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for path, status in ("/inside", 200), ("/../outside", 404), ("/%2e%2e/outside", 404):
            connection = HTTPConnection("127.0.0.1", server.server_port)
            connection.request("GET", path)
            assert connection.getresponse().status == status
            connection.close()
        server.shutdown()


def test_without_npm_the_need_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="needs npm"):
        site.build(tmp_path / "page", tmp_path)
