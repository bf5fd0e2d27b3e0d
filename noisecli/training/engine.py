"""The one training step, for every model, loss and device."""

import copy
import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from noisecli.hardware import fast_dtype
from noisecli.records import Array
from noisecli.training.batches import Batches
from noisecli.training.cuda import GraphedStep
from noisecli.training.losses import LOSSES
from noisecli.training.models import Standardise, build_model
from noisecli.training.plan import Plan

# The average is updated this often, and leans on about the last 1 / AVERAGE_POWER of training.
AVERAGE_EVERY_STEPS, AVERAGE_POWER = 4, 4
MEASURED_IMAGES = 2000
SCORED_ROWS = 256


@dataclass(frozen=True)
class Tally:
    """What the last visit to each row gave: its loss, whether its label was predicted, and the reservation."""

    loss: Tensor
    correct: Tensor
    reservation: Tensor


class Engine:
    def __init__(self, x: Array | Tensor, labels: Array | Tensor, plan: Plan, device: torch.device) -> None:
        self.plan, self.steps = plan, 0
        data, self.labels = torch.as_tensor(x, device=device), torch.as_tensor(labels, device=device)
        self.batches = Batches(data, plan.batch_size, plan.augment, plan.jitter, plan.seed)
        torch.manual_seed(plan.seed)
        self.model = build_model(plan.model, tuple(data.shape[1:]), plan.outputs).to(device)
        if isinstance(first := self.model[0], Standardise):
            first.measure(self.batches.sample(MEASURED_IMAGES))
        self.kept = copy.deepcopy(self.model).requires_grad_(False) if plan.average else self.model
        self.optimizer = self._optimizer(device)
        self.dtype = fast_dtype(device)
        self.log_o = torch.zeros((), device=device)
        self.record = torch.zeros(3, len(data), device=device)
        self.run_step = GraphedStep(self.step) if device.type == "cuda" else self.step

    def _optimizer(self, device: torch.device) -> torch.optim.Optimizer:
        parameters, plan = self.model.parameters(), self.plan
        if plan.optimizer == "sgd":
            return torch.optim.SGD(parameters, plan.lr, momentum=0.9, fused=True)
        return torch.optim.Adam(parameters, plan.lr, fused=True, capturable=device.type == "cuda")

    def step(self, batch: Tensor) -> None:
        """Nothing here reads a value back from the device, so CUDA can replay it as a graph."""
        rows = batch[0]
        labels = self.labels.index_select(0, rows)
        reduced = self.dtype != torch.float32
        with torch.autocast(batch.device.type, self.dtype, enabled=reduced, cache_enabled=False):
            logits = self.model(self.batches.fetch(batch)).float()
        losses = LOSSES[self.plan.loss](logits, labels, self.log_o)
        self.optimizer.zero_grad()
        losses.mean().backward()
        self.optimizer.step()
        with torch.no_grad():
            correct = logits[:, : self.plan.classes].argmax(1) == labels
            self.record.index_copy_(1, rows, torch.stack([losses, correct.float(), logits.softmax(1)[:, -1]]))

    def train(self, batches: Tensor, o: float | None) -> Tally:
        """Take a step on each batch, and report on their rows. A whole epoch's are in the data's order."""
        self.log_o.fill_(math.log(o or 1))
        for batch in batches:
            self.run_step(batch)
            self.steps += 1
            if self.plan.average and self.steps % AVERAGE_EVERY_STEPS == 0:
                self._update_average()
        whole = len(batches) == len(self.batches)
        return Tally(*(self.record if whole else self.record[:, batches[:, 0].flatten()]).to("cpu", copy=True))

    @torch.no_grad()
    def _update_average(self) -> None:
        weight = AVERAGE_POWER / (self.steps // AVERAGE_EVERY_STEPS + AVERAGE_POWER - 1)
        torch._foreach_lerp_(list(self.kept.parameters()), list(self.model.parameters()), weight)

    def result(self) -> nn.Module:
        """The model as it would be delivered now."""
        return self.kept if self.steps >= AVERAGE_EVERY_STEPS else self.model


@torch.inference_mode()
def logits_of(model: nn.Module, x: Array | Tensor) -> Tensor:
    device = next(model.parameters()).device
    dtype = fast_dtype(device)
    with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        return torch.cat([model(part.to(device)).float() for part in torch.as_tensor(x).split(SCORED_ROWS)]).cpu()
