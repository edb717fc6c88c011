"""The product's settings, in a data folder that lasts one test run."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from devtools.services import chosen_settings

os.environ["COVERSLIP_DATA"] = tempfile.mkdtemp(prefix="coverslip-tests-")
atexit.register(shutil.rmtree, os.environ["COVERSLIP_DATA"], ignore_errors=True)
os.environ |= chosen_settings(Path(os.environ["COVERSLIP_DATA"]))

from coverslip.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if not os.environ["DATABASE_URL"]:
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}  # noqa: F405
