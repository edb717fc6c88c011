"""Results laid out as in each paper's Table 2."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import mean, stdev
from typing import Any

from coverslip_inference.review.comparing import Figures, shared_figures
from coverslip_inference.review.models import Evaluation
from coverslip_inference.runs.recipes import TUMOUR

UNDEFINED = "undefined"


def with_interval(figure: dict[str, Any] | None) -> str:
    if not figure:
        return UNDEFINED
    interval = "" if figure["low"] is None else f" [{figure['low']:.3f} - {figure['high']:.3f}]"
    return f"{figure['value']:.3f}{interval}"


def table_2(evaluations: Sequence[Evaluation]) -> list[list[str]]:
    layout = _by_test_set if evaluations[0].model.family is TUMOUR else _by_repeats
    return list(layout(shared_figures(evaluations)))


def _remark(runs: Figures) -> str:
    remarks = {
        "Only the slides that all the models counted with the same labels.": any(
            result["n"] < (evaluation.result or {})["n"] for evaluation, result in runs
        ),
        "Some labels were corrected after a model's output was seen.": any(
            result.get("corrected") for _, result in runs
        ),
        "Synthetic tissue.": runs[0][0].model.project.is_synthetic,
    }
    return " ".join(text for text, applies in remarks.items() if applies)


def _by_test_set(figures: Figures) -> Iterator[list[str]]:
    """Kanavati et al.: a row for each test set and method. Each site is a test set too."""
    lesions = list(dict.fromkeys(name for e, _ in figures for name in e.model.classes.lesions))
    columns = [f"{lesion} {name}" for lesion in lesions for name in ("ROC-AUC", "log loss")]
    yield ["Test set", "Method", "Slides", *columns, "Remarks"]
    rows = defaultdict(list)
    for evaluation, result in figures:
        title, remark = evaluation.split or "chosen", _remark([(evaluation, result)])
        groups = {f"{title}, {g['name']}": g for g in result.get("groups", ()) if g["by"] == "site"}
        for name, part in ({title: result} | groups).items():
            by_name = {contrast["name"]: contrast for contrast in part["contrasts"]}
            cells = [
                with_interval(by_name.get(n, {}).get(k))
                for n in lesions
                for k in ("auc", "log_loss")
            ]
            rows[name].append([name, evaluation.model.name, str(part["n"]), *cells, remark])
    yield from (row for own in rows.values() for row in own)


def _by_repeats(figures: Figures) -> Iterator[list[str]]:
    """Aubreville et al.: runs that differ only in their seed make one row of mean ± sd."""
    repeats: dict[tuple[str, ...], Figures] = defaultdict(list)
    for evaluation, result in {e.model_id: (e, result) for e, result in figures}.values():
        model = evaluation.model
        settings = json.dumps(model.settings | {"seed": 0}, sort_keys=True)
        learnt_from = str(model.facts["slide_digests"] or [model.pk])
        alike = model.recipe, settings, model.snapshot.parent_name, learnt_from
        repeats[alike].append((evaluation, result))
    names = list(dict.fromkeys(m["name"] for _, result in figures for m in result["measures"]))
    yield ["Model", "Recipe", "Runs", "Images", *names, "Remarks"]
    for (recipe, *_), runs in repeats.items():
        measures = [{m["name"]: m["figure"] for m in result["measures"]} for _, result in runs]
        cells = [_over_runs([own.get(name) for own in measures]) for name in names]
        models = ", ".join(evaluation.model.name for evaluation, _ in runs)
        yield [models, recipe, str(len(runs)), str(runs[0][1]["n"]), *cells, _remark(runs)]


def _over_runs(figures: Sequence[dict[str, Any] | None]) -> str:
    values = [figure["value"] for figure in figures if figure]
    if len(figures) == 1 or len(values) < len(figures):
        return with_interval(figures[0]) if len(figures) == 1 else UNDEFINED
    return f"{mean(values):.3f} ± {stdev(values):.3f}"
