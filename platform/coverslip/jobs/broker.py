import logging
from typing import Any

from celery import Celery
from django.conf import settings
from kombu.exceptions import OperationalError
from sqlalchemy.exc import DatabaseError

TASK = "coverslip.run_job"
logger = logging.getLogger(__name__)

app = Celery("coverslip", broker=settings.BROKER_URL, fixups=[])
app.conf.update(
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,
)
if settings.BROKER_URL.startswith("sqla+"):
    # kombu hands this transport's options on to SQLAlchemy, so the interval cannot be one of them.
    from kombu.transport import sqlalchemy

    transport: Any = sqlalchemy.Transport
    transport.polling_interval = 0.1
else:
    # A request must not wait for a broker that is down.
    app.conf.broker_transport_options = {"max_retries": 0, "socket_connect_timeout": 1}


def send(job_id: int, queue: str) -> None:
    try:
        app.send_task(TASK, (job_id,), queue=queue, retry=False, ignore_result=True)
    except (OperationalError, DatabaseError) as error:
        logger.warning("The broker is out of reach, so job %s starts later: %s", job_id, error)


def declare(queue: str) -> None:
    with app.connection_for_write() as connection:
        app.amqp.queues[queue](connection).declare()
