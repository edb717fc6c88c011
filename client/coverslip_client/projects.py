import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from coverslip_client import frames, uploads
from coverslip_client.connection import Connection, CoverslipError, FilePath
from coverslip_client.slides import Slide

logger = logging.getLogger("coverslip_client")

PAGE_SLIDES = 1000
MAX_FILES = 30_000

Table = pd.DataFrame | FilePath


def _only(kind: str, key: str | int, rows: Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
    """The row with this name or id. It never picks between two."""
    found = [row for row in rows if key in (row["id"], row["name"])]
    if not found:
        raise CoverslipError(f"There is no {kind} {key!r}.")
    if len(found) > 1:
        ids = " or ".join(str(row["id"]) for row in found)
        raise CoverslipError(f"More than one {kind} is called {key!r}. Give its id: {ids}.")
    return found[0]


def _as_file(table: Table, stem: str | None = None) -> tuple[str, bytes]:
    if isinstance(table, pd.DataFrame):
        has_named_index = any(table.index.names)
        return f"{stem or 'table'}.csv", table.to_csv(index=has_named_index).encode()
    path = Path(table)
    if not path.is_file():
        raise CoverslipError(f"There is no file {path}.")
    return f"{stem or path.stem}{path.suffix}", path.read_bytes()


def _raise_any(problems: Sequence[str]) -> None:
    if problems:
        raise CoverslipError(" ".join(problems))


@dataclass
class Project:
    connection: Connection = field(repr=False)
    id: int
    name: str

    def _slide_rows(self, **query: Any) -> Iterator[Mapping[str, Any]]:
        while True:
            page = self.connection.get(f"projects/{self.id}/slides/", limit=PAGE_SLIDES, **query)
            yield from page["results"]
            if page["next_after"] is None:
                return
            query["after"] = page["next_after"]

    def slides(self, *, diagnosis: str = "", split: str = "") -> list[Slide]:
        rows = self._slide_rows(diagnosis=diagnosis, split=split)
        return [Slide.of(self.connection, row) for row in rows]

    def slide(self, name_or_id: str | int) -> Slide:
        rows = self._slide_rows(search=name_or_id[:200] if isinstance(name_or_id, str) else "")
        return Slide.of(self.connection, _only("slide", name_or_id, list(rows)))

    def add_slides(
        self, *paths: FilePath, labels: Table | None = None, mpp: float | None = None
    ) -> list[Slide]:
        """Upload files, folders and zips, and wait. `mpp` is for files that record no scale.

        If some files or rows fail, the others are kept, and the error names each failure.
        """
        table = None if labels is None else _as_file(labels)
        table_path = None if isinstance(labels, pd.DataFrame | None) else Path(labels).absolute()
        files = [each for each in uploads.files_in(paths) if each[0] != table_path]
        if not 0 < len(files) <= MAX_FILES:
            raise CoverslipError(f"Add 1 to {MAX_FILES:,} files at a time, not {len(files):,}.")
        with uploads.uploaded(self.connection, self.id, files) as ids:
            body = {"uploads": ids, "mpp": mpp}
            job = self.connection.post(f"projects/{self.id}/slides/ingest/", body)
        result = self.connection.wait(job)
        for note in result["notes"]:
            logger.warning(note)
        _raise_any(result["problems"] + (self._label(table) if table else []))
        rows = (self.connection.get(f"slides/{slide}/") for slide in result["slides"])
        return [Slide.of(self.connection, row) for row in rows]

    def label_slides(self, labels: Table) -> None:
        """Apply a table with `file` and any of `case`, `diagnosis`, `split` and so on."""
        _raise_any(self._label(_as_file(labels)))

    def _label(self, table: tuple[str, bytes]) -> list[str]:
        path = f"projects/{self.id}/slides/labels/"
        report = self.connection.post(path, files={"table": table}, data={"apply": True})
        return list(report["problems"])

    def annotations(self) -> pd.DataFrame:
        """Those of all slides; see `Slide.annotations`."""
        rows = (row for slide in self.slides() for row in slide._annotation_rows())
        return frames.of_annotations(rows)

    def votes(self, study: str | int) -> pd.DataFrame:
        """Every vote of a closed study, with earlier versions, repeats and practice."""
        return self._study_table(study, "votes.csv")

    def consensus(self, study: str | int) -> pd.DataFrame:
        """A row for each item of a closed study: each rater's vote that counts, and the result."""
        return self._study_table(study, "consensus.csv")

    def _study_table(self, study: str | int, file_name: str) -> pd.DataFrame:
        found = _only("study", study, self.connection.get(f"projects/{self.id}/studies/"))
        response = self.connection.request("GET", f"studies/{found['id']}/export/{file_name}")
        return frames.of_study_table(response.content)

    def push_predictions(
        self,
        name: str,
        predictions: Table | Mapping[str, Table],
        *,
        threshold: float = 0.5,
        classes: Mapping[str, str] | None = None,
    ) -> int:
        """Make a model of predictions from elsewhere, wait, and return the model's id.

        Slide scores and detections are one table with `file`; tile scores are a table for each
        slide's name. `classes` says what their names mean, as in {"Tumor": "IDC"}.
        """
        if isinstance(predictions, Mapping):
            files = [_as_file(table, slide) for slide, table in predictions.items()]
        else:
            files = [_as_file(predictions)]
        meanings = ",".join(f"{theirs}={ours}" for theirs, ours in (classes or {}).items())
        model = self.connection.post(
            f"projects/{self.id}/predictions/",
            files=[("files", file) for file in files],
            data={"name": name, "threshold": threshold, "classes": meanings},
        )
        for problem in self.connection.wait(model["job"])["problems"]:
            logger.warning(problem)
        return int(model["id"])


class Coverslip(Connection):
    """A server, as the user whose token it is."""

    def projects(self) -> list[Project]:
        return [Project(self, row["id"], row["name"]) for row in self.get("projects/")]

    def project(self, name_or_id: str | int, *, create: bool = False) -> Project:
        """With `create`, a name that none of the user's projects has makes a new one."""
        rows = self.get("projects/")
        is_new = isinstance(name_or_id, str) and all(row["name"] != name_or_id for row in rows)
        if create and is_new:
            row = self.post("projects/", {"name": name_or_id})
        else:
            row = _only("project", name_or_id, rows)
        return Project(self, row["id"], row["name"])
