"""`dcis` coarse first: beside WSInfer, against its own full grid, and on a huge slide"""

import random
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from benchmarks import composing, scoring
from benchmarks.bach import bach_lab
from benchmarks.bench import Bench, judge, say
from coverslip.files import publishing
from coverslip.slides.reading.source import Box, Size
from coverslip.synthetic.svs import Codec, Pixels
from coverslip.synthetic.tissue import MPP
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.tumours.layers import TileMap
from coverslip_inference.tumours.prediction import Predictor

DIAMETERS_MM = (0.3, 0.5)
SLIDES_A_SIZE, GRID = 16, 4
HUGE_SIDE, HUGE_MPP, STORED_TILE = 100_000, 0.25, 256


class InMemory:
    """A slide at the model's own scale, since files of each trial would only cost time."""

    def __init__(self, picture: Image.Image) -> None:
        self.picture, (self.width, self.height) = picture, picture.size

    def pixels(self, box: Box, size: Size) -> Pixels:
        area = box.x, box.y, box.x + box.width, box.y + box.height
        return np.asarray(self.picture.resize(size, Image.Resampling.BOX, area))


def _with_lesion(
    real_data: Path | None, lesion: str | None, mm: float, mpp: float, rng: random.Random
) -> tuple[InMemory, np.ndarray]:
    """Benign test fields, and anywhere among them a disc from the middle of a lesion's field."""

    def field(diagnosis: str) -> Image.Image:
        return Image.fromarray(composing.field(real_data, "test", diagnosis, rng)).reduce(
            round(mpp / MPP)
        )

    picture = Image.fromarray(
        np.vstack(
            [np.hstack([np.asarray(field("benign")) for _ in range(GRID)]) for _ in range(GRID)]
        )
    )
    radius = 500 * mm / mpp
    middle = np.array([rng.uniform(radius, side - radius) for side in picture.size])
    if lesion:
        source = field(lesion)
        rows, columns = np.indices(source.size[::-1])
        disc = np.hypot(columns - source.width / 2, rows - source.height / 2) <= radius
        corner = (middle - np.array(source.size) / 2).round().astype(int).tolist()
        picture.paste(source, tuple(corner), Image.fromarray(disc))
    return InMemory(picture), middle


def _is_found(model: TrainedModel, tiles: TileMap, middle: np.ndarray) -> bool:
    row, column = (middle[::-1] // tiles.cell_size).astype(int)
    lesions = enumerate(model.classes.lesions)
    return any(tiles.cells(index)[row, column] >= model.thresholds[name] for index, name in lesions)


def _against_the_full_grid(model: TrainedModel, real_data: Path | None) -> None:
    predictor, mpp, rng = Predictor(model), model.settings["mpp"], random.Random(0)
    same_calls, slides = 0, 0
    for mm in (*DIAMETERS_MM, 0):
        found = {"full": 0, "coarse-first": 0}
        for number in range(SLIDES_A_SIZE if mm else SLIDES_A_SIZE // 2):
            slide, middle = _with_lesion(
                real_data, ("DCIS", "IDC")[number % 2] if mm else None, mm, mpp, rng
            )
            calls, key = set(), f"trial-{rng.getrandbits(64)}-{real_data is None}"
            for scan in found:
                model.settings["scan"] = scan
                scores, tiles = predictor.predict(slide, mpp, lambda *_: None, key)
                calls.add(model.classes.call(scores, model.thresholds))
                found[scan] += _is_found(model, tiles, middle)
            same_calls, slides = same_calls + (len(calls) == 1), slides + 1
        if mm:
            say(
                f"lesions of {mm} mm that the full grid finds, of {SLIDES_A_SIZE}",
                found["full"],
                "",
            )
            judge("  that coarse first finds", found["coarse-first"], "", least=found["full"])
    judge(f"slides with the same call both ways, of {slides}", same_calls, "", least=slides)


def _huge_slide(real_data: Path | None) -> Path:
    """Tissue from edge to edge: one square of fields, encoded once and repeated."""
    path, rng = composing.kept("huge.svs", real_data), random.Random(0)
    if not path.exists():
        fields = [
            [composing.field(real_data, "test", "benign", rng) for _ in range(3)] for _ in range(4)
        ]
        side = 32 * STORED_TILE
        square = Image.fromarray(np.vstack([np.hstack(row) for row in fields]))
        square = square.crop((0, 0, side // 2, side // 2)).resize((side, side))
        with publishing(path) as draft, tifffile.TiffWriter(draft, bigtiff=True) as tiff:
            for factor in (1, 4, 16):
                pixels, count = np.asarray(square.reduce(factor)), 32 // factor
                blocks = pixels.reshape(count, STORED_TILE, count, STORED_TILE, 3).swapaxes(1, 2)
                stored = [
                    [
                        imagecodecs.jpeg8_encode(np.array(tile), 70, subsampling="420")
                        for tile in row
                    ]
                    for row in blocks
                ]
                across = range(-(-HUGE_SIDE // factor // STORED_TILE))
                tiff.write(
                    (
                        bytes(stored[row % count][column % count])
                        for row in across
                        for column in across
                    ),
                    shape=(HUGE_SIDE // factor, HUGE_SIDE // factor, 3),
                    dtype=np.uint8,
                    tile=(STORED_TILE, STORED_TILE),
                    compression="jpeg",
                    photometric="ycbcr",
                    description=f"Aperio Image Library (synthetic)\n|MPP = {HUGE_MPP}",
                    metadata=None,
                )
    return path


def run(bench: Bench) -> None:
    lab = bach_lab(bench)
    model = lab.train("dcis")
    scoring.timed_prediction(model, composing.section(bench.real_data, 2, "jpeg"))
    codecs: tuple[Codec, ...] = ("jpeg", "jp2k")
    for codec in codecs:
        slide = composing.section(bench.real_data, scoring.GRID, codec)
        peer = scoring.wsinfer_on(slide, bench.real_data)
        elapsed, _, tiles = scoring.timed_prediction(model, slide)
        say(f"dcis, {(tiles.scores[..., 0] >= 0).sum()} tiles", elapsed, "s")
        judge("  against WSInfer on the same slide", peer["seconds"] / elapsed, "×", least=6)
    _against_the_full_grid(model, bench.real_data)
    huge = _huge_slide(bench.real_data)
    elapsed, megabytes = bench.measured("predict", model.name, huge, "--project", lab.name)
    say("`coverslip predict` on 100,000 × 100,000 px of tissue", elapsed, "s")
    judge("  its peak memory", megabytes, "MB", most=2000)
