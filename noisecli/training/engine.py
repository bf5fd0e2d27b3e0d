"""The one training step, for every model, method and device, on one rank or many."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from noisecli import ranks
from noisecli.hardware import fast_dtype, keep_freed_memory
from noisecli.records import Array, Weights
from noisecli.training.batches import Batches
from noisecli.training.cuda import GraphedStep
from noisecli.training.models import Standardise, build_model
from noisecli.training.objectives import Plain
from noisecli.training.optimisers import Optimiser
from noisecli.training.plan import Plan

# The average is updated this often, and leans on about the last 1 / AVERAGE_POWER of training.
AVERAGE_EVERY_STEPS, AVERAGE_POWER = 4, 4
MEASURED_IMAGES = 2000
SCORED_ROWS = {"cpu": 256, "cuda": 1024}


@dataclass(frozen=True)
class Tally:
    """What the last visit to each row gave: its loss, whether its label was predicted, and the reservation."""

    loss: Tensor
    correct: Tensor
    reservation: Tensor


class Engine:
    """Trains on the `rows` of `x`, or on all. `start` are first weights."""

    def __init__(
        self,
        x: Array,
        objective: Plain,
        plan: Plan,
        device: torch.device,
        start: Weights | None = None,
        rows: Array | None = None,
    ) -> None:
        self.plan, self.steps, self.objective = plan, 0, objective.to(device)
        self.batches = Batches(x, rows, plan, device)
        self.places = torch.as_tensor(self.batches.places, device=device)
        torch.manual_seed(plan.seed)
        networks = (build_model(plan.model, x.shape[1:], plan.outputs, start) for _ in range(objective.networks))
        self.networks = nn.ModuleList(networks).to(device)
        for part in self.networks.modules():
            if isinstance(part, Standardise):
                part.measure(self.batches.sample(MEASURED_IMAGES))
        self.model = self.networks[0]
        self.kept = copy.deepcopy(self.model).requires_grad_(False) if plan.average else self.model
        self.best: nn.Module | None = None
        self.optimiser = Optimiser(plan.optimizer, list(self.networks.parameters()), plan.lr)
        # One thin layer takes less time than its casts would.
        self.dtype = torch.float32 if plan.model == "linear" else fast_dtype(device)
        keep_freed_memory()
        self.record = torch.zeros(3, self.batches.rows, device=device)
        replayable = device.type == "cuda" and ranks.count == 1 and not self.batches.streamed
        self.run_step = GraphedStep(self.step) if replayable else self.step

    def step(self, batch: Tensor) -> None:
        """Nothing here reads a value back from the device, so CUDA can replay it as a graph."""
        rows, x = self.places.index_select(0, batch[0]), self.batches.fetch(batch)
        labels = self.objective.labels.index_select(0, rows)
        with torch.autocast(x.device.type, self.dtype, enabled=self.dtype != torch.float32, cache_enabled=False):
            logits = [network(x).float() if ranks.count == 1 else _shared(network, x) for network in self.networks]
        total, losses = self.objective(logits, labels, rows)
        total.backward()
        ranks.add_up(gradients := self.optimiser.take_gradients())
        self.optimiser.step(gradients)
        with torch.no_grad():
            correct = logits[0][:, : self.plan.classes].argmax(1) == labels
            self.record.index_copy_(1, batch[0], torch.stack([losses, correct.float(), logits[0].softmax(1)[:, -1]]))

    def train(self, batches: Tensor, o: float | None, warming: bool = False) -> Tally:
        self.advance(batches, o, warming)
        return self.tally(batches)

    def advance(self, batches: Tensor, o: float | None, warming: bool = False) -> None:
        """Take a step on each batch. On a GPU this returns before the work is done."""
        self.objective.prepare(o, self.steps // len(self.batches), warming)
        self.networks.train()
        kept, current = (_averaged(model) for model in (self.kept, self.model))
        for batch in batches:
            self.run_step(batch)
            self.steps += 1
            if self.plan.average and self.steps % AVERAGE_EVERY_STEPS == 0:
                weight = AVERAGE_POWER / (self.steps // AVERAGE_EVERY_STEPS + AVERAGE_POWER - 1)
                torch._foreach_lerp_(kept, current, weight)

    def tally(self, batches: Tensor) -> Tally:
        """Report on the rows of these batches. A whole epoch's are in the data's order."""
        whole = len(batches) == len(self.batches)
        return Tally(*(self.record if whole else self.record[:, batches[:, 0].flatten()]).to("cpu", copy=True))

    def latest(self) -> nn.Module:
        return self.kept if self.steps >= AVERAGE_EVERY_STEPS else self.model

    def keep_as_best(self) -> None:
        self.best = copy.deepcopy(self.latest())

    def result(self) -> nn.Module:
        """The model as it would be delivered now."""
        return self.best or self.latest()

    def _tensors(self) -> dict[str, Tensor]:
        models = {"networks": self.networks, "kept": self.kept} | ({"best": self.best} if self.best else {})
        return nn.ModuleDict(models).state_dict() | self.optimiser.state()

    def state(self) -> Weights:
        """All that the next step depends on."""
        progress = {"steps": torch.tensor(self.steps), "random": self.batches.generator.get_state()}
        return as_arrays((self._tensors() | progress).items())

    def restore(self, state: Weights) -> None:
        saved = {name: torch.tensor(values) for name, values in state.items()}
        if any(name.startswith("best.") for name in saved):
            self.keep_as_best()
        for name, tensor in self._tensors().items():
            tensor.copy_(saved[name])
        self.steps = int(saved["steps"])
        self.batches.generator.set_state(saved["random"])


def _averaged(model: nn.Module) -> list[Tensor]:
    return [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]


def _shared(network: nn.Module, x: Tensor) -> Tensor:
    """Each rank runs its share of the batch and is told the others' logits, so all see one objective."""
    share = ranks.share_of(len(x))
    own = nn.functional.pad(network(x[share]).float(), (0, 0, share.start, len(x) - share.stop))
    ranks.add_up([everyone := own.detach().clone()])
    return everyone + (own - own.detach())


def as_arrays(tensors: Iterable[tuple[str, Tensor]]) -> Weights:
    return {name: np.array(tensor.detach().cpu().numpy(), order="C") for name, tensor in tensors}


@torch.inference_mode()
def logits_of(model: nn.Module, x: Array | Tensor, rows: Array | None = None) -> Tensor:
    device = next(model.eval().parameters()).device
    dtype, wanted = fast_dtype(device), np.arange(len(x)) if rows is None else rows
    size = SCORED_ROWS[device.type]
    parts = (torch.as_tensor(x[part]) for part in np.split(wanted, range(size, len(wanted), size)))
    with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        return torch.cat([model(part.to(device)).float() for part in parts]).cpu()
