from itertools import count

from django.db import transaction

from coverslip.accounts.models import User
from coverslip.jobs.models import Job, Queue
from coverslip.jobs.operations import submit
from coverslip.projects.access import projects_of
from coverslip.projects.operations import create_project

NAME = "Demo"


@transaction.atomic
def start_demo(user: User) -> Job:
    taken = set(projects_of(user).values_list("name", flat=True))
    names = (NAME if number == 1 else f"{NAME} {number}" for number in count(1))
    name = next(name for name in names if name not in taken)
    project = create_project(user, name, is_synthetic=True)
    return submit(user, project.pk, "demo", title="Fill the demo project", queue=Queue.BATCH)
