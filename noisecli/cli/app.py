"""The commands, and how each one ends."""

import atexit
import errno
import gc
import os
import sys
from collections.abc import Callable
from inspect import Signature
from typing import Annotated, Any

import typer

import noisecli
from noisecli import config, ranks
from noisecli.cli.flags import argument, common_flags, option_flags, read_config
from noisecli.errors import InputError, NoiseError, RunError
from noisecli.records import ignore

DATA = {"data": "A folder, table or array file, - for CSV on standard input, or sample:digits."}
RUN = {"run": "A folder that train wrote."}
# Flags that say one thing in two ways, so either one overrides both in a config.
SAME_SETTING = {"eps": "noise_rate", "noise_rate": "eps"}

app = typer.Typer(
    description="Measure, find and train through wrong labels in classification data.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"noisecli {version('noisecli')}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, description="Show the version."),
    ] = False,
) -> None:
    pass


def _settings(flags: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value is not None and value != []}
    from_file = read_config(given.pop("config")) if "config" in given else {}
    return {name: value for name, value in from_file.items() if SAME_SETTING.get(name) not in given} | given


def _explained(error: Exception) -> NoiseError:
    if isinstance(error, NoiseError):
        return error
    if isinstance(error, MemoryError) or any(sign in str(error) for sign in ("out of memory", "allocate memory")):
        return RunError("Out of memory. Try --sample, a smaller --batch-size or --image-size, or a larger machine.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return RunError("The disk is full. Free some space, or choose another --out or --cache-dir.")
    if isinstance(error, OSError) and error.filename:
        return InputError(f"{error.filename}: {error.strerror}. Check that path and its permissions.")
    if ranks.count > 1 and any(sign in str(error) for sign in ("by peer", "gloo", "NCCL")):
        return RunError("Another rank ended or cannot be reached. See its error; `train --resume` can go on.")
    if os.environ.get("NOISECLI_DEBUG"):
        raise error
    return RunError(f"A bug in noisecli: {type(error).__name__}: {error}. NOISECLI_DEBUG=1 shows where.")


def _add(function: Callable[..., Any], options: type[config.Options], arguments: dict[str, str], example: str) -> None:
    def command(**flags: Any) -> None:
        from noisecli.cli.progress import Display, printable
        from noisecli.cli.summaries import show

        try:
            settings = _settings(flags)
            shown = config.Showing.parse({name: settings.pop(name, False) for name in ("json", "quiet")})
            values = [settings.pop(name, None) for name in arguments]
            if "on" in settings:
                options.parse(settings)  # refuses the key, which the API takes for its listener
            ranks.join()
            if not issubclass(options, config.Computing):
                ranks.disband()
            with Display(shown.quiet) as display:
                result = function(*values, on=display if ranks.leads() else ignore, **settings)
            ranks.disband()
            try:
                show(result, shown.as_json)
            except BrokenPipeError:
                # The reader has what it wanted. Python would complain again on its way out.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except Exception as caught:
            error = _explained(caught)
            where = f" on rank {ranks.rank}" if ranks.count > 1 else ""
            print(f"Error{where}: {printable(str(error), lines=True)}", file=sys.stderr)
            raise typer.Exit(error.exit_code) from None
        raise typer.Exit(result.exit_code)

    parameters = [*(argument(*pair) for pair in arguments.items()), *option_flags(options), *common_flags()]
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    name = function.__name__.replace("_", "-")
    app.command(name, description=function.__doc__, epilog=f"Example: noisecli {name} {example}")(command)


_add(noisecli.audit, config.AuditOptions, DATA, "tickets.csv --out audit")
_add(noisecli.estimate_noise, config.EstimateOptions, DATA, "tickets.csv --max-noise 0.05")
_add(noisecli.clean, config.CleanOptions, DATA, "tickets.csv --audit audit --out cleaned.csv")
_add(noisecli.train, config.TrainOptions, DATA, "photos/ --noise-rate 0.2")
_add(noisecli.predict, config.PredictOptions, RUN | DATA, "run new-photos/ --coverage 0.9")
_add(noisecli.tune_o, config.TuneOptions, DATA, "photos/")
_add(noisecli.corrupt, config.CorruptOptions, DATA, "sample:digits --rate 0.4 --out noisy.npz")
_add(noisecli.cache, config.CacheOptions, {}, "--clear")


def main() -> None:
    # torch brings a million lasting objects. Searching them for garbage, at the start and the end, takes a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(prog_name="noisecli")
