import socket
import time
from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def eventually(get: Callable[[], Value | None], seconds: float = 60) -> Value:
    """The first true value that `get` gives."""
    deadline = time.monotonic() + seconds
    while not (value := get()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still {value!r} after {seconds} s")
        time.sleep(0.05)
    return value
