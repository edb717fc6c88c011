"""Requests, their errors, and waiting for jobs."""

import os
import ssl
import time
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, Self

import httpx

POLL_SECONDS = 0.25
TIMEOUT = httpx.Timeout(600, connect=10)
# What a proxy says while the server behind it restarts.
GATEWAY_ERRORS = (
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)

FilePath = str | os.PathLike[str]


class CoverslipError(Exception):
    """One line that names the cause. `status` is the HTTP status, if a request was refused."""

    def __init__(self, line: str, status: int | None = None) -> None:
        super().__init__(line)
        self.status = status


class Patience:
    """Sits out outages, until there has been no progress for too long."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.renew()

    def renew(self) -> None:
        self._progress_at = time.monotonic()

    @property
    def has_run_out(self) -> bool:
        return time.monotonic() - self._progress_at > self._seconds

    def pause_or_raise(self, error: CoverslipError, also: Sequence[int] = ()) -> None:
        """`also` are further statuses that pass by themselves."""
        is_cut_off = isinstance(error.__cause__, httpx.TransportError)
        if self.has_run_out or not (is_cut_off or error.status in (*GATEWAY_ERRORS, *also)):
            raise error
        time.sleep(POLL_SECONDS)


class Connection:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: FilePath | None = None,
        patience: float = 120,
    ) -> None:
        """`url` and `token` default to COVERSLIP_URL and COVERSLIP_TOKEN.

        `ca_file` holds the authority of a server with a private certificate. Uploads and jobs
        outlast `patience` seconds without the server, or without a worker.
        """
        self.url = (url or os.environ.get("COVERSLIP_URL", "")).rstrip("/")
        token = (token or os.environ.get("COVERSLIP_TOKEN", "")).strip()
        if not self.url.startswith(("http://", "https://")):
            raise CoverslipError("Give the server's http or https address, or set COVERSLIP_URL.")
        if not (token and token.isascii() and token.isprintable()):
            raise CoverslipError("Give an API token, or set COVERSLIP_TOKEN.")
        self.patience = patience
        self._http = httpx.Client(
            base_url=f"{self.url}/api/",
            headers={"Authorization": f"Token {token}"},
            timeout=TIMEOUT,
            verify=ssl.create_default_context(cafile=ca_file) if ca_file else True,
        )

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Call any route. `path` follows /api/, and `options` are those of httpx."""
        try:
            response = self._http.request(method, path, **options)
        except httpx.RequestError as error:
            raise CoverslipError(f"{self.url} cannot be reached: {error}") from error
        if response.is_success:
            return response
        try:
            line = response.json()["detail"]
        except (ValueError, LookupError, TypeError):
            line = f"{self.url} answered {response.status_code} {response.reason_phrase}."
        raise CoverslipError(line, response.status_code)

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self.request("GET", path, params=query or None))

    def post(self, path: str, body: object = None, **options: Any) -> Any:
        return self._json(self.request("POST", path, json=body, **options))

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json() if response.content else None
        except ValueError:
            raise CoverslipError(f"{response.url} did not answer with JSON.") from None

    def wait(self, job: Mapping[str, Any]) -> Any:
        """The result of a job, as a request has answered with it."""
        patience = Patience(self.patience)
        while job["state"] in ("queued", "running"):
            time.sleep(POLL_SECONDS)
            try:
                job = self.get(f"jobs/{job['id']}/")
            except CoverslipError as error:
                patience.pause_or_raise(error)
                continue
            if job["has_worker"]:
                patience.renew()
            elif patience.has_run_out:
                raise CoverslipError(
                    f"No worker is running. '{job['title']}' stays queued as job {job['id']}."
                )
        if job["state"] != "done":
            raise CoverslipError(job["message"] or f"'{job['title']}' was {job['state']}.")
        return job["result"]
