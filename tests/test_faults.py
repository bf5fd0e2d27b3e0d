"""Real processes that are cut off, run out of room, or work together."""

import json
import os
import resource
import signal
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from making import files_in, rows_of, save_blobs, save_pictures, sentences, write_rows
from safetensors.numpy import load_file

NOISECLI = [sys.executable, "-m", "noisecli"]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
TIMED = ("seconds", "rows_per_second")


def start(line, program=NOISECLI, **settings):
    command = [*program, *line.split()]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **settings)


def two_ranks(line, entry=NOISECLI[1:]):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    return start(line, [*TORCHRUN, f"--master-port={port}", *entry], env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})


def wait_for(path, process):
    while not Path(path).exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)


def untimed(path):
    return [{name: cell for name, cell in row.items() if name not in TIMED} for row in rows_of(path)]


@pytest.mark.parametrize(
    ("stage", "sign", "code"), [("main", signal.SIGINT, 130), ("refit", signal.SIGKILL, -signal.SIGKILL)]
)
def test_a_run_that_is_cut_off_resumes_exactly(cli, stage, sign, code):
    save_blobs(rate=0.3)
    before, line = files_in("."), "train d.npz --epochs 16"
    # A shell's background job ignores SIGINT, and so would its children.
    process = start(line + " --out cut", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(f"cut/checkpoint-{stage}.safetensors", process)
    process.send_signal(sign)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    assert "not a finished run" in cli.error("predict cut d.npz")
    assert "--epochs 16" in cli.error("train --resume --out cut --epochs 9")
    save_blobs("other.npz", rate=0.1)
    assert "other rows" in cli.error("train other.npz --resume --out cut")

    resumed, whole = cli("train --resume --out cut"), cli.json(line + " --out whole")
    assert "Going on after epoch" in resumed.err
    for name in ("history.csv", "refit.csv"):
        assert untimed(f"cut/{name}") == untimed(f"whole/{name}")
    assert files_in("cut")["weights.safetensors"] == files_in("whole")["weights.safetensors"]
    assert not list(Path("cut").glob("checkpoint*"))
    assert cli.json(line + " --resume --out cut")["test_accuracy"] == whole["test_accuracy"]
    assert files_in(".")["d.npz"] == before["d.npz"]


def test_a_full_disk_keeps_the_earlier_output(cli):
    save_blobs(rows=5000)
    cli.json("corrupt d.npz --rate 0.1 --out noisy.npz")
    before = files_in(".")
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))}
    process = start("corrupt d.npz --rate 0.3 --out noisy.npz --force", **limited)
    assert "disk is full" in process.communicate()[1]
    assert (process.returncode, files_in(".")) == (3, before)


@pytest.mark.parametrize("line", ["audit d.npz --out locked/audit", "corrupt d.npz --rate 0.1 --out locked/noisy.npz"])
def test_a_read_only_folder_is_refused_before_the_work(line):
    save_blobs()
    Path("locked").mkdir(0o555)
    # Root writes anywhere, unless it gives that up.
    as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    process = start(line, [*as_a_user, *NOISECLI])
    message = process.communicate()[1]
    assert message.startswith("Error") and "locked is read-only" in message
    assert process.returncode == 2


def test_too_little_memory_is_explained():
    np.savez("d.npz", x=np.random.default_rng(0).integers(0, 255, (20, 16, 16), np.uint8), y=np.arange(20) % 2)
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (6 * 2**30,) * 2)}
    process = start("train d.npz --model cnn-mnist --image-size 1024 --device cpu --out run", **limited)
    assert "Out of memory. Try" in process.communicate()[1]
    assert process.returncode == 3
    assert not Path("run/run.json").exists()


def test_two_commands_share_the_cache(cli):
    texts, topics = sentences(200)
    write_rows("d.csv", {"text": texts, "label": topics})
    processes = [start("estimate-noise d.csv --json") for _ in range(2)]
    rates = [json.loads(process.communicate()[0])["noise_rate"] for process in processes]
    again = cli("estimate-noise d.csv --json")
    assert "Encoding" not in again.err
    assert rates == pytest.approx([json.loads(again.out)["noise_rate"]] * 2, abs=0.002)


def test_two_ranks_train_as_one_does(cli):
    save_blobs(rate=0.3)
    line = "train d.npz --noise-rate 0.3 --epochs 12"
    process = two_ranks(line + " --json --out two")
    out, err = process.communicate()
    assert process.returncode == 0, err
    one, two = cli.json(line + " --out one"), json.loads(out)
    assert err.count("Features:") == 1
    assert two["test_accuracy"] == pytest.approx(one["test_accuracy"], abs=0.01)
    for name in ("history.csv", "refit.csv"):
        losses = [[float(row["loss"]) for row in rows_of(f"{run}/{name}")] for run in ("one", "two")]
        assert losses[1] == pytest.approx(losses[0], abs=0.005)
    first, second = (load_file(f"{run}/weights.safetensors")["1.weight"].ravel() for run in ("one", "two"))
    assert np.corrcoef(first, second)[0, 1] > 0.999


@pytest.mark.skipif(sys.platform != "linux", reason="reads the names of threads from /proc")
def test_ranks_stop_their_threads_before_python_ends():
    # A thread that lives on may free a tensor during shutdown, which aborts the process, but only now and then.
    script = """
        import atexit
        from pathlib import Path
        from noisecli import ranks

        def workers():
            return sum("runloop" in name.read_text() for name in Path("/proc/self/task").glob("*/comm"))

        ranks.join()
        import torch.distributed.nn  # as the encoders do

        ranks.wait_for_all()
        before = workers()
        atexit.register(lambda: Path(f"stopped-{ranks.rank}").write_text(str(before - workers())))
        ranks.disband()
    """
    Path("script.py").write_text(textwrap.dedent(script))
    process = two_ranks("", ["script.py"])
    err = process.communicate()[1]
    assert process.returncode == 0, err
    assert all(int(Path(f"stopped-{rank}").read_text()) > 0 for rank in range(2))


def test_a_rank_that_dies_ends_the_job(cli):
    save_blobs(rate=0.3)
    process = two_ranks("train d.npz --stop none --epochs 100000 --out run")
    wait_for("run/history.csv", process)
    workers = psutil.Process(process.pid).children()
    next(worker for worker in workers if worker.environ()["RANK"] == "1").kill()
    process.communicate(timeout=120)
    assert process.returncode != 0
    assert not Path("run/run.json").exists()
    assert not any(worker.is_running() for worker in workers)


@pytest.mark.parametrize("data", ["d.csv", "photos"])
def test_two_ranks_share_the_encoding(cli, data):
    texts, topics = sentences(80)
    write_rows("d.csv", {"text": texts, "label": topics})
    save_pictures("photos", 15)
    process = two_ranks(f"audit {data} --json --out audit")
    out, err = process.communicate()
    assert process.returncode == 0, err
    shares = [int(line.split()[-1]) for line in err.splitlines() if line.startswith("Encoding")]
    assert len(set(shares)) == 1
    assert 0 < shares[0] < (30 if data == "photos" else len(set(texts)))
    again = cli(f"estimate-noise {data} --json")
    assert "Encoding" not in again.err
    assert json.loads(again.out)["noise_rate"] == pytest.approx(json.loads(out)["noise_rate"], abs=0.005)
