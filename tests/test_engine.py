from functools import partial

import numpy as np
import pytest
import torch
from making import blobs, flipped, save_blobs
from torch._subclasses.fake_tensor import FakeTensorMode

from noisecli.config import Learning
from noisecli.training.batches import Batches
from noisecli.training.engine import Engine
from noisecli.training.objectives import Believed, CoTeaching, Forward, Plain
from noisecli.training.optimisers import Optimiser
from noisecli.training.plan import make_plan
from noisecli.training.sweep import Lane, find_critical, run_trials

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
MODELS = [
    ("cnn-mnist", (28, 28, 1)),
    ("cnn-cifar", (32, 32, 3)),
    ("resnet18", (16, 16, 3)),
    ("lstm", (12,)),
    ("mlp", (12,)),
    ("linear", (12,)),
]
LABELS = np.arange(96) % 3
OBJECTIVES = {
    "gambler": lambda: Plain(LABELS, "gambler"),
    "forward": lambda: Forward(LABELS, np.eye(3) * 0.7 + 0.1),
    "believed": lambda: Believed(LABELS, LABELS[:, None], np.ones((96, 1)), 2),
    "coteaching": lambda: CoTeaching(LABELS, "ce", 0.3, True),
}
CASES = [(*model, "gambler") for model in MODELS] + [("mlp", (12,), name) for name in list(OBJECTIVES)[1:]]
CPU = torch.device("cpu")


def engine_for(model, shape, objective, device="cpu", **options):
    x = np.random.default_rng(0).integers(0, 255, (96, *shape))
    x = x.astype(np.uint8) if len(shape) == 3 else x if model == "lstm" else (x / 255).astype(np.float32)
    plan = make_plan(Learning(model=model, batch_size=8, **options), x.shape, 3, objective)
    start = {"0.weight": np.random.default_rng(0).normal(size=(255, 4))} if model == "lstm" else None
    return Engine(x, OBJECTIVES[objective](), plan, torch.device(device), start)


def batches_of(x, size):
    return Batches(x, None, make_plan(Learning(batch_size=size), x.shape, 2), CPU)


@pytest.mark.parametrize(("model", "shape", "objective"), CASES)
def test_a_step_reads_no_value_back(model, shape, objective):
    """A value that is read back, or that decides a shape, would make a GPU wait, and a graph wrong."""
    engine = engine_for(model, shape, objective, optimizer="adam" if objective == "gambler" else "sgd")
    batch = engine.batches.shuffle()[0]
    with FakeTensorMode(allow_non_fake_inputs=True) as fake:
        engine.step(fake.from_tensor(batch))
        with pytest.raises(RuntimeError):
            engine.record.sum().item()


@pytest.mark.parametrize("name", ["adam", "sgd"])
def test_the_optimisers_match_torchs_own(name):
    ours, theirs = (torch.linspace(-1, 1, 30, requires_grad=True) for _ in range(2))
    optimiser = Optimiser(name, [ours], 0.1)
    reference = torch.optim.Adam([theirs], 0.1) if name == "adam" else torch.optim.SGD([theirs], 0.1, 0.9)
    for _ in range(5):
        reference.zero_grad()
        (ours.sin().sum() + theirs.sin().sum()).backward()
        optimiser.step(optimiser.take_gradients())
        reference.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(("model", "shape", "objective"), CASES)
def test_a_restored_engine_goes_on_exactly(model, shape, objective):
    first = engine_for(model, shape, objective)
    first.train(first.batches.shuffle()[:5], 3)
    state = first.state()
    first.train(first.batches.shuffle()[:4], 3)
    ended = first.state()
    (second := engine_for(model, shape, objective)).restore(state)
    second.train(second.batches.shuffle()[:4], 3)
    np.testing.assert_equal(second.state(), ended)


