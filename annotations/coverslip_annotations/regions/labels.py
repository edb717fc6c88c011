"""A project's labels and its drawing protocol."""

import re
from dataclasses import asdict, dataclass, field

from django.db import transaction
from django.db.models import F, ProtectedError

from coverslip.accounts.models import User
from coverslip.api import at_most, within
from coverslip.errors import BadInput, Conflict
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.projects.operations import clean_name
from coverslip.tables import fold
from coverslip_annotations.regions.models import Label, Protocol, Sheet

MAX_LABELS = 500
SPARE_COLOURS = ("#1e88e5", "#d81b60", "#ffc107", "#004d40", "#8e24aa", "#00acc1", "#f4511e")
DEFAULT_PROTOCOL = (
    "Outline each DCIS lesion coarsely, taking in the myoepithelium and the compressed stroma "
    "around the duct.\nLeave out large areas of necrosis and coarse calcification.\n"
    "Label doubtful areas as uncertain; training leaves them out."
)


@dataclass
class LabelField:
    """Without options, the field takes free text."""

    name: str = field(metadata=at_most(100))
    options: list[str] = field(metadata=at_most(100))


@dataclass
class LabelSpec:
    id: int | None
    name: str
    colour: str
    key: str | None
    is_uncertain: bool
    fields: list[LabelField] = field(metadata=at_most(30))


@dataclass
class DrawingSettings:
    labels: list[LabelSpec] = field(metadata=at_most(MAX_LABELS))
    verifiers_needed: int = field(metadata=within(0, 10))
    protocol: str = field(default="", metadata=at_most(50_000))


def _default_labels() -> list[LabelSpec]:
    yes_no = ["yes", "no"]
    dcis_fields = [
        LabelField("nuclear grade", ["low", "intermediate", "high"]),
        LabelField("architecture", ["solid", "cribriform", "papillary", "micropapillary", "flat"]),
        LabelField("comedonecrosis", yes_no),
        LabelField("calcification", yes_no),
    ]
    # Colours that stand out from pink and purple, and from each other for colour-blind eyes.
    rows = [
        ("DCIS", "#009e73", "1", dcis_fields),
        ("IDC", "#d55e00", "2", [LabelField("grade", ["1", "2", "3"])]),
        ("microinvasion", "#e69f00", "3", []),
        ("ADH", "#56b4e9", "4", []),
        ("lobular", "#0072b2", "5", []),
        ("benign", "#999933", "6", []),
        ("necrosis", "#332211", "7", []),
        ("mitosis", "#f0e442", "8", []),
        ("look-alike", "#00e5ff", "9", []),
        ("uncertain", "#888888", "0", []),
        ("margin", "#001a99", None, []),
    ]
    return [LabelSpec(None, n, colour, key, n == "uncertain", f) for n, colour, key, f in rows]


def _columns(spec: LabelSpec) -> dict[str, object]:
    return {
        "name": clean_name(spec.name, "label"),
        "colour": spec.colour.lower(),
        "key": spec.key or "",
        "is_uncertain": spec.is_uncertain,
        "fields": [asdict(each) for each in spec.fields],
    }


def protocol_of(project_id: int) -> Protocol:
    """A project gets the breast defaults when they are first needed."""
    if protocol := Protocol.objects.filter(project_id=project_id).first():
        return protocol
    with transaction.atomic():
        protocol, is_new = Protocol.objects.get_or_create(
            project_id=project_id, defaults={"text": DEFAULT_PROTOCOL}
        )
        for spec in _default_labels() if is_new else ():
            Label.objects.create(project_id=project_id, **_columns(spec))
    return protocol


def drawing_settings(project_id: int) -> DrawingSettings:
    protocol = protocol_of(project_id)
    labels = [
        LabelSpec(
            label.pk,
            label.name,
            label.colour,
            label.key or None,
            label.is_uncertain,
            [LabelField(**each) for each in label.fields],
        )
        for label in Label.objects.filter(project_id=project_id)
    ]
    return DrawingSettings(labels, protocol.verifiers_needed, protocol.text)


@transaction.atomic
def save_drawing_settings(user: User, project_id: int, settings: DrawingSettings) -> None:
    project = project_for(user, project_id, Role.OWNER)
    _check(settings.labels)
    protocol = protocol_of(project.pk)
    protocol.text, protocol.verifiers_needed = settings.protocol, settings.verifiers_needed
    protocol.save()

    kept = [spec.id for spec in settings.labels if spec.id]
    for label in project.labels.exclude(pk__in=kept):
        try:
            label.delete()
        except ProtectedError as error:
            raise Conflict(
                f"Shapes have, or had, the label '{label.name}'. It must stay."
            ) from error
    for pk in kept:  # Two labels may swap their names.
        project.labels.filter(pk=pk).update(name=f" {pk}")
    for spec in settings.labels:
        if not project.labels.filter(pk=spec.id or 0).update(**_columns(spec)):
            project.labels.create(**_columns(spec))
    # Open viewers hold the old names.
    Sheet.objects.filter(slide__project=project).update(
        sequence=F("sequence") + 1, reload_sequence=F("sequence") + 1
    )


def _check(specs: list[LabelSpec]) -> None:
    names, keys = [fold(spec.name) for spec in specs], [spec.key for spec in specs]
    for spec in specs:
        if names.count(fold(spec.name)) > 1:
            raise BadInput(f"Two labels are called '{spec.name}'.")
        if len({fold(each.name) for each in spec.fields}) < len(spec.fields):
            raise BadInput(f"Two fields of '{spec.name}' have the same name.")
        if not re.fullmatch(r"#[0-9a-fA-F]{6}", spec.colour):
            raise BadInput(f"The colour of '{spec.name}' must be written as #rrggbb.")
        if spec.key and (not re.fullmatch("[0-9]", spec.key) or keys.count(spec.key) > 1):
            raise BadInput(f"The key of '{spec.name}' must be a digit that no other label has.")


class LabelBook:
    """Finds labels whatever their letter case, and adds the ones that are new."""

    def __init__(self, project_id: int) -> None:
        labels = Label.objects.filter(project_id=project_id).only("name")
        if not labels:
            protocol_of(project_id)
            labels = labels.all()
        self._project_id = project_id
        self._known = {fold(each.name): each for each in labels}
        self.added: list[Label] = []

    def id_of(self, name: str | None, colour: str | None = None) -> int | None:
        if not name or not fold(name):
            return None
        if fold(name) not in self._known:
            if len(self._known) >= MAX_LABELS:
                raise BadInput(f"'{name[:60]}' would be one label more than {MAX_LABELS}.")
            label, _ = Label.objects.get_or_create(
                project_id=self._project_id,
                name=clean_name(name, "label"),
                defaults={"colour": colour or SPARE_COLOURS[len(self._known) % len(SPARE_COLOURS)]},
            )
            self._known[fold(name)] = label
            self.added.append(label)
        return self._known[fold(name)].pk
