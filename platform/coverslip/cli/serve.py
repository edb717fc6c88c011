"""Runs the web server and a worker for each queue, and stops them together."""

import ipaddress
import os
import socket
import threading
import time
from contextlib import nullcontext

import click
from django.conf import settings
from django.db import connections

from coverslip.accounts.operations import issue_first_account_link
from coverslip.cli.web_server import web_server
from coverslip.errors import Refusal
from coverslip.jobs.supervising import own_workers


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--workers/--no-workers", default=True, help="Also start the job workers.")
def serve(host: str, port: int, workers: bool) -> None:
    """Start the web server and the workers. Ctrl-C stops them."""
    address = _free_address(host, port)
    if ipaddress.ip_address(address).is_unspecified:
        os.environ.setdefault("COVERSLIP_HOSTS", "*")
        host = socket.gethostname()
    host = f"[{host}]" if ":" in host else host
    os.environ.setdefault("COVERSLIP_HOSTS", ",".join([*settings.ALLOWED_HOSTS, host]))

    url = settings.PUBLIC_URL or f"http://{host}:{port}"
    greeting = f"Coverslip is running at {url} with its data in {settings.DATA_DIR}"
    if link := issue_first_account_link():
        link = url + link.removeprefix(settings.PUBLIC_URL)
        greeting += f"\nMake the first account with this one-time link:\n\n    {link}\n"
    if os.geteuid() == 0:
        greeting += "\nIt runs as root, which it does not need. Prefer an ordinary user."
    connections.close_all()

    server = web_server("coverslip.wsgi:application", address, port, settings.FRONT_END_DIR)
    threading.Thread(target=_greet, args=(address, port, greeting), daemon=True).start()
    with own_workers() if workers else nullcontext():
        server.serve()


def _free_address(host: str, port: int) -> str:
    # granian shares its port, so by itself it would start beside a server that is already there.
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise Refusal(f"Cannot listen on {host}:{port}: {cause}. See --port.") from error
    return str(address[0])


def _greet(address: str, port: int, greeting: str) -> None:
    while True:
        try:
            socket.create_connection((address, port)).close()
        except OSError:
            time.sleep(0.05)
        else:
            click.echo(greeting)
            return
