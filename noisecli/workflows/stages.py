"""The stages of a run. Each is shown and written as it goes, and can be picked up where it was cut off."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from noisecli import ranks
from noisecli.config import TrainOptions
from noisecli.noise.plateau import PlateauFinder
from noisecli.noise.theorem import checked_threshold, plateau_loss
from noisecli.records import UNLABELLED, Array, Epoch, Listener, Note, Weights
from noisecli.report import run_folder
from noisecli.training.engine import Engine, Tally
from noisecli.training.fit import Fit, Schedule, accuracy, fit, hold_out
from noisecli.training.objectives import Plain
from noisecli.training.plan import Plan
from noisecli.workflows.featurising import Featured

# A checkpoint waits until training has taken this many times as long as the last one took to write.
CHECKPOINT_PATIENCE = 30


@dataclass
class Stages:
    """`test` and `truth` are for show, and reach nothing that trains or stops. `histories` are as shown, by file."""

    rows: Featured
    options: TrainOptions
    device: torch.device
    folder: Path
    fingerprint: str
    test: Featured | None
    truth: Array | None
    on: Listener
    histories: dict[str, list[Epoch]] = field(default_factory=dict)
    seconds: float = 0.0

    def test_accuracy(self, model: nn.Module) -> float | None:
        classes = len(self.rows.dataset.classes)
        return accuracy(model, self.test.x, self.test.dataset.labels, classes) if self.test else None

    def run(self, name: str, objective: Plain, plan: Plan, schedule: Schedule, start: Weights) -> Fit:
        """`name` is one of the run folder's STAGES."""
        x, labels, rows, held = self.rows.x, self.rows.dataset.labels, None, None
        if schedule.stop == "ves":
            rows, held = hold_out(len(labels), plan.seed)
        engine, finder = Engine(x, objective, plan, self.device, start, rows), PlateauFinder(plan.classes)
        history = self.histories[file := run_folder.STAGES[name]] = self._restored(name, engine)
        earlier = [self._staged(_blind(epoch), schedule, finder) for epoch in history]
        next_checkpoint = 0.0

        def observe(epoch: Epoch, tally: Tally) -> Epoch:
            epoch = self._staged(epoch, schedule, finder) if name != "refit" else replace(epoch, stage="refit")
            shown = replace(epoch, test_accuracy=self.test_accuracy(engine.latest()))
            history.append(self._with_losses_by_truth(shown, tally.loss.numpy(), engine.batches.places))
            run_folder.write_history(self.folder / file, history)
            self.on(history[-1])
            return epoch

        def keep(is_last: bool) -> None:
            nonlocal next_checkpoint
            if (started := time.monotonic()) >= next_checkpoint or is_last:
                run_folder.write_checkpoint(self.folder, name, engine.state(), history, self.fingerprint)
                next_checkpoint = started + CHECKPOINT_PATIENCE * (time.monotonic() - started)

        def validate(model: nn.Module) -> float:
            return accuracy(model, x, labels, plan.classes, held)

        try:
            return fit(engine, schedule, observe, None if held is None else validate, earlier, keep)
        finally:
            self.seconds += sum(epoch.seconds for epoch in history)

    def _restored(self, name: str, engine: Engine) -> list[Epoch]:
        saved = run_folder.open_checkpoint(self.folder, name, self.fingerprint) if ranks.leads() else None
        if not (saved := ranks.from_leader(saved)):
            return []
        state, history = saved
        engine.restore(state)
        if ranks.leads():
            run_folder.write_history(self.folder / run_folder.STAGES[name], history)
        self.on(Note(f"Going on after epoch {len(history)}.", routine=True))
        return history

    def _staged(self, epoch: Epoch, schedule: Schedule, finder: PlateauFinder) -> Epoch:
        eps, threshold = self.options.clean_rate, None
        if eps and epoch.o and not epoch.warmup:
            threshold = plateau_loss(eps, epoch.o)
            if schedule.stop == "auto":
                threshold = checked_threshold(eps, epoch.o, epoch.loss, epoch.train_accuracy)
                if threshold is None and eps < 1:
                    self.on(
                        Note("The loss passed the threshold before accuracy reached eps: the noise is not symmetric.")
                    )
        return finder.add(replace(epoch, threshold=threshold, eps=eps))

    def _with_losses_by_truth(self, epoch: Epoch, losses: Array, rows: Array) -> Epoch:
        if self.truth is None:
            return epoch
        labels, truth = self.rows.dataset.labels[rows], self.truth[self.rows.dataset.positions[rows]]
        clean, corrupt = (
            float(np.mean(losses[picked])) if picked.any() else None
            for picked in (labels == truth, (labels != truth) & (truth != UNLABELLED))
        )
        return replace(epoch, clean_loss=clean, corrupt_loss=corrupt)


def _blind(epoch: Epoch) -> Epoch:
    return replace(epoch, test_accuracy=None, clean_loss=None, corrupt_loss=None)
