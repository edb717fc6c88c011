"""Real PostgreSQL and Redis on loopback, each in a folder and on a port of its own."""

import atexit
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Self

import psycopg2
import redis

from devtools.waiting import eventually, free_port

# Debian keeps PostgreSQL's server programs off the path.
SEARCH_PATH = os.pathsep.join(
    [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))]
)
# PostgreSQL refuses to run as root.
UNPRIVILEGED: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
SQLITE = {"DATABASE_URL": "", "CELERY_BROKER_URL": ""}


def are_installed() -> bool:
    return all(shutil.which(name, path=SEARCH_PATH) for name in ("initdb", "redis-server"))


class Service:
    crashes_on = signal.SIGKILL

    def __init__(self, under: Path | None = None) -> None:
        self.port, self._numbers = free_port(), count()
        self.folder = Path(tempfile.mkdtemp(prefix="coverslip-service-", dir=under))
        if UNPRIVILEGED:
            shutil.chown(self.folder, **UNPRIVILEGED)

    def _launch(self, program: str, *arguments: object) -> subprocess.Popen[bytes]:
        command = [shutil.which(program, path=SEARCH_PATH) or program, *map(str, arguments)]
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, **UNPRIVILEGED
            )

    def _start(self) -> subprocess.Popen[bytes]:
        raise NotImplementedError

    def _answers(self) -> bool:
        raise NotImplementedError

    def start(self) -> None:
        self.process = self._start()
        eventually(lambda: self.process.poll() is not None or self._answers())
        if self.process.poll() is not None:
            raise RuntimeError((self.folder / "log").read_text())

    def crash(self) -> None:
        """It ends at once, without saving what it holds in memory."""
        self.process.send_signal(self.crashes_on)
        self.process.wait()


class Postgres(Service):
    crashes_on = signal.SIGQUIT  # which ends its children too

    def _start(self) -> subprocess.Popen[bytes]:
        if not (self.folder / "data").exists():
            options = ["--username=coverslip", "--auth=trust", "--encoding=UTF8", "--no-sync"]
            self._launch("initdb", "data", "--locale=C.UTF-8", *options).wait()
        return self._launch(
            "postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", self.folder
        )

    def url(self, database: str = "postgres") -> str:
        return f"postgres://coverslip@127.0.0.1:{self.port}/{database}"

    def _answers(self) -> bool:
        try:
            psycopg2.connect(self.url()).close()
        except psycopg2.OperationalError:
            return False
        return True

    def new_url(self) -> str:
        name = f"coverslip_{next(self._numbers)}"
        with closing(psycopg2.connect(self.url())) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Service):
    def _start(self) -> subprocess.Popen[bytes]:
        options = ["--bind", "127.0.0.1", "--port", self.port, "--save", "", "--databases", 1000]
        return self._launch("redis-server", *options)

    def _answers(self) -> bool:
        try:
            return bool(redis.Redis("127.0.0.1", self.port).ping())
        except redis.ConnectionError:
            return False

    def new_url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/{next(self._numbers)}"


class Department:
    """The two services. Each data folder gets a database and a broker of its own in them."""

    def __init__(self, under: Path | None = None) -> None:
        self.postgres, self.redis = Postgres(under), Redis(under)
        self._settings: dict[Path, dict[str, str]] = {}

    def __enter__(self) -> Self:
        self.postgres.start()
        self.redis.start()
        return self

    def __exit__(self, *_: object) -> None:
        for service in (self.postgres, self.redis):
            service.crash()
            shutil.rmtree(service.folder)

    def settings_for(self, data: Path) -> dict[str, str]:
        if data not in self._settings:
            self._settings[data] = {
                "DATABASE_URL": self.postgres.new_url(),
                "CELERY_BROKER_URL": self.redis.new_url(),
            }
        return self._settings[data]


@cache
def shared_department() -> Department:
    """One that lasts as long as this process."""
    department = Department().__enter__()
    atexit.register(department.__exit__)
    return department


def chosen_settings(data: Path) -> dict[str, str]:
    """Those of the stack that COVERSLIP_TEST_STACK names: `sqlite`, or `postgresql` with Redis."""
    if os.environ.get("COVERSLIP_TEST_STACK") == "postgresql":
        return shared_department().settings_for(data)
    return SQLITE
