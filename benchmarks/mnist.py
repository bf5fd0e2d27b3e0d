"""The paper's claims on MNIST: AES, the plateau's reading, memorisation, and the critical payoff."""

from statistics import mean

from common import Bench, header, row, timed

import noisecli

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
    return run.to_dict() | {"history": [(epoch.train_accuracy, epoch.test_accuracy) for epoch in run.history]}


def aes(bench):
    header("r", "test accuracy", "each seed", "epochs", "stopped by", "paper")
    for rate, paper in PAPER.items():
        runs = [
            bench.once(f"aes-{rate}-{seed}", lambda r, s: train(bench, r, s, noise_rate=r), rate, seed)
            for seed in SEEDS
        ]
        scores, epochs, reasons = ([run[key] for run in runs] for key in ("test_accuracy", "epochs_run", "stop_reason"))
        row(rate, f"{mean(scores):.4f}", scores, epochs, reasons, paper)


def plateau(bench):
    def read(rate, seed):
        return noisecli.estimate_noise(**noisy(bench, rate, seed), method="plateau").noise_rate

    header("r", "read", "each seed")
    for rate in PAPER:
        rates = [bench.once(f"plateau-{rate}-{seed}", read, rate, seed) for seed in SEEDS]
        row(rate, mean(rates), [round(each, 3) for each in rates])


def memorisation(bench):
    plain = {"loss": "ce", "stop": "none", "epochs": 20, "augment": False, "average": False}
    history = bench.once("ce", lambda: train(bench, 0.5, 0, **plain))["history"]
    header("epoch", "accuracy on the noisy labels", "test accuracy")
    for epoch in (1, 3, 5, 10, 15, 20):
        row(epoch, *history[epoch - 1])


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
    Bench(__doc__, {"aes": aes, "plateau": plateau, "memorisation": memorisation, "tune": tune})
