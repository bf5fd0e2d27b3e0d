"""What a step minimises. Each method is an objective for the one engine, and none reads a value back."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from noisecli.records import Array
from noisecli.training.losses import LOSSES

# At such a payoff the reservation is worth nothing, and the gambler's loss is the cross-entropy.
LOG_NO_PAYOFF = 30.0
# Han et al. 2018: the share that Co-teaching drops rises to the noise rate over this many epochs.
RAMP_EPOCHS = 10


class Plain(nn.Module):
    """The mean of a loss. What changes between epochs is held in tensors, so that a CUDA graph sees it."""

    networks = 1
    labels: Tensor
    log_o: Tensor

    def __init__(self, labels: Array, loss: str) -> None:
        super().__init__()
        self.loss = LOSSES[loss]
        self.register_buffer("labels", torch.as_tensor(labels))
        self.register_buffer("log_o", torch.zeros(()))

    def prepare(self, o: float | None, epochs_done: int, warming: bool) -> None:
        self.log_o.fill_(math.log(o) if o else LOG_NO_PAYOFF)

    def losses(self, logits: Tensor, labels: Tensor, rows: Tensor) -> Tensor:
        return self.loss(logits, labels, self.log_o)

    def forward(self, logits: Sequence[Tensor], labels: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """From each network's logits, the number to minimise and the first network's loss on each row."""
        losses = self.losses(logits[0], labels, rows)
        return losses.mean(), losses

    def epoch_loss(self, losses: Tensor) -> float:
        return float(losses.mean())


class Forward(Plain):
    """Patrini et al. 2017: -log (u T)_y, where T[i, j] is the chance that class i is labelled j."""

    log_columns: Tensor

    def __init__(self, labels: Array, transition: Array) -> None:
        super().__init__(labels, "ce")
        self.register_buffer("log_columns", torch.tensor(transition.T, dtype=torch.float32).clamp_min(1e-12).log())

    def losses(self, logits: Tensor, labels: Tensor, rows: Tensor) -> Tensor:
        return -(logits.log_softmax(1) + self.log_columns.index_select(0, labels)).logsumexp(1)


class Believed(Plain):
    """Cross-entropy against what each row is believed to be: a few `classes`, with their `chances`.

    The network may come to know better than the beliefs, so over the `epochs` its own view is given an equal say.
    At first it has none, since it may have memorised labels.
    """

    classes: Tensor
    log_chances: Tensor
    own_say: Tensor

    def __init__(self, labels: Array, classes: Array, chances: Array, epochs: int) -> None:
        super().__init__(labels, "ce")
        self.epochs = epochs
        self.register_buffer("classes", torch.as_tensor(classes))
        self.register_buffer("log_chances", torch.as_tensor(chances, dtype=torch.float32).clamp_min(1e-30).log())
        self.register_buffer("own_say", torch.zeros(()))

    def prepare(self, o: float | None, epochs_done: int, warming: bool) -> None:
        self.own_say.fill_(min(1, 2 * epochs_done / self.epochs))

    def losses(self, logits: Tensor, labels: Tensor, rows: Tensor) -> Tensor:
        logs = logits.log_softmax(1).gather(1, self.classes.index_select(0, rows))
        chances = torch.addcmul(self.log_chances.index_select(0, rows), logs.detach(), self.own_say).softmax(1)
        return -(logs * chances).sum(1)


class CoTeaching(Plain):
    """Each of two networks learns from the rows where the other's loss is smallest.

    With `disagreeing` (Co-teaching+, Yu et al. 2019) they pick only where they disagree, once the warm-up is over.
    """

    networks = 2
    kept_share: Tensor
    from_all: Tensor

    def __init__(self, labels: Array, loss: str, noise_rate: float, disagreeing: bool) -> None:
        super().__init__(labels, loss)
        self.noise_rate, self.disagreeing = noise_rate, disagreeing
        self.register_buffer("kept_share", torch.ones(()))
        self.register_buffer("from_all", torch.tensor(True))

    def prepare(self, o: float | None, epochs_done: int, warming: bool) -> None:
        super().prepare(o, epochs_done, warming)
        self.kept_share.fill_(1 - self.noise_rate * min(1, epochs_done / RAMP_EPOCHS))
        self.from_all.fill_(warming or not self.disagreeing)

    def forward(self, logits: Sequence[Tensor], labels: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        losses = torch.stack([self.losses(each, labels, rows) for each in logits])
        differ = logits[0].argmax(1) != logits[1].argmax(1)
        offered = differ | self.from_all | ~differ.any()
        places = losses.detach().masked_fill(~offered, torch.inf).argsort(1).argsort(1)
        count = (self.kept_share * offered.sum()).round().clamp_min(1)
        return (losses * (places < count).flip(0)).sum() / count, losses[0]

    def epoch_loss(self, losses: Tensor) -> float:
        """Of the share that is kept. The better it works, the more the dropped rows' losses grow."""
        return float(losses.topk(math.ceil(len(losses) * float(self.kept_share)), largest=False).values.mean())
