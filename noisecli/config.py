"""Every option, declared once. The flags, the YAML keys and the Python arguments all come from here."""

import codecs
import os
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from platformdirs import user_cache_dir
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from noisecli.errors import InputError

SAMPLES_FOLDER = "downloaded-samples"
# The networks that read their input itself, and not features made from it.
RAW_INPUTS = {"cnn-mnist": "images", "cnn-cifar": "images", "resnet18": "images", "lstm": "text"}

Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
# A path. The Python API also takes the content itself, as an array or a DataFrame.
PathOrData = Any


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    panel: ClassVar[str] = "General"

    seed: int = option(0, "Seed for everything random.", ge=0, lt=2**32)

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        """Validate, and word any fault in terms of the flags."""
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not fault["loc"]:
            raise InputError(message)
        name = str(fault["loc"][0])
        if fault["type"] == "missing":
            raise InputError(f"{flag(name)} is required.")
        if fault["type"] == "extra_forbidden":
            near = get_close_matches(name, cls.model_fields, 1)
            hint = f"Did you mean {near[0].replace('_', '-')}?" if near else "See --help for the options."
            raise InputError(f"Unknown option {name!r}. {hint}")
        raise InputError(f"{flag(name)} cannot be {fault['input']!r}: {message}.")

    @classmethod
    def _path_names(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if field.annotation is PathOrData]

    def input_paths(self) -> list[Path]:
        """The files that options name, which no output may touch."""
        return [Path(value) for name in self._path_names() if isinstance(value := getattr(self, name), str | Path)]

    def inheriting(self, config: dict[str, Any], names: Iterable[str]) -> Self:
        """With a stored config's values for those of `names` that were not given."""
        stored = {name: config[key] for name in names if (key := name.replace("_", "-")) in config}
        return self.parse(stored | {name: getattr(self, name) for name in self.model_fields_set})

    def to_config(self, data: Any) -> dict[str, Any]:
        """What --config needs to do this again, into a new output. Data held in memory is left out."""
        values = {"data": data, **{name: value for name, value in self if name not in ("out", "force", "resume")}}
        for name in ("data", *self._path_names()):
            if isinstance(values[name], str) and Path(values[name]).exists():
                values[name] = Path(values[name])
        plain = {name: str(value.absolute()) if isinstance(value, Path) else value for name, value in values.items()}
        return {
            name.replace("_", "-"): value
            for name, value in plain.items()
            if isinstance(value, str | int | float) or (name.endswith("column") and value)
        }


class Showing(Options):
    """For the command line alone."""

    as_json: bool = Field(False, alias="json")
    quiet: bool = False


class Caching(Options):
    panel: ClassVar[str] = "Features and hardware"

    cache_dir: Path | None = option(None, "The cache's folder. Default: $NOISECLI_CACHE, or the user's cache.")

    @property
    def cache_folder(self) -> Path:
        return Path(self.cache_dir or os.environ.get("NOISECLI_CACHE") or user_cache_dir("noisecli")).expanduser()


class Reading(Caching):
    panel: ClassVar[str] = "Reading DATA"

    labels: PathOrData = option(None, "A file of labels that replace DATA's, in row order or keyed by id.")
    label_column: str | None = option(None, "Default: the one called label, class, target or category.")
    text_column: Names = option([], "A column of text to use. Repeat for several.")
    image_column: str | None = option(None, "The column of image paths.")
    feature_column: Names = option([], "Use this column, and no unnamed ones. Repeat; * means all the rest.")
    ignore_column: Names = option([], "A column to leave out. Repeat for several.")
    id_column: str | None = option(None, "The column that names each row. Default: its position from 0.")
    image_root: Path | None = option(None, "Where image paths start. Default: the table's folder.")
    label_case: Literal["keep", "merge"] | None = option(None, "Whether Cat and cat are two classes or one.")
    encoding: str = option("utf-8", "The encoding of text files.")
    delimiter: str | None = option(None, "The separator of a CSV file. Default: found from the file.")
    decimal: Literal[".", ","] | None = option(None, "The decimal mark, where the numbers leave it open.")
    date_order: Literal["dmy", "mdy"] | None = option(None, "Day or month first, where the dates leave it open.")
    sheet: str | None = option(None, "The sheet of a workbook. Default: the first with a label column.")
    skip_bad: bool = option(False, "Leave out images that cannot be read, and list them.")

    @field_validator("encoding")
    @classmethod
    def known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError("it should be a text encoding such as utf-8, cp1252 or utf-16") from None
        return codecs.lookup(name).name

    @field_validator("delimiter")
    @classmethod
    def one_character(cls, text: str | None) -> str | None:
        text = "\t" if text in ("tab", "\\t") else text
        if text is not None and (len(text) != 1 or not text.isascii() or text in '"\r\n'):
            raise ValueError("it should be one ASCII character, or the word tab")
        return text


