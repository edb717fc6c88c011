import os
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import click
import numpy as np

from benchmarks.bench import say
from benchmarks.drill import faults, full_disk
from benchmarks.drill.crowd import run_crowd
from benchmarks.drill.pipeline import Pipeline, Size, write_slides
from benchmarks.drill.site import STACKS, Site, running_site
from benchmarks.slides import composed_slide

SIZE = Size(slides=60, epochs=16, large_side=18)
KILLS = {"ingest": 5, "training": 7, "large slide": 4, "batch": 4}
USERS, CROWD_SECONDS = 50, 300
DRILLS = ("workers", "disk", "crowd")


def _staff(site: Site) -> None:
    """As on one machine, where each job has one worker."""
    for queue in ("short", "long", "batch"):
        site.start_worker(queue, "--no-parts")
    site.await_workers()


def _workers(stack: str, folder: Path, files: list[Path]) -> None:
    with running_site(stack, folder) as site:
        _staff(site)
        undisturbed = Pipeline(site, "Undisturbed", files, SIZE).run()
        killed = Pipeline(site, "Killed", files, SIZE)
        for stage, kills in faults.kill_workers(killed, undisturbed, KILLS).items():
            say(f"{stage}: workers killed, with the same result", kills, "")
        crashing = Pipeline(site, "Crashing", files, SIZE)
        crashing.finish(crashing.start_adding())
        click.echo(f"  a job that always crashes: {faults.crash_always(crashing)}")

        for _ in range(2):
            site.start_worker("batch")
        site.await_workers()
        faults.spread_out(Pipeline(site, "Spread", files, SIZE), undisturbed)
        click.echo("  with two more workers that take parts, the result is the same as on one")
        again = faults.deliver_twice(Pipeline(site, "Twice", files, SIZE), undisturbed)
        say("messages delivered again, with the same result", again, "")
        if site.department:
            faults.restart_services(Pipeline(site, "Restarts", files, SIZE), undisturbed)
            click.echo("  Redis and PostgreSQL crashed in each stage, with the same result")


def _disk(stack: str, folder: Path, files: list[Path]) -> None:
    with full_disk.small_disk() as disk:
        if disk is None:
            click.echo("  NOT RUN: filling a disk needs the right to mount a small one.")
            return
        with running_site(stack, folder, disk) as site:
            _staff(site)
            undisturbed = Pipeline(site, "Undisturbed", files, SIZE).run()
            work = Pipeline(site, "Upload", files, SIZE)
            offset = full_disk.in_mid_upload(work, disk, undisturbed)
            say("an upload was refused, and later went on from", offset / 1e6, "MB")
            saved = full_disk.in_mid_save(work, disk)
            say("strokes saved before one was refused, which came later", saved, "")
            told = full_disk.in_mid_training(
                Pipeline(site, "Training", files, SIZE), disk, undisturbed
            )
            click.echo(f"  in mid-training, with the same weights in the end: {told}")


def _crowd(stack: str, folder: Path, files: list[Path]) -> None:
    real = os.environ.get("COVERSLIP_REAL_DATA")
    slides = [composed_slide(Path(real) if real else None, n, "jpeg", False) for n in range(4, 9)]
    with running_site(stack, folder) as site:
        _staff(site)
        training = Pipeline(site, "Training", files, replace(SIZE, epochs=1000))
        training.finish(training.start_adding())
        record = run_crowd(site, training.start_training(), slides, USERS, CROWD_SECONDS)
    click.echo(
        f"  {USERS} users: {record.strokes:,} strokes and {record.votes:,} votes, each stored once."
        f" The web server was away for {record.seconds_down:.1f} s; {len(record.errors)} requests "
        f"failed then, none else, and {record.sent_again} writes were sent again."
    )
    for what, times in sorted(record.milliseconds.items()):
        median, high = np.percentile(times, [50, 95])
        say(f"{what}: 95th percentile of {len(times):,} (median {median:.0f})", high, "ms")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(DRILLS))
@click.option("--stack", "stacks", multiple=True, default=STACKS, type=click.Choice(STACKS))
def main(names: tuple[str, ...], stacks: tuple[str, ...]) -> None:
    """Run the named drills, or all. docs/jobs.md has their methods."""
    drills = dict(zip(DRILLS, (_workers, _disk, _crowd), strict=True))
    with tempfile.TemporaryDirectory(prefix="coverslip-drill-") as name:
        files = write_slides(Path(name, "slides"), SIZE)
        for drill, stack in product(names or DRILLS, stacks):
            click.secho(f"\n{drill}, on {stack}", bold=True)
            started, folder = time.monotonic(), Path(name, drill, stack)
            try:
                drills[drill](stack, folder, files)
            except Exception:
                for log in folder.glob("*.log"):
                    click.echo(f"{log.name} ends:\n{log.read_text()[-4000:]}", err=True)
                raise
            say("the drill took", time.monotonic() - started, "s")


if __name__ == "__main__":
    main()
