"""Running a function on a GPU as one recorded launch.

Inception is some 500 small kernels. Launched one by one from Python, each waits for the
interpreter lock, which the decoding threads hold.
"""

from collections.abc import Callable

import torch
from torch import Tensor


class Replay:
    """Calls `function` on batches of at most the size of `example`, as a CUDA graph."""

    def __init__(self, function: Callable[[Tensor], Tensor], example: Tensor) -> None:
        self.input = torch.zeros_like(example)
        function(self.input)  # libraries pick their kernels here, which cannot be recorded
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(
            self.graph, stream=torch.cuda.Stream(example.device), capture_error_mode="thread_local"
        ):
            self.output = function(self.input)

    def __call__(self, batch: Tensor) -> Tensor:
        self.input[: len(batch)] = batch
        self.graph.replay()
        return self.output[: len(batch)].clone()
