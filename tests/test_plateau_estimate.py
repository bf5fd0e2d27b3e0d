import numpy as np
import pytest
from making import blobs, save_blobs, write_rows


def test_a_number_is_inverted(cli):
    result = cli.json("estimate-noise --plateau-loss 0.9376 --o 9.9")
    assert (result["noise_rate"], result["eps"]) == pytest.approx((0.2, 0.8), abs=1e-4)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--plateau-loss 2.4 --o 9.9", "No noise rate explains"),
        ("--plateau-loss 2.2925 --o 9.9", "collapsed"),
        ("--plateau-loss -1 --o 9.9", "--plateau-loss"),
        ("--plateau-loss 1", "--o"),
        ("", "DATA"),
    ],
)
def test_a_number_that_no_rate_explains_is_refused(cli, flags, words):
    assert words in cli.error(f"estimate-noise {flags}")


@pytest.mark.parametrize(
    ("limit", "verdict", "code"), [(0.5, "ok", 0), (0.1, "too_noisy", 1), (0.305, "inconclusive", 1)]
)
def test_the_plateau_gates_a_pipeline(cli, limit, verdict, code):
    save_blobs(rate=0.3, rows=2000)
    result = cli.json("estimate-noise d.npz --method plateau --max-noise", limit, code=code)
    assert result["verdict"] == verdict
    assert result["noise_rate"] == pytest.approx(0.3, abs=0.03)


def test_a_history_reads_as_its_run_did(cli):
    save_blobs(rate=0.3, rows=2000)
    run = cli.json("train d.npz --method plain --out run")
    assert cli.json("estimate-noise --history run/history.csv")["noise_rate"] == pytest.approx(
        run["noise_rate"], abs=0.01
    )


def test_a_history_with_no_plateau_gives_no_rate(cli):
    write_rows("short.csv", {"loss": [2.0, 1.5]})
    assert "--o" in cli.error("estimate-noise --history short.csv")
    result = cli.json("estimate-noise --history short.csv --o 9.9 --max-noise 0.9", code=1)
    assert (result["verdict"], result["noise_rate"]) == ("inconclusive", None)
    write_rows("collapsed.csv", {"loss": [np.log(7)] * 8, "o": [7] * 8})
    assert "collapsed" in cli.error("estimate-noise --history collapsed.csv", code=3)
    write_rows("diverged.csv", {"loss": [2, "nan"], "o": [7, 7]})
    assert "epoch 2" in cli.error("estimate-noise --history diverged.csv")


def test_a_plateau_of_memorised_labels_is_inconclusive(cli):
    x, y = blobs(width=32)
    np.savez("d.npz", x=x, y=np.random.default_rng(0).permutation(y))
    result = cli.json("estimate-noise d.npz --method plateau --epochs 40")
    assert (result["verdict"], result["noise_rate"]) == ("inconclusive", None)
