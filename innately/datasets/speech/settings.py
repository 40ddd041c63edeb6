"""How a corpus on disk is read."""

from typing import Annotated, Literal

from pydantic import Field

from innately.settings import Settings

SpeakerRule = Literal["auto", "folder", "top-folder", "prefix", "file"]
_TierName = Annotated[str, Field(max_length=200)]


class CorpusSettings(Settings):
    """How labels and speakers are read from a corpus's files."""

    tier: _TierName | Annotated[tuple[_TierName, ...], Field(min_length=1, max_length=100)] | None = None
    """The TextGrid tier that holds the phones, or several names, of which each file's first is read.
    If unset, the tier is found by its name."""
    fold: bool | None = None
    """Whether to fold TIMIT's 61 labels to the usual 39. If unset, they are if any is TIMIT's own."""
    sa_sentences: bool | None = None
    """Whether to keep SA1 and SA2, which every TIMIT speaker reads. If unset, they are left out of TIMIT."""
    stress: bool = False
    """Whether stress tells phones apart, so that `AA0` is not `AA1`, nor `a` `ˈa`."""
    speakers: SpeakerRule = "auto"
    """What names a file's speaker: its `folder`, its `top-folder`, its `prefix` up to the first `_` or `-`,
    the `file` itself, or whichever suits the layout (`auto`)."""
    label_rate: float | None = Field(default=None, gt=0)
    """Time units per second in `.phn`, HTK, CTM and Audacity files. If unset: the audio's sampling rate
    for `.phn`; for HTK, ten million, or 1 where times have fractions; else 1."""
    feature_rate: float | None = Field(default=None, ge=1, le=16_000)
    """Frames per second in `.npy` files of features. If unset, 100."""
    mixed_phones: bool = False
    """Whether the corpus's parts may use different phone sets. Labels spelt alike are then one phone."""
