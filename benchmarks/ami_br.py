"""`subtype` on AMi-Br: its test split, and from the MIDOG21 cases to the TUPAC16 ones"""

from benchmarks import data
from benchmarks.bench import Bench
from benchmarks.lab import Lab, say_result, say_training


def import_crops(lab: Lab, *, by_source: bool = False) -> None:
    folder = data.folder_of("ami-br", lab.bench.real_data)
    rows = [
        row | {"file": str(folder / row["file"])} for row in data.rows_of(folder / "labels.csv")
    ]
    for row in rows if by_source else ():
        own = "validation" if row["split"] == "validation" else "train"
        row["split"] = "test" if row["case"].startswith("TUPAC") else own
    table = data.write_rows(lab.bench.folder / f"{lab.name}.csv", rows)
    raters = ("--raters", "expert1", "expert2", "expert3")
    lab.command(
        "studies",
        "import",
        table,
        "--name",
        "AMi-Br",
        "--mpp",
        0.25,
        "--consensus",
        "majority",
        *raters,
    )


def run(bench: Bench) -> None:
    lab = Lab(bench, "ami-br", import_crops)
    model = lab.train("subtype")
    say_training(model, most=60)
    targets = {"Atypical: AUC": 0.89, "Atypical: balanced accuracy": 0.8, "Phases: mean AUC": 0.977}
    say_result(lab.evaluate(model), targets)

    lab = Lab(bench, "ami-br by source", lambda lab: import_crops(lab, by_source=True))
    model = lab.train("subtype", "MIDOG21 to TUPAC16")
    say_training(model, most=60)
    say_result(lab.evaluate(model), {"Atypical: AUC": 0.833})
