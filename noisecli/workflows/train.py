"""`train`: a classifier that withstands wrong labels."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from noisecli import ranks
from noisecli.config import TrainOptions, TuneOptions
from noisecli.data.fingerprint import fingerprint
from noisecli.data.labels import labels_in
from noisecli.errors import InputError, listing
from noisecli.features.first_weights import first_weights
from noisecli.hardware import pick_device
from noisecli.noise.plateau import find_plateau
from noisecli.noise.theorem import check_clean_rate, check_payoff, default_payoff, plateau_loss
from noisecli.outputs import check_output, new_folder
from noisecli.records import UNLABELLED, Dataset, Epoch, Listener, Note
from noisecli.report import run_folder
from noisecli.training.engine import as_arrays
from noisecli.training.fit import Schedule, make_schedule
from noisecli.training.plan import Plan, make_plan
from noisecli.workflows.corrupting import corrupted
from noisecli.workflows.featurising import Featured, featurise
from noisecli.workflows.loading import Loaded, input_paths, load, load_new_rows, sampled, true_labels
from noisecli.workflows.methods import METHODS
from noisecli.workflows.results import Training
from noisecli.workflows.resuming import finished_result, resumed_options
from noisecli.workflows.stages import Stages
from noisecli.workflows.tune_o import search


def train(data: Any, options: TrainOptions, on: Listener) -> Training:
    device, out = pick_device(options.device), options.out
    resuming = ranks.from_leader(options.resume and bool(out and run_folder.is_run_folder(out)))
    if out and resuming:
        data, options = ranks.from_leader(resumed_options(data, options, out) if ranks.leads() else (data, options))
        if finished := ranks.from_leader(finished_result(out)):
            on(Note(f"{out} is already finished."))
            return finished
    elif out and ranks.leads():
        check_output(out, input_paths(options, data), options.force, run_folder.is_run_folder, folder=True)
    loaded = load(data, options, on)
    classes = len(loaded.dataset.classes)
    _check_payoffs(options, classes)
    truth = None if options.truth is None else true_labels(loaded.dataset, options.truth, options)
    if options.corrupt is not None:
        truth = loaded.dataset.labels if truth is None else truth
        loaded = replace(loaded, dataset=corrupted(loaded.dataset, options.corrupt, options, options, on))
    datasets = [sampled(loaded.dataset.labelled(), options.sample, options.seed), *_test_rows(loaded, options, on)]
    rows, *tests = featurise(datasets, options, options.skip_bad, on, model=options.model)
    plan = make_plan(options, rows.x.shape, classes, options.loss_name, options.average)
    start = first_weights(plan.model, rows.recipe, options.glove, options.seed)
    schedule = _schedule(rows, plan, options, on)

    resolved = {"model": plan.model, "lr": plan.lr, "batch_size": plan.batch_size, "loss": plan.loss}
    resolved |= {name: getattr(schedule, name) for name in ("o", "warmup", "epochs", "stop")}
    config = options.model_copy(update=resolved | {"method": options.method_name}).to_config(data)
    folder = out or (new_folder(Path("runs"), input_paths(options, data)) if ranks.leads() else Path())
    if ranks.leads() and not resuming:
        run_folder.start_run(folder, config)
    stages = Stages(rows, options, device, folder, fingerprint(loaded.dataset), next(iter(tests), None), truth, on)
    trained = METHODS[options.method_name](stages, plan, schedule, start)
    ranks.disband()

    history = stages.histories["history.csv"]
    if schedule.stop != "plateau" and history[-1].threshold and trained.stop_reason == "plateau":
        on(Note("The loss levelled off above the threshold, so training stopped on its plateau."))
    skipped = [name for part in (rows, *tests) for name in part.skipped]
    facts: dict[str, Any] = rows.facts(loaded) | {"skipped": len(skipped), "skipped_ids": skipped}
    result = Training(
        **facts,
        **_rate(options, trained.audited_rate, history, classes),
        model=plan.model,
        loss=plan.loss,
        method=options.method_name,
        o=schedule.o,
        threshold=plateau_loss(options.clean_rate, schedule.o) if options.clean_rate and schedule.o else None,
        epochs_run=len(history),
        refit_epochs=len(stages.histories.get("refit.csv", ())),
        stop_reason=trained.stop_reason,
        test_accuracy=stages.test_accuracy(trained.model),
        train_seconds=stages.seconds,
        device=str(device),
        run=folder,
        history=history,
    )
    recipe, arrays = rows.recipe.to_parts()
    record = result.to_dict() | {"options": config, "fingerprint": stages.fingerprint}
    record |= {"recipe": recipe, "shape": rows.x.shape[1:], "outputs": trained.outputs}
    weights = as_arrays(trained.model.state_dict().items())
    run_folder.finish_run(folder, run_folder.SavedRun(record, weights, arrays), history)
    return result


def _check_payoffs(options: TrainOptions, classes: int) -> None:
    if options.loss_name == "gambler":
        o = options.o if isinstance(options.o, float) else default_payoff(classes)
        for name, payoff in (("--o", o), ("--then-o", options.then_o or o)):
            check_payoff(payoff, classes, name)
            check_clean_rate(1 if options.clean_rate is None else options.clean_rate, payoff, name)


def _schedule(rows: Featured, plan: Plan, options: TrainOptions, on: Listener) -> Schedule:
    o = options.o if isinstance(options.o, float) else default_payoff(plan.classes) if plan.loss == "gambler" else None
    if options.o == "auto":
        shared = TuneOptions.model_fields.keys() & TrainOptions.model_fields.keys()
        o = search(rows, TuneOptions(**{name: getattr(options, name) for name in shared}), on)[1]
        check_clean_rate(options.clean_rate or 1, o)
    warmup = options.warmup if o or options.method == "coteaching-plus" else 0
    schedule = make_schedule(plan.steps_per_epoch(len(rows.x)), o, warmup, options.epochs, options.stop_rule)
    return replace(schedule, then_o=options.then_o)


def _rate(options: TrainOptions, audited: float | None, history: list[Epoch], classes: int) -> dict[str, Any]:
    """From the best source that the run has."""
    eps, source = options.clean_rate, "given"
    if eps is None and audited is not None:
        eps, source = 1 - audited, "audit"
    elif eps is None and history[-1].o and (plateau := find_plateau(history, classes)):
        eps, source = 1 - plateau.noise_rate, "plateau"
    return {"eps": eps, "noise_rate": eps and round(1 - eps, 12), "rate_source": eps and source}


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
