"""All recipes, and the code that serves each family of them. No torch here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from django.utils.module_loading import import_string

from coverslip.errors import BadInput
from coverslip_inference.dcis import recipes as tumour
from coverslip_inference.learning.settings import Settings, with_changes
from coverslip_inference.mitosis import recipes as mitosis

FamilyName = Literal["tumour", "mitosis"]


@dataclass(frozen=True)
class Family:
    """Its code is named by path, so that the web process never imports torch."""

    name: FamilyName
    recipes: Mapping[str, Settings]
    imported_recipe: str  # stands for predictions that were made elsewhere
    package: str

    def part(
        self, name: Literal["snapshots.draft", "training.train", "prediction.Predictor"]
    ) -> Any:
        return import_string(f"{self.package}.{name}")


TUMOUR = Family("tumour", tumour.RECIPES, "imported-scores", "coverslip_inference.tumours")
MITOSIS = Family(
    "mitosis", mitosis.RECIPES, "imported-detections", "coverslip_inference.detections"
)
RECIPES = {**TUMOUR.recipes, **MITOSIS.recipes}


def family_of(recipe: str) -> Family:
    return MITOSIS if recipe in (*MITOSIS.recipes, MITOSIS.imported_recipe) else TUMOUR


def defaults_of(recipe: str) -> Settings:
    if recipe not in RECIPES:
        raise BadInput(f"There is no recipe '{recipe}'. The recipes are {', '.join(RECIPES)}.")
    return RECIPES[recipe]


def configure(recipe: str, typed: Mapping[str, str]) -> Settings:
    return with_changes(defaults_of(recipe), typed)


def stored_settings(recipe: str, stored: Mapping[str, Any]) -> Any:
    return replace(defaults_of(recipe), **stored)
