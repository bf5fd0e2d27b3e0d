"""Text as word numbers, for the LSTM, and the vectors that its words start from."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from noisecli.errors import InputError
from noisecli.features.context import Context
from noisecli.features.tfidf import TERM
from noisecli.records import Array, Column, Dataset, Note

MOST_WORDS, MOST_TOKENS = 25_000, 200
# Word 0 fills a short text from the left, and word 1 stands for any rare word.
UNKNOWN, FIRST_WORD = 1, 2
# Random vectors are about as wide and as large as the smaller GloVe's.
WIDTH, DEVIATION = 100, 0.4


def _words(text: str, most: int) -> list[str]:
    return [found[0] for found in islice(re.finditer(TERM, text.lower()), most)]


@dataclass(frozen=True)
class Tokens:
    column: str
    words: list[str]
    length: int

    @classmethod
    def fit(cls, column: Column) -> Self:
        texts = [_words(text, MOST_TOKENS) for text in column.values]
        counts = Counter(word for text in texts for word in text)
        return cls(column.name, [word for word, _ in counts.most_common(MOST_WORDS)], max(1, *map(len, texts)))

    def describe(self) -> str:
        return f"{self.column!r} as up to {self.length} of {len(self.words):,} words"

    def apply(self, dataset: Dataset, context: Context) -> Array:
        numbers = {word: number for number, word in enumerate(self.words, FIRST_WORD)}
        tokens, cut = np.zeros((len(dataset), self.length), np.int32), 0
        for row, text in zip(tokens, dataset.column(self.column).values, strict=True):
            found = [numbers.get(word, UNKNOWN) for word in _words(text, self.length + 1)]
            cut += len(found) > self.length
            row[max(0, self.length - len(found)) :] = found[: self.length]
        if cut:
            context.on(Note(f"{cut:,} of {len(dataset):,} texts were cut to their first {self.length} words."))
        return tokens

    def vectors(self, glove: Path | None, seed: int) -> Array:
        """A row for each word number: GloVe's where it has the word, and else a random one."""
        known = _read_glove(glove, set(self.words)) if glove else {}
        shape = FIRST_WORD + len(self.words), max(map(len, known.values()), default=WIDTH)
        vectors = np.random.default_rng(seed).normal(0, DEVIATION, shape).astype(np.float32)
        for number, word in enumerate(self.words, FIRST_WORD):
            vectors[number] = known.get(word, vectors[number])
        vectors[0] = 0
        return vectors


def _read_glove(path: Path, wanted: set[str]) -> dict[str, Array]:
    """Lines of a word and its numbers. A first line of two counts, as word2vec writes, is passed over."""
    vectors: dict[str, Array] = {}
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        width = 0
        for number, line in lines:
            if number == 1 and re.fullmatch(r"\d+\s+\d+\s*", line):
                continue
            width = width or len(line.split()) - 1
            if (word := line.split(maxsplit=1)[0].lower()) in wanted and word not in vectors:
                cells = line.split()[1:]
                if len(cells) > width:  # a token with a space in it
                    continue
                try:
                    vectors[word] = np.asarray_chkfinite(cells, np.float32).reshape(max(1, width))
                except ValueError:
                    raise InputError(f"--glove {path}, line {number}: expected a word and {width} numbers.") from None
    if not vectors:
        raise InputError(f"--glove {path} has none of DATA's words. Pass a text file such as glove.6B.100d.txt.")
    return vectors
