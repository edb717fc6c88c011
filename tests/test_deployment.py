"""The compose file, read by Compose itself and run as plain processes. No image is built."""

import json
import os
import re
import secrets
import shutil
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from coverslip.jobs.models import Queue
from coverslip.synthetic.svs import write_svs
from coverslip_client import Coverslip, CoverslipError
from devtools.server import PASSWORD
from devtools.services import SEARCH_PATH, UNPRIVILEGED, Service
from devtools.waiting import eventually, free_port
from tests.conftest import cached_tissue

DOCKER = Path(__file__).parents[1] / "docker"
PATH = os.pathsep.join([str(Path(sys.executable).parent), SEARCH_PATH])
NEEDED = {
    "COVERSLIP_HOST": "localhost",
    "POSTGRES_PASSWORD": secrets.token_hex(24),
    "REDIS_PASSWORD": secrets.token_hex(24),
}


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name, path=PATH)]
    return pytest.mark.skipif(bool(missing), reason=f"Not installed: {', '.join(missing)}")


pytestmark = [pytest.mark.once, needs("docker-compose")]


def compose_config(folder, settings, *files):
    """With a .env that is filled in as the manual says. Compose needs no engine for this."""
    for name in ("compose.yaml", *files):
        shutil.copy(DOCKER / name, folder)
    lines = [f"{name}={value}\n" for name, value in settings.items()]
    (folder / ".env").write_text((DOCKER / "example.env").read_text() + "".join(lines))
    chosen = [f"--file={name}" for name in ("compose.yaml", *files)]
    done = subprocess.run(
        ["docker-compose", *chosen, "--profile=gpu", "config", "--format=json"],
        cwd=folder,
        env={"PATH": PATH, "HOME": str(folder), "DOCKER_HOST": f"unix://{folder}/no-engine"},
        capture_output=True,
        text=True,
    )
    if done.returncode or done.stderr:
        raise ValueError(done.stderr)
    return json.loads(done.stdout)["services"]


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    return compose_config(tmp_path_factory.mktemp("compose"), NEEDED)


def test_every_service_is_unprivileged_and_checked(services):
    for service in services.values():
        assert service["user"] in ("10001:10001", "postgres", "redis")
        assert service["cap_drop"] == ["ALL"]
        assert service["healthcheck"]["test"][0] == "CMD"
    stages = re.split(r"^FROM .* AS ", (DOCKER / "Dockerfile").read_text(), flags=re.MULTILINE)
    users = {stage.split()[0]: re.findall(r"\nUSER (\S+)", stage) for stage in stages[1:]}
    for target in {each["build"]["target"] for each in services.values() if "build" in each}:
        assert users[target] == ["10001:10001"]


@needs("dockerfile-utils")
def test_the_linter_finds_nothing_in_the_dockerfile():
    done = subprocess.run(["dockerfile-utils", "lint", DOCKER / "Dockerfile"], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_images_are_pinned(services):
    images = [each["image"] for each in services.values() if "image" in each]
    images += re.findall(r"^FROM (?!base )(\S+)", (DOCKER / "Dockerfile").read_text(), re.MULTILINE)
    assert len(images) == 4
    assert all(re.fullmatch(r"\w+:\d+\.\d+\S*", image) for image in images)


def test_only_the_proxy_publishes_ports(services):
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]


@pytest.mark.parametrize("name", NEEDED)
def test_nothing_starts_without_the_name_and_the_secrets(tmp_path, name):
    with pytest.raises(ValueError, match=f"required variable {name} is missing"):
        compose_config(tmp_path, {key: value for key, value in NEEDED.items() if key != name})


def test_every_queue_has_a_worker_and_gpu_workers_differ_only_by_their_device(services):
    for queue in Queue.values:
        assert services[queue]["command"] == ["coverslip", "worker", queue]
        assert services[queue]["volumes"] == services["web"]["volumes"]
    for queue in ("long", "batch"):
        cpu, gpu = services[queue], services[f"{queue}-gpu"]
        assert {key for key in gpu if gpu[key] != cpu.get(key)} == {"profiles", "build", "deploy"}


def test_other_machines_come_in_by_the_private_address_alone(tmp_path):
    with pytest.raises(ValueError, match="COVERSLIP_MAIN"):
        compose_config(tmp_path, NEEDED, "main-machine.yaml")
    settings = {"COVERSLIP_MAIN": "192.0.2.1", "COVERSLIP_DATA_FOLDER": "/shared"}
    services = compose_config(tmp_path, NEEDED | settings, "main-machine.yaml")
    worker = services["batch-gpu"]
    assert worker["volumes"][0]["source"] == "/shared"
    for name, url in (("postgres", "DATABASE_URL"), ("redis", "CELERY_BROKER_URL")):
        (port,) = services[name]["ports"]
        assert port["host_ip"] == "192.0.2.1"
        assert f"@192.0.2.1:{port['published']}/" in worker["environment"][url]


