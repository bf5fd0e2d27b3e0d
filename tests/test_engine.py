import numpy as np
import pytest
import torch
from making import blobs, flipped, save_blobs
from torch._subclasses.fake_tensor import FakeTensorMode

from noisecli.config import Learning
from noisecli.training.batches import Batches
from noisecli.training.engine import Engine
from noisecli.training.plan import make_plan

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
MODELS = [("cnn-mnist", (28, 28, 1)), ("cnn-cifar", (32, 32, 3)), ("mlp", (12,)), ("linear", (12,))]


def engine_for(model, shape, device="cpu", loss="gambler", **options):
    random = np.random.default_rng(0)
    x = random.integers(0, 255, (96, *shape)).astype(np.uint8 if len(shape) == 3 else np.float32)
    plan = make_plan(Learning(model=model, batch_size=8, **options), x.shape, 3, loss)
    return Engine(x if len(shape) == 3 else x / 255, np.arange(96) % 3, plan, torch.device(device))


@pytest.mark.parametrize(("model", "shape"), MODELS)
@pytest.mark.parametrize(("loss", "optimizer"), [("gambler", "adam"), ("ce", "sgd")])
def test_a_step_reads_no_value_back(model, shape, loss, optimizer):
    """Fake tensors have no values, so anything that would wait for the device raises."""
    with FakeTensorMode(allow_non_fake_inputs=True):
        engine = engine_for(model, shape, loss=loss, optimizer=optimizer)
        engine.step(engine.batches.shuffle()[0])
        assert all(parameter.grad is not None for parameter in engine.model.parameters())
        with pytest.raises(RuntimeError):
            engine.record.sum().item()


def test_an_epoch_visits_every_row():
    batches = Batches(torch.zeros(103, 2), 10, False, 0, 0)
    assert set(batches.shuffle()[:, 0].flatten().tolist()) == set(range(103))


def test_a_shift_moves_the_image_and_nothing_else():
    images = torch.zeros(50, 28, 28, 1, dtype=torch.uint8)
    images[:, 10, 20] = 255
    batches = Batches(images, 50, True, 0, 0)
    spots = batches.fetch(batches.shuffle()[0])[..., 0].nonzero()
    assert spots[:, 0].tolist() == list(range(50))
    assert set(spots[:, 1].tolist()) == set(range(8, 13))
    assert set(spots[:, 2].tolist()) == set(range(18, 23))


def test_augmenting_leaves_the_rows_as_they_were():
    x, y = blobs()
    before = x.copy()
    engine = Engine(x, flipped(y, 0.1), make_plan(Learning(), x.shape, 4), torch.device("cpu"))
    engine.train(engine.batches.shuffle(), 3.9)
    assert (x == before).all()


@needs_cuda
@pytest.mark.parametrize(("model", "shape"), MODELS)
def test_a_replayed_graph_matches_eager_steps_on_cuda(model, shape):
    losses = []
    for replay in (True, False):
        engine = engine_for(model, shape, "cuda", augment=False)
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
