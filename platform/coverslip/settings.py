"""Every setting comes from the environment; docs/running.md and docs/access.md list them."""

import os
import re
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from filelock import FileLock
from platformdirs import user_data_dir

from coverslip.errors import BadInput
from coverslip.files import publishing

GIGABYTE = 10**9

# By default torch's threads spin so long for each other that sharing a core with the web server
# slows training tenfold.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

DATA_DIR = Path(os.environ.get("COVERSLIP_DATA") or user_data_dir("coverslip")).resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)


def _stored_secret(path: Path) -> str:
    with FileLock(DATA_DIR / "setup.lock"):
        if not path.exists():
            with publishing(path) as draft:
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
    return path.read_text()


def _matching(name: str, default: str, pattern: str, in_words: str) -> str:
    value = os.environ.get(name) or default
    if not re.fullmatch(pattern, value):
        raise BadInput(f"{name} must be {in_words}; it is '{value}'.")
    return value


SECRET_KEY = _stored_secret(DATA_DIR / "secret-key")
DEBUG = False

PUBLIC_URL = os.environ.get("COVERSLIP_URL", "").rstrip("/")
ALLOWED_HOSTS = os.environ.get("COVERSLIP_HOSTS", "localhost,127.0.0.1,[::1]").split(",")
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
BEHIND_TLS = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
PROXIES = int(_matching("COVERSLIP_PROXIES", "1" if BEHIND_TLS else "0", "[0-9]", "0 to 9"))
if BEHIND_TLS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    # This check asks Django to redirect plain HTTP, which the proxy does. What reaches us without
    # TLS comes from health checks and scripts on this machine, and must be answered.
    SILENCED_SYSTEM_CHECKS = ["security.W008"]
SESSION_COOKIE_NAME = "coverslip_session"
CSRF_COOKIE_NAME = "coverslip_csrf"

SLIDE_ROOTS = [
    Path(root).resolve()
    for root in os.environ.get("COVERSLIP_SLIDE_ROOTS", "").split(os.pathsep)
    if root
]
TILE_CACHE_BYTES = int(float(os.environ.get("COVERSLIP_TILE_CACHE_GB", "20")) * GIGABYTE)

OWN_APPS = [
    "coverslip.accounts",
    "coverslip.projects",
    "coverslip.audit",
    "coverslip.oidc",
    "coverslip.jobs",
    "coverslip.slides",
    "coverslip_annotations.regions",
    "coverslip_annotations.studies",
    "coverslip_inference.runs",
    "coverslip_inference.detections",
    "coverslip_inference.review",
]
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    # Also without a provider, so that every data folder has the same tables.
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "drf_spectacular",
    *OWN_APPS,
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "coverslip.audit.middleware.audited",
]
ROOT_URLCONF = "coverslip.urls"
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
FRONT_END_DIR = Path(__file__).parent / "static"

DATABASES: dict[str, Any] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "coverslip.sqlite3",
        "CONN_MAX_AGE": 600,
        # A deferred transaction that starts to write fails at once instead of waiting its turn.
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
}
if os.environ.get("DATABASE_URL"):
    DATABASES["default"] = dj_database_url.config(
        engine="coverslip.postgresql", conn_max_age=600, conn_health_checks=True
    )
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
BROKER_URL = os.environ.get("CELERY_BROKER_URL") or f"sqla+sqlite:///{DATA_DIR}/broker.sqlite3"

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
_tries, _period = _matching(
    "COVERSLIP_SIGN_IN_RATE", "30/min", "[1-9][0-9]{0,8}/[smhd][a-z]*", "like 30/min or 200/hour"
).split("/")
SIGN_IN_RATE = int(_tries), {"s": 1, "m": 60, "h": 3600, "d": 24 * 3600}[_period[0]]

# The provider's answers are trusted because they come over TLS.
OIDC_ISSUER = _matching(
    "COVERSLIP_OIDC_ISSUER",
    "",
    r"|https://\S{1,190}|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/\S{0,160})?",
    "an https address",
).rstrip("/")
OIDC_NAME = os.environ.get("COVERSLIP_OIDC_NAME") or "Single sign-on"
OIDC_ADMITS = _matching("COVERSLIP_OIDC_ADMITS", "invited", "invited|anyone", "invited or anyone")
if OIDC_ISSUER:
    _provider = {
        "provider_id": OIDC_ISSUER,
        "client_id": _matching("COVERSLIP_OIDC_CLIENT_ID", "", ".+", "set, along with the issuer"),
        "secret": os.environ.get("COVERSLIP_OIDC_CLIENT_SECRET", ""),
        "settings": {
            "server_url": OIDC_ISSUER,
            "scope": ["openid", "profile"],
            "oauth_pkce_enabled": True,
        },
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider]}}
SOCIALACCOUNT_ADAPTER = "coverslip.oidc.adapter.Adapter"
ACCOUNT_USER_MODEL_USERNAME_FIELD = "name"
ACCOUNT_USER_MODEL_EMAIL_FIELD = None

DATA_UPLOAD_MAX_MEMORY_SIZE = 256 * 10**6
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "coverslip.accounts.authentication.TokenAuthentication",
        "coverslip.accounts.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "coverslip.negotiation.AlwaysJson",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "coverslip.api.one_line_errors",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Coverslip",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],
}

USE_I18N = False
TIME_ZONE = "UTC"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # What these say of a bad request or file reaches the user as a refusal.
    "loggers": {
        "django.request": {"level": "ERROR"},
        "tifffile": {"level": "CRITICAL"},
        "large_image": {"propagate": False},
        "timm": {"level": "ERROR"},
        "huggingface_hub": {"level": "ERROR"},
    },
}
