"""All that only CUDA needs: a step is dozens of tiny kernels, so it is recorded once and replayed."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

# Capture needs the optimiser's state and cuDNN's choices to exist. These are real steps.
EAGER_STEPS = 3


def own_stream(device: torch.device) -> AbstractContextManager[None]:
    """Work under this context overlaps with that under others, which a small network leaves room for."""
    return torch.cuda.stream(torch.cuda.Stream()) if device.type == "cuda" else nullcontext()


class GraphedStep:
    def __init__(self, step: Callable[[Tensor], None]) -> None:
        self.step, self.calls = step, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, batch: Tensor) -> None:
        self.calls += 1
        if self.calls <= EAGER_STEPS:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                self.step(batch)
            torch.cuda.current_stream().wait_stream(self.stream)
            return
        if self.calls == EAGER_STEPS + 1:
            self.batch = batch.clone()
            with torch.cuda.graph(self.graph, stream=self.stream):
                self.step(self.batch)
        self.batch.copy_(batch)
        self.graph.replay()
