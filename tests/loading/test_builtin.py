import functools
import hashlib
import http.server
import ipaddress
import ssl
import threading
from dataclasses import replace
from datetime import datetime

import pytest

from recoexp.errors import DataError
from recoexp.loading.builtin import DOWNLOADS, Download
from tests.loading.conftest import load_entry, shown, triples
from tests.loading.test_long import zipped

# Made up, in the form of the published files.
ML_1M = {
    "ml-1m/ratings.dat": "1::5::4::978300760\n2::5::3::978300761\n3::6::1::978300762\n",
    "ml-1m/users.dat": "1::F::1::10::00001\n2::M::56::2::00002\n3::M::25::2::00003\n",
    "ml-1m/movies.dat": "5::One: A Film (1995)::War|Drama\n6::Two, The (1980)::Drama\n",
}


def sides(dataset):
    known = dataset.ratings.covariates
    return [[column.name for column in side] for side in (known.users, known.items, known.rows)]


def test_the_packaged_sets_have_their_published_sizes_and_covariates(tmp_path):
    lectures, films = (load_entry(name, tmp_path) for name in ("insteval", "movielens-small"))
    assert (len(lectures.ratings), lectures.ratings.shape) == (73_421, (2_972, 1_128))
    assert sides(lectures) == [["studage"], ["dept"], ["lectage", "service"]]
    assert (len(films.ratings), films.ratings.shape) == (100_004, (671, 9_066))
    assert sides(films) == [[], ["year", "genres"], []]


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves ml-1m on loopback in place of its publisher."""
    archive = tmp_path / "ml-1m.zip"
    archive.write_bytes(zipped(ML_1M))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        checksum = f"md5:{hashlib.md5(archive.read_bytes()).hexdigest()}"
        url = f"http://127.0.0.1:{server.server_port}/ml-1m.zip"
        monkeypatch.setitem(DOWNLOADS, "ml-1m", Download(url, checksum))
        monkeypatch.setenv("RECOEXP_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def stop(server):
    server.shutdown()
    server.server_close()


def test_a_download_is_read_from_the_cache_afterwards(server, tmp_path):
    first = load_entry("ml-1m", tmp_path)
    stop(server)
    assert load_entry("ml-1m", tmp_path).checksum == first.checksum
    assert triples(first) == {("1", "5"): 4, ("2", "5"): 3, ("3", "6"): 1}
    known = first.ratings.covariates
    assert shown(known.items) == {"year": [1995, 1980], "genres": ["War|Drama", "Drama"]}
    assert shown(known.users)["occupation"] == ["10", "2", "2"]


def test_a_download_with_another_checksum_is_discarded(server, tmp_path):
    (tmp_path / "ml-1m.zip").write_bytes(zipped(ML_1M | {"ml-1m/README": "changed"}))
    with pytest.raises(DataError, match="checksum"):
        load_entry("ml-1m", tmp_path)
    assert list((tmp_path / "cache").iterdir()) == []


def test_without_a_network_the_message_s_advice_works(server, tmp_path):
    stop(server)
    with pytest.raises(DataError) as caught:
        load_entry("ml-1m", tmp_path)
    place = tmp_path / "cache" / "ml-1m.zip"
    assert f"Download {DOWNLOADS['ml-1m'].url} yourself and save it as {place}" in str(caught.value)
    local = load_entry({"builtin": "ml-1m", "path": "ml-1m.zip"}, tmp_path)
    (tmp_path / "ml-1m.zip").rename(place)
    assert load_entry("ml-1m", tmp_path).checksum == local.checksum


def test_a_failed_download_names_the_server_s_answer_or_its_absence(server, tmp_path):
    (tmp_path / "ml-1m.zip").unlink()
    with pytest.raises(DataError, match="the server answered 404"):
        load_entry("ml-1m", tmp_path)
    stop(server)
    with pytest.raises(DataError, match="refused"):
        load_entry("ml-1m", tmp_path)


def lapsed_certificate(path):
    """Write a key and a certificate for 127.0.0.1 that ran out in 2021."""
    x509 = pytest.importorskip("cryptography.x509")
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2021, 1, 1)
    )
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    builder = builder.add_extension(x509.SubjectAlternativeName([address]), critical=False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret)


def test_a_lapsed_certificate_is_named_as_the_cause(server, tmp_path, monkeypatch):
    lapsed_certificate(tmp_path / "server.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    accept = server.get_request

    def accept_with_tls():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    monkeypatch.setattr(server, "get_request", accept_with_tls)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "server.pem"))
    plain = DOWNLOADS["ml-1m"]
    monkeypatch.setitem(DOWNLOADS, "ml-1m", replace(plain, url=plain.url.replace("http", "https")))
    with pytest.raises(DataError, match=r"certificate has expired.*yourself"):
        load_entry("ml-1m", tmp_path)


def test_a_local_copy_that_lacks_a_file_is_refused(tmp_path):
    with pytest.raises(DataError, match=r"u\.data is not there"):
        load_entry({"builtin": "ml-100k", "path": "."}, tmp_path)
