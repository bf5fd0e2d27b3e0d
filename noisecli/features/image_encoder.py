"""Images through a pretrained timm model."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
import xxhash

from noisecli import ranks
from noisecli.errors import InputError
from noisecli.features import hub
from noisecli.features.cache import cache_file, through_cache
from noisecli.features.context import Context
from noisecli.features.images import decode_batches
from noisecli.hardware import fast_dtype, pick_device
from noisecli.records import Array, Column, Dataset

DEFAULT = "timm/vit_small_patch14_dinov2.lvd142m"
# DINOv2 copes with any multiple of 14. Below this its accuracy falls fast; see docs/benchmarks.md.
DINOV2_SIDE = 140
# Pixels in a batch: a processor wants its activations in cache, and a GPU wants to be filled.
BATCH_PIXELS = {"cpu": 400_000, "cuda": 10_000_000}


def _repository(name: str) -> str:
    if name == "auto":
        return DEFAULT
    if Path(name).is_dir():
        return str(Path(name).resolve())
    name = name.removeprefix("hf-hub:").removeprefix("hf_hub:")
    if "/" in name or "." in name:
        return name if "/" in name else f"timm/{name}"
    import timm

    if not timm.is_model(name) or not (found := timm.get_pretrained_cfg(name)) or not found.hf_hub_id:
        raise InputError(f"timm has no pretrained model {name!r}. Try --encoder resnet18.a1_in1k, or none.")
    return str(found.hf_hub_id)


def _content_key(source: str | Array) -> bytes:
    if not isinstance(source, str):
        return xxhash.xxh3_128_digest(repr(source.shape).encode() + source.tobytes())
    try:
        return xxhash.xxh3_128_digest(Path(source).read_bytes())
    except (OSError, ValueError):
        return source.encode()  # never stored: decoding fails, and names the cause


@dataclass(frozen=True)
class ImageEncoder:
    column: str
    name: str
    revision: str
    side: int

    @classmethod
    def fit(cls, column: Column, name: str, side: int | None) -> Self:
        name = _repository(name)
        revision = hub.revision_of(name)
        with hub.loading(name):
            config = json.loads(hub.fetch(name, "config.json", revision).read_bytes())
        if "architecture" not in config:
            raise InputError(f"{name} is not a timm model, which images need. Leave --encoder out, or use none.")
        native = config.get("pretrained_cfg", config).get("input_size", [224])[-1]
        return cls(
            column.name,
            name,
            revision,
            side or (DINOV2_SIDE if "dinov2" in config["architecture"] else native),
        )

    def describe(self) -> str:
        return f"images by {self.name} at {self.side} pixels"

    def _load(self, device: torch.device, dtype: torch.dtype) -> Callable[[Array], Array]:
        hub.fetch(self.name, hub.WEIGHTS, self.revision)
        config = hub.fetch(self.name, "config.json", self.revision)
        with hub.loading(self.name):
            import timm

            settings = json.loads(config.read_bytes())
            size = {"img_size": self.side} if settings.get("pretrained_cfg", settings).get("fixed_input_size") else {}
            model = timm.create_model(f"local-dir:{config.parent}", pretrained=True, num_classes=0, **size)
        model = model.eval().to(device, dtype, memory_format=torch.channels_last)
        mean, std = (255 * torch.tensor(model.pretrained_cfg[key], device=device) for key in ("mean", "std"))

        @torch.inference_mode()
        def forward(pixels: Array) -> Array:
            batch = (torch.from_numpy(pixels).to(device) - mean) / std
            return model(batch.to(dtype).permute(0, 3, 1, 2)).float().cpu().numpy()

        return forward

    def apply(self, dataset: Dataset, context: Context) -> Array:
        hub.check_unchanged(self.name, self.revision)
        sources, device = dataset.column(self.column).values, pick_device(context.options.device)
        dtype, keys = fast_dtype(device), ranks.shared_map(_content_key, sources)
        reasons: dict[bytes, str] = {}

        def encode(missing: Array) -> Iterator[tuple[Array, Array]]:
            forward, batch = None, max(1, BATCH_PIXELS[device.type] // self.side**2)
            for rows, pixels, faults in decode_batches(sources, missing, (self.side, self.side, 3), batch):
                reasons.update({keys[row]: reason for row, reason in faults.items()})
                good = ~np.isin(rows, list(faults))
                # Once the command is sure to fail, all that is left is to find the other bad files.
                if good.any() and (context.skip_bad or not reasons):
                    forward = forward or self._load(device, dtype)
                    yield rows[good], forward(pixels[good])

        path = cache_file(context.options.cache_folder, self.name, self.revision, self.side, str(dtype))
        vectors = through_cache(path, keys, encode, "Encoding images", context.on)
        context.faults |= {row: reasons[key] for row, key in enumerate(keys) if key in reasons}
        return vectors
