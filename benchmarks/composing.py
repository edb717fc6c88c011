"""Slides composed of fields whose diagnosis is known, so that the true lesions are known too."""

import json
import random
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import data
from benchmarks.slides import FIELD, KEPT
from coverslip.files import publishing
from coverslip.synthetic.svs import Codec, Pixels, write_svs
from coverslip.synthetic.tissue import MPP

GLASS = np.full((*FIELD[::-1], 3), 242, np.uint8)
COHORT_GRID = 3
FRAME = (1648, 1472)
BUSY_FRAMES, CROPS_A_FRAME = 3, 5


@cache
def _files(real_data: Path | None) -> dict[tuple[str, str], list[Path]]:
    folder, files = data.folder_of("bach", real_data), defaultdict(list)
    for row in data.rows_of(folder / "labels.csv"):
        files[row["split"], row["diagnosis"]].append(folder / row["file"])
    return files


@lru_cache(maxsize=64)
def _enlarged(file: Path) -> Pixels:
    return np.asarray(Image.open(file).resize(FIELD, Image.Resampling.BICUBIC))


def field(real_data: Path | None, split: str, diagnosis: str | None, rng: random.Random) -> Pixels:
    return _enlarged(rng.choice(_files(real_data)[split, diagnosis])) if diagnosis else GLASS


def kept(name: str, real_data: Path | None) -> Path:
    return KEPT / f"{'bach' if real_data else 'synthetic'}-{name}"


def section(real_data: Path | None, grid: int, codec: Codec) -> Path:
    """Mostly benign tissue in an ellipse of glass, with one field in twenty a lesion."""
    path, rng = kept(f"section-{grid}-{codec}.svs", real_data), random.Random(0)
    if not path.exists():
        steps = (2 * np.arange(grid) + 1) / grid - 1
        places = np.argwhere(np.hypot(*np.meshgrid(steps, steps)) <= 0.9).tolist()
        kinds = dict.fromkeys(map(tuple, places), "benign")
        for number, place in enumerate(rng.sample(sorted(kinds), -(-len(kinds) // 20))):
            kinds[place] = ("DCIS", "IDC")[number % 2]
        rows = [
            [field(real_data, "test", kinds.get((r, c)), rng) for c in range(grid)]
            for r in range(grid)
        ]
        with publishing(path) as draft:
            write_svs(draft, rows, mpp=MPP, codec=codec)
    return path


def cohort(real_data: Path | None, count: int = 90) -> Path:
    """Slides of nine fields, two of them glass, with labels.csv and their lesions as GeoJSON."""
    folder, rng, rows = kept("cohort", real_data), random.Random(0), []
    for number in range(0 if (folder / "labels.csv").exists() else count):
        diagnosis, split = data.DIAGNOSES[number % 3], data.SPLITS[number // 3 % 6]
        kinds: list[str | None] = [diagnosis, None, None]
        if diagnosis != "benign" and rng.random() < 0.5:
            kinds.append(rng.choice(["DCIS", diagnosis]))
        kinds += ["benign"] * (COHORT_GRID**2 - len(kinds))
        rng.shuffle(kinds)
        fields = [field(real_data, split, kind, rng) for kind in kinds]
        folder.mkdir(parents=True, exist_ok=True)
        layout = [
            fields[start : start + COHORT_GRID] for start in range(0, len(fields), COHORT_GRID)
        ]
        path = write_svs(folder / f"composed-{number:02}.svs", layout, mpp=MPP)
        lesions = [
            _lesion(place, kind) for place, kind in enumerate(kinds) if kind in ("DCIS", "IDC")
        ]
        path.with_suffix(".geojson").write_text(
            json.dumps({"type": "FeatureCollection", "features": lesions})
        )
        rows.append({"file": path.name, "case": path.stem, "diagnosis": diagnosis, "split": split})
    if rows:
        data.write_rows(folder / "labels.csv", rows)
    return folder


def _lesion(place: int, label: str | None) -> dict[str, object]:
    row, column = divmod(place, COHORT_GRID)
    corners = (np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) + np.array([column, row])) * FIELD
    geometry = {"type": "Polygon", "coordinates": [corners.tolist()]}
    return {
        "type": "Feature",
        "geometry": geometry,
        "properties": {"classification": {"name": label}},
    }


def carcinoma(real_data: Path | None, grid: int) -> tuple[Path, list[tuple[float, float, str]]]:
    """MITOS test frames, with AMi-Br test crops set into the top left ones; and all its figures."""
    frames, crops = (data.folder_of(name, real_data) for name in ("mitos", "ami-br"))
    marks = [row for row in data.rows_of(frames / "labels.csv") if row["split"] == "test"]
    subtyped = [row for row in data.rows_of(crops / "labels.csv") if row["split"] == "test"]
    subtyped = [row for row in subtyped if row["expert1"] == row["expert2"]]
    rng, files = random.Random(0), sorted({row["file"] for row in marks})
    plain = {file: Image.open(frames / file).crop((0, 0, *FRAME)) for file in files}
    unchanged = {file: np.asarray(picture) for file, picture in plain.items()}
    side = round(128 * data.SCALES["ami-br"] / data.SCALES["mitos"])
    fading = Image.radial_gradient("L").point(lambda away: 4 * (180 - away)).resize((side, side))
    layout: list[list[Pixels]] = [[] for _ in range(grid)]
    figures = []
    for row, column in np.ndindex(grid, grid):
        file = rng.choice(files)
        own = [(float(m["x"]), float(m["y"]), "mitosis") for m in marks if m["file"] == file]
        pixels = unchanged[file]
        if max(row, column) < BUSY_FRAMES:
            picture = plain[file].copy()
            for crop in rng.sample(subtyped, CROPS_A_FRAME):
                x, y = (rng.randrange(length - side) for length in FRAME)
                if all(max(abs(x + side / 2 - a), abs(y + side / 2 - b)) > side for a, b, _ in own):
                    picture.paste(
                        Image.open(crops / crop["file"]).resize((side, side)), (x, y), fading
                    )
                    own.append((x + side / 2, y + side / 2, crop["expert1"]))
            pixels = np.asarray(picture)
        layout[row].append(pixels)
        inside = [(x, y, kind) for x, y, kind in own if x < FRAME[0] and y < FRAME[1]]
        figures += [(x + column * FRAME[0], y + row * FRAME[1], kind) for x, y, kind in inside]
    if not (path := kept(f"carcinoma-{grid}.svs", real_data)).exists():
        with publishing(path) as draft:
            write_svs(draft, layout, mpp=data.SCALES["mitos"], codec="jpeg-ycbcr")
    return path, figures
