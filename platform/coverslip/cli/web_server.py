import multiprocessing
import os
from pathlib import Path

import drf_spectacular_sidecar
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server.mp import MPServer

WEB_THREADS = 8
MAX_WEB_PROCESSES = 4
YEAR_SECONDS = 365 * 24 * 3600
SWAGGER_UI = Path(
    *drf_spectacular_sidecar.__path__, "static/drf_spectacular_sidecar/swagger-ui-dist"
)


def web_server(target: str, host: str, port: int, static_folder: Path) -> MPServer:
    # A forked child would share this process's threads, pipes and database connection.
    multiprocessing.set_start_method("spawn", force=True)
    return MPServer(
        target,
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        workers=min(MAX_WEB_PROCESSES, max(1, (os.cpu_count() or 1) // 2)),
        blocking_threads=WEB_THREADS,
        respawn_failed_workers=True,
        workers_kill_timeout=3,
        log_level=LogLevels.error,
        static_path_route=["/static", "/swagger-ui"],
        static_path_mount=[static_folder, SWAGGER_UI],
        static_path_expires=YEAR_SECONDS,
    )