class Computing(Caching):
    panel: ClassVar[str] = "Features and hardware"

    device: str = option("auto", "auto, cpu, cuda or cuda:N.", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    max_memory: float | None = option(None, "GiB of rows to hold; more are streamed. Default: a quarter of it.", ge=0)


class Encoding(Computing):
    panel: ClassVar[str] = "Features and hardware"

    encoder: str = option("auto", "A timm or sentence-transformers name, a local folder, or none.")
    image_size: int | None = option(None, "The side, in pixels, at which images are read.", ge=16, le=1024)


class Learning(Computing):
    panel: ClassVar[str] = "Model and optimiser"

    model: Literal["auto", "cnn-mnist", "cnn-cifar", "resnet18", "lstm", "mlp", "linear"] = option(
        "auto", "The network."
    )
    glove: PathOrData = option(None, "A text file of word vectors for the LSTM to start from.")
    optimizer: Literal["adam", "sgd"] = option("adam", "SGD has momentum 0.9.")
    lr: float | None = option(None, "The learning rate. Default: suits the model and optimiser.", gt=0)
    batch_size: int | None = option(None, "Rows per step. Default: 128, or fewer for small data.", ge=1)
    augment: bool = option(True, "Shift images a little, or add a little noise to features.")

    @model_validator(mode="after")
    def glove_has_a_use(self) -> Self:
        if self.glove is not None and self.model != "lstm":
            raise ValueError("--glove is for --model lstm. Add that, or drop --glove.")
        return self


class Scheduling(Options):
    panel: ClassVar[str] = "Loss and stopping"

    warmup: int | None = option(None, "Epochs at o = classes before the real payoff. Default: 5.", ge=0)
    epochs: int | None = option(None, "The most epochs to run. Default: grows as the data shrinks.", ge=1)


class Writing(Options):
    panel: ClassVar[str] = "Output"

    force: bool = option(False, "Replace an earlier output.")


class CacheOptions(Caching):
    panel: ClassVar[str] = "General"

    clear: bool = option(False, "Delete the cached features and downloaded samples.")


class Corrupting(Options):
    panel: ClassVar[str] = "Wrong labels on purpose"

    kind: Literal["symmetric", "pairflip", "matrix", "map", "nonuniform", "instance"] = option(
        "symmetric", "Which labels change, and to what."
    )
    matrix: PathOrData = option(None, "For --kind matrix: each true class's row of chances of each label.")
    map: str | None = option(None, "For --kind map: cat:dog,deer:horse. The rate is of those classes' rows.")

    @model_validator(mode="after")
    def kind_has_its_input(self) -> Self:
        for name in ("matrix", "map"):
            if (self.kind == name) != (getattr(self, name) is not None):
                raise ValueError(f"--kind {name} and --{name} go together. Give both, or neither.")
        return self


class CorruptOptions(Writing, Corrupting, Reading):
    panel: ClassVar[str] = "Corruption"

    rate: float | None = option(None, "The share of labels to change. A --matrix has its own.", ge=0, le=1)
    out: Path = option(..., "The copy. For images and arrays, a .csv name gets only the labels.")

    @model_validator(mode="after")
    def consistent(self) -> Self:
        if self.rate is None and self.kind != "matrix":
            raise ValueError("--rate is required.")
        return self


class Experimenting(Corrupting):
    corrupt: float | None = option(None, "Change this share of the labels first, as corrupt --rate would.", ge=0, le=1)


class TrainOptions(Writing, Experimenting, Encoding, Reading, Learning, Scheduling):
    panel: ClassVar[str] = "Training"

    loss: Literal["gambler", "ce", "mae", "mse", "rll"] | None = option(
        None, "ce is cross-entropy. Default: gambler, or ce for the baselines."
    )
    method: Literal["auto", "plain", "refit", "forward", "coteaching", "coteaching-plus"] = option(
        "auto", "refit trains on with audited labels. auto does, unless you name a loss, stop, payoff or network."
    )
    o: Annotated[float, Field(gt=1)] | Literal["auto"] | None = option(
        None, "The gambler's payoff, in (1, classes], or auto to run tune-o. Default: just under the top."
    )
    then_o: float | None = option(None, "In place of stopping, go on at this lower payoff.", gt=1)
    eps: float | None = option(None, "The CLEAN rate, if known.", gt=0, le=1)
    noise_rate: float | None = option(None, "The share of wrong labels, 1 - eps, if known.", ge=0, lt=1)
    stop: Literal["auto", "aes", "plateau", "ves", "accuracy", "none"] = option(
        "auto", "auto is a checked aes with a rate above 0, else plateau; accuracy for Co-teaching; else ves."
    )
    average: bool = option(True, "Keep a running average of the weights, not the last ones.")
    sample: int | None = option(None, "Train on only this many rows, drawn at random.", ge=20)
    test: PathOrData = option(None, "Held-out DATA to report accuracy on. It never steers training.")
    truth: PathOrData = option(None, "The true labels, to show clean and corrupt losses. They never steer.")
    out: Path | None = option(None, "The run folder. Default: a new one under runs/.")
    resume: bool = option(False, "Go on with the unfinished run in --out, under its own options.")

    @property
    def clean_rate(self) -> float | None:
        """As in the papers, a method that needs the rate is told the one that --corrupt made."""
        is_needed = self.stop in ("aes", "accuracy") or self.method.startswith("coteaching")
        made = self.corrupt if is_needed and self.eps is None and self.kind != "map" else None
        rate = made if self.noise_rate is None else self.noise_rate
        return self.eps if rate is None else round(1 - rate, 12)

    @property
    def loss_name(self) -> str:
        return self.loss or ("gambler" if self.method in ("auto", "plain", "refit") else "ce")

    @property
    def method_name(self) -> str:
        """Whoever names a method of the papers gets just that."""
        named = self.loss or self.o or self.then_o or self.stop != "auto" or self.model in RAW_INPUTS
        return self.method if self.method != "auto" else "plain" if named else "refit"

    @property
    def stop_rule(self) -> str:
        if self.stop == "auto" and self.method.startswith("coteaching"):
            return "accuracy"
        return "ves" if self.stop == "auto" and self.loss_name != "gambler" else self.stop

    @model_validator(mode="after")
    def consistent(self) -> Self:
        if self.eps is not None and self.noise_rate is not None:
            raise ValueError("Give --eps or --noise-rate, not both: the noise rate is 1 - eps.")
        gamblers = {"--stop aes": self.stop == "aes", "--o": self.o, "--then-o": self.then_o}
        gamblers["--warmup"] = self.warmup and self.method != "coteaching-plus"
        if self.loss_name != "gambler" and (name := next(filter(gamblers.get, gamblers), None)):
            raise ValueError(f"{name} belongs to the gambler's loss. Drop it, or use --loss gambler.")
        if self.method == "forward" and self.loss_name != "ce":
            raise ValueError("--method forward corrects the cross-entropy. Drop --loss, or use --loss ce.")
        if self.method == "refit" and self.model == "lstm":
            raise ValueError("--method refit audits features, and the LSTM reads words. Use --model auto.")
        if self.method.startswith("coteaching") and self.clean_rate is None:
            raise ValueError(f"--method {self.method} needs --eps or --noise-rate. `noisecli estimate-noise` reads it.")
        if self.stop in ("aes", "accuracy") and self.clean_rate is None:
            raise ValueError(f"--stop {self.stop} needs --eps or --noise-rate. With no known rate, use --stop plateau.")
        if self.then_o and self.stop == "none":
            raise ValueError("--then-o begins where the run would stop, and --stop none never does. Drop one.")
        if self.corrupt is None and self.kind != "symmetric":
            raise ValueError("--kind says how --corrupt changes labels. Add --corrupt RATE, or drop --kind.")
        if self.resume and not self.out:
            raise ValueError("--resume needs the --out of the run to go on with.")
        return self


class PredictOptions(Writing, Computing, Reading):
    panel: ClassVar[str] = "Prediction"

    coverage: float = option(1.0, "The share of rows to answer. It abstains on the least sure.", gt=0, le=1)
    split: str | None = option(None, "The split to predict. Default: test, if DATA has one.")
    out: Path | None = option(None, "The CSV to write. Default: standard output.")


class TuneOptions(Encoding, Reading, Learning):
    panel: ClassVar[str] = "Search"

    start: float | None = option(None, "The first payoff to try. Default: just under the class count.", gt=1)
    tolerance: float | None = option(None, "How closely to pin the critical o. Default: 1% of classes.", ge=1e-4)


class Gating(Options):
    panel: ClassVar[str] = "Gate"

    max_noise: float | None = option(None, "Exit 1 unless the rate is surely at or below this.", ge=0, le=1)
    require_review: bool = option(False, "Exit 1 unless the estimate comes from a review.")


class Reviewing(Options):
    panel: ClassVar[str] = "Review"

    reviewed: PathOrData = option(None, "An audit's review.csv, with some or all of its answers.")


class Judging(Gating, Reviewing, Encoding, Reading, Learning, Scheduling):
    panel: ClassVar[str] = "Estimate"

    split: str = option("train", "The split to judge.")
    sample: int | None = option(None, "Read only this many rows, drawn at random.", ge=20)
    probs: PathOrData = option(None, "Out-of-sample probabilities from your own model, in place of features.")
    group_column: str | None = option(None, "Rows that share this column's value cannot vouch for each other.")
    method: Literal["auto", "plateau"] = option("auto", "The latent-label model, or a run to Theorem 1's plateau.")
    o: float | None = option(None, "The payoff of that run, or of a given plateau.", gt=1)

    @model_validator(mode="after")
    def consistent(self) -> Self:
        if self.method == "plateau" and (self.probs is not None or self.group_column):
            raise ValueError("--method plateau trains on the rows, so it takes no --probs or --group-column.")
        if self.model == "lstm":
            raise ValueError("An estimate takes no --model lstm. Train with it, and pass the run's --history.")
        return self


class EstimateOptions(Judging):
    panel: ClassVar[str] = "Without DATA"

    plateau_loss: float | None = option(None, "A plateau to invert, with --o.", ge=0)
    history: PathOrData = option(None, "A run's history.csv to find the plateau in.")


class AuditOptions(Writing, Judging):
    panel: ClassVar[str] = "Audit"

    out: Path | None = option(None, "The audit's folder. Default: a new one under audits/.")
    truth: PathOrData = option(None, "The true labels, to score the audit by. They never steer it.")
    previews: bool = option(True, "Show the rows' pictures, text or cells in the report and the sheets.")


class CleanOptions(Writing, Reviewing, Reading):
    panel: ClassVar[str] = "Cleaning"

    audit: Path = option(..., "The folder of an audit of DATA.")
    action: Literal["drop", "relabel"] = option("drop", "relabel acts only where the suggestion is likelier than not.")
    out: Path = option(..., "The copy. For images and arrays, a .csv name gets only the labels.")