@pytest.mark.parametrize(("warming", "rows"), [(True, [[2, 3], [0, 1]]), (False, [[3], [0]])])
def test_each_coteacher_learns_from_the_others_small_losses(warming, rows):
    """All labels are class 0. The networks disagree on the first and last rows."""
    margins = torch.tensor([[4.0, 3, 2, -1], [-1, 2, 3, 4]], requires_grad=True)
    objective = CoTeaching(np.zeros(4, int), "ce", 0.5, disagreeing=True)
    objective.prepare(None, 10, warming)
    total, _ = objective(torch.stack([margins, torch.zeros(2, 4)], 2).unbind(), objective.labels, torch.arange(4))
    total.backward()
    assert [gradient.nonzero()[:, 0].tolist() for gradient in margins.grad] == rows


def test_an_epoch_visits_every_row():
    batches = batches_of(np.zeros((103, 2)), 10)
    assert set(batches.shuffle()[:, 0].flatten().tolist()) == set(range(103))


def test_a_shift_moves_the_image_and_nothing_else():
    images = np.zeros((50, 28, 28, 1), np.uint8)
    images[:, 10, 20] = 255
    batches = batches_of(images, 50)
    spots = batches.fetch(batches.shuffle()[0])[..., 0].nonzero()
    assert spots[:, 0].tolist() == list(range(50))
    assert set(spots[:, 1].tolist()) == set(range(8, 13))
    assert set(spots[:, 2].tolist()) == set(range(18, 23))


def test_augmenting_leaves_the_rows_as_they_were():
    x, y = blobs()
    before = x.copy()
    engine = Engine(x, Plain(flipped(y, 0.1), "gambler"), make_plan(Learning(), x.shape, 4), CPU)
    engine.train(engine.batches.shuffle(), 3.9)
    assert (x == before).all()


@pytest.mark.parametrize("name", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_trials_side_by_side_end_as_they_do_alone(name):
    (x, y), device = blobs(), torch.device(name)
    plan, search = (
        make_plan(Learning(), x.shape, 4, average=False),
        partial(find_critical, start=4, top=4, tolerance=0.2),
    )

    def trials(count):
        lanes = [Lane(lambda: Engine(x, Plain(flipped(y, 0.4), "gambler"), plan, device), device) for _ in range(count)]
        return {trial.o: trial for trial in run_trials(search, lanes)}

    alone, together = trials(1), trials(3)
    assert {trial.learned for trial in alone.values()} == {True, False}
    assert alone == {o: together[o] for o in alone}


@needs_cuda
@pytest.mark.parametrize(("model", "shape", "objective"), CASES)
def test_a_replayed_graph_matches_eager_steps_on_cuda(model, shape, objective):
    losses = []
    for replay in (True, False):
        engine = engine_for(model, shape, objective, "cuda", augment=False)
        engine.run_step = engine.run_step if replay else engine.step
        losses.append([engine.train(engine.batches.shuffle(), o).loss.mean() for o in (3, 3, 2)])
    assert losses[0] == pytest.approx(losses[1], abs=0.02)


@needs_cuda
def test_the_estimate_matches_the_processors_on_cuda(cli):
    save_blobs(rate=0.3, rows=8000, classes=12, width=80)
    rates = [cli.json("estimate-noise d.npz --device", device)["noise_rate"] for device in ("cuda", "cpu")]
    assert rates == pytest.approx([0.3, 0.3], abs=0.005)


@needs_cuda
def test_training_withstands_noise_on_cuda(cli):
    save_blobs(rate=0.4)
    assert cli.json("train d.npz --eps 0.6 --device cuda")["test_accuracy"] > 0.95


@pytest.mark.parametrize(
    ("shape", "lr", "expected"), [((99, 28, 28, 1), None, 3e-4), ((99, 28, 28, 1), 0.01, 0.01), ((99, 8), None, 1e-3)]
)
def test_mae_takes_gentler_steps_on_images_unless_told(shape, lr, expected):
    assert make_plan(Learning(lr=lr), shape, 10, "mae").lr == pytest.approx(expected)
