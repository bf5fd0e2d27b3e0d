"""The settings of one run, with every default resolved from the data's shape."""

from dataclasses import dataclass
from math import prod, sqrt

from noisecli.config import Learning
from noisecli.records import SMALL_SIDE

LEARNING_RATES = {"adam": 1e-3, "sgd": 1e-2}
# Full steps wipe out pretrained weights, and can push a deep network to one class, where MAE has no gradient left.
GENTLE_SHARE = 0.3
SMALL_ROWS = 2000
# With fewer rows than this and more features than that, hidden units have more to memorise than to learn.
LINEAR_ROWS, LINEAR_FEATURES = 1000, 64
MOST_JITTER = 2.0


@dataclass(frozen=True)
class Plan:
    model: str
    loss: str
    classes: int
    optimizer: str
    lr: float
    batch_size: int
    augment: bool
    # The deviation of the noise that augments feature vectors.
    jitter: float
    average: bool
    seed: int
    max_memory: float | None

    @property
    def outputs(self) -> int:
        return self.classes + (self.loss == "gambler")

    def steps_per_epoch(self, rows: int) -> int:
        return -(-rows // self.batch_size)


def make_plan(
    options: Learning, shape: tuple[int, ...], classes: int, loss: str = "gambler", average: bool = True
) -> Plan:
    rows, features = shape[0], prod(shape[1:])
    model: str = options.model
    if model == "auto":
        wide = rows < LINEAR_ROWS and features > LINEAR_FEATURES
        model = "cnn-mnist" if len(shape) == 4 else "linear" if wide else "mlp"
    # A head can memorise in proportion to features over rows, and noise of that variance holds it back.
    jitter = min(MOST_JITTER, sqrt(features) * min(0.1, 5 / sqrt(rows)))
    fine_tuned = model == "resnet18" and max(shape[1:3]) > SMALL_SIDE
    gentle = fine_tuned or (loss == "mae" and len(shape) == 4)
    return Plan(
        model=model,
        loss=loss,
        classes=classes,
        optimizer=options.optimizer,
        lr=options.lr or LEARNING_RATES[options.optimizer] * (GENTLE_SHARE if gentle else 1),
        batch_size=options.batch_size or (32 if rows < SMALL_ROWS else 128),
        augment=options.augment,
        jitter=jitter if len(shape) == 2 and model != "lstm" else 0.0,
        average=average,
        seed=options.seed,
        max_memory=options.max_memory,
    )
