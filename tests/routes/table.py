"""Every route and method, the least role that it needs, and a request that succeeds with it.

A name in braces stands for an id from `furnishing.py`. `reading` and `upload` are the caller's own.
"""

import re
from dataclasses import dataclass, field

from devtools.server import PASSWORD

# Each has the rights of those before it. The outsider owns the other project, and once was here.
CALLERS = "anonymous outsider reader viewer annotator reviewer owner administrator"
ANYONE, SIGNED_IN, READER, VIEWER, ANNOTATOR, REVIEWER, OWNER, ADMIN = CALLERS = CALLERS.split()
NAME_IN_BRACES = re.compile(r"\{(\w+)\}")


@dataclass
class File:
    name: str
    content: str


@dataclass
class Row:
    """`data` is the query of a GET, and else the body: a form if it holds a file, or JSON."""

    role: str
    request: str
    data: dict | None = None
    headers: dict = field(default_factory=dict)
    answer: bytes = b""  # a refusal that comes after the check of rights

    def __post_init__(self):
        self.method, self.path = self.request.split()

    def __str__(self):
        return self.request

    @property
    def names(self):
        return set(NAME_IN_BRACES.findall(f"{self.path} {self.data}"))


UUID = "00000000-0000-4000-8000-000000000001"
SQUARE = {"type": "Polygon", "coordinates": [[[1, 1], [90, 1], [90, 90], [1, 90], [1, 1]]]}
FEATURE = {
    "type": "Feature",
    "geometry": SQUARE,
    "properties": {
        "classification": {"name": "DCIS"},
        "name": "n",
        "coverslip": {"fields": {"a": "b"}},
    },
}
WRITE = {"id": UUID, "changes": [{"id": UUID, "base": None, "feature": FEATURE}]}
FIELD = {"name": "grade", "options": ["low"]}
LABEL = {
    "id": "{label}",
    "name": "n",
    "colour": "#000000",
    "key": "1",
    "is_uncertain": False,
    "fields": [FIELD],
}
DRAWING = {
    "labels": [LABEL | {"id": "{mitosis_label}", "name": "m", "key": None}, LABEL],
    "verifiers_needed": 1,
    "protocol": "p",
}
POINTS = File("points.csv", "file\tx\ty\tlabel\n{slide_name}\t9\t9\tmitosis")
DESIGN = {
    "readers": ["{reader}", "{member}"],
    "source": "detections",
    "detections": [{"slide": "{slide}", "x": 100, "y": 100}],
    "classes": [{"name": "a", "key": "1"}, {"name": "b", "key": "2"}],
    "field_microns": 40,
}
BALLOT = {"id": UUID, "position": 0, "answer": "metaphase", "base_version": 1, "comment": "c"}
CELL = {
    "scale": "1",
    "first_rater": "{rater}",
    "first_said": "metaphase",
    "second_rater": "{other_rater}",
    "second_said": "metaphase",
}
TRAINING = {"recipe": "ws-x10", "settings": {"max_epochs": "1"}, "parent": "{model}"}
VERDICT = {"id": UUID, "key": "{slide}", "finding": "cannot-tell", "cause": "c", "comment": "c"}
BOX = {"x": 0, "y": 0, "width": 64, "height": 64}
COMPARED = {"evaluations": "{evaluation}"}
NO_PROVIDER = b"no OpenID Connect provider"
TUS_START = {"Upload-Length": "1", "Upload-Metadata": "filename YQ=="}
TUS_PART = {
    "Upload-Offset": "0",
    "Content-Length": "0",
    "Content-Type": "application/offset+octet-stream",
}

