from pathlib import Path

import numpy as np
import pytest
import torch
from making import files_in, rows_of, save_blobs, save_pictures, write, write_rows

import noisecli


def test_aes_stops_at_the_threshold_on_a_folder_of_digits(cli):
    truth = cli.json("corrupt sample:digits --rate 0.2 --out digits")["truth"]
    result = cli.json("train digits --loss gambler --eps 0.8 --out run --truth", truth)
    assert (result["stop_reason"], result["o"], result["eps"], result["noise_rate"]) == (
        "threshold",
        9.9,
        0.8,
        0.2,
    )
    assert result["threshold"] == pytest.approx(0.9376, abs=1e-4)
    assert result["test_accuracy"] > 0.96
    *earlier, last = rows_of("run/history.csv")
    assert list(last)[:4] == ["epoch", "o", "loss", "train_accuracy"]
    assert float(last["loss"]) <= result["threshold"] < float(earlier[-1]["loss"])
    assert [float(row["o"]) for row in earlier[:5]] == [10] * 5
    assert float(last["corrupt_loss"]) > 3 * float(last["clean_loss"])
    assert {"weights.safetensors", "config.yaml", "curves.svg", "run.json"} <= set(files_in("run"))


def test_without_a_rate_it_stops_on_the_plateau_and_reads_one(cli):
    save_blobs(rate=0.4, rows=3000)
    result = cli.json("train d.npz --loss gambler")
    assert (result["stop_reason"], result["rate_source"]) == ("plateau", "plateau")
    assert result["noise_rate"] == pytest.approx(0.4, abs=0.04)
    assert result["test_accuracy"] > 0.98
    assert Path(result["run"]).parent == Path("runs")


def test_cross_entropy_memorises_unless_it_is_stopped(cli):
    save_blobs(rate=0.5, width=32)
    line = "train d.npz --loss ce --no-augment --no-average"
    stopped, trained_on = cli.json(line), cli.json(line + " --stop none --epochs 60")
    assert (stopped["stop_reason"], trained_on["stop_reason"]) == ("validation", "epochs")
    assert stopped["test_accuracy"] > trained_on["test_accuracy"] + 0.15


def test_pair_noise_does_not_end_a_default_run_at_the_symmetric_threshold(cli):
    save_blobs(rate=0.4, pair=True, rows=4000, classes=10, width=16)
    line = "train d.npz --noise-rate 0.4 --warmup 0 --method plain"
    plain, checked = cli.json(line + " --stop aes"), cli.json(line)
    assert "not symmetric" in checked["notes"][0]
    assert checked["epochs_run"] > plain["epochs_run"]
    assert checked["test_accuracy"] > plain["test_accuracy"]


@pytest.mark.parametrize("loss", ["mae", "mse", "rll"])
def test_the_other_losses_withstand_noise(cli, loss):
    save_blobs(rate=0.4, rows=2000)
    result = cli.json("train d.npz --loss", loss)
    assert (result["stop_reason"], result["o"]) == ("validation", None)
    assert result["test_accuracy"] > 0.97


def test_the_accuracy_rule_stops_at_the_clean_rate(cli):
    save_blobs(rate=0.3, width=32)
    assert cli.json("train d.npz --loss ce --stop accuracy --eps 0.7 --out run")["stop_reason"] == "accuracy"
    *_, before, last = (float(row["train_accuracy"]) for row in rows_of("run/history.csv"))
    assert before < 0.7 <= last


def test_truth_and_test_rows_never_steer(cli):
    true, _ = save_blobs(rate=0.3)
    data = np.load("d.npz")
    np.savez("bare.npz", x=data["x_train"], y=data["y_train"])
    cli.json("train d.npz --epochs 12 --out shown --truth", write_rows("truth.csv", {"label": true}))
    cli.json("train bare.npz --epochs 12 --out blind")
    assert files_in("shown")["weights.safetensors"] == files_in("blind")["weights.safetensors"]


def test_a_saved_config_repeats_the_run_and_a_flag_wins(cli):
    save_blobs(rate=0.2)
    cli.json("train d.npz --eps 0.8 --seed 3 --optimizer sgd --epochs 8 --out first")
    cli.json("train --config first/config.yaml --out second")
    for name in ("weights.safetensors", "curves.svg"):
        assert files_in("first")[name] == files_in("second")[name]
    assert cli.json("train --config first/config.yaml --noise-rate 0.3 --epochs 2")["eps"] == 0.7


