from datetime import timedelta

import pytest
from django.db.models import F
from django.test import RequestFactory
from rest_framework.test import APIClient

from coverslip.accounts import throttling
from coverslip.accounts.addresses import client_network
from coverslip.accounts.models import Guess
from tests.conftest import Client
from tests.platform.signing_in import PASSWORD, join, sign_in, with_password


@pytest.fixture
def name(lab, settings, monkeypatch):
    """Of a user with a password, under limits that are soon reached."""
    settings.SIGN_IN_RATE = (3, 60)
    monkeypatch.setattr(throttling, "AT_ACCOUNT_FROM_ONE_PLACE", 4)
    monkeypatch.setattr(throttling, "AT_ACCOUNT_FROM_ANYWHERE", 10)
    return with_password(lab.owner.user).name


def guesses(times, name, browser=None, **extra):
    return [sign_in(name, "a guess", browser, **extra).status_code for _ in range(times)]


def a_minute_passes():
    Guess.objects.update(expires_at=F("expires_at") - timedelta(minutes=1))


def test_by_default_an_address_has_thirty_guesses_a_minute(lab):
    assert guesses(31, "breast owner") == [400] * 30 + [429]
    refusal = sign_in("someone else", "a guess")
    assert refusal.json()["detail"] == "Too many wrong tries. Try again in a minute."
    assert 0 < int(refusal["Retry-After"]) <= 60
    a_minute_passes()
    assert guesses(1, "breast owner") == [400]


def test_right_passwords_do_not_count(name):
    assert {sign_in(name, PASSWORD).status_code for _ in range(12)} == {200}


def test_one_address_cannot_close_an_account_to_others(name):
    assert guesses(5, name) == [400] * 3 + [429] * 2
    a_minute_passes()
    assert guesses(12, name.upper()) == [400] + [429] * 11
    assert sign_in(name, PASSWORD).status_code == 429
    assert sign_in(name, PASSWORD, REMOTE_ADDR="192.0.2.1").status_code == 200


@pytest.mark.parametrize("exists", [True, False])
def test_many_addresses_share_an_accounts_limit(name, exists):
    target = name if exists else "nobody"
    codes = [guesses(1, target, REMOTE_ADDR=f"192.0.2.{n}")[0] for n in range(11)]
    assert codes == [400] * 10 + [429]


def test_a_browser_that_has_signed_in_before_is_held_only_to_its_own_guesses(lab, name):
    colleague = with_password(lab.member("viewer").user).name
    browser = APIClient(HTTP_HOST="localhost")
    sign_in(name, PASSWORD, browser)
    browser.delete("/api/session/")
    guesses(3, name)
    for n in range(7):
        guesses(1, name, REMOTE_ADDR=f"192.0.2.{n}")
    assert sign_in(name, PASSWORD, REMOTE_ADDR="192.0.2.99").status_code == 429
    assert sign_in(colleague, PASSWORD, browser).status_code == 429
    assert sign_in(name, PASSWORD, browser).status_code == 200
    assert guesses(5, name, browser) == [400] * 4 + [429]


def test_guesses_at_links_and_at_the_current_password_are_limited_too(lab, name):
    visitor, inside = APIClient(HTTP_HOST="localhost"), Client(lab.owner.user)
    assert [join(visitor, "#wrong").status_code for _ in range(4)] == [404] * 3 + [429]
    change = {"current": "a guess", "new": PASSWORD}
    assert [inside.call("PUT", "password/", change).status_code for _ in range(5)][3:] == [400, 429]


@pytest.mark.parametrize(
    ("proxies", "forwarded", "counted_as"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "192.0.2.1", "192.0.2.1"),
        (1, "192.0.2.66, 192.0.2.1", "192.0.2.1"),
        (2, "192.0.2.66, 192.0.2.1, 10.0.0.1", "192.0.2.1"),
        (1, "", "127.0.0.1"),
        (1, "192.0.2.66, unknown", "127.0.0.1"),
        (1, "::ffff:192.0.2.1", "192.0.2.1"),
        (1, "2001:db8::1:2:3:4", "2001:db8::/64"),
    ],
)
def test_only_our_own_proxies_are_believed(settings, proxies, forwarded, counted_as):
    settings.PROXIES = proxies
    request = RequestFactory().get("/", headers={"X-Forwarded-For": forwarded})
    assert client_network(request) == counted_as
