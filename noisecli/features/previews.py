"""A glimpse of some rows, for people to look at."""

import base64
import io
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from noisecli.features.images import BadImageError, open_image
from noisecli.records import Array, Column, Dataset, Preview

SIDE, TEXT_LENGTH, MOST_CELLS = 160, 1500, 40


def _thumbnail(source: str | Array) -> str:
    try:
        image = open_image(source, SIDE)
    except BadImageError:
        return ""
    image.thumbnail((SIDE, SIDE), Image.Resampling.BICUBIC)
    form = "png" if max(image.size) <= SIDE // 4 else "jpeg"
    image.info.clear()  # a photo's comment or colour profile has no place in a page that gets forwarded
    image.save(file := io.BytesIO(), form, quality=70)
    return f"data:image/{form};base64,{base64.b64encode(file.getvalue()).decode()}"


def _cell(column: Column, row: int) -> str:
    value = column.values[row]
    if column.kind == "text":
        return str(value)
    return f"{column.name}: {value if column.kind == 'category' else '' if value != value else format(value, '.6g')}"


def previews(dataset: Dataset, rows: Array) -> dict[int, Preview]:
    """By row. Embeddings have nothing to show."""
    pictures = [column for column in dataset.columns if column.kind in ("image", "pixels")]
    cells = [column for column in dataset.columns if column.kind in ("text", "number", "category")][:MOST_CELLS]

    def preview(row: int) -> Preview:
        text = " | ".join(_cell(column, row) for column in cells).encode(errors="replace").decode()
        text = text if len(text) <= TEXT_LENGTH else text[:TEXT_LENGTH] + "…"
        return Preview(text, _thumbnail(pictures[0].values[row]) if pictures else "")

    with ThreadPoolExecutor() as pool:
        files = pictures and pictures[0].kind == "image"
        return dict(zip(rows.tolist(), (pool.map if files else map)(preview, rows.tolist()), strict=True))
