"""Fills a project with one of everything that a request can name."""

import io
import uuid
from dataclasses import asdict

import shapely
import tifffile

from coverslip.jobs.models import Queue
from coverslip.slides import uploads
from coverslip.slides.models import Upload
from coverslip.synthetic.svs import write_svs
from coverslip_annotations.regions.importing import ImportOptions, start_import
from coverslip_annotations.regions.models import Shape
from coverslip_inference.review.models import Correction, ModelReading
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.runs.recipes import defaults_of
from tests.annotations.study_helpers import META, Run, ballot, detections
from tests.conftest import cached_tissue
from tests.inference import modelling

# Every name and comment has this: a formula, markup, and the end of an attribute or a header.
PLANTED = "=1+1\"';<img src=x id=planted>"


def planted(what):
    return f"{PLANTED} {what}"


def furnish(lab, members, readers):
    """The ids by name; and, by user, those of things that are one person's own.

    `members` has a client for each role. All of `readers` get a part in the open study.
    """
    ids = {"project": lab.project.pk, "member": lab.member("annotator").user.pk}
    ids |= _slides(lab, members) | _tumour_model(lab)
    ids |= _mitosis_model(lab, ids["slide"])
    study_ids, open_study = _studies(lab, ids, readers)
    own = {
        each.user.pk: {"reading": open_study.reading(each).pk, "upload": _upload(lab, each.user)}
        for each in readers
    }
    return ids | study_ids, own


def _upload(lab, user):
    upload = uploads.begin(lab.owner.user, lab.project.pk, "a.svs", 0)
    Upload.objects.filter(pk=upload.pk).update(user=user)
    return upload.pk


def _slides(lab, members):
    pixels = cached_tissue(640, 512, diagnosis="DCIS", seed=0).pixels
    path = write_svs(lab.folder / planted("slide.svs"), pixels, mpp=0.5)
    photograph = {"description": "Aperio\nlabel 64x64", "subfiletype": 1, "metadata": None}
    tifffile.imwrite(path, pixels[:64, :64], append=True, **photograph)
    slide = lab.add_file(path, folder=planted("folder"))
    texts = {name: planted(name) for name in ("case", "specimen", "site")}
    labels = {"slides": [slide.pk], "diagnosis": "DCIS", "split": "test", **texts}
    lab.owner.ok("POST", f"{lab.url}/slides/edit/", labels)
    submitted, *_ = modelling.add_cohort(lab)
    table = modelling.upload("t.csv", f"file\t{planted('column')}\n{slide.name}\t{planted('cell')}")
    lab.owner.ok(
        "POST", f"{lab.url}/slides/labels/", {"table": table, "apply": True}, format="multipart"
    )

    points = io.BytesIO(b"x,y,label\n100,100,mitosis\n300,300,mitosis")
    job = start_import(
        lab.owner.user, lab.project.pk, planted("points.csv"), points, ImportOptions(slide.pk)
    )
    batch = modelling.done(lab, {"id": job.pk})["batch"]
    fields = {planted("field"): planted("value")}
    modelling.outline(lab, slide, shapely.box(9, 9, 90, 90), planted("label"), fields=fields)
    drawing = lab.owner.ok("GET", f"{lab.url}/drawing/")
    lab.owner.ok("PUT", f"{lab.url}/drawing/", drawing | {"protocol": planted("protocol")})
    lab.owner.ok("POST", f"slides/{slide.pk}/comments/", {"text": planted("comment")})
    step = {"action": "submit", "seen_sequence": 99, "text": planted("note")}
    members["annotator"].ok("POST", f"slides/{submitted.pk}/work/", step)
    return {
        "slide": slide.pk,
        "slide_name": slide.name,
        "submitted_slide": submitted.pk,
        "shape": Shape.objects.filter(slide=slide).last().uid,
        "label": lab.project.labels.get(name=planted("label")).pk,
        "mitosis_label": lab.project.labels.get(name="mitosis").pk,
        "batch": batch,
        "job": job.pk,
    }


def _tumour_model(lab):
    model = modelling.trained(lab, planted("model"), max_epochs="1")
    evaluation = modelling.evaluated(lab, model)["id"]
    slide = lab.project.slides.earliest("pk")
    verdict = {"id": uuid.uuid4(), "key": slide.pk, "finding": "reference-wrong", "label": "benign"}
    words = {"cause": planted("cause"), "comment": planted("verdict")}
    lab.member("reviewer").ok("POST", f"evaluations/{evaluation}/verdicts/", verdict | words)
    cancelled = modelling.start(lab, planted("cancelled"))
    lab.owner.ok("POST", f"jobs/{cancelled['job']['id']}/cancel/")
    return {
        "model": model.pk,
        "model_file": modelling.downloaded(lab.owner, f"models/{model.pk}/export/"),
        "cancelled_model": cancelled["id"],
        "layer": slide.layers.get().pk,
        "evaluation": evaluation,
        "correction": Correction.objects.get(verdict__slide=slide).pk,
    }


def _mitosis_model(lab, slide_id):
    """It passes for trained, which is enough as long as no job runs it."""
    found = [(100, 100, 0.9, META), (200, 200, 0.8, META)]
    slide = lab.project.slides.get(pk=slide_id)
    layer = modelling.detection_layer(lab, slide, found, planted("detector"))
    settings = asdict(defaults_of("mitosis"))
    TrainedModel.objects.filter(pk=layer.model_id).update(recipe="mitosis", settings=settings)
    lab.project.jobs.filter(pk=layer.model.job_id).update(queue=Queue.LONG)
    return {"detector": layer.model_id, "detections": layer.pk}


def _studies(lab, ids, readers):
    items = detections([lab.project.slides.get(pk=ids["slide"])], 2)
    pair = [lab.member("reader"), lab.member("reader")]
    classes = [
        {"name": planted("class"), "key": "1", "definition": planted("definition")},
        {"name": META, "key": "2"},
    ]
    design = {"detections": items, "classes": classes, "instructions": planted("instructions")}
    draft = Run(lab, pair, name=planted("draft"), start=False, **design)
    still_open = Run(lab, readers, name=planted("open"), **design)
    for reader in readers:
        still_open.read(reader, [META, META], submit=False)
    closed = Run(lab, pair, name=planted("closed"), **design)
    for reader, answer in zip(pair, (META, planted("class")), strict=True):
        closed.cast(reader, *(ballot(at, answer, comment=planted("vote")) for at in (0, 1)))
    closed.close(planted("reason"))
    lab.owner.ok("POST", f"{closed.url}/models/{ids['detector']}/")
    ModelReading.objects.filter(study=closed.id).update(answers=bytes(2))
    first, second = (each.user for each in pair)
    return {
        "draft": draft.id,
        "open_study": still_open.id,
        "study": closed.id,
        "reader": first.pk,
        "rater": first.name,
        "other_rater": second.name,
    }, still_open
