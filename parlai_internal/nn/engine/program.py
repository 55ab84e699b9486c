"""Running a graph on torch's own tensors."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from parlai_internal.nn.heap import release_free_memory, use_huge_pages

if TYPE_CHECKING:
    from parlai_internal.nn.engine.graph import Graph

NUMPY_TYPES = {torch.float32: np.float32, torch.int32: np.int32, torch.int64: np.int64}


@contextmanager
def torch_on_one_thread() -> Iterator[None]:
    """Between a graph's runs. After any work, torch's other threads would spin on the cores that the next run needs."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Program:
    """A graph, ready to run."""

    def __init__(self, write: Callable[["Graph"], None]) -> None:
        # Importing these takes half a second.
        import onnxruntime

        from parlai_internal.nn.engine.graph import Graph

        onnxruntime.disable_telemetry_events()
        # Its tiled attention is the slower one at a chat's lengths, and prompts are read in short parts anyway.
        os.environ.setdefault("ORT_GQA_DISABLE_FLASH_ATTENTION", "1")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
        # Shapes differ at every call, and between calls torch needs the cores.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, torch.no_grad():
            with Path(folder, "weights").open("wb") as weights:
                write(graph := Graph(weights))
            (path := Path(folder, "graph.onnx")).write_bytes(graph.serialized())
            release_free_memory()
            self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        release_free_memory()
        use_huge_pages()

    def bound(self, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> "Call":
        return Call(self._session).bind(inputs, outputs)


class Call:
    """Tensors stay bound from one run to the next, and are read and written where they are."""

    def __init__(self, session: Any) -> None:
        self._session, self._binding = session, session.io_binding()
        self._alive: dict[str, Tensor] = {}

    def bind(self, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> "Call":
        for bind, tensors in ((self._binding.bind_input, inputs), (self._binding.bind_output, outputs)):
            for name, tensor in tensors.items():
                assert tensor.is_contiguous()
                self._alive[name] = tensor
                bind(name, "cpu", 0, NUMPY_TYPES[tensor.dtype], tensor.shape, tensor.data_ptr())
        return self

    def run(self, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> None:
        self._session.run_with_iobinding(self.bind(inputs, outputs)._binding)