class Stack:
    """Only places change: hosts become loopback, ports free ones, and volumes folders."""

    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        self.ports = {port: str(free_port()) for port in ("5432", "6379", "8000", "8080", "8443")}
        self.url = f"https://localhost:{self.ports['8443']}"
        self.configure()

    def configure(self, **settings):
        settings = NEEDED | {"COVERSLIP_PORT": self.ports["8443"]} | settings
        self.services = compose_config(self.folder, settings)

    def _local(self, text):
        text = re.sub(r"\b(web|postgres|redis)(?=:\d+\b)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(rf"\b({'|'.join(self.ports)})\b", lambda port: self.ports[port[0]], text)
        text = re.sub(r"(?<!\S)/(data|backups|archive|certificates)\b", rf"{self.folder}/\1", text)
        return text.replace("/etc/caddy", str(DOCKER))

    def _as(self, name, command):
        environment = {"PATH": PATH, "HOME": str(self.folder / name)}
        environment |= {key: os.environ[key] for key in ["PYTHONPATH"] if key in os.environ}
        environment |= {k: self._local(v) for k, v in self.services[name]["environment"].items()}
        return {"args": [*map(self._local, command)], "env": environment, "cwd": self.folder}

    def run(self, name, command):
        return subprocess.run(**self._as(name, command), capture_output=True, text=True)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def is_healthy(self, name):
        return self.run(name, self.services[name]["healthcheck"]["test"][1:]).returncode == 0

    def wait_until_healthy(self, name):
        eventually(lambda: self.processes[name].poll() is not None or self.is_healthy(name), 120)
        assert self.processes[name].poll() is None, self.log(name)

    @contextmanager
    def running(self, name, *more, **options):
        with (self.folder / f"{name}.log").open("w") as log:
            how = self._as(name, [*self.services[name]["command"], *more]) | options
            self.processes[name] = subprocess.Popen(**how, stdout=log, stderr=log)
        try:
            yield
        finally:
            self.processes[name].terminate()
            self.processes[name].wait(30)

    @contextmanager
    def postgres(self):
        """Makes the user and the database first, as the image's entry point does."""
        home, settings = Service().folder, self.services["postgres"]["environment"]
        (home / "password").write_text(settings["POSTGRES_PASSWORD"])
        user = settings["POSTGRES_USER"]
        how = {"cwd": home, **UNPRIVILEGED}
        quietly = {"env": {"PATH": PATH}, "check": True, "capture_output": True, **how}
        login = [f"--username={user}", "--pwfile=password", "--auth=scram-sha-256"]
        try:
            subprocess.run(["initdb", "db", "--encoding=UTF8", "--no-sync", *login], **quietly)
            creating = f"CREATE DATABASE {user}".encode()
            subprocess.run(
                ["postgres", "--single", "-D", "db", "postgres"], input=creating, **quietly
            )
            with self.running("postgres", "-D", "db", "-k", str(home), **how):
                yield
        finally:
            shutil.rmtree(home)


def first_account(stack, authority):
    """An API token, by the link in the log, as a browser would get it."""
    link = eventually(lambda: re.search(rf"{stack.url}/join#(\S+)", stack.log("web")))
    trust = ssl.create_default_context(cafile=authority)
    with httpx.Client(base_url=stack.url, verify=trust, headers={"Origin": stack.url}) as browser:

        def post(path, **body):
            csrf = {"X-CSRFToken": browser.cookies["coverslip_csrf"]}
            return browser.post(path, json=body, headers=csrf).raise_for_status().json()

        browser.get("/api/session/")
        post("/api/join/", secret=link[1], name="admin", password=PASSWORD)
        assert {cookie.secure for cookie in browser.cookies.jar} == {True}
        return post("/api/tokens/")["token"]


@needs("caddy", "initdb", "redis-server", "wget")
def test_the_services_take_a_slide_and_give_its_tiles_over_tls(tmp_path):
    stack = Stack(tmp_path)
    storage = tmp_path / "proxy/.local/share/caddy"
    authority = tmp_path / "authority.crt"
    slide = write_svs(
        tmp_path / "a.svs", cached_tissue(640, 512, diagnosis="DCIS", seed=0).pixels, mpp=0.5
    )
    assert not any(map(stack.is_healthy, ("postgres", "redis", "web", "proxy")))
    with ExitStack() as up:
        up.enter_context(stack.postgres())
        up.enter_context(stack.running("redis"))
        stack.wait_until_healthy("postgres")
        stack.wait_until_healthy("redis")
        for name in ("web", *Queue.values):
            up.enter_context(stack.running(name))
        stack.wait_until_healthy("web")

        with stack.running("proxy"):
            stack.wait_until_healthy("proxy")
            issued = eventually(lambda: [*storage.glob("certificates/local/localhost/*.json")])[0]
            shutil.copy(storage / "pki/authorities/local/root.crt", authority)
            eventually(lambda: "certificate obtained successfully" in stack.log("proxy"))
            token = first_account(stack, authority)
            with Coverslip(stack.url, token, ca_file=authority, patience=60) as server:
                (added,) = server.project("P", create=True).add_slides(slide)
                tile = server.request("GET", f"slides/{added.id}/tiles/0/0_0.jpg")
            assert tile.content.startswith(b"\xff\xd8")
            with pytest.raises(CoverslipError, match="CERTIFICATE_VERIFY_FAILED"):
                Coverslip(stack.url, token).projects()
            plain = httpx.get(f"http://localhost:{stack.ports['8080']}/projects/1")
            assert plain.headers["Location"] == f"{stack.url}/projects/1"
            listening = {
                connection.laddr.ip
                for process in stack.processes.values()
                for connection in psutil.Process(process.pid).net_connections()
                if not connection.raddr
            }
            assert listening == {"127.0.0.1"}

        # That certificate now stands in for a hospital's own, and the proxy forgets its authority.
        shutil.copytree(issued.parent, tmp_path / "certificates")
        shutil.rmtree(storage)
        stack.configure(COVERSLIP_TLS="/certificates/localhost.crt /certificates/localhost.key")
        with stack.running("proxy"), Coverslip(stack.url, token, ca_file=authority) as server:
            stack.wait_until_healthy("proxy")
            assert server.project("P").slides() == [added]

        with ThreadPoolExecutor() as pool:
            list(pool.map(stack.wait_until_healthy, Queue.values))
        assert "NOAUTH" in stack.run("web", ["redis-cli", "-p", "6379", "ping"]).stdout
