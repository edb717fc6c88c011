"""`dcis` on the BACH test split, beside the paper's recipes given the same time"""

from benchmarks import data
from benchmarks.bench import Bench
from benchmarks.lab import Lab, minutes_of, say_result, say_training


def bach_lab(bench: Bench) -> Lab:
    labels = data.folder_of("bach", bench.real_data) / "labels.csv"
    return Lab(bench, "bach", lambda lab: lab.add_images("bach", labels))


def run(bench: Bench) -> None:
    lab = bach_lab(bench)
    default = lab.train("dcis")
    say_training(default, most=45)
    say_result(lab.evaluate(default), {"DCIS": 0.92, "IDC": 0.97})
    limit = round(minutes_of(default), 1)
    for recipe, parent in (("ws-x5", ""), ("ws-x10", ""), ("ws-x10-rnn", "ws-x10")):
        model = lab.train(recipe, parent=parent, max_minutes=limit)
        say_training(model)
        say_result(lab.evaluate(model))
