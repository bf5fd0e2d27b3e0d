"""MNIST: AES, the plateau's reading, memorisation, the critical payoff, and what `train` gives with no flags."""

from statistics import mean

from common import Bench, header, row, timed

import noisecli
from noisecli.noise.theorem import plateau_loss

PAPER = {0.5: 0.980, 0.8: 0.935, 0.2: 0.988}
PAPERS_BEST = {
    (0.5, "symmetric"): 0.984,
    (0.8, "symmetric"): 0.95,
    (0.85, "symmetric"): 0.88,
    (0.45, "pairflip"): 0.813,
}
SEEDS = (0, 1, 2)


def noisy(bench, rate, seed, kind="symmetric"):
    labels = bench.scratch / "labels.csv"
    noisecli.corrupt(bench.data / "mnist", rate=rate, kind=kind, seed=seed, out=labels, force=True)
    return {"data": bench.data / "mnist", "labels": labels, "seed": seed}


def train(bench, rate, seed, kind="symmetric", **options):
    try:
        run = noisecli.train(**noisy(bench, rate, seed, kind), out=bench.scratch / "run", force=True, **options)
    except noisecli.RunError as error:
        return {"failed": str(error)}
    history = [(epoch.train_accuracy, epoch.test_accuracy, epoch.loss, epoch.warmup) for epoch in run.history]
    reading = run.o and noisecli.estimate_noise(history=run.run / "history.csv").noise_rate
    return run.to_dict() | {"history": history, "reading": reading}


def unaided(bench, rate, seed, kind="symmetric"):
    """A run that is not told the rate. Its first stage stops on the plateau, which is all that `stopping` needs."""
    options = {} if (rate, kind) in PAPERS_BEST or not rate else {"method": "plain"}
    return bench.once(f"unaided-{kind}-{rate}-{seed}", lambda: train(bench, rate, seed, kind, **options))


def by_aes(bench, rate, seed):
    """The rate only sets where a run stops, so the unaided run holds AES's result if it got that far."""
    for number, (_, accuracy, loss, warmup) in enumerate(unaided(bench, rate, seed)["history"], 1):
        if not warmup and loss <= plateau_loss(1 - rate, 9.9):
            return accuracy, number
    run = bench.once(f"aes-{rate}-{seed}", lambda: train(bench, rate, seed, noise_rate=rate, stop="aes"))
    return run["test_accuracy"], run["epochs_run"]


def stopping(bench):
    header("r", "AES accuracy", "each seed", "epochs", "paper", "plateau's reading", "each seed", "its accuracy")
    for rate, paper in PAPER.items():
        scores, epochs = zip(*(by_aes(bench, rate, seed) for seed in SEEDS), strict=True)
        runs = [unaided(bench, rate, seed) for seed in SEEDS]
        rates, kept = [run["reading"] for run in runs], mean(run["history"][-1][1] for run in runs)
        row(
            rate, f"{mean(scores):.4f}", scores, epochs, paper, mean(rates), [round(r, 3) for r in rates], f"{kept:.4f}"
        )


def default(bench):
    header("noise", "accuracy", "each seed", "before the refit", "epochs", "rate read", "the paper's best")
    for (rate, kind), paper in PAPERS_BEST.items():
        runs = [unaided(bench, rate, seed, kind) for seed in SEEDS]
        scores, before = [run["test_accuracy"] for run in runs], mean(run["history"][-1][1] for run in runs)
        epochs = [f"{run['epochs_run']} + {run['refit_epochs']}" for run in runs]
        row(f"{kind} {rate}", f"{mean(scores):.4f}", scores, before, epochs, mean(r["noise_rate"] for r in runs), paper)


def clean(bench):
    """Cross-entropy gets the same shifts and averaging, and its best epoch is picked by test accuracy."""
    history = bench.once("ce-clean", lambda: train(bench, 0, 0, loss="ce", stop="none", epochs=20))["history"]
    header("default", "the best epoch of cross-entropy")
    row(f"{unaided(bench, 0, 0)['test_accuracy']:.4f}", f"{max(epoch[1] for epoch in history):.4f}")


def memorisation(bench):
    plain = {"loss": "ce", "stop": "none", "epochs": 15, "augment": False, "average": False}
    history = bench.once("ce", lambda: train(bench, 0.5, 0, **plain))["history"]
    header("epoch", "accuracy on the noisy labels", "test accuracy")
    for epoch in (1, 3, 5, 10, 15):
        row(epoch, *history[epoch - 1][:2])


def tune(bench):
    def sweep():
        o = 9.9
        while "failed" not in train(bench, 0.5, 0, o=o, warmup=0, epochs=5, stop="none"):
            o = round(o - 0.25, 2)
        return o

    def measure():
        seconds, found = timed(noisecli.tune_o, **noisy(bench, 0.5, 0))
        return found.o_critical, seconds, *timed(sweep)

    critical, seconds, sweep_seconds, first_failure = bench.once("tune", measure)
    header("critical o", "seconds", "the sweep's first collapse", "its seconds", "ratio")
    row(critical, seconds, first_failure, sweep_seconds, sweep_seconds / seconds)
    return critical


def either_side(bench):
    critical = tune(bench)
    for o in (round(critical - 0.1, 2), round(critical + 0.1, 2)):
        run = bench.once(f"side-{o}", lambda o: train(bench, 0.5, 0, o=o, warmup=0, noise_rate=0.5), o)
        print(f"A full run at o = {o}:", run.get("failed") or run["test_accuracy"])


if __name__ == "__main__":
    Bench(__doc__, [stopping, default, clean, memorisation, tune, either_side])
