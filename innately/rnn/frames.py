"""A finished study's records and totals, as tidy tables."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from innately.datasets.phonology import WordList
from innately.rnn.cells import Cell
from innately.rnn.measures import MEASURES
from innately.rnn.totals import Totals, curve, mean_and_sd


def cell_table(cells: list[Cell], expressions: dict[str, str]) -> pd.DataFrame:
    frame = pd.DataFrame(cells)
    if frame["init_scale"].dtype == object:
        frame["init_scale"] = [
            scale if isinstance(scale, str) else f"{scale:.12g}" for scale in frame["init_scale"]
        ]
    return frame.assign(expression=[expressions.get(cell.pattern, "") for cell in cells])


def run_table(names: pd.DataFrame, records: np.ndarray) -> pd.DataFrame:
    """`names` has the columns that tell cells apart."""
    order = np.argsort(records["cell"].astype(np.int64) << 32 | records["restart"])
    measured = [name for name in MEASURES if name == "accuracy" or not np.isnan(records[name]).all()]
    columns = {name: records[name][order] for name in ("restart", "epochs", "learned", "diverged", *measured)}
    return _led_by(names, records["cell"][order], columns)


def curve_table(names: pd.DataFrame, totals: Totals) -> pd.DataFrame:
    training = totals.loss[0, 0, :, 1:].astype(int)
    cell, epoch = np.nonzero(training)
    columns = {"epoch": epoch + 1, "training": training[cell, epoch]}
    for name, most in (("accuracy", 1), ("loss", np.inf)):
        total = curve(getattr(totals, name))[:, cell, epoch]
        (mean, sd), count = mean_and_sd(total), np.maximum(total[0], 2)
        counts, which = np.unique(count, return_inverse=True)
        half = stdtrit(counts - 1, 0.975)[which] * sd / np.sqrt(count)
        columns |= {
            name: mean,
            f"{name}_low": np.maximum(mean - half, 0),
            f"{name}_high": np.minimum(mean + half, most),
        }
    return _led_by(names, cell, columns)


def score_table(names: pd.DataFrame, totals: Totals, test: WordList) -> pd.DataFrame:
    (mean, sd), (cell, word) = mean_and_sd(totals.scores), np.indices(totals.scores.shape[1:]).reshape(2, -1)
    given = {"label": test.labels, "rating": test.ratings, "pair": test.pairs}
    columns = {"word": np.array(test.words, object)[word], "score": mean.ravel(), "sd": sd.ravel()}
    return _led_by(
        names, cell, columns | {name: column[word] for name, column in given.items() if column is not None}
    )


def _led_by(names: pd.DataFrame, cell: np.ndarray, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    return pd.concat([names.take(cell).reset_index(drop=True), pd.DataFrame(columns, copy=False)], axis=1)
