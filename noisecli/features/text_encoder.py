"""Text through a sentence-transformers model."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import xxhash

from noisecli.features import hub
from noisecli.features.cache import cache_file, through_cache
from noisecli.features.context import Context
from noisecli.hardware import fast_dtype, pick_device
from noisecli.records import Array, Column, Dataset, Note

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
BATCH_TOKENS = {"cpu": 2048, "cuda": 65_536}
# Texts are sorted by length, and stored, this many at a time.
CHUNK_ROWS = 1024
# Far more than a token takes, so the tokenizer is spared the rest of a long text.
CHARACTERS_PER_TOKEN = 12


def _batches(lengths: Array, budget: int) -> Iterator[Array]:
    """Texts of like length, so that next to nothing is padding."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        batch, order = np.split(order, [max(1, budget // lengths[order[0]])])
        yield batch


@dataclass(frozen=True)
class TextEncoder:
    column: str
    name: str
    revision: str

    @classmethod
    def fit(cls, column: Column, name: str) -> Self:
        if name == "auto":
            name = DEFAULT
        elif Path(name).is_dir():
            name = str(Path(name).resolve())
        elif "/" not in name:
            name = f"sentence-transformers/{name}"
        return cls(column.name, name, hub.revision_of(name))

    def describe(self) -> str:
        return f"{self.column!r} by {self.name}"

    def _load(self, device: torch.device, dtype: torch.dtype) -> Any:
        with hub.loading(self.name):
            from sentence_transformers import SentenceTransformer
            from transformers.utils import logging as transformers_logging

            transformers_logging.disable_progress_bar()
            transformers_logging.set_verbosity_error()
            logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
            folder = str(hub.sentence_model_folder(self.name, self.revision))
            return SentenceTransformer(folder, device=str(device), model_kwargs={"use_safetensors": True}).to(dtype)

    def apply(self, dataset: Dataset, context: Context) -> Array:
        hub.check_unchanged(self.name, self.revision)
        texts, device = dataset.column(self.column).values, pick_device(context.options.device)
        dtype = fast_dtype(device)

        def encode(missing: Array) -> Iterator[tuple[Array, Array]]:
            """Each vector ends with 1 if its text was cut short, so that a cached run can say so too."""
            model = self._load(device, dtype)
            limit = model.max_seq_length
            by_length = missing[np.argsort([len(texts[row]) for row in missing], kind="stable")]
            for rows in np.split(by_length, range(CHUNK_ROWS, len(missing), CHUNK_ROWS)):
                starts = [text[: limit * CHARACTERS_PER_TOKEN] for text in texts[rows]]
                lengths = np.array([len(ids) for ids in model.tokenizer(starts, verbose=False)["input_ids"]])
                cut = (lengths > limit) | [len(text) > limit * CHARACTERS_PER_TOKEN for text in texts[rows]]
                for batch in _batches(lengths.clip(1, limit), BATCH_TOKENS[device.type]):
                    part = [starts[index] for index in batch]
                    vectors = model.encode(part, batch_size=len(part), convert_to_tensor=True, show_progress_bar=False)
                    yield rows[batch], np.column_stack([vectors.float().cpu().numpy(), cut[batch]])

        keys = [xxhash.xxh3_128_digest(text.encode(errors="replace")) for text in texts]
        path = cache_file(context.options.cache_folder, self.name, self.revision, str(dtype))
        vectors = through_cache(path, keys, encode, "Encoding text", context.on)
        if cut := int(vectors[:, -1].sum()):
            share = f"{cut:,} of {len(texts):,} texts ({cut / len(texts):.1%})"
            context.on(
                Note(f"{share} are longer than the encoder reads, and were cut short. --encoder none reads all.")
            )
        return vectors[:, :-1]
