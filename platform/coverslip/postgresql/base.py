from typing import Any

from django.db.backends.postgresql import base

TURN = 1  # the number of the advisory lock
# A machine that vanishes or stalls must not keep the turn, nor a client wait for one that has.
OPTIONS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
    "options": "-c tcp_keepalives_idle=10 -c tcp_keepalives_interval=3 -c tcp_keepalives_count=3 "
    "-c lock_timeout=60s -c idle_in_transaction_session_timeout=120s",
}


class DatabaseWrapper(base.DatabaseWrapper):
    """Transactions take turns, as on SQLite, so what an operation has checked stays true.

    They are all short, and reading outside one waits for nobody.
    """

    def get_connection_params(self) -> dict[str, Any]:
        return {**OPTIONS, **super().get_connection_params()}

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        super().set_autocommit(autocommit, *args, **kwargs)
        if not autocommit:
            try:
                with self.cursor() as cursor:
                    cursor.execute("SELECT pg_advisory_xact_lock(%s)", [TURN])
            except BaseException:
                self.close()  # Or it would stay in a transaction that nobody ends.
                raise
