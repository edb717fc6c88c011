import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

import click

from benchmarks.bench import Bench

USUAL = (
    *("tiles", "viewer", "slide_list", "drawing", "crowd", "importing", "reading", "results"),
    *("scoring", "points", "reviewing", "evaluating"),
)
LONG = (
    "features",
    "upload",
    "importing_million",
    "demo",
    "bach",
    "cohort",
    "coarse_first",
    "ami_br",
    "mitos",
    "detecting",
    "loop",
)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*USUAL, *LONG]))
@click.option("--keep", type=click.Path(path_type=Path), help="Keep models here for later runs.")
def main(names: tuple[str, ...], keep: Path | None) -> None:
    """Run the named benchmarks, or all but the long ones. docs/benchmarks.md has their methods."""
    real = os.environ.get("COVERSLIP_REAL_DATA")
    tissue = "composed from BACH fields" if real else "synthetic"
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}. The slides are {tissue}.")
    with tempfile.TemporaryDirectory(prefix="coverslip-bench-") as folder:
        bench = Bench(keep.resolve() if keep else Path(folder), Path(real) if real else None)
        for name in names or USUAL:
            module = import_module(f"benchmarks.{name}")
            click.secho(f"\n{name}: {module.__doc__}", bold=True)
            with bench.server:
                module.run(bench)


if __name__ == "__main__":
    main()
