"""`train`: a classifier that withstands wrong labels."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from noisecli.config import TrainOptions
from noisecli.data.fingerprint import fingerprint
from noisecli.data.labels import labels_in
from noisecli.errors import InputError, listing
from noisecli.hardware import pick_device
from noisecli.noise.plateau import PlateauFinder
from noisecli.noise.theorem import check_clean_rate, check_payoff, default_payoff, plateau_loss
from noisecli.outputs import check_output, new_folder
from noisecli.records import UNLABELLED, Array, Dataset, Epoch, Listener, Note
from noisecli.report import run_folder
from noisecli.training.engine import Engine, Tally
from noisecli.training.fit import accuracy, fit, hold_out, make_schedule
from noisecli.training.plan import make_plan
from noisecli.workflows.featurising import featurise
from noisecli.workflows.loading import Loaded, input_paths, load, load_new_rows, true_labels
from noisecli.workflows.results import Training

# A loss that reads as less than this share of the given rate did not come from symmetric noise.
SYMMETRIC_SHARE = 0.75
# Under symmetric noise, accuracy at the threshold is within this of eps.
ACCURACY_SLACK = 0.05


def train(data: Any, options: TrainOptions, on: Listener) -> Training:
    device = pick_device(options.device)
    if options.out:
        check_output(options.out, input_paths(options, data), options.force, run_folder.is_run_folder, folder=True)
    loaded = load(data, options, on)
    classes = len(loaded.dataset.classes)
    o, threshold = _payoff_and_threshold(options, classes)
    truth = None if options.truth is None else true_labels(loaded.dataset, options.truth, options)
    datasets = [loaded.dataset.labelled(), *_test_rows(loaded, options, on)]
    rows, *tests = featurise(datasets, options, options.skip_bad, on, needs_pixels=options.needs_pixels)
    test = (tests[0].x, tests[0].dataset.labels) if tests else None

    x, labels, positions, held_out = rows.x, rows.dataset.labels, rows.dataset.positions, None
    if options.stop_rule == "ves":
        held = hold_out(len(labels), options.seed)
        x, labels, positions, held_out = x[~held], labels[~held], positions[~held], (x[held], labels[held])
    plan = make_plan(options, x.shape, classes, options.loss, options.average)
    engine = Engine(x, labels, plan, device)
    schedule = make_schedule(engine, o, options.warmup, options.epochs, options.stop_rule)

    folder = options.out or new_folder(Path("runs"), input_paths(options, data))
    resolved = {"model": plan.model, "lr": plan.lr, "batch_size": plan.batch_size}
    resolved |= {"o": o, "warmup": schedule.warmup, "epochs": schedule.epochs, "stop": schedule.stop}
    config = options.model_copy(update=resolved).to_config(data)
    run_folder.start_run(folder, config)
    finder, history = PlateauFinder(classes), []

    def observe(epoch: Epoch, tally: Tally) -> Epoch:
        limit = _threshold_for(epoch, threshold, options, on)
        epoch = finder.add(replace(epoch, threshold=limit, eps=options.clean_rate))
        shown = replace(epoch, test_accuracy=accuracy(engine.result(), *test, classes)) if test else epoch
        if truth is not None:
            shown = _with_losses_by_truth(shown, tally.loss.numpy(), labels, truth[positions])
        history.append(shown)
        run_folder.write_history(folder, history)
        on(shown)
        return epoch

    fitted = fit(engine, schedule, observe, held_out)
    if schedule.stop != "plateau" and history[-1].threshold and fitted.stop_reason == "plateau":
        on(Note("The loss levelled off above the threshold, so training stopped on its plateau."))
    eps, plateau = options.clean_rate, finder.plateau() if o else None
    if eps is None and plateau:
        eps = 1 - plateau.noise_rate
    facts = rows.facts(loaded)
    facts["skipped_ids"] = [name for part in (rows, *tests) for name in part.skipped]
    facts["skipped"] = len(facts["skipped_ids"])
    result = Training(
        **facts,
        model=plan.model,
        loss=options.loss,
        o=o,
        eps=eps,
        noise_rate=None if eps is None else round(1 - eps, 12),
        rate_source="given" if options.clean_rate else "plateau" if plateau else None,
        threshold=threshold,
        epochs_run=len(history),
        stop_reason=fitted.stop_reason,
        test_accuracy=accuracy(fitted.model, *test, classes) if test else None,
        train_seconds=sum(epoch.seconds for epoch in history),
        device=str(device),
        run=folder,
        history=history,
    )
    recipe, arrays = rows.recipe.to_parts()
    record = result.to_dict() | {"options": config, "fingerprint": fingerprint(loaded.dataset)}
    record |= {"recipe": recipe, "shape": x.shape[1:], "outputs": plan.outputs}
    weights = {name: tensor.cpu().contiguous().numpy() for name, tensor in fitted.model.state_dict().items()}
    run_folder.finish_run(folder, run_folder.SavedRun(record, weights, arrays), history)
    return result


def _payoff_and_threshold(options: TrainOptions, classes: int) -> tuple[float | None, float | None]:
    if options.loss != "gambler":
        return None, None
    o, eps = options.o or default_payoff(classes), options.clean_rate
    check_payoff(o, classes)
    if eps is None:
        return o, None
    check_clean_rate(eps, o)
    return o, plateau_loss(eps, o)


def _threshold_for(epoch: Epoch, threshold: float | None, options: TrainOptions, on: Listener) -> float | None:
    """Noise that favours some classes has its plateau far below Theorem 1's, which would stop a run too soon.

    A loss that low without the accuracy that memorising brings shows such noise.
    """
    eps = options.clean_rate
    if epoch.warmup or not (eps and epoch.o) or (options.stop == "auto" and eps == 1):
        return None
    far_below = epoch.loss < plateau_loss(1 - SYMMETRIC_SHARE * (1 - eps), epoch.o)
    least_accuracy = eps if far_below else eps - ACCURACY_SLACK
    if options.stop == "auto" and epoch.loss <= (threshold or 0) and epoch.train_accuracy < least_accuracy:
        on(Note("The loss passed the threshold before accuracy reached eps: the noise is not symmetric. Going on."))
        return None
    return threshold


def _test_rows(loaded: Loaded, options: TrainOptions, on: Listener) -> list[Dataset]:
    """The labelled held-out rows, if there are any, under the training split's class codes."""
    splits, classes = loaded.source.splits, loaded.dataset.classes
    if options.test is not None:
        test = load_new_rows(options.test, options, on, loaded.dataset.schema).dataset
        if not test.classes:
            raise InputError("--test has no labels, so there is no accuracy to report. Drop it, or label it.")
    elif names := [name for name in ("test", "val") if name in splits and splits[name].classes]:
        test = splits[names[0]]
    else:
        return []
    labels = labels_in(test, classes, options.label_case, "The test data")
    if unseen := sorted(set(test.spell(test.labels[labels >= len(classes)]))):
        if not ((labels != UNLABELLED) & (labels < len(classes))).any():
            raise InputError(f"The test classes, {listing(unseen)}, are not the training classes, {listing(classes)}.")
        on(Note(f"The test classes {listing(unseen)} are not in the training data, so their rows count as errors."))
    return [replace(test, labels=labels).labelled()]


def _with_losses_by_truth(epoch: Epoch, losses: Array, labels: Array, truth: Array) -> Epoch:
    clean, corrupt = (
        float(np.mean(losses[rows])) if rows.any() else None
        for rows in (labels == truth, (labels != truth) & (truth != UNLABELLED))
    )
    return replace(epoch, clean_loss=clean, corrupt_loss=corrupt)
