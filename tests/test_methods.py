"""The default recipe, the baselines, and the networks that read raw input."""

import numpy as np
import pytest
from making import TOPICS, blobs, files_in, rows_of, save_blobs, save_pictures, sentences, write, write_rows

BARE = "--no-augment --no-average"


def test_the_default_withstands_pair_noise_with_no_rate_given(cli):
    save_blobs(rate=0.4, pair=True, rows=2000, classes=6, width=16)
    result = cli.json("train d.npz --epochs 20 --out run")
    assert (result["method"], result["rate_source"]) == ("refit", "audit")
    assert result["noise_rate"] == pytest.approx(0.4, abs=0.02)
    assert float(rows_of("run/history.csv")[-1]["test_accuracy"]) < 0.95 < 0.99 < result["test_accuracy"]
    assert len(rows_of("run/refit.csv")) == result["refit_epochs"]
    assert cli.json("predict run d.npz")["accuracy"] == result["test_accuracy"]


@pytest.mark.parametrize("named", ["--loss gambler", "--stop plateau", "--o 3.5", "--method plain"])
def test_a_named_method_is_not_refitted(cli, named):
    save_blobs(rate=0.2)
    result = cli.json(f"train d.npz --epochs 4 {named}")
    assert (result["method"], result["refit_epochs"]) == ("plain", 0)


def test_labels_with_no_signal_are_not_refitted(cli):
    x, y = blobs()
    np.savez("d.npz", x=x, y=np.random.default_rng(0).permutation(y))
    result = cli.json("train d.npz --epochs 12")
    assert result["refit_epochs"] == 0
    assert "too little signal" in result["notes"][0]


@pytest.mark.parametrize("seed", range(4))
def test_a_collapse_is_recovered_from(cli, seed):
    """With some seeds the first try still bets on a class or two."""
    save_blobs(rate=0.7, rows=2000, classes=10, width=16)
    line = f"train d.npz --loss gambler --lr 0.03 --epochs 12 --seed {seed} --out run --force"
    assert "collapsed" in cli.error(line + " --warmup 0", code=3)
    result = cli.json(line)
    assert "starts again" in result["notes"][0]
    assert (result["o"], rows_of("run/history.csv")[0]["o"]) == (9.9, "")
    assert result["test_accuracy"] > 0.5


@pytest.mark.parametrize(
    ("method", "data"),
    [("forward", {"pair": True, "rows": 2000}), ("coteaching", {"width": 32}), ("coteaching-plus", {"width": 32})],
)
def test_the_baselines_beat_cross_entropy_trained_on(cli, method, data):
    save_blobs(rate=0.4, **data)
    line = f"train d.npz {BARE} --noise-rate 0.4 --stop none --epochs 20"
    plain, robust = cli.json(line + " --loss ce"), cli.json(line + " --method", method)
    assert robust["test_accuracy"] > plain["test_accuracy"] + 0.05


def test_the_labels_that_coteaching_rejects_do_not_pass_for_divergence(cli):
    save_blobs(rate=0.5)
    line = f"train d.npz {BARE} --method coteaching --noise-rate 0.55 --stop none --epochs 25 --lr 0.01 --out run"
    assert cli.json(line)["test_accuracy"] > 0.9
    assert float(rows_of("run/history.csv")[-1]["loss"]) < 0.5


def test_the_baselines_have_their_own_default_stops(cli):
    save_blobs(rate=0.3, width=32)
    assert cli.json(f"train d.npz {BARE} --method coteaching --eps 0.7")["stop_reason"] == "accuracy"
    assert cli.json(f"train d.npz {BARE} --method forward --out run")["stop_reason"] == "validation"
    assert rows_of("run/first-stage.csv")


def test_then_o_takes_over_where_aes_would_stop(cli):
    save_blobs(rate=0.3, width=32)
    line = f"train d.npz {BARE} --eps 0.7 --stop aes --epochs 12"
    stopped, going_on = cli.json(line), cli.json(line + " --then-o 2 --out run")
    payoffs = [float(row["o"]) for row in rows_of("run/history.csv")]
    assert payoffs[5:] == [3.96] * (stopped["epochs_run"] - 5) + [2] * (12 - stopped["epochs_run"])
    assert (going_on["stop_reason"], payoffs[-1]) == ("epochs", 2)


def test_o_auto_trains_with_what_the_sweep_finds(cli):
    save_blobs(rate=0.5, rows=2000)
    assert cli.json("train d.npz --o auto --epochs 8 --lr 0.01")["o"] == cli.json("tune-o d.npz --lr 0.01")["o"] < 3.96


def test_corrupting_inside_train_equals_corrupting_first(cli):
    save_blobs()
    truth = cli.json("corrupt d.npz --rate 0.3 --kind pairflip --out noisy.npz")["truth"]
    cli.json("train noisy.npz --noise-rate 0.3 --stop aes --out two --truth", truth)
    assert cli.json("train d.npz --corrupt 0.3 --kind pairflip --stop aes --out one")["eps"] == 0.7
    assert files_in("one")["weights.safetensors"] == files_in("two")["weights.safetensors"]
    assert rows_of("one/history.csv")[-1]["corrupt_loss"] == rows_of("two/history.csv")[-1]["corrupt_loss"]
    assert cli.json("train d.npz --corrupt 0.3 --epochs 2 --loss gambler --sample 50")["rate_source"] != "given"


def save_texts():
    for split, seed in (("train", 0), ("test", 1)):
        texts, topics = sentences(120, seed)
        write_rows(write(f"d/{split}.csv", ""), {"text": texts, "label": topics})


@pytest.mark.parametrize("glove", ["", "--glove vectors.txt"])
def test_the_lstm_learns_and_predicts(cli, glove):
    save_texts()
    lines = [
        f"{word} {sign} {-sign} 0.5\n" for sign, words in zip((1, -1), TOPICS.values(), strict=True) for word in words
    ]
    write("vectors.txt", "".join(lines))
    assert cli.json(f"train d --model lstm --epochs 15 --out run {glove}")["test_accuracy"] == 1
    write("new.csv", "text\nno known words\ncurry and rice for me\nrugby and golf for me\n")
    assert [row["prediction"] for row in cli.json("predict run new.csv")["predictions"]][1:] == ["food", "sport"]


@pytest.mark.parametrize(
    ("content", "words"),
    [("zebra 1 2\n", "none of DATA's"), ("soup 1 2\nrice 1\n", "line 2"), ("soup a b\n", "line 1")],
)
def test_faulty_word_vectors_are_refused(cli, content, words):
    save_texts()
    assert words in cli.error("train d --model lstm --glove", write("vectors.txt", content))


@pytest.mark.parametrize("side", [16, 72])
def test_resnet_learns_from_scratch_and_from_its_pretrained_weights(cli, side):
    save_pictures("d/train", 8)
    save_pictures("d/test", 3)
    run = cli.json(
        f"train d --model resnet18 --image-size {side} --batch-size 4 --epochs 8 --loss ce --stop none --out run"
    )
    assert cli.json("predict run d")["accuracy"] == run["test_accuracy"] == 1


def test_streamed_images_give_the_same_model(cli):
    save_pictures("d", 20)
    write("d/red/000.jpg", "damaged")
    for out, flags in (("held", ""), ("streamed", "--max-memory 0")):
        cli.json(f"train d --encoder none --loss ce --epochs 3 --skip-bad --out {out} {flags}")
    assert files_in("held")["weights.safetensors"] == files_in("streamed")["weights.safetensors"]
    assert not files_in("cache")
