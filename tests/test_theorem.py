from math import log

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from noisecli.noise.corruption import KINDS, Noise, corrupt_labels
from noisecli.noise.plateau import PlateauFinder
from noisecli.noise.theorem import clean_rate, plateau_loss
from noisecli.records import Epoch
from noisecli.training.losses import LOSSES, gambler
from noisecli.training.sweep import find_critical


@pytest.mark.parametrize(("eps", "loss"), [(0.8, 0.9376), (0.5, 1.7862), (0.2, 2.2492)])
def test_plateau_has_the_known_values(eps, loss):
    assert plateau_loss(eps, 9.9) == pytest.approx(loss, abs=1e-4)


@given(st.floats(1.1, 1000), st.floats(0.01, 1))
def test_inverting_the_plateau_gives_back_the_rate(o, share):
    eps = 1 / o + share * (1 - 1 / o)
    assert clean_rate(plateau_loss(eps, o), o) == pytest.approx(eps, abs=1e-6)


@pytest.mark.parametrize(("eps", "o"), [(0.8, 9.9), (0.5, 7.0)])
def test_the_least_expected_loss_is_the_plateau(eps, o):
    chances = torch.tensor([eps] + [(1 - eps) / 9] * 9)
    logits = torch.zeros(11, requires_grad=True)
    optimizer = torch.optim.Adam([logits], 0.1)
    for _ in range(800):
        optimizer.zero_grad()
        loss = chances @ gambler(logits.expand(10, 11), torch.arange(10), torch.tensor(log(o)))
        loss.backward()
        optimizer.step()
    assert loss.item() == pytest.approx(plateau_loss(eps, o), abs=2e-3)
    assert logits.softmax(0)[0].item() == pytest.approx((eps * o - 1) / (o - 1), abs=0.02)


@given(st.lists(st.floats(-30, 30), min_size=2, max_size=12))
def test_symmetric_losses_sum_to_a_constant_over_labels(logits):
    classes = len(logits)
    mae, rll = (LOSSES[name](torch.tensor([logits] * classes), torch.arange(classes), None) for name in ("mae", "rll"))
    assert (mae.sum(), rll.sum()) == pytest.approx((2 * classes - 2, classes * log(2)), abs=1e-4)


def test_the_loss_is_finite_for_extreme_logits():
    logits = torch.tensor([[1e4, -1e4, -1e4]])
    assert gambler(logits, torch.tensor([1]), torch.tensor(0.5)).isfinite().all()


@given(
    st.lists(st.integers(-1, 4), min_size=1, max_size=200).filter(lambda labels: max(labels) >= 0),
    st.floats(0, 1),
    st.sampled_from(list(KINDS)),
    st.integers(0, 99),
)
def test_corruption_is_exact_and_repeatable(labels, rate, kind, seed):
    labels = np.array(labels)
    x = np.random.default_rng(seed).normal(size=((labels >= 0).sum(), 3)).astype(np.float32)
    noise = Noise(kind, 5, rate, (1 - rate) * np.eye(5) + rate * (1 - np.eye(5)) / 4, x)
    noisy, _ = corrupt_labels(labels, noise, seed)
    assert abs((noisy != labels).sum() - rate * (labels >= 0).sum()) <= 0.5 + 1e-6
    assert ((noisy < 0) == (labels < 0)).all()
    assert (noisy == corrupt_labels(labels, noise, seed)[0]).all()
    assert kind != "pairflip" or ((noisy - labels) % 5 <= 1).all()


@pytest.mark.parametrize(("loss", "is_tolerant"), [("mae", True), ("rll", True), ("ce", False), ("mse", False)])
def test_only_symmetric_losses_keep_their_minimiser_under_noise(loss, is_tolerant):
    """Two classifiers, one sure and right and one unsure and wrong. Uniform noise below 2/3 must not swap them."""
    choices = torch.tensor([[9.0, 0, 0], [0, 0.3, 0]])
    truth = torch.tensor([0.95, 0.05, 0])

    def best(rate):
        labels = (1 - rate) * truth + rate * (1 - truth) / 2
        return torch.stack([labels @ LOSSES[loss](row.expand(3, 3), torch.arange(3), None) for row in choices]).argmin()

    assert best(0) == 0
    assert all(best(rate) == 0 for rate in (0.2, 0.4, 0.6, 0.66)) == is_tolerant


@given(st.floats(0.1, 0.75), st.integers(15, 80))
def test_the_plateau_lies_between_learning_and_memorising(rate, onset):
    finder, stages = PlateauFinder(10), []
    for epoch in range(1, 3 * onset):
        implied = rate + 0.1 * np.exp(-epoch / 2) - rate / (1 + (2 * onset / epoch) ** 5)
        stages.append(finder.add(Epoch(epoch, 9.9, plateau_loss(1 - implied, 9.9), 0, steps=100 * epoch)).stage)
    assert finder.plateau().noise_rate == pytest.approx(rate, abs=0.015)
    assert list(dict.fromkeys(stages)) == ["fast", "gap", "memorisation"]


@given(st.integers(2, 1000), st.floats(0.02, 0.95), st.floats(0.1, 1))
def test_the_search_finds_any_critical_payoff(classes, share, start):
    top, tried = classes - 0.02, []
    critical = 1 + share * (top - 1)
    found, o = find_critical(lambda o: tried.append(o) or o > critical, 1 + start * (top - 1), top, classes / 100)
    assert abs(found - critical) <= classes / 100
    assert critical < o <= top + 1e-4
    assert len(tried) < 25
