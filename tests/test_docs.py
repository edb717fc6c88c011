"""The manual's commands and snippets run, on synthetic files, and its links lead somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import click
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from coverslip.cli import coverslip
from coverslip.synthetic.svs import write_svs
from devtools.server import COMMAND, Server
from tests.conftest import cached_tissue

pytestmark = pytest.mark.once

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
each_page = pytest.mark.parametrize("page", PAGES)

NOT_RUN = {
    r"make |\. \.venv/bin/activate$": "It installs, or runs until it is stopped. CI runs make.",
    r"pip install ": "It needs a package index.",
    r"docker compose |cd docker$|install .* \.env$": "No engine; see test_deployment.py.",
    r"coverslip (serve|worker)\b": "It runs until it is stopped; see test_command_line.py.",
    r"file;case;|007;": "It is a table, not a command.",
}
OWN_COMMAND = r"(\.venv/bin/)?coverslip "
SHELL_COMMAND = r"python -m zipfile |COVERSLIP_DATA=\S+ coverslip |curl .*\"\$COVERSLIP_URL/"
TABLE = re.compile(r"^(\|.*)\n\|[-|]+\n((?:\|.*\n)+)", re.MULTILINE)
DATA_LANGUAGES = ("csv", "json", "text")

# A page may use what an earlier one has made. Pages that are not named here come last.
ORDER = ["README", "slides", "outlining", "studies", "models", "mitoses", "review", "scripting"]
STAND_INS = {
    "P": "Breast",
    "S": "Subtypes",
    "FILE": "outline.geojson",
    "F": "geojson",
    "NUMBER": "1",
    "/archive/2024": "archive",
}
STAND_INS_OF_PAGE = {"outlining": {"NAME": "0.svs"}, "models": {"first": "second"}}
TRIAL = ["encoder=small", "max_epochs=1", "patches_per_epoch=32"]
TRIAL_OF_RECIPE = {"mitosis": ["subtype_encoder=small", "mined_mm2=0"]}


@cache
def tokens_of(path):
    return MarkdownIt().enable("table").parse(path.read_text())


def inline_parts(page, *kinds):
    children = (child for token in tokens_of(PAGES[page]) for child in token.children or ())
    return [child for child in children if child.type in kinds]


def shown(page):
    """The page's code in order: each command, or whole Python snippet, with its language."""
    for token in tokens_of(PAGES[page]):
        if token.type in ("fence", "code_block") and token.info not in DATA_LANGUAGES:
            if token.info == "python":
                yield "python", token.content
            else:
                lines = re.sub(r"\\\n\s*", "", token.content).splitlines()
                yield from (("sh", line) for line in lines if line.strip())


def is_excused(line):
    return any(re.match(pattern, line) for pattern in NOT_RUN)


def mentioned(page):
    """Commands in code blocks, in the text, and in a table's column of commands."""
    yield from (line for language, line in shown(page) if language == "sh")
    yield from (span.content for span in inline_parts(page, "code_inline"))
    for header, rows in TABLE.findall(PAGES[page].read_text()):
        for column, title in enumerate(header.split("|")):
            if heading := re.fullmatch(r"Command|`coverslip (.*)…`", title.strip()):
                cells = " ".join(row.split("|")[column] for row in rows.splitlines())
                for span in re.findall(r"`([^`]+)`", cells):
                    is_whole = span.startswith(("make ", ".ci/", "python ", "coverslip "))
                    yield span if is_whole else f"coverslip {heading[1] or ''}{span}"


def mistakes_in(line):
    """Commands, options and choices that the command line lacks, and targets that make lacks."""
    if target := re.match(r"make ([a-z][\w-]*)", line):
        return [] if f"\n{target[1]}:" in (ROOT / "Makefile").read_text() else [target[1]]
    if not (call := re.search(r"(?:^|[ /])coverslip (.*)", line)):
        return []
    words = re.sub(r"[][]|\.\.\.|…", " ", call[1]).split()
    command = coverslip
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        if not (command := command.get_command(click.Context(command), name := words.pop(0))):
            return [name]
    if command.context_settings.get("ignore_unknown_options"):
        return []
    options = command.get_params(click.Context(command))
    known = {name: each for each in options for name in (*each.opts, *each.secondary_opts)}
    wrong = []
    for word, value in zip(words, [*words[1:], ""], strict=False):
        if word.startswith("--") and word not in known:
            wrong.append(word)
        elif word in known and isinstance(kind := known[word].type, click.Choice):
            wrong += [value] * (value.islower() and value not in kind.choices)
    return wrong


