import random
import shutil
import ssl
import subprocess

import pytest

from steps_py.core.errors import UserError
from steps_py.corpus.open_corpora.base import OpenCorpus, archive
from steps_py.corpus.open_corpora.catalogue import NamedCorpus
from tests.corpus.open_corpora.packing import packed

PATH = "/example.invalid/dev.tar.gz"
CONTENT = random.Random(0).randbytes(400_000)


@pytest.fixture
def named(server, tmp_path):
    server.files[PATH] = packed({"inner/a.wav": CONTENT})
    corpus = OpenCorpus("Toy", "CC0", {"dev": [archive("dev", f"https:/{PATH}")]}, None)
    return NamedCorpus(corpus, tmp_path / "downloads/toy", False)


def held(named):
    return {path.name: path.read_bytes() for path in named.folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_broken_download_is_resumed(named, server, takes_ranges):
    server.budget, server.takes_ranges = 250_000, True
    with pytest.raises(UserError, match="run again to resume"):
        named.fetch(["dev"])
    with pytest.raises(UserError, match="has not been fetched"):
        named.read(None)
    server.budget, server.takes_ranges = None, takes_ranges
    named.fetch(["dev"])
    assert int(server.requests[-1][2].removeprefix("bytes=").rstrip("-")) > 150_000
    assert held(named) == {"a.wav": CONTENT}


def test_a_part_of_another_version_is_not_resumed(named, server):
    server.budget = 250_000
    with pytest.raises(UserError):
        named.fetch(["dev"])
    server.budget, server.files[PATH] = None, packed({"inner/a.wav": CONTENT[::-1]})
    named.fetch(["dev"])
    assert held(named) == {"a.wav": CONTENT[::-1]}


def test_damage_is_found_and_stray_bytes_at_the_end_are_none(named, server):
    whole = server.files[PATH]
    server.files[PATH] = whole[:200_000] + bytes([whole[200_000] ^ 1]) + whole[200_001:]
    with pytest.raises(UserError, match=r"dev\.tar\.gz is damaged"):
        named.fetch(["dev"])
    server.files[PATH] = whole + b"stray bytes"
    named.fetch(["dev"])
    assert held(named) == {"a.wav": CONTENT}


def test_an_archive_cannot_write_outside_its_folder(named, server):
    server.files[PATH] = packed({"../../../escaped": b"x"})
    with pytest.raises(UserError, match="would be written outside"):
        named.fetch(["dev"])
    assert "escaped" not in held(named)


def test_size_and_licence_are_stated_and_a_full_disk_refused_before_any_download(
    named, server, capsys, monkeypatch
):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=500_000))
    with pytest.raises(UserError, match="is free"):
        named.fetch(["dev"])
    printed = capsys.readouterr().out
    assert "licence CC0" in printed and "GB in 1 file" in printed
    assert {method for method, *_ in server.requests} == {"HEAD"}


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_the_servers_certificate_is_checked(named, server, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subject = ["-subj", "/CN=loopback", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-keyout", key, "-out", certificate]
    subprocess.run([*make, *subject], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.get_request = lambda: (context.wrap_socket(server.socket.accept()[0], server_side=True), ("", 0))
    monkeypatch.setenv("CHIME5_MIRROR", server.url.replace("http:", "https:"))
    with pytest.raises(UserError, match="no trusted TLS connection"):
        named.fetch(["dev"])
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    named.fetch(["dev"])
    assert held(named) == {"a.wav": CONTENT}
