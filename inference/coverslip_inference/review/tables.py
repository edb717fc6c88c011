"""Results laid out as in each paper's Table 2."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import mean, stdev
from typing import Any

from coverslip_inference.review.models import Evaluation
from coverslip_inference.runs.recipes import TUMOUR

UNDEFINED = "undefined"


def with_interval(figure: dict[str, Any] | None) -> str:
    if not figure:
        return UNDEFINED
    interval = "" if figure["low"] is None else f" [{figure['low']:.3f} - {figure['high']:.3f}]"
    return f"{figure['value']:.3f}{interval}"


def table_2(evaluations: Sequence[Evaluation]) -> list[list[str]]:
    is_tumour = evaluations[0].model.family is TUMOUR
    return list(_by_test_set(evaluations) if is_tumour else _by_repeats(evaluations))


def _remark(evaluations: Sequence[Evaluation]) -> str:
    is_corrected = any((each.result or {}).get("corrected") for each in evaluations)
    remarks = ["Some labels were corrected after a model's output was seen."] * is_corrected
    return " ".join(remarks + ["Synthetic tissue."] * evaluations[0].model.project.is_synthetic)


def _by_test_set(evaluations: Sequence[Evaluation]) -> Iterator[list[str]]:
    """Kanavati et al.: a row for each test set and method. Each site is a test set too."""
    lesions = list(dict.fromkeys(name for e in evaluations for name in e.model.classes.lesions))
    columns = [f"{lesion} {name}" for lesion in lesions for name in ("ROC-AUC", "log loss")]
    yield ["Test set", "Method", "Slides", *columns, "Remarks"]
    rows = defaultdict(list)
    for evaluation in evaluations:
        result, title = evaluation.result or {}, evaluation.split or "chosen"
        groups = {f"{title}, {g['name']}": g for g in result.get("groups", ()) if g["by"] == "site"}
        for name, part in ({title: result} | groups).items():
            by_name = {contrast["name"]: contrast for contrast in part["contrasts"]}
            cells = [
                with_interval(by_name.get(n, {}).get(k))
                for n in lesions
                for k in ("auc", "log_loss")
            ]
            rows[name].append(
                [name, evaluation.model.name, str(part["n"]), *cells, _remark([evaluation])]
            )
    yield from (row for own in rows.values() for row in own)


def _by_repeats(evaluations: Sequence[Evaluation]) -> Iterator[list[str]]:
    """Aubreville et al.: runs that differ only in their seed make one row of mean ± sd."""
    repeats = defaultdict(list)
    for evaluation in evaluations:
        model = evaluation.model
        settings = json.dumps(model.settings | {"seed": 0}, sort_keys=True)
        learnt_from = model.facts["slide_digests"] or [model.pk]
        slides = [row["slide"] for row in (evaluation.result or {})["slides"]]
        repeats[
            model.recipe, settings, model.snapshot.parent_name, str(learnt_from), str(slides)
        ].append(evaluation)
    names = list(
        dict.fromkeys(m["name"] for e in evaluations for m in (e.result or {})["measures"])
    )
    yield ["Model", "Recipe", "Runs", *names, "Remarks"]
    for (recipe, *_), alike in repeats.items():
        runs = list({each.model_id: each for each in alike}.values())
        figures = [{m["name"]: m["figure"] for m in (run.result or {})["measures"]} for run in runs]
        cells = [_over_runs([own.get(name) for own in figures]) for name in names]
        yield [
            ", ".join(run.model.name for run in runs),
            recipe,
            str(len(runs)),
            *cells,
            _remark(runs),
        ]


def _over_runs(figures: Sequence[dict[str, Any] | None]) -> str:
    values = [figure["value"] for figure in figures if figure]
    if len(figures) == 1 or len(values) < len(figures):
        return with_interval(figures[0]) if len(figures) == 1 else UNDEFINED
    return f"{mean(values):.3f} ± {stdev(values):.3f}"