# fmt: off
TABLE = [
    Row(ANYONE,    "GET /healthz"),
    Row(ANYONE,    "GET /"),
    Row(ANYONE,    "GET docs/"),
    Row(ANYONE,    "GET schema/"),

    Row(ANYONE,    "GET session/"),
    Row(ANYONE,    "POST session/", {"name": "{rater}", "password": PASSWORD}),
    Row(ANYONE,    "DELETE session/"),
    Row(ANYONE,    "POST link/", {"secret": "{invitation}"}),
    Row(ANYONE,    "POST join/", {"secret": "{invitation}", "name": "n", "password": PASSWORD}),
    Row(SIGNED_IN, "PUT password/", {"current": PASSWORD, "new": f"another {PASSWORD}"}),
    Row(SIGNED_IN, "GET tokens/"),
    Row(SIGNED_IN, "POST tokens/", {"name": "n"}),
    Row(SIGNED_IN, "DELETE tokens/Token/"),
    Row(SIGNED_IN, "DELETE tokens/"),
    Row(ANYONE,    "GET oidc/"),
    Row(ANYONE,    "POST oidc/", {"next": "/", "invitation": "{invitation}"}, answer=NO_PROVIDER),
    Row(ANYONE,    "GET oidc/callback/", answer=NO_PROVIDER),
    Row(SIGNED_IN, "GET oidc/identity/"),
    Row(SIGNED_IN, "POST oidc/identity/", answer=NO_PROVIDER),
    Row(SIGNED_IN, "DELETE oidc/identity/"),
    Row(ADMIN,     "GET users/"),
    Row(ADMIN,     "PATCH users/{member}/", {"is_admin": True}),
    Row(ADMIN,     "POST users/{member}/password-link/"),
    Row(ADMIN,     "GET audit/", {"search": "a", "since": "2020-01-01T00:00Z", "page": 1}),
    Row(ADMIN,     "GET audit/export/"),
    Row(OWNER,     "GET projects/{project}/audit/"),
    Row(OWNER,     "GET projects/{project}/audit/export/"),

    Row(SIGNED_IN, "GET projects/"),
    Row(SIGNED_IN, "POST projects/", {"name": "n"}),
    Row(SIGNED_IN, "POST demo/"),
    Row(READER,    "GET projects/{project}/"),
    Row(VIEWER,    "GET projects/{project}/members/"),
    Row(OWNER,     "PUT projects/{project}/members/{member}/", {"role": "owner"}),
    Row(OWNER,     "DELETE projects/{project}/members/{member}/"),
    Row(OWNER,     "POST projects/{project}/invitations/", {"role": "owner"}),

    Row(VIEWER,    "GET projects/{project}/jobs/"),
    Row(SIGNED_IN, "GET jobs/", {"state": "done", "before": 10**9}),
    Row(SIGNED_IN, "GET queues/"),
    Row(VIEWER,    "GET jobs/{job}/"),
    Row(VIEWER,    "GET jobs/{job}/log/"),
    Row(OWNER,     "POST jobs/{job}/cancel/"),
    Row(OWNER,     "POST jobs/{job}/retry/", answer=b"can be tried again"),

    Row(OWNER,     "POST projects/{project}/uploads/", headers=TUS_START),
    Row(OWNER,     "HEAD uploads/{upload}/"),
    Row(OWNER,     "PATCH uploads/{upload}/", headers=TUS_PART),
    Row(OWNER,     "DELETE uploads/{upload}/"),
    Row(OWNER,     "POST projects/{project}/slides/ingest/", {"uploads": ["{upload}"], "mpp": 1}),
    Row(OWNER,     "POST projects/{project}/slides/add/", {"files": File("a.svs", "a"), "mpp": 1}),
    Row(SIGNED_IN, "GET slide-roots/"),
    Row(ADMIN,     "POST projects/{project}/slides/register/", {"path": "{root}"}),
    Row(VIEWER,    "GET projects/{project}/slides/", {"after": "{slide}", "search": "svs"}),
    Row(VIEWER,    "GET projects/{project}/slides/ids/", {"assignee": "{member}"}),
    Row(VIEWER,    "GET projects/{project}/slides/summary/"),
    Row(OWNER,     "POST projects/{project}/slides/edit/",
        {"slides": ["{slide}"], "assignee": "{member}", "case": "c", "mpp": 0.5}),
    Row(OWNER,     "POST projects/{project}/slides/labels/",
        {"table": POINTS, "mapping": '{"site": "label"}', "apply": True}),
    Row(OWNER,     "POST projects/{project}/slides/bin/",
        {"action": "bin", "slides": ["{submitted_slide}"]}),
    Row(VIEWER,    "GET slides/{slide}/"),
    Row(VIEWER,    "GET slides/{slide}/neighbours/"),
    Row(VIEWER,    "GET slides/{slide}/tiles/0/0_0.jpg"),
    Row(VIEWER,    "GET slides/{slide}/thumbnail.jpg"),
    Row(VIEWER,    "GET slides/{slide}/region.jpg", BOX),
    Row(VIEWER,    "GET slides/{slide}/slide.dzi"),
    Row(VIEWER,    "GET slides/{slide}/slide_files/5/0_0.jpg"),
    Row(OWNER,     "GET slides/{slide}/identity/"),
    Row(OWNER,     "GET slides/{slide}/identity/label.jpg"),

    Row(VIEWER,    "GET slides/{slide}/annotations/", {"since": 1}),
    Row(ANNOTATOR, "POST slides/{slide}/annotations/", FEATURE),
    Row(ANNOTATOR, "POST slides/{slide}/annotations/writes/", WRITE),
    Row(VIEWER,    "GET slides/{slide}/annotations/{shape}/revisions/"),
    Row(VIEWER,    "GET slides/{slide}/annotations/deleted/"),
    Row(VIEWER,    "GET slides/{slide}/annotations/as-submitted/"),
    Row(VIEWER,    "GET slides/{slide}/annotations/export/", {"format": "geojson"}),
    Row(VIEWER,    "GET projects/{project}/annotations/export/", {"format": "csv"}),
    Row(VIEWER,    "GET projects/{project}/imports/"),
    Row(ANNOTATOR, "POST projects/{project}/imports/", {"file": POINTS, "slide": "{slide}"}),
    Row(REVIEWER,  "POST projects/{project}/imports/", {"file": POINTS, "verified": True}),
    Row(OWNER,     "DELETE imports/{batch}/"),
    Row(VIEWER,    "GET projects/{project}/drawing/"),
    Row(OWNER,     "PUT projects/{project}/drawing/", DRAWING),
    Row(VIEWER,    "GET projects/{project}/work/"),
    Row(VIEWER,    "GET slides/{slide}/work/"),
    Row(ANNOTATOR, "POST slides/{slide}/work/", {"action": "submit", "seen_sequence": 99}),
    Row(REVIEWER,  "POST slides/{submitted_slide}/work/",
        {"action": "verify", "seen_sequence": 99, "text": "t"}),
    Row(ANNOTATOR, "POST slides/{slide}/comments/", {"text": "t", "shape": "{shape}"}),
    Row(ANNOTATOR, "POST slides/{slide}/activity/"),

    Row(READER,    "GET projects/{project}/studies/"),
    Row(OWNER,     "POST projects/{project}/studies/", {"name": "n", "design": DESIGN}),
    Row(OWNER,     "GET projects/{project}/studies/options/"),
    Row(OWNER,     "POST projects/{project}/studies/preview/", DESIGN),
    Row(OWNER,     "POST projects/{project}/studies/detections/", {"table": POINTS}),
    Row(VIEWER,    "GET projects/{project}/consensus/"),
    Row(VIEWER,    "GET studies/{open_study}/"),
    Row(OWNER,     "PUT studies/{draft}/", {"name": "n", "design": DESIGN}),
    Row(OWNER,     "POST studies/{draft}/start/"),
    Row(OWNER,     "DELETE studies/{draft}/"),
    Row(READER,    "GET readings/{reading}/"),
    Row(READER,    "GET readings/{reading}/0/crop.jpg"),
    Row(READER,    "GET readings/{reading}/0/context/"),
    Row(READER,    "GET readings/{reading}/0/context/5/0_0.jpg"),
    Row(READER,    "POST readings/{reading}/votes/", {"votes": [BALLOT]}),
    Row(READER,    "POST readings/{reading}/submit/"),
    Row(OWNER,     "POST studies/{open_study}/replace/", {"number": 0, "user": "{member}"}),
    Row(OWNER,     "POST studies/{open_study}/close/", {"early_reason": "r"}),
    Row(OWNER,     "POST studies/{study}/adjudicate/", {"user": "{member}"}),
    Row(VIEWER,    "GET studies/{study}/results/"),
    Row(VIEWER,    "GET studies/{study}/cell/", CELL),
    Row(VIEWER,    "GET studies/{study}/items/0/crop.jpg"),
    Row(VIEWER,    "GET studies/{study}/export/votes.csv"),
    Row(VIEWER,    "GET studies/{study}/models/{detector}/"),
    Row(REVIEWER,  "POST studies/{study}/models/{detector}/"),
    Row(VIEWER,    "GET studies/{study}/models/{detector}/results/"),
    Row(VIEWER,    "GET studies/{study}/models/{detector}/cell/", CELL),
    Row(VIEWER,    "GET studies/{study}/models/{detector}/export/matrix.svg"),

    Row(VIEWER,    "GET projects/{project}/training-plan/", {"recipe": "mitosis"}),
    Row(OWNER,     "POST projects/{project}/training-plan/", TRAINING | {"slides": ["{slide}"]}),
    Row(VIEWER,    "GET projects/{project}/models/"),
    Row(OWNER,     "POST projects/{project}/models/", TRAINING | {"name": "n"}),
    Row(OWNER,     "POST projects/{project}/models/import/",
        {"file": File("m.coverslip", "{model_file}"), "name": "n"}),
    Row(OWNER,     "POST projects/{project}/predictions/",
        {"files": POINTS, "name": "n", "classes": "a=b"}),
    Row(VIEWER,    "GET models/{model}/"),
    Row(OWNER,     "GET models/{model}/export/"),
    Row(OWNER,     "POST models/{cancelled_model}/resume/"),
    Row(OWNER,     "DELETE models/{cancelled_model}/"),
    Row(ANNOTATOR, "POST models/{model}/predict/", {"slides": ["{slide}"]}),
    Row(VIEWER,    "GET slides/{slide}/layers/"),
    Row(VIEWER,    "GET slides/{slide}/previews/{model}/"),
    Row(VIEWER,    "GET layers/{layer}/heatmap/"),
    Row(VIEWER,    "GET layers/{layer}/hot-spots/", {"lesion": "DCIS", "threshold": 0.1}),

    Row(ANNOTATOR, "POST models/{detector}/detect/", {"slides": ["{slide}"], "region": SQUARE}),
    Row(ANNOTATOR, "POST models/{detector}/detect/", {"tumour_model": "{model}"}),
    Row(VIEWER,    "GET models/{detector}/detections/", {"layer": "{detections}"}),
    Row(OWNER,     "POST models/{detector}/study/",
        {"name": "n", "layer": "{detections}", "readers": ["{reader}", "{member}"]}),
    Row(VIEWER,    "GET slides/{slide}/detection-layers/"),
    Row(VIEWER,    "GET detection-layers/{detections}/decisions/"),
    Row(VIEWER,    "GET detection-layers/{detections}/view/", BOX | {"threshold": 0.1}),
    Row(VIEWER,    "GET detection-layers/{detections}/gallery/"),
    Row(VIEWER,    "GET slides/{slide}/count/", {"layer": "{detections}"}),
    Row(ANNOTATOR, "POST slides/{slide}/count/",
        {"layer": "{detections}", "centres": [{"x": 100, "y": 100}]}),
    Row(VIEWER,    "GET projects/{project}/counts.csv"),
    Row(VIEWER,    "GET projects/{project}/score-rule/"),
    Row(OWNER,     "PUT projects/{project}/score-rule/", {"score_2_from": 1, "score_3_from": 2}),

    Row(REVIEWER,  "POST models/{model}/evaluate/", {"slides": ["{slide}"]}),
    Row(VIEWER,    "GET models/{model}/least-sure/"),
    Row(OWNER,     "POST models/{model}/learn-again/"),
    Row(VIEWER,    "GET projects/{project}/evaluations/"),
    Row(VIEWER,    "GET projects/{project}/comparison/", COMPARED),
    Row(VIEWER,    "GET projects/{project}/charts/", COMPARED),
    Row(VIEWER,    "GET projects/{project}/figures/table.csv", COMPARED),
    Row(VIEWER,    "GET evaluations/{evaluation}/"),
    Row(VIEWER,    "GET evaluations/{evaluation}/queue/", {"name": "false-positive"}),
    Row(VIEWER,    "GET evaluations/{evaluation}/items/{slide}/picture.jpg"),
    Row(VIEWER,    "GET evaluations/{evaluation}/verdicts/"),
    Row(REVIEWER,  "POST evaluations/{evaluation}/verdicts/", VERDICT),
    Row(VIEWER,    "GET evaluations/{evaluation}/summary/"),
    Row(VIEWER,    "GET evaluations/{evaluation}/export/verdicts.csv"),
    Row(VIEWER,    "GET projects/{project}/causes/"),
    Row(REVIEWER,  "PUT projects/{project}/causes/", {"names": ["n"]}),
    Row(VIEWER,    "GET projects/{project}/corrections/"),
    Row(REVIEWER,  "POST corrections/{correction}/", {"is_right": True}),
]
# fmt: on
