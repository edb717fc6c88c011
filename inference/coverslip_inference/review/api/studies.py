"""A model as one more reader of a closed study."""

from dataclasses import dataclass, replace

import numpy as np
from django.db import transaction
from django.http import FileResponse
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import DOWNLOAD, View, reply, schema
from coverslip.errors import BadInput, Conflict, NotFound
from coverslip.jobs.api import JobStatus, job_status
from coverslip.jobs.models import Job, Queue
from coverslip.jobs.operations import submit
from coverslip.projects.models import Role
from coverslip_annotations.agreement.tally import MISSING
from coverslip_annotations.studies import blinding
from coverslip_annotations.studies.api import results
from coverslip_annotations.studies.results import Outcome, Results
from coverslip_inference.detections.operations import mitosis_model
from coverslip_inference.mitosis.labels import SUBTYPES
from coverslip_inference.review.models import ModelReading
from coverslip_inference.runs.operations import runnable


@dataclass
class ModelReader:
    """`seen_items` are left out, as the model learnt from their cases."""

    job: JobStatus
    seen_items: int


class ReaderView(View):
    @schema(returns=ModelReader)
    def get(self, request: Request, study_id: int, model_id: int) -> Response:
        """No content until someone has let the model read."""
        study = blinding.unblinded_study(self.user, study_id)
        reading = ModelReading.objects.filter(study=study, model_id=model_id).first()
        return reply(reading and ModelReader(job_status(reading.job), reading.seen_items))

    @schema(returns=ModelReader, status=202)
    @transaction.atomic
    def post(self, request: Request, study_id: int, model_id: int) -> Response:
        """Let a model read a closed study."""
        model = runnable(mitosis_model(self.user, model_id, Role.REVIEWER))
        study = blinding.unblinded_study(self.user, study_id)
        if model.project_id != study.project_id or not set(SUBTYPES) & set(model.facts["classes"]):
            raise BadInput("Choose a model of the study's project that gives subtypes.")
        ended = [Job.State.FAILED, Job.State.CANCELLED]
        ModelReading.objects.filter(study=study, model=model, job__state__in=ended).delete()
        title = f"Let {model.name} read {study.name}"
        reading = ModelReading.objects.filter(study=study, model=model).first()
        if reading is None:
            job = submit(self.user, model.project_id, "read-study", title=title, queue=Queue.BATCH)
            reading = ModelReading.objects.create(study=study, model=model, job=job)
        return reply(ModelReader(job_status(reading.job), reading.seen_items), 202)


class WithModel(results.ClosedStudyView):
    def outcome(self, study_id: int) -> Outcome:
        outcome = super().outcome(study_id)
        reading = ModelReading.objects.filter(study=study_id, model=self.kwargs["model_id"]).first()
        if reading is None or reading.answers is None:
            raise Conflict("The model has not read this study yet.")
        _ = outcome.consensus  # Settled now, from the readers' votes alone.
        tally, answers = outcome.tally, np.frombuffer(reading.answers, np.int8)
        raters = [*tally.raters, f"{reading.model.name} (model)"]
        outcome.tally = replace(
            tally, raters=raters, answers=np.column_stack([tally.answers, answers])
        )
        outcome.repeats = np.column_stack([outcome.repeats, np.full_like(answers, MISSING)])
        return outcome


class ResultsWithModelView(WithModel, results.ResultsView):
    @schema(returns=Results)
    def get(self, request: Request, study_id: int, model_id: int = 0) -> Response:
        """The study's results, with the model as one more reader."""
        return super().get(request, study_id)


class CellWithModelView(WithModel, results.CellView):
    @schema(query=results.Cell, returns=results.CellItems)
    def get(self, request: Request, study_id: int, model_id: int = 0) -> Response:
        """The items in one cell of a matrix that has the model."""
        return super().get(request, study_id)


class MatrixWithModelView(WithModel, results.ExportView):
    @schema(query=results.WhichMatrix, returns=DOWNLOAD)
    def get(
        self, request: Request, study_id: int, file_name: str, model_id: int = 0
    ) -> FileResponse:
        """matrix.svg or matrix.png."""
        if not file_name.startswith("matrix."):
            raise NotFound("There is no such export.")
        return super().get(request, study_id, file_name)
