"""Tells a full disk and a database that is away from the faults of our own code."""

import errno
import sqlite3

from django.db import DatabaseError, InterfaceError, OperationalError

from coverslip.errors import DiskFull, Refusal, Unavailable

POSTGRESQL_DISK_FULL = "53100"
# Connection, deadlock, resources, waiting for a lock, shutdown and input or output.
POSTGRESQL_AWAY = ("08", "40", "53", "55P03", "57", "58")


def outage(error: BaseException | None) -> Refusal | None:
    """The line for the user, if the error is one that passes when the machine is mended."""
    driver = error.__cause__ if isinstance(error, DatabaseError) else None
    sqlite_code, postgresql_code = (
        getattr(driver, name, None) for name in ("sqlite_errorcode", "pgcode")
    )
    if (
        (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT))
        or sqlite_code == sqlite3.SQLITE_FULL
        or postgresql_code == POSTGRESQL_DISK_FULL
    ):
        return DiskFull("The server's disk is full. Nothing was saved.")
    # Both drivers also call a statement that they cannot run an operational error.
    is_our_fault = sqlite_code == sqlite3.SQLITE_ERROR or (
        postgresql_code and not postgresql_code.startswith(POSTGRESQL_AWAY)
    )
    if isinstance(error, OperationalError | InterfaceError) and not is_our_fault:
        return Unavailable("The server's database does not answer. Try again in a moment.")
    return None
