"""Runs a network over a stream of pictures of one size, keeping their order."""

import os
import sys
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from coverslip.files import publishing
from coverslip_inference.learning.device import as_input, has_gpu, mixed_precision
from coverslip_inference.learning.encoders import SmallNetwork
from coverslip_inference.tiling.grid import Pixels

# A CPU is fastest while a batch's activations fit its cache.
CPU_BATCH_PIXELS, GPU_BATCH_PIXELS = 4 * 224**2, 128 * 224**2

Key = TypeVar("Key")
Output = NDArray[np.float32]


class Runner(Protocol):
    def map(self, items: Iterable[tuple[Key, Pixels]]) -> Iterator[tuple[Key, Output]]: ...


class Eager:
    """PyTorch itself: for a GPU, and for weights that are still changing."""

    def __init__(self, network: nn.Module) -> None:
        self.network = network

    def map(self, items: Iterable[tuple[Key, Pixels]]) -> Iterator[tuple[Key, Output]]:
        waiting = iter(items)
        room = GPU_BATCH_PIXELS if has_gpu() else CPU_BATCH_PIXELS
        for first in waiting:
            size = max(1, room // first[1][..., 0].size)
            keys, pictures = zip(first, *islice(waiting, size - 1), strict=True)
            self.network.eval()
            with torch.inference_mode(), mixed_precision():
                outputs = self.network(as_input(pictures)).float().cpu().numpy()
            yield from zip(keys, outputs, strict=True)


def _openvino() -> Any:
    # Without this package OpenVINO uses its own stub, and sends no usage data to its makers.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


class Compiled:
    """OpenVINO in full precision, with one picture at a time on each core."""

    def __init__(self, network: nn.Module, side: int, cache: Path | None = None) -> None:
        openvino = _openvino()
        core = openvino.Core()
        stored = cache and cache.with_name(f"{cache.name}-{side}-{openvino.__version__[:8]}.xml")
        if stored and stored.exists():
            model = core.read_model(stored)
        else:
            model = _converted(network, side)
            if stored:
                _write(model, stored)
        cores = min(torch.get_num_threads(), os.cpu_count() or 1)
        options = {"NUM_STREAMS": cores, "INFERENCE_NUM_THREADS": cores}
        compiled = core.compile_model(
            model, "CPU", options | {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
        )
        # Twice the cores, so that none waits while a result is being taken.
        self._create_request, self._depth = compiled.create_infer_request, 2 * cores

    def map(self, items: Iterable[tuple[Key, Pixels]]) -> Iterator[tuple[Key, Output]]:
        running: deque[tuple[Key, Any]] = deque()
        for key, pixels in items:
            if len(running) < self._depth:
                request = self._create_request()
            else:
                done, request = running.popleft()
                yield done, _result(request)
            request.start_async(pixels[None])
            running.append((key, request))
        for done, request in running:
            yield done, _result(request)


def _result(request: Any) -> Output:
    request.wait()
    return np.array(request.get_output_tensor().data[0])


def _converted(network: nn.Module, side: int) -> Any:
    openvino = _openvino()
    shape = [1, 3, side, side]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Tracing warns of each test of a fixed size.
        traced = torch.jit.trace(network.eval(), torch.zeros(shape), check_trace=False)
        model = openvino.convert_model(traced, input=shape, share_weights=False)
    steps = openvino.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255)
    return steps.build()


def _write(model: Any, stored: Path) -> None:
    """The graph is published last, so whoever finds it finds its weights too."""
    with publishing(stored) as graph, publishing(stored.with_suffix(".bin")) as weights:
        _openvino().serialize(model, graph, weights)


def runner_for(network: nn.Module, side: int, cache: Path | None = None) -> Runner:
    """The fastest way to run finished weights. `cache` is a stem for files that save compiling."""
    is_small = any(isinstance(each, SmallNetwork) for each in network.modules())
    if has_gpu() or is_small:
        return Eager(network)
    return Compiled(network, side, cache)
