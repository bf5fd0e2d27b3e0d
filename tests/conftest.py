import io
import json
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from noisecli.cli.app import app

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOISECLI_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NOISECLI_DEBUG", "1")


@dataclass
class Ended:
    code: int
    out: str
    err: str


class Cli:
    """The real command line, in this process, so that torch is imported once."""

    def __init__(self, capsys, monkeypatch):
        self.capsys, self.monkeypatch = capsys, monkeypatch

    def __call__(self, line, *more, stdin=b""):
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        self.capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            app([*line.split(), *map(str, more)], prog_name="noisecli")
        return Ended(ended.value.code, *self.capsys.readouterr())

    def json(self, line, *more, code=0, stdin=b""):
        ended = self(line, *more, "--json", stdin=stdin)
        assert ended.code == code, ended.err[-2000:] + ended.out
        return json.loads(ended.out)

    def error(self, line, *more, code=2):
        ended = self(line, *more)
        assert (ended.code, ended.out) == (code, ""), ended.err[-2000:]
        return ended.err[ended.err.index("Error") :]


@pytest.fixture
def cli(capsys, monkeypatch):
    return Cli(capsys, monkeypatch)
