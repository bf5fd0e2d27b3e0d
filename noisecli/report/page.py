"""report.html: one file that needs no network, and whose size does not grow with the data."""

from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from noisecli.records import Array, Preview
from noisecli.sheets import NO_CLASS, UNSURE, as_cell

# The page lists the worst suspects of all, and then the worst of each class.
WORST = {"pictures": 600, "text": 2000}
PER_CLASS_TOTAL, MOST_PER_CLASS = 1000, 30
GRID_CLASSES, TOP_CONFUSIONS = 14, 10


def listed_suspects(table: pd.DataFrame, pictures: bool) -> Array:
    suspects = table[table["suspect"]].sort_values("error_probability", ascending=False, kind="stable")
    per_class = min(MOST_PER_CLASS, max(1, PER_CLASS_TOTAL // max(1, suspects["label"].nunique())))
    worst = np.arange(len(suspects)) < WORST["pictures" if pictures else "text"]
    return suspects.index[worst | (suspects.groupby("label").cumcount() < per_class)].to_numpy()


def _confusions(counts: Array, classes: list[str]) -> dict[str, Any]:
    """The busiest slips, and a grid of the classes that they involve."""
    slips = counts * (1 - np.eye(len(counts)))
    most = min(slips.size, GRID_CLASSES**2)
    busiest = np.argpartition(-slips, most - 1, axis=None)[:most]
    pairs = [divmod(int(index), len(counts)) for index in busiest[np.argsort(-slips.flat[busiest], kind="stable")]]
    shown = sorted(list(dict.fromkeys(code for pair in pairs for code in pair))[:GRID_CLASSES])
    shares = counts / counts.sum(1, keepdims=True)
    darkest = max(0.05, *(shares[y, j] for y in shown for j in shown if y != j))

    def cell(y: int, j: int) -> dict[str, Any]:
        shade = 0 if y == j else shares[y, j] / darkest
        return {
            "true": classes[y],
            "given": classes[j],
            "rows": counts[y, j],
            "share": shares[y, j],
            "shade": shade,
        }

    top = [cell(y, j) for y, j in pairs[:TOP_CONFUSIONS] if slips[y, j] >= 0.5]
    return {"grid": [[cell(y, j) for j in shown] for y in shown], "top": top}


def render_page(
    name: str,
    result: dict[str, Any],
    counts: Array | None,
    suspects: pd.DataFrame,
    review: pd.DataFrame,
    sheet: dict[str, list[str]],
    previews: dict[int, Preview],
) -> str:
    def items(table: pd.DataFrame, columns: list[str]) -> list[dict[str, Any]]:
        rows = table[columns].astype({"id": str}).to_dict("index")
        return [cells | vars(previews.get(row, Preview("", ""))) for row, cells in rows.items()]

    data = {
        "classes": result["per_class"],
        "suspects": items(suspects, ["id", "label", "suggested", "error_probability", "mark"]),
        "review": items(review, ["id", "label", "true_label"]),
        "sheet": list(sheet.items()),
        "cells": [(answer, as_cell(answer)) for answer in result["classes"]],
        "unsure": UNSURE,
        "noClass": NO_CLASS,
    }
    environment = Environment(
        loader=PackageLoader("noisecli.report", "page_parts"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"percent": "{:.1%}".format, "count": "{:,.0f}".format}
    confusions = None if counts is None else _confusions(counts, result["classes"])
    return environment.get_template("report.html").render(name=name, result=result, confusions=confusions, data=data)