@pytest.mark.parametrize(
    ("line", "mistakes"),
    [
        ("coverslip slides add PATH... --project P [--mpp X]", []),
        ("coverslip slides add PATH... [--scale X]", ["--scale"]),
        ("docker compose exec web coverslip slides remove", ["remove"]),
        ("coverslip evaluate M --split holdout", ["holdout"]),
        ("make coffee", ["coffee"]),
    ],
)
def test_a_wrong_command_is_noticed(line, mistakes):
    assert mistakes_in(line) == mistakes


def test_every_command_is_in_the_table_of_commands():
    listed = {line.split()[1] for line in mentioned("scripting") if line.startswith("coverslip ")}
    assert listed == set(coverslip.list_commands(click.Context(coverslip)))


@each_page
def test_commands_and_their_options_exist(page):
    assert {line: wrong for line in mentioned(page) if (wrong := mistakes_in(line))} == {}


@each_page
def test_each_command_is_run_or_has_a_reason_not_to_be(page):
    lines = [line for language, line in shown(page) if language == "sh" and not is_excused(line)]
    assert [line for line in lines if not re.match(f"{OWN_COMMAND}|{SHELL_COMMAND}", line)] == []


def anchors_of(path):
    tokens = tokens_of(path)
    titles = (tokens[n + 1].content for n, each in enumerate(tokens) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links_and_images_resolve(page):
    for part in inline_parts(page, "link_open", "image"):
        link = urlsplit(part.attrs.get("href") or part.attrs["src"])
        if link.scheme:
            assert part.type != "image", "Pictures are kept with the manual."
            continue
        target = PAGES[page].parent / link.path if link.path else PAGES[page]
        assert target.exists()
        assert not link.fragment or link.fragment in anchors_of(target)


def tissue(diagnosis, seed):
    return cached_tissue(640, 512, diagnosis=diagnosis, seed=seed)


def write_cohort(folder):
    for name in ("scans", "new-slides", "archive", "model-outputs-csv"):
        (folder / name).mkdir()
    labels, points = [], []
    for seed, split in enumerate(["train"] * 2 + ["validation"] * 2 + ["test"] * 2):
        diagnosis, file = ("DCIS", "benign")[seed % 2], f"{seed}.svs"
        write_svs(folder / "scans" / file, tissue(diagnosis, seed).pixels, mpp=0.5)
        labels.append({"file": file, "diagnosis": diagnosis, "Dx": diagnosis, "split": split})
        points += [(file, each.x, each.y, "mitosis") for each in tissue(diagnosis, seed).mitoses]
    pd.DataFrame(labels).to_csv(folder / "labels.csv", index=False)
    pd.DataFrame(labels).to_excel(folder / "labels.xlsx", index=False)
    points = pd.DataFrame(points, columns=["file", "x", "y", "label"])
    points.to_csv(folder / "points.csv", index=False)
    for name in ("a.svs", "b.svs", "new-slides/new.svs", "archive/old.svs"):
        shutil.copy(folder / "scans/0.svs", folder / name)
    tiles = "minx,miny,width,height,prob_Tumor\n0,0,256,256,0.9\n256,0,256,256,0.1\n"
    (folder / "model-outputs-csv/0.csv").write_text(tiles)
    outline = tissue("DCIS", 0).lesions[0].__geo_interface__
    feature = {"type": "Feature", "geometry": outline, "properties": {"classification": "DCIS"}}
    (folder / "outline.geojson").write_text(json.dumps(feature))


def write_votes(folder):
    votes = {"expert1": ["atypical", "ring", "ring"], "expert2": ["atypical", "ring", "atypical"]}
    files = [f"crop-{number}.png" for number in range(3)]
    for seed, file in enumerate(files):
        Image.fromarray(tissue("DCIS", 2 * seed).pixels[:128, :128]).save(folder / file)
    pd.DataFrame({"file": files, **votes}).to_csv(folder / "votes.csv", index=False)


def write_bach(folder):
    """Its layout and names, with a few fields for each of the tutorial's splits."""
    photos = folder / "packed/ICIAR2018_BACH_Challenge/Photos"
    kinds = {"Normal": "n", "Benign": "b", "InSitu": "is", "Invasive": "iv"}
    for seed, (kind, prefix) in enumerate(kinds.items()):
        (photos / kind).mkdir(parents=True)
        field = Image.fromarray(
            tissue({"is": "DCIS", "iv": "IDC"}.get(prefix, "benign"), seed).pixels
        )
        for turn, number in enumerate((1, 2, 3, 4, 50)):
            field.transpose(turn).save(photos / kind / f"{prefix}{number:03}.tif")
    shutil.make_archive(folder / "ICIAR2018_BACH_Challenge", "zip", folder / "packed")


class Terminal:
    """A reader's, in the folder of files. Training is cut short, and downloads nothing."""

    def __init__(self, folder):
        self.folder = folder
        self.server = Server(
            folder / "data", ["--no-workers"], DATABASE_URL="", CELERY_BROKER_URL=""
        )
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.environment = self.server.environment | {"PATH": path, "HF_HUB_OFFLINE": "1"}
        script = [sys.executable, Path(__file__).with_name("resident_command.py")]
        self.resident = self._start(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def _start(self, command, **options):
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, text=True, **options
        )

    def coverslip(self, *arguments):
        print(json.dumps(arguments), file=self.resident.stdin, flush=True)
        ending = json.loads(self.resident.stdout.readline())
        assert not ending["failure"], arguments
        return ending["output"]

    def _arguments(self, page, line):
        """Whatever a line shows as optional is given too."""
        stand_ins = STAND_INS | STAND_INS_OF_PAGE.get(page, {})
        words = []
        for word in shlex.split(re.sub(r"[][]", "", line))[1:]:
            words += (
                map(str, self.folder.glob(word)) if "*" in word else [stand_ins.get(word, word)]
            )
        if words[0] == "train":
            trial = [*TRIAL, *TRIAL_OF_RECIPE.get(words[1], ())] * ("--from" not in words)
            words[2:2] = [f"--set={each}" for each in trial]
        return words

    def follow(self, page):
        for language, code in shown(page):
            if language == "python":
                assert self._start([sys.executable, "-c", code]).wait() == 0, code
            elif is_excused(code):
                continue
            elif re.match(OWN_COMMAND, code):
                self.coverslip(*self._arguments(page, code))
            else:
                assert re.match(SHELL_COMMAND, code), code
                failing = code.replace("curl ", "curl --fail ")
                assert self._start(["sh", "-c", failing]).wait() == 0, code

    @contextmanager
    def serving(self):
        token = json.loads(self.coverslip("users", "add", "script", "--admin", "--json"))["token"]
        with self._start([*COMMAND, "worker", "short"]) as worker:
            access = {"COVERSLIP_URL": self.server.url, "COVERSLIP_TOKEN": token}
            before, self.environment = self.environment, self.environment | access
            try:
                with self.server:
                    yield
            finally:
                self.environment = before
                worker.terminate()


def test_the_manual_can_be_followed(tmp_path):
    terminal = Terminal(tmp_path)
    with terminal.resident:
        for write in (write_cohort, write_votes, write_bach):
            write(tmp_path)
        for page in dict.fromkeys([*ORDER, *PAGES]):
            with terminal.serving() if page == "scripting" else nullcontext():
                terminal.follow(page)
        pool = terminal.coverslip(
            "evaluate", "reviewed", "--project=BACH", "--split=pool", "--json"
        )
    assert json.loads(pool)["n"] == 4
    splits = pd.read_csv(tmp_path / "bach.csv").groupby(["split", "diagnosis"]).size().unstack()
    assert splits.to_dict("index") == {
        "train": {"benign": 6, "DCIS": 3, "IDC": 3},
        "pool": {"benign": 2, "DCIS": 1, "IDC": 1},
        "test": {"benign": 2, "DCIS": 1, "IDC": 1},
    }
    for made in ("reviewed.coverslip", "monday.tar", "new-folder/slides"):
        assert (tmp_path / made).exists()
