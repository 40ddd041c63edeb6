"""The settings of how lives differ during an evolution, and of what a genome pays for."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from innately.settings import Settings
from innately.sweep import listed

SNR_STEP = 5  # decibels
MOST_LEVELS = 25


class Vary(Settings):
    """What is drawn anew, uniformly, for each life, and lasts through its training and its test."""

    corpora: Annotated[tuple[Path, ...], BeforeValidator(listed)] = Field(default=(), max_length=100)
    """Further folders of labelled speech. A life is spent in one of these or in `corpus`."""
    snr: float | None = Field(default=None, ge=-40, le=100)
    """Add noise this many decibels below each recording's power."""
    snr_spread: float = Field(default=0.0, ge=0, le=60, multiple_of=SNR_STEP)
    """A life's `snr` is up to this much higher or lower, in steps of 5 dB."""
    noise: Path | None = None
    """A folder of sounds to add, in place of white noise."""
    ear_shift: float = Field(default=0.0, ge=0, le=1024)
    """All inputs listen up to this many bands higher or lower."""
    ear_stretch: float = Field(default=1.0, ge=1, le=2)
    """Their spacing is multiplied or divided by up to this, about the middle band."""
    ear_gain: float = Field(default=1.0, ge=1, le=100)
    """Each input's own gain is multiplied or divided by up to this."""
    ear_offset: float = Field(default=0.0, ge=0, le=100)
    """Each input has its own constant of up to this added or taken away."""

    def levels(self) -> list[float]:
        """Every signal-to-noise ratio that a life can draw."""
        steps = round(self.snr_spread / SNR_STEP)
        return [] if self.snr is None else [self.snr + SNR_STEP * k for k in range(-steps, steps + 1)]

    @model_validator(mode="after")
    def _check_corpora(self) -> Self:
        if len(set(self.corpora)) < len(self.corpora):
            raise ValueError("corpora names a folder twice")
        return self


class Cost(Settings):
    """What is taken off a genome's fitness."""

    connections: float = Field(default=0.0, ge=0, le=1000)
    """For each weight between two units."""
    genes: float = Field(default=0.0, ge=0, le=1000)
    """For each coefficient other than zero, in the rules that some block uses."""
