"""Runs a network over a stream of pictures of one size, keeping their order."""

import os
import sys
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeVar
from xml.etree import ElementTree

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from coverslip.files import publishing
from coverslip_inference.learning.device import as_input, has_gpu, mixed_precision
from coverslip_inference.learning.encoders import SmallNetwork
from coverslip_inference.tiling.grid import Pixels

# A CPU is fastest while a batch's activations fit its cache.
COMPILED_BATCH_PIXELS, CPU_BATCH_PIXELS, GPU_BATCH_PIXELS = (n * 224**2 for n in (2, 4, 128))

# Without AVX-512 these are a seventh faster than OpenVINO's own choice. Only its files can ask.
AVX2_KERNELS = {
    "name": "primitives_priority",
    "version": "0",
    "value": "cpu:jit_avx2_1x1,cpu:jit_avx2_dw,cpu:jit_avx2",
}

Key = TypeVar("Key")
Output = NDArray[np.float32]


class Runner(Protocol):
    def map(self, items: Iterable[tuple[Key, Pixels]]) -> Iterator[tuple[Key, Output]]: ...


def _batches(
    items: Iterable[tuple[Key, Pixels]], room: int
) -> Iterator[tuple[tuple[Key, ...], tuple[Pixels, ...]]]:
    """Of as many pictures as `room` pixels hold, and one at least."""
    waiting = iter(items)
    for first in waiting:
        more = max(1, room // first[1][..., 0].size) - 1
        keys, pictures = zip(first, *islice(waiting, more), strict=True)
        yield keys, pictures


class Eager:
    """PyTorch itself: for a GPU, and for weights that are still changing."""

    def __init__(self, network: nn.Module) -> None:
        self.network = network

    def map(self, items: Iterable[tuple[Key, Pixels]]) -> Iterator[tuple[Key, Output]]:
        for keys, pictures in _batches(items, GPU_BATCH_PIXELS if has_gpu() else CPU_BATCH_PIXELS):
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
    """OpenVINO in full precision, with a small batch at a time on each core."""

    def __init__(self, network: nn.Module, side: int, cache: Path) -> None:
        openvino = _openvino()
        core = openvino.Core()
        self._side, self._batch = side, int(np.clip(COMPILED_BATCH_PIXELS // side**2, 1, 8))
        stored = cache.with_name(
            f"{cache.name}-{self._batch}x{side}-{openvino.__version__[:8]}.xml"
        )
        if not stored.exists():
            _write(_converted(network, [self._batch, 3, side, side]), stored)
        model = core.read_model(_tuned_graph(stored), stored.with_suffix(".bin").read_bytes())
        cores = min(torch.get_num_threads(), os.cpu_count() or 1)
        options = {"NUM_STREAMS": cores, "INFERENCE_NUM_THREADS": cores}
        compiled = core.compile_model(
            model, "CPU", options | {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
        )
        # Twice the cores, so that none waits while a result is being taken.
        self._create_request, self._depth = compiled.create_infer_request, 2 * cores

    def map(self, items: Iterable[tuple[Key, Pixels]]) -> Iterator[tuple[Key, Output]]:
        running: deque[tuple[tuple[Key, ...], Any]] = deque()
        for keys, pictures in _batches(items, self._batch * self._side**2):
            if len(running) < self._depth:
                request = self._create_request()
            else:
                done, request = running.popleft()
                yield from _results(done, request)
            request.start_async(np.stack(pictures + pictures[:1] * (self._batch - len(pictures))))
            running.append((keys, request))
        for done, request in running:
            yield from _results(done, request)


def _results(keys: tuple[Key, ...], request: Any) -> list[tuple[Key, Output]]:
    request.wait()
    return list(zip(keys, np.array(request.get_output_tensor().data), strict=False))


def _tuned_graph(stored: Path) -> bytes:
    graph = ElementTree.parse(stored)
    if torch.backends.cpu.get_cpu_capability() == "AVX2":
        for layer in graph.iter("layer"):
            if layer.get("type", "").endswith("Convolution"):
                facts = layer.find("rt_info")
                facts = ElementTree.SubElement(layer, "rt_info") if facts is None else facts
                ElementTree.SubElement(facts, "attribute", AVX2_KERNELS)
    return bytes(ElementTree.tostring(graph.getroot()))


def _converted(network: nn.Module, shape: list[int]) -> Any:
    openvino = _openvino()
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


def runner_for(network: nn.Module, side: int, cache: Path) -> Runner:
    """The fastest way to run finished weights. `cache` is a stem for files that save compiling."""
    is_small = any(isinstance(each, SmallNetwork) for each in network.modules())
    if has_gpu() or is_small:
        return Eager(network)
    return Compiled(network, side, cache)
