"""Finds the slide that a table means, however its name was typed. It never picks between two."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable

from coverslip.errors import BadInput
from coverslip.slides.models import Slide
from coverslip.slides.reading.discovery import SLIDE_SUFFIXES

# Only a known ending is an extension: TCGA names have a dot before their UUID.
EXTENSION = re.compile(rf"(\.ome)?({'|'.join(map(re.escape, sorted(SLIDE_SUFFIXES)))})$")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _stem(name: str) -> str:
    return EXTENSION.sub("", _folded(name))


def _unpadded(name: str) -> str:
    # A spreadsheet turns 001 into 1 or 1.0.
    return re.sub(r"(?<![\d.])0+(?=\d)", "", re.sub(r"^(\d+)\.0$", r"\1", _stem(name)))


SPELLINGS: tuple[Callable[[str], str], ...] = (str, _folded, _stem, _unpadded)


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path.strip()) if part not in ("", ".")]


class SlideMatcher:
    def __init__(self, slides: Iterable[Slide]) -> None:
        self._by_spelling: dict[tuple[int, str], list[Slide]] = defaultdict(list)
        self._folders: set[str] = set()
        for slide in slides:
            self._folders.update(_parts(_folded(slide.folder))[-1:])
            for rank, spelling in enumerate(SPELLINGS):
                self._by_spelling[rank, spelling(slide.name)].append(slide)

    def find(self, typed: str) -> Slide:
        *folders, name = _parts(typed) or [""]
        for rank, spelling in enumerate(SPELLINGS):
            slides = self._in_folder(self._by_spelling.get((rank, spelling(name)), []), folders)
            if len(slides) == 1:
                return slides[0]
            if slides:
                paths = sorted("/".join(_parts(f"{s.folder}/{s.name}")) for s in slides)
                shown = " or ".join(paths[:3])
                raise BadInput(f"'{typed}' could be {shown}.")
        raise BadInput(f"'{typed}' is missing: the project has no slide of that name.")

    def _in_folder(self, slides: list[Slide], folders: list[str]) -> list[Slide]:
        typed = [_folded(folder) for folder in reversed(folders)]

        def shared_depth(slide: Slide) -> int:
            own = reversed(_parts(_folded(slide.folder)))
            agree = [ours == theirs for ours, theirs in zip(own, typed, strict=False)]
            return [*agree, False].index(False)

        deepest = max(map(shared_depth, slides), default=0)
        if deepest == 0 and typed and typed[0] in self._folders:
            # The table names one of the project's folders, so it means no slide of another.
            return [slide for slide in slides if not slide.folder]
        return [slide for slide in slides if shared_depth(slide) == deepest]
