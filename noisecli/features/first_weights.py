"""What a network that reads raw words or photos knows before it is trained."""

from pathlib import Path

from safetensors.numpy import load_file

from noisecli.features import hub
from noisecli.features.pixels import Pixels
from noisecli.features.recipe import Recipe
from noisecli.features.tokens import Tokens
from noisecli.records import SMALL_SIDE, Weights

RESNET = "timm/resnet18.a1_in1k"


def first_weights(model: str, recipe: Recipe, glove: Path | str | None, seed: int) -> Weights:
    """Under the names that the network's own weights have."""
    step = recipe.steps[0]
    if isinstance(step, Tokens):
        return {"0.weight": step.vectors(Path(glove) if glove else None, seed)}
    if model == "resnet18" and isinstance(step, Pixels) and max(step.height, step.width) > SMALL_SIDE:
        weights = load_file(hub.fetch(RESNET, hub.WEIGHTS))
        return {f"1.{name}": values for name, values in weights.items() if not name.startswith("fc.")}
    return {}
