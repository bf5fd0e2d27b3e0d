"""Several processes under torchrun. In a process on its own, everything here does nothing."""

import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from torch import Tensor

Value = TypeVar("Value")

# The longest that one rank waits for a living other, such as the leader while it audits. A dead one is seen at once.
PATIENCE = timedelta(hours=6)

rank, count = 0, 1
# A group's threads stop only once nothing holds it, and parts of torch hold the default group for good. A thread that
# is still freeing a tensor when Python shuts down aborts the process, so messages go through a group of our own.
_group: Any = None


def join() -> None:
    """For the command line alone: a script that calls the Python API may have its own use for its ranks."""
    global rank, count, _group
    if "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1:
        import torch

        backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
        torch.distributed.init_process_group(backend, timeout=PATIENCE)
        _group = torch.distributed.new_group(timeout=PATIENCE)
        rank, count = torch.distributed.get_rank(), torch.distributed.get_world_size()


def leads() -> bool:
    """Whether this is the process that prints and writes."""
    return rank == 0


def wait_for_all() -> None:
    if count > 1:
        import torch

        add_up([torch.zeros(1)])


def disband() -> None:
    """The work that can be shared is done. The leader goes on alone, and the others end."""
    global count, _group
    if count > 1:
        import torch

        wait_for_all()
        torch.distributed.destroy_process_group()
        count, _group = 1, None
        if not leads():
            raise SystemExit(0)


def from_leader(value: Value) -> Value:
    box = [value]
    if count > 1:
        import torch

        torch.distributed.broadcast_object_list(box, 0, _group, device=torch.device("cpu"))
    return box[0]


def shared_map(function: Callable[[Any], Value], items: Any) -> list[Value]:
    """Each rank works out its run of the `items`, and all get every result."""
    parts = [list(map(function, items[share_of(len(items))]))] * count
    if count > 1:
        import torch

        torch.distributed.all_gather_object(parts, parts[0], _group)
    return [value for part in parts for value in part]


def share_of(length: int) -> slice:
    return slice(length * rank // count, length * (rank + 1) // count)


def add_up(tensors: Sequence["Tensor"]) -> None:
    """Replace each tensor with its sum over the ranks, in one message."""
    if count > 1:
        import torch

        flat = torch.cat([tensor.flatten() for tensor in tensors])
        torch.distributed.all_reduce(flat, group=_group)
        for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(total.view(tensor.shape))
