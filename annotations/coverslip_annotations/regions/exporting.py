from collections.abc import Iterator
from typing import BinaryIO

from coverslip.errors import BadInput
from coverslip.slides.models import Slide
from coverslip_annotations.formats import (
    EXPORT_FORMATS,
    Annotation,
    SlideFrame,
    export_suffix,
    write_annotations,
)
from coverslip_annotations.regions.features import annotations_of
from coverslip_annotations.regions.models import Label, Shape


def export(project_id: int, slide: Slide | None, format: str, out: BinaryIO) -> str:
    """Write one slide's shapes, or those of every slide that has any. Returns the file's suffix."""
    if format not in EXPORT_FORMATS:
        raise BadInput(f"The format must be one of {', '.join(EXPORT_FORMATS)}.")
    live, labels = Shape.objects.live(), Label.objects.filter(project_id=project_id).in_bulk()
    annotated = Slide.objects.live().filter(project_id=project_id, pk__in=live.values("slide"))

    def slides() -> Iterator[tuple[SlideFrame, list[Annotation]]]:
        for each in [slide] if slide else annotated.defer("levels").order_by("name", "pk"):
            frame = SlideFrame(each.name, each.width, each.height, each.mpp)
            yield frame, annotations_of(live.filter(slide=each), labels)

    write_annotations(format, slides(), out, as_archive=slide is None)
    return export_suffix(format, as_archive=slide is None)
