"""The real server with an https address, sent the headers that a TLS proxy adds."""

import runpy
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import httpx
import pytest

from coverslip.errors import BadInput
from devtools.server import Server

HOST = "slides.example.org"
SETTINGS = {"COVERSLIP_URL": f"https://{HOST}", "COVERSLIP_SIGN_IN_RATE": "2/hour"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("proxied") / "data", ["--no-workers"], **SETTINGS) as one:
        yield one


def proxied(server, address):
    headers = {"Host": HOST, "X-Forwarded-Proto": "https", "X-Forwarded-For": address}
    return httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60)


def guess(server, address):
    with proxied(server, address) as client:
        return client.post("/api/session/", json={"name": "x", "password": "y"}).status_code


def test_the_deployment_checks_pass(server):
    done = server.run("django", "check", "--deploy", "--fail-level", "WARNING")
    assert done.stdout == "System check identified no issues (1 silenced).\n", done.stderr


def test_browsers_are_held_to_tls_and_loopback_is_still_answered(server):
    for path in ("/healthz", "/api/session/", "/"):
        assert httpx.get(server.url + path, trust_env=False).status_code == 200
    with proxied(server, "192.0.2.1") as client:
        door = client.get("/api/session/")
        assert "max-age=31536000" in door.headers["Strict-Transport-Security"]
        assert "Secure" in door.headers["Set-Cookie"]
        csrf = door.cookies["coverslip_csrf"]
        joined = client.post(
            "/api/join/",
            json={
                "secret": server.log.read_text().partition("#")[2].split()[0],
                "name": "administrator",
                "password": "a long enough password",
            },
            headers={
                "Origin": f"https://{HOST}",
                "Cookie": f"coverslip_csrf={csrf}",
                "X-CSRFToken": csrf,
            },
        )
    assert joined.status_code == 200
    assert ["Secure" in each for each in joined.headers.get_list("Set-Cookie")] == [True] * 3


def test_guesses_gain_nothing_by_coming_at_once_or_under_forged_addresses(server):
    with ThreadPoolExecutor(8) as pool:
        codes = list(pool.map(guess, [server] * 8, [f"10.0.0.{n}, 192.0.2.2" for n in range(8)]))
    # Guesses that race for the last places may all be refused, which leaves those free.
    codes += [guess(server, "192.0.2.2") for _ in range(3)]
    assert sorted(codes) == [400] * 2 + [429] * 9
    assert guess(server, "192.0.2.3") == 400


@pytest.mark.parametrize(
    ("name", "value", "named"),
    [
        ("SIGN_IN_RATE", "often", "SIGN_IN_RATE"),
        ("PROXIES", "-1", "PROXIES"),
        ("OIDC_ADMITS", "all", "OIDC_ADMITS"),
        ("OIDC_ISSUER", "http://localhost.example.org", "OIDC_ISSUER"),
        ("OIDC_ISSUER", "https://id.example.org", "OIDC_CLIENT_ID"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value, named):
    monkeypatch.setenv(f"COVERSLIP_{name}", value)
    with pytest.raises(BadInput, match=f"COVERSLIP_{named} must be"):
        runpy.run_path(find_spec("coverslip.settings").origin)
