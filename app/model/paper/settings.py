"""The options of a training request, and the sizes that follow from them and the data."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from app.errors import InvalidInput


class PaperSettings(BaseModel):
    """A size that is left out comes from the preset. `auto` fits the sizes to the data."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    preset: Literal["auto", "published"] = "auto"
    topics: int | None = Field(None, ge=0, le=500, description="K, the user vector's size. 0 ignores the user.")
    words: int | None = Field(None, ge=0, le=4000, description="W, the k-means clusters. 0 ignores the user.")
    patterns: int | None = Field(None, ge=0, le=500, description="V: more than a day's slots, or 0 for a diagonal.")
    latents: int | None = Field(None, ge=1, le=200)
    width: int | None = Field(None, ge=4, le=2000)
    layers: int | None = Field(None, ge=0, le=6, description="Hidden layers after the input layer.")
    monte_carlo_samples: int | None = Field(None, ge=1, le=32, description="Latent draws for each training day.")
    batch_size: int | None = Field(None, ge=1, le=1024)
    steps: int | None = Field(None, ge=1, le=1_000_000, description="At most. Early stopping may end the run sooner.")
    learning_rate: float | None = Field(None, ge=1e-6, le=0.03)
    validation_share: float | None = Field(None, ge=0.01, le=0.4)
    test_share: float | None = Field(None, ge=0.01, le=0.4)
    base_variance: float = Field(1e-2, ge=1e-3, le=1, description="ξ, the least variance in any direction.")
    least_scale: float = Field(1e-4, ge=0, le=1, description="ε, the least standard deviation of a pattern.")
    importance_samples: int = Field(100, ge=1, le=1000, description="For each log-likelihood.")

    def sizes(self, users: int, days: int, slots: int) -> Sizes:
        """For `days` user-days in all."""
        if self.patterns and self.patterns <= slots:
            raise InvalidInput(f"A day has {slots} slots, so patterns must be more than {slots}, or 0 for a diagonal.")
        preset = _published(days, slots) if self.preset == "published" else _fitted(users, days, slots)
        return Sizes(**vars(preset) | self.model_dump(include=set(vars(preset)), exclude_none=True))


@dataclass(frozen=True)
class Sizes:
    topics: int
    words: int
    patterns: int
    latents: int
    width: int
    layers: int
    monte_carlo_samples: int
    batch_size: int
    steps: int
    learning_rate: float
    validation_share: float
    test_share: float


def _published(days: int, slots: int) -> Sizes:
    """The paper gives no batch size or epoch limit, so those two are ours."""
    return Sizes(
        topics=100,
        words=1000,
        patterns=100,
        latents=slots,
        width=1000,
        layers=3,
        monte_carlo_samples=16,
        batch_size=64,
        steps=min(1_000_000, 1000 + days),
        learning_rate=1e-3,
        validation_share=1 / 6,
        test_share=1 / 6,
    )


def _fitted(users: int, days: int, slots: int) -> Sizes:
    return Sizes(
        topics=min(32, 2 * users),
        words=min(400, max(16, days // 40)),
        patterns=slots * 3 // 2,
        latents=8,
        width=64,
        layers=1,
        monte_carlo_samples=1,
        batch_size=64,
        steps=min(1000 + days // 2, 400_000 // slots),
        learning_rate=3e-3,
        validation_share=0.06,
        test_share=0.06,
    )
