from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models

# No person can take this name: brackets are not allowed in one.
SHELL_USER_NAME = "(command line)"


def folded(name: str) -> str:
    return name.strip().casefold()


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(folded_name=folded(username or ""))


class User(AbstractBaseUser):
    name = models.CharField(max_length=100, unique=True)
    # SQLite compares letter case only in ASCII, so the folded name is stored.
    folded_name = models.CharField(max_length=300, unique=True)
    is_admin = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # A new value ends every session.
    session_salt = models.CharField(max_length=16, default="")

    USERNAME_FIELD = "name"
    objects = UserManager()

    def get_session_auth_hash(self) -> str:
        return super().get_session_auth_hash() + self.session_salt


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "name"], name="one_token_a_name")]


class Guess(models.Model):
    """A try at a password or a link that has not proved right, counted against one limit."""

    key = models.CharField(max_length=64, db_index=True)
    expires_at = models.DateTimeField(db_index=True)


class Link(models.Model):
    """A one-time link. Only the digest of its secret is stored."""

    class Purpose(models.TextChoices):
        FIRST_ACCOUNT = "first-account"
        INVITATION = "invitation"
        PASSWORD = "password"

    digest = models.CharField(max_length=64, unique=True)
    purpose = models.CharField(max_length=20, choices=Purpose)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    made_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)
