"""What only a process of its own can show."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from making import save_blobs, write

NOISECLI = str(Path(sys.executable).with_name("noisecli"))


@pytest.mark.parametrize(
    "line",
    ["--help", "train --help", "train d.csv --eps 7", "estimate-noise --plateau-loss 1 --o 9.9", "cache"],
)
def test_light_commands_do_not_import_torch(line):
    ended = subprocess.run([sys.executable, "-X", "importtime", "-m", "noisecli", *line.split()], capture_output=True)
    imported = {row.rpartition("|")[2].strip() for row in ended.stderr.decode().splitlines()}
    assert "typer" in imported
    assert "torch" not in imported


def test_a_pipeline_gets_one_json_object_and_no_escape_codes():
    write("d.csv", "a,label\n" + "".join(f"{row % 2 * 9 + row / 99},{row % 2}\n" for row in range(99)))
    ended = subprocess.run(
        f"cat d.csv | {NOISECLI} train - --epochs 3 --json | cat", shell=True, capture_output=True, check=True
    )
    assert json.loads(ended.stdout)["rows"] == 99
    assert b"epoch 1 " in ended.stderr
    assert b"\x1b" not in ended.stderr


def test_a_terminal_gets_a_live_table():
    save_blobs(rate=0.2)
    ours, theirs = pty.openpty()
    command = [NOISECLI, "train", "d.npz", "--eps", "0.8", "--epochs", "4"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    assert run.returncode == 0
    assert all(word in shown for word in (b"\x1b[", b"threshold", b"stage", b"rows/s", b"warm-up"))


def test_a_closed_pipe_does_not_change_the_exit_code():
    ours, theirs = os.pipe()
    os.close(ours)
    command = [NOISECLI, "estimate-noise", "--plateau-loss", "1", "--o", "9.9"]
    ended = subprocess.run(command, stdout=theirs, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("noise-rat: 0.2", "noise-rate"),
        ("- a", "should hold"),
        ("a: [", "not valid YAML"),
        ("eps: [1]", "--eps"),
    ],
)
def test_a_faulty_config_is_refused(cli, content, words):
    assert words in cli.error("train d.csv --config", write("c.yaml", content))


def test_users_text_cannot_drive_the_terminal(cli):
    write("d.csv", "a,\x1b[31m[bold]b\n1,2\n")
    message = cli.error("train d.csv")
    assert "\x1b" not in message
    assert "[bold]b" in message
