"""Turned and mirrored patches of labelled images, and what each place in them should say."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image

from coverslip.slides.reading.source import BACKGROUND, Box
from coverslip_inference.metrics.classification import Floats
from coverslip_inference.metrics.detection import MATCH_MICRONS
from coverslip_inference.mitosis.labels import SUBTYPES, Figure, LabelledImage
from coverslip_inference.tiling.grid import Pixels, Readable, read_ahead

CHUNK_BYTES = 256 * 2**20
SIZE_JITTER = 0.12


@dataclass(frozen=True)
class Patch:
    image: LabelledImage
    centre: Floats
    axes: Floats  # 2 × 2: from an offset in the patch's pixels to one in the image's
    figure: Figure | None = None


def upright(mpp: float, image_mpp: float) -> Floats:
    return np.eye(2) * mpp / image_mpp


def turned(mpp: float, image_mpp: float, rng: np.random.Generator) -> Floats:
    angle = rng.uniform(0, math.tau)
    cos, sin, mirror = math.cos(angle), math.sin(angle), rng.choice((-1, 1))
    size = math.exp(rng.uniform(-SIZE_JITTER, SIZE_JITTER))
    return np.asarray([[cos * mirror, -sin], [sin * mirror, cos]] @ upright(size * mpp, image_mpp))


def around(
    image: LabelledImage, figure: Figure, axes: Floats, reach: float, rng: np.random.Generator
) -> Patch:
    """With the figure at most `reach` pixels from the middle, each way."""
    offset = axes @ rng.uniform(-reach, reach, 2)
    return Patch(image, np.array([figure.x, figure.y]) + offset, axes, figure)


def cut(slide: Readable, centre: Floats, axes: Floats, side: int) -> Pixels:
    scale = math.hypot(*axes[0])
    turn = axes / scale
    read_side = math.ceil(side * np.abs(turn[0]).sum() - 1e-6)
    x, y = centre - read_side * scale / 2
    box = Box(x, y, read_side * scale, read_side * scale)
    pixels = slide.pixels(box, (read_side, read_side))
    if np.allclose(turn, np.eye(2)):
        return pixels
    mapping = np.column_stack([turn, read_side / 2 - turn.sum(1) * side / 2]).ravel().tolist()
    picture = Image.fromarray(pixels).transform(
        (side, side),
        Image.Transform.AFFINE,
        mapping,
        Image.Resampling.BILINEAR,
        fillcolor=BACKGROUND,
    )
    return np.asarray(picture)


def read_patches(patches: Sequence[Patch], side: int) -> Iterator[Pixels]:
    """In their order. An image is opened once for as many patches as fit in memory together."""

    def read(numbers: list[int]) -> dict[int, Pixels]:
        slide = patches[numbers[0]].image.open()
        return {n: cut(slide, patches[n].centre, patches[n].axes, side) for n in numbers}

    step = max(1, CHUNK_BYTES // (3 * side**2))
    for start in range(0, len(patches), step):
        by_image = defaultdict(list)
        for number in range(start, min(start + step, len(patches))):
            by_image[id(patches[number].image)].append(number)
        chunk = {n: p for part in read_ahead(read, by_image.values()) for n, p in part.items()}
        yield from (chunk.pop(number) for number in sorted(chunk))


def batches(
    patches: Sequence[Patch], side: int, size: int
) -> Iterator[tuple[Sequence[Patch], list[Pixels]]]:
    """Of nearly even size: a last one of a few patches would upset batch norm's statistics."""
    pixels = read_patches(patches, side)
    for numbers in np.array_split(np.arange(len(patches)), -(-len(patches) // size)):
        yield [patches[number] for number in numbers], [next(pixels) for _ in numbers]


@dataclass(frozen=True)
class Targets:
    """For each place. NaN is unknown, and gives no gradient."""

    presence: NDArray[np.float32]
    offsets: NDArray[np.float32]  # to the figure's centre, in the patch's pixels
    subtypes: NDArray[np.float32]


def targets_at(patch: Patch, offsets: Floats, radius: float) -> Targets:
    """`offsets` are places from the patch's middle; those within `radius` µm stand for a figure.

    Background is only what lies in a completely labelled area, or on a look-alike.
    """
    image = patch.image
    places = patch.centre + offsets @ patch.axes.T
    presence = np.where(shapely.contains_xy(image.complete, *places.T), 0, np.nan)
    subtypes = np.full((len(places), len(SUBTYPES)), np.nan, np.float32)
    to_figure = np.zeros((len(places), 2), np.float32)
    reach = max(MATCH_MICRONS, radius) / image.mpp
    distances, nearest = map(np.asarray, image.index.query(places, distance_upper_bound=reach))
    for number in np.unique(nearest[np.isfinite(distances)]):
        figure, is_near = image.figures[number], nearest == number
        is_on = is_near & (distances * image.mpp <= radius)
        if figure.is_mitosis is False:
            presence[is_on] = 0
            continue
        presence[is_near] = np.nan
        if figure.is_mitosis:
            presence[is_on] = 1
            subtypes[is_on] = figure.subtype_targets(by_votes=False)
            away = image.points[number] - places[is_on]
            to_figure[is_on] = away @ np.linalg.inv(patch.axes).T
    return Targets(presence.astype(np.float32), to_figure, subtypes)


def stacked(targets: Sequence[Targets]) -> Targets:
    return Targets(*map(np.stack, zip(*(vars(each).values() for each in targets), strict=True)))


def cell_offsets(side: int, stride: int) -> Floats:
    """The middles of a feature map's cells, row by row, from the patch's middle."""
    steps = (np.arange(-(-side // stride)) + 0.5) * stride - side / 2
    return np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)


def background_places(
    images: Sequence[LabelledImage], count: int, rng: np.random.Generator
) -> list[tuple[LabelledImage, Figure]]:
    """Anywhere in the completely labelled areas, evenly."""
    areas = np.array([image.complete_mm2 for image in images])
    places = []
    for image, wanted in zip(images, rng.multinomial(count, areas / areas.sum()), strict=True):
        if wanted:
            parts = shapely.get_parts(shapely.constrained_delaunay_triangles(image.complete))
            sizes = shapely.area(parts)
            for triangle in rng.choice(parts, wanted, p=sizes / sizes.sum()):
                x, y = rng.dirichlet(np.ones(3)) @ shapely.get_coordinates(triangle)[:3]
                places.append((image, Figure(x, y, is_mitosis=False)))
    return places
