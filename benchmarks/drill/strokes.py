import math
import uuid
from typing import Any

POINTS = 120


def stroke(shape_id: uuid.UUID, x: float, y: float) -> dict[str, Any]:
    """The write that a browser sends for a free-hand outline."""
    turns = [2 * math.pi * number / POINTS for number in range(POINTS)]
    ring = [[round(x + 60 * math.cos(a), 1), round(y + 40 * math.sin(a), 1)] for a in turns]
    feature = {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": [[*ring, ring[0]]]},
        "properties": {"classification": {"name": "DCIS"}},
    }
    return {"id": str(uuid.uuid4()), "changes": [{"id": str(shape_id), "feature": feature}]}
