"""Labelled data for the model benchmarks: the public sets, or the generator's in their layout."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.slides import KEPT
from coverslip.synthetic.tissue import MPP, Diagnosis, draw_tissue

SCALES = {"bach": 0.84, "mitos": 0.227, "ami-br": 0.25}
DIAGNOSES: tuple[Diagnosis, ...] = ("benign", "DCIS", "IDC")
SPLITS = ("train", "train", "test", "train", "validation", "test")

Row = dict[str, str]


def rows_of(table: Path) -> list[Row]:
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def write_rows(table: Path, rows: Sequence[Row]) -> Path:
    table.parent.mkdir(parents=True, exist_ok=True)
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return table


def folder_of(name: str, real_data: Path | None) -> Path:
    if real_data:
        return real_data / name
    folder = KEPT / f"synthetic-{name}"
    if not (folder / "labels.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        draw = {"bach": _fields, "mitos": _frames, "ami-br": _crops}[name]
        write_rows(folder / "labels.csv", list(draw(folder, MPP / SCALES[name])))
    return folder


def _save(pixels: np.ndarray, zoom: float, path: Path) -> None:
    size = round(pixels.shape[1] * zoom), round(pixels.shape[0] * zoom)
    Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS).save(path, quality=90)


def _fields(folder: Path, zoom: float) -> Iterator[Row]:
    for number in range(72):
        diagnosis, name = DIAGNOSES[number % 3], f"field-{number}.jpg"
        tissue = draw_tissue(1720, 1290, diagnosis=diagnosis, seed=number, mimic=number % 5 == 0)
        _save(tissue.pixels, zoom, folder / name)
        yield {"file": name, "case": name, "diagnosis": diagnosis, "split": SPLITS[number // 3 % 6]}


def _frames(folder: Path, zoom: float) -> Iterator[Row]:
    images = []
    for number in range(48):
        tissue = draw_tissue(756, 676, diagnosis="IDC", seed=number)
        image = {
            "file": f"frame-{number}.jpg",
            "case": f"case-{number % 12}",
            "split": SPLITS[number % 6],
        }
        _save(tissue.pixels, zoom, folder / image["file"])
        images.append(image)
        for each in tissue.mitoses:
            yield image | {
                "x": f"{each.x * zoom:.0f}",
                "y": f"{each.y * zoom:.0f}",
                "label": "mitosis",
            }
    write_rows(folder / "images.csv", images)


def _crops(folder: Path, zoom: float) -> Iterator[Row]:
    for number in range(60):
        tissue = draw_tissue(756, 676, diagnosis="IDC", seed=100 + number)
        padded = np.pad(tissue.pixels, ((32, 32), (32, 32), (0, 0)), "reflect")
        for index, each in enumerate(tissue.mitoses):
            name, x, y = f"crop-{number}-{index}.jpg", round(each.x), round(each.y)
            _save(padded[y : y + 64, x : x + 64], zoom, folder / name)
            case = f"{'TUPAC16' if number % 5 == 0 else 'MIDOG21'}_{number}"
            level_1 = "atypical" if each.subtype == "atypical" else "normal"
            votes = {"expert1": each.subtype, "expert2": each.subtype, "expert3": level_1}
            yield {"file": name, "case": case, "split": SPLITS[number % 6]} | votes
