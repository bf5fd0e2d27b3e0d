"""Flags and YAML keys, from the declared options."""

from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from noisecli.config import Options, PathOrData, flag
from noisecli.errors import InputError

METAVARS = {int: "N", float: "X", str: "NAME", Path: "PATH", PathOrData: "PATH"}


def _parameter(name: str, kind: Any, info: Any) -> Parameter:
    """Every default is None, so that a flag that was not given leaves the config's value alone."""
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, info])


def argument(name: str, text: str) -> Parameter:
    return _parameter(name, str, typer.Argument(metavar=name.upper(), description=text, show_default=False))


def common_flags() -> list[Parameter]:
    flags = (
        ("config", str, "A YAML file of options, under the flags' names. A flag wins."),
        ("json", bool, "Print the result as one JSON object."),
        ("quiet", bool, "Show no progress. Warnings are still shown."),
    )
    return [
        _parameter(
            name,
            kind,
            typer.Option(
                flag(name),
                metavar="PATH" if kind is str else " ",
                description=text,
                rich_help_panel="General",
            ),
        )
        for name, kind, text in flags
    ]


def option_flags(options: type[Options]) -> list[Parameter]:
    """Values pass as text, and the options' own validation reads them."""
    parameters = []
    for group in (group for group in options.__mro__ if issubclass(group, Options)):
        for name in (name for name in group.__annotations__ if name in options.model_fields):
            field, spelling = options.model_fields[name], flag(name)
            held: Any = field.annotation
            kind: Any = bool if held is bool else list[str] if get_origin(held) is list else str
            members = [held] if get_origin(held) is Literal else get_args(held) or [held]
            members = [get_args(member)[0] if get_origin(member) is Annotated else member for member in members]
            choices = [choice for member in members if get_origin(member) is Literal for choice in get_args(member)]
            text = f"{field.description} Required." if field.is_required() else field.description or ""
            if choices and members[0] not in METAVARS:
                text = f"{' | '.join(choices)}. {text}"
            if field.default is True:
                spelling += f"/--no-{name}"
            elif field.default not in (None, []) and field.default is not False and not field.is_required():
                text += f" Default: {field.default}."
            metavar = " " if kind is bool else METAVARS.get(members[0], "NAME")
            info = typer.Option(
                spelling, metavar=metavar, description=text, rich_help_panel=group.panel, show_default=False
            )
            parameters.append(_parameter(name, kind, info))
    return parameters


def read_config(path: str) -> dict[str, Any]:
    """Values stay text, as a flag's do: YAML would read a column called `no` as false, and `1e-3` as a word."""
    import yaml

    try:
        content = yaml.load(Path(path).read_bytes(), yaml.BaseLoader) or {}
    except OSError as error:
        raise InputError(f"--config {path} cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"--config {path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"--config {path} should hold lines such as `noise-rate: 0.2`.")
    return {
        key.lstrip("-").replace("-", "_"): value for key, value in content.items() if value not in ("", "null", "~")
    }
