"""The recipes by name. Each is imported on first use, since it brings torch with it."""

import gc
from functools import cache
from pkgutil import resolve_name
from typing import Literal

from app.model.interface import Model

RecipeName = Literal["context", "paper"]
DEFAULT_RECIPE: RecipeName = "context"

_RECIPES = {"context": "app.model.context.recipe:ContextModel", "paper": "app.model.paper.recipe:PaperModel"}


@cache
def recipe_named(name: str) -> type[Model]:
    # What the import leaves is never garbage. Walking it would slow the import, and later hold up a request for 0.2 s.
    gc.disable()
    try:
        return resolve_name(_RECIPES[name])
    finally:
        gc.freeze()
        gc.enable()
