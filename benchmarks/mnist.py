"""The paper's claims on MNIST: AES, the plateau's reading, memorisation, and the critical payoff."""

from statistics import mean

from common import Bench, header, row, timed

import noisecli
from noisecli.noise.theorem import plateau_loss

PAPER = {0.2: 0.988, 0.5: 0.980, 0.8: 0.935}
SEEDS = (0, 1, 2)


def noisy(bench, rate, seed):
    labels = bench.work / f"mnist-{rate}-{seed}.csv"
    noisecli.corrupt(bench.data / "mnist", rate=rate, seed=seed, out=labels, force=True)
    return {"data": bench.data / "mnist", "labels": labels, "seed": seed}


def train(bench, rate, seed, **options):
    try:
        run = noisecli.train(**noisy(bench, rate, seed), out=bench.work / "run", force=True, **options)
    except noisecli.RunError as error:
        return {"failed": str(error)}
    history = [(epoch.train_accuracy, epoch.test_accuracy, epoch.loss, epoch.warmup) for epoch in run.history]
    return run.to_dict() | {"history": history}


def unaided(bench, rate, seed):
    """A run that is not told the rate, and so stops on the plateau and reads one."""
    return bench.once(f"plateau-{rate}-{seed}", train, bench, rate, seed)


def by_aes(bench, rate, seed):
    """The rate only sets where a run stops, so the unaided run holds AES's result if it got that far."""
    for number, (_, accuracy, loss, warmup) in enumerate(unaided(bench, rate, seed)["history"], 1):
        if not warmup and loss <= plateau_loss(1 - rate, 9.9):
            return accuracy, number
    run = bench.once(f"aes-{rate}-{seed}", lambda: train(bench, rate, seed, noise_rate=rate))
    return run["test_accuracy"], run["epochs_run"]


def stopping(bench):
    header("r", "AES accuracy", "each seed", "epochs", "paper", "plateau's reading", "each seed", "its accuracy")
    for rate, paper in PAPER.items():
        scores, epochs = zip(*(by_aes(bench, rate, seed) for seed in SEEDS), strict=True)
        runs = [unaided(bench, rate, seed) for seed in SEEDS]
        rates, kept = [run["noise_rate"] for run in runs], mean(run["test_accuracy"] for run in runs)
        row(
            rate, f"{mean(scores):.4f}", scores, epochs, paper, mean(rates), [round(r, 3) for r in rates], f"{kept:.4f}"
        )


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
        sides = [round(found.o_critical + step, 2) for step in (-0.1, 0.1)]
        runs = [train(bench, 0.5, 0, o=o, warmup=0, noise_rate=0.5).get("test_accuracy", "collapsed") for o in sides]
        return seconds, found.o_critical, *timed(sweep), list(zip(sides, runs, strict=True))

    seconds, critical, sweep_seconds, first_failure, sides = bench.once("tune", measure)
    header(
        "critical o",
        "seconds",
        "the sweep's first collapse",
        "its seconds",
        "ratio",
        "full runs (o, accuracy)",
    )
    row(critical, seconds, first_failure, sweep_seconds, sweep_seconds / seconds, sides)


if __name__ == "__main__":
    Bench(__doc__, {"stopping": stopping, "memorisation": memorisation, "tune": tune})
