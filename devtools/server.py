import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import httpx

from devtools.services import chosen_settings
from devtools.waiting import eventually, free_port

COMMAND = [sys.executable, "-m", "coverslip"]
PASSWORD = "correct horse battery"


class Api:
    """A REST client that raises on errors."""

    def __init__(self, url: str, token: str) -> None:
        self.headers = {"Authorization": f"Token {token}"}
        self.http = httpx.Client(base_url=url, headers=self.headers, timeout=600, trust_env=False)

    def call(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        response = self.http.request(method, f"/api/{path}", json=body, **options)
        if response.is_error:
            raise RuntimeError(f"{method} {path}: {response.status_code} {response.text}")
        return response.json() if response.content else None

    def get(self, path: str, **params: Any) -> Any:
        return self.call("GET", path, params=params)

    def post(self, path: str, body: object = None, **options: Any) -> Any:
        return self.call("POST", path, body, **options)

    def ended(self, job: Mapping[str, Any], seconds: float = 600) -> Any:
        """The job, once it has ended in whichever way."""

        def status() -> Any:
            now = self.get(f"jobs/{job['id']}/")
            return now["state"] not in ("queued", "running") and now

        return eventually(status, seconds)

    def add_slides(self, project: int, *paths: Path, **fields: Any) -> list[int]:
        files = [("files", (path.name, path.read_bytes())) for path in paths]
        job = self.ended(self.post(f"projects/{project}/slides/add/", files=files, data=fields))
        if job["state"] != "done" or job["result"]["problems"]:
            raise RuntimeError(job)
        return list(job["result"]["slides"])


class Server:
    """`coverslip serve` on a data folder of its own."""

    def __init__(self, data: Path, options: Sequence[str] = (), **settings: str) -> None:
        self.data, self.options, self.port = data, options, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = data.with_name(f"{data.name}.log")
        self.environment = (
            os.environ
            | chosen_settings(data)
            | {
                "COVERSLIP_DATA": str(data),
                "COVERSLIP_SIGN_IN_RATE": "1000/s",
                **settings,
            }
        )
        self.environment.pop("DJANGO_SETTINGS_MODULE", None)

    def start(self) -> Self:
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", "--port", str(self.port), *self.options],
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        eventually(lambda: "is running" in self.log.read_text() or self.process.poll() is not None)
        if self.process.poll() is not None:
            raise RuntimeError(self.log.read_text())
        return self

    def stop(self) -> None:
        """As Ctrl-C does."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
            self.process.wait(30)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def run(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def json(self, *arguments: object) -> Any:
        done = self.run(*arguments, "--json")
        if done.returncode:
            raise RuntimeError(done.stderr)
        return json.loads(done.stdout)

    def admin(self, name: str = "admin") -> Api:
        return Api(self.url, self.json("users", "add", name, "--admin")["token"])

    def member(self, inviter: Api, project: int, name: str, role: str) -> "Member":
        link = inviter.post(f"projects/{project}/invitations/", {"role": role})["link"]
        joining = {"secret": link.partition("#")[2], "name": name, "password": PASSWORD}
        with httpx.Client(base_url=self.url, trust_env=False) as door:
            user = door.post("/api/join/", json=joining).raise_for_status().json()["user"]
            csrf = {"X-CSRFToken": door.cookies["coverslip_csrf"]}
            token = door.post("/api/tokens/", headers=csrf).raise_for_status().json()["token"]
            return Member(self.url, token, user["id"], name, dict(door.cookies))


class Member(Api):
    def __init__(self, url: str, token: str, id: int, name: str, cookies: dict[str, str]) -> None:
        super().__init__(url, token)
        self.url, self.id, self.name, self.cookies = url, id, name, cookies
