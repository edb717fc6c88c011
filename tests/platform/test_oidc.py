"""The rules for identities. tests/browser/test_single_sign_on.py has the real provider."""

import pytest
from allauth.socialaccount.models import SocialAccount

from coverslip.accounts import operations as accounts
from coverslip.errors import Conflict
from coverslip.oidc import operations


@pytest.fixture
def identity(lab, settings):
    settings.OIDC_ISSUER = "https://id.example"
    settings.OIDC_ADMITS = "anyone"
    return lambda uid, **claims: SocialAccount(
        provider=settings.OIDC_ISSUER, uid=uid, extra_data={"userinfo": claims}
    )


@pytest.mark.parametrize(
    ("claims", "name"),
    [
        ({"name": "BREAST OWNER"}, "BREAST OWNER 2"),
        ({"name": "Reader, Émile (Pathology)"}, "Reader Émile Pathology"),
        ({"name": "(command line)"}, "command line"),
        ({"name": "x" * 300}, "x" * 90),
        ({"preferred_username": "reader@example.org"}, "reader@example.org"),
        ({"name": "<>"}, "Colleague"),
    ],
)
def test_where_anyone_is_admitted_they_get_a_free_name_and_no_rights(identity, claims, name):
    user = operations.enter(identity("u1", **claims), None)
    assert (user.name, user.is_admin, user.memberships.count()) == (name, False, 0)


def test_the_only_way_in_cannot_be_unlinked_and_a_second_cannot_be_linked(identity):
    user = operations.enter(identity("u1"), None)
    with pytest.raises(Conflict, match="no password"):
        operations.unlink(user)
    with pytest.raises(Conflict, match="another identity"):
        operations.link(user, identity("u2"))


def test_an_administrator_counts_as_able_to_enter_only_through_todays_provider(identity, settings):
    operations.link(accounts.create_user("administrator", is_admin=True), identity("u1"))
    assert not accounts.needs_first_account()
    settings.OIDC_ISSUER = "https://another.example"
    assert accounts.needs_first_account()
