"""Text with no download: TF-IDF of words and word pairs, reduced by SVD."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from noisecli.errors import InputError
from noisecli.features.context import Context
from noisecli.records import Array, Column, Dataset

TERMS, WIDTH, FITTED_ROWS = 30_000, 384, 50_000
# Chinese, Japanese and Thai have no spaces, so each character is a term.
SPACELESS = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
TERM = rf"[{SPACELESS}]|[^\W{SPACELESS}]+|[^\w\s.,]"


def _vectorizer(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(token_pattern=TERM, ngram_range=(1, 2), sublinear_tf=True, dtype=np.float32, **settings)


@dataclass(frozen=True)
class Tfidf:
    column: str
    terms: list[str]
    idf: Array
    components: Array

    @classmethod
    def fit(cls, column: Column, seed: int) -> Self:
        from sklearn.utils.extmath import randomized_svd

        texts = np.random.default_rng(seed).permutation(column.values)[:FITTED_ROWS]
        vectorizer = _vectorizer(max_features=TERMS, min_df=2)
        try:
            weights = vectorizer.fit_transform(texts)
        except ValueError:
            raise InputError(f"No two texts in {column.name!r} share a word. Leave out --encoder none.") from None
        components = randomized_svd(weights, min(WIDTH, *weights.shape), n_iter=2, random_state=seed)[2]
        terms = vectorizer.get_feature_names_out().tolist()
        return cls(column.name, terms, vectorizer.idf_, components.T.astype(np.float16))

    def describe(self) -> str:
        return f"{self.column!r} by TF-IDF of {len(self.terms):,} terms"

    def apply(self, dataset: Dataset, context: Context) -> Array:
        vectorizer = _vectorizer(vocabulary=self.terms)
        vectorizer.idf_ = self.idf
        vectors = vectorizer.transform(dataset.column(self.column).values) @ self.components.astype(np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