@pytest.mark.parametrize("model", ["cnn-mnist", "cnn-cifar", "mlp", "linear"])
def test_every_model_learns_from_pixels(cli, model):
    save_pictures("d/train", 16)
    save_pictures("d/test", 4)
    assert cli.json("train d --encoder none --epochs 12 --model", model)["test_accuracy"] == 1


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--eps 0", "--eps"),
        ("--eps 1.2", "--eps"),
        ("--eps nan", "--eps"),
        ("--eps 0.25", "1/o"),
        ("--o 1", "--o"),
        ("--o 4.5", "(1, 4]"),
        ("--eps 0.8 --noise-rate 0.2", "not both"),
        ("--loss ce --stop aes --eps 0.8", "gambler"),
        ("--stop aes", "--eps"),
        ("--method coteaching", "--noise-rate"),
        ("--method forward --loss mae", "cross-entropy"),
        ("--then-o 1.5 --eps 0.6", "--then-o"),
        ("--model lstm", "text"),
        ("--model resnet18", "images"),
        ("--glove d.npz", "--model lstm"),
        ("--kind pairflip", "--corrupt"),
        ("--resume", "--out"),
        ("--model cnn-mnist", "images"),
        ("--out d.npz --force", "input"),
        ("--truth nowhere.csv", "nowhere.csv"),
        ("--text-column a", "not a table"),
        pytest.param("--device cuda", "GPU", marks=pytest.mark.skipif(torch.cuda.is_available(), reason="has one")),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(cli, flags, words):
    save_blobs()
    assert words in cli.error(f"train d.npz {flags}")
    assert list(files_in(".")) == ["d.npz"]


def test_missing_empty_and_one_class_folders_are_refused(cli):
    assert "does not exist" in cli.error("train d")
    Path("d").mkdir()
    assert "empty" in cli.error("train d")
    save_pictures("d", classes=["red"])
    assert "6 rows and 1 class" in cli.error("train d")


def test_force_replaces_only_a_run(cli):
    save_blobs()
    cli.json("train d.npz --epochs 2 --out run")
    assert "--force" in cli.error("train d.npz --out run")
    cli.json("train d.npz --epochs 3 --out run --force")
    assert len(rows_of("run/history.csv")) == 3
    write("run/thesis.txt", "mine")
    assert "did not write" in cli.error("train d.npz --out run --force")


@pytest.mark.parametrize(
    ("flags", "words"),
    [("--o 1.5 --warmup 0 --lr 0.01", "collapsed"), ("--optimizer sgd --lr 1e6", "diverged in epoch 1")],
)
def test_a_failed_model_is_no_success(cli, flags, words):
    save_blobs(rate=0.6)
    assert words in cli.error(f"train d.npz --out run {flags}", code=3)
    assert not Path("run/run.json").exists()


def test_the_python_api_takes_arrays_and_reports_progress():
    save_blobs(rate=0.2)
    data, events = np.load("d.npz"), []
    test = data["x_test"], data["y_test"]
    result = noisecli.train(
        data["x_train"], labels=data["y_train"], noise_rate=0.2, test=test, epochs=10, on=events.append
    )
    assert result.test_accuracy > 0.98
    assert events[1 : 1 + result.epochs_run] == result.history
    with pytest.raises(noisecli.InputError, match="noise-rate"):
        noisecli.train("d.npz", noise_rat=0.2)


def test_full_runs_confirm_the_critical_payoff(cli):
    save_blobs(rate=0.5, rows=3000, classes=10, width=16)
    result = cli.json("tune-o d.npz")
    critical = result["o_critical"]
    assert all(trial["learned"] == (trial["o"] > critical) for trial in result["trials"])
    assert {trial["learned"] for trial in result["trials"]} == {True, False}
    assert cli.json("train d.npz --warmup 0 --o", result["o"])["test_accuracy"] > 0.9
    assert "collapsed" in cli.error("train d.npz --warmup 0 --o", critical - 0.5, code=3)
