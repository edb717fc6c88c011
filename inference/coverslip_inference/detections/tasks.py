from typing import Any, cast

import shapely

from coverslip.errors import BadInput
from coverslip.jobs.running import Run
from coverslip.slides.models import Slide
from coverslip_inference.detections.models import DetectionLayer
from coverslip_inference.detections.prediction import Predictor
from coverslip_inference.runs.prediction import warm_predictor
from coverslip_inference.runs.tasks import over_slides, surviving_model
from coverslip_inference.tiling.grid import Progress
from coverslip_inference.tumours.layers import tumour_area

TUMOUR_SHARE_OF_WORK = 0.1


def detect_job(
    run: Run,
    *,
    model_id: int,
    slide_ids: list[int],
    region: str = "",
    tumour_model_id: int | None = None,
) -> dict[str, Any]:
    predictor = cast(Predictor, warm_predictor(surviving_model(pk=model_id)))
    tumours = warm_predictor(surviving_model(pk=tumour_model_id)) if tumour_model_id else None

    def detect(slide: Slide, on_progress: Progress) -> DetectionLayer:
        if not tumours:
            area = shapely.from_geojson(region)
            return predictor.new_layer(slide, DetectionLayer.Scope.REGION, area, on_progress, run)
        first = TUMOUR_SHARE_OF_WORK
        area = tumour_area(tumours.layer(slide, lambda share: on_progress(first * share), run))
        if area.is_empty:
            raise BadInput(f"{slide.name}: {tumours.model.name} finds no tumour in it.")
        return predictor.new_layer(
            slide,
            DetectionLayer.Scope.TUMOUR,
            area,
            lambda s: on_progress(first + (1 - first) * s),
            run,
        )

    return over_slides(run, detect)
