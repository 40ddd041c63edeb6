import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from innately.checkpoints.archive import read_result, write_result
from innately.errors import InputError
from innately.settings import StudySettings


class Pair(NamedTuple):
    name: str
    values: np.ndarray


@dataclass
class Small:
    pair: Pair
    note: str = "a later release added this"


@dataclass
class Whole:
    config: StudySettings
    frames: list[pd.DataFrame]
    pairs: dict[tuple[str, int], Pair]
    nested: tuple[Small, ...] | None
    plain: tuple[int, float, Path, None]
    helper: object = field(default=None, metadata={"saved": False})


def test_a_result_comes_back_equal(tmp_path):
    columns = {
        "text": ["+voi", None, "ʃ"],
        "mixed": ["fan-in", 0.5, 1],
        "category": pd.Categorical(["b", "a", "b"], ["b", "a"]),
        "small": np.array([1, np.nan, -0.0], np.float32),
        "truth": [True, False, True],
        "nullable": pd.array([1, None, 3], "Int64"),
    }
    frame = pd.DataFrame(columns)
    frames = [frame, frame.iloc[[2, 0]], frame.iloc[:0], frame.set_index("text"), pd.DataFrame()]
    pair = Pair("a", np.arange(6, dtype=np.uint8).reshape(2, 3))
    whole = Whole(
        StudySettings(seed=3), frames, {("k", 1): pair}, (Small(pair),), (1, np.inf, Path("a"), None), print
    )
    write_result(tmp_path / "result.zip", whole)
    back = read_result(tmp_path / "result.zip", Whole)
    for before, after in zip(frames, back.frames, strict=True):
        pd.testing.assert_frame_equal(before, after, check_exact=True, check_index_type=False)
    for each in (back.pairs["k", 1], back.nested[0].pair):
        np.testing.assert_array_equal(each.values, pair.values, strict=True)
    assert (back.config, back.plain, back.helper) == (whole.config, whole.plain, None)


def test_format_1_is_json_and_npy_and_names_no_class(tmp_path):
    index = {"fields": {"pair": {"fields": {"name": "a", "values": {"array": "0.npy"}}}}}
    with zipfile.ZipFile(tmp_path / "old.zip", "w") as archive:
        archive.writestr("result.json", json.dumps(index))
        with archive.open("0.npy", "w") as file:
            np.save(file, np.arange(3))
    small = read_result(tmp_path / "old.zip", Small)
    assert (small.pair.values.tolist(), small.note) == ([0, 1, 2], "a later release added this")
    write_result(tmp_path / "new.zip", small)
    with zipfile.ZipFile(tmp_path / "new.zip") as archive:
        assert json.loads(archive.read("result.json")) == {"fields": index["fields"] | {"note": small.note}}


def test_damage_anywhere_is_noticed_or_harmless(tmp_path):
    path, values = tmp_path / "result.zip", np.arange(20.0)
    write_result(path, Small(Pair("a", values)))
    sound, noticed = path.read_bytes(), 0
    for place in range(len(sound)):
        path.write_bytes(sound[:place] + bytes([sound[place] ^ 0x41]) + sound[place + 1 :])
        try:
            assert np.array_equal(read_result(path, Small).pair.values, values)
        except InputError:
            noticed += 1
    assert noticed > len(sound) / 2


def test_a_function_is_not_saved(tmp_path):
    with pytest.raises(TypeError, match="cannot hold"):
        write_result(tmp_path / "result.zip", Small(print))
    assert list(tmp_path.iterdir()) == []
