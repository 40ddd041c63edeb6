"""Trial tables as labs keep them."""

import numpy as np
import pandas as pd
import pytest

import innately
from innately.datasets.phonology import spelled
from innately.datasets.phonology.trials import given_trials, read_answers, read_trials
from innately.rnn.experiment.cells import usual_columns

TABLE = innately.read_features("doucette")
LAB = pd.DataFrame(
    [
        ("P01", "Front", "Practice", "cat.wav", None, "Yes", None),
        ("P01", "Front", "Training 1", "audio/Tiki.wav", None, None, None),
        ("p01", "front", "Test", "audio/Kiti.WAV", "Good", "YES ", 1),
        ("P01", "Front", "Test", "audio/Kuta.wav", "Bad", "timeout", 0),
        ("P02", "Back", "Familiarization phase", "audio/Tuku.wav", None, None, None),
        ("P02", "Back", "Test", "audio/Kiti.wav", "Bad", "n", 1),
        ("P02", "Back", "Test", "audio/Kuta.wav", "Good", "No", 0),
    ],
    columns=["Participant No.", "Condition", "Block", "Sound File", "Correct?", "Response", "Correct"],
).rename(columns={"Correct?": "Kind"})


def words(trials):
    return " | ".join(spelled(trials.items.segments[trials.item], TABLE))


@pytest.mark.parametrize("name", ["lab.xlsx", "lab.csv"])
def test_a_labs_sheet_reads_like_a_clean_one_and_its_lists_read_back(tmp_path, name):
    path = tmp_path / name
    if path.suffix == ".csv":
        LAB.to_csv(path, sep=";", index=False, encoding="utf-8-sig")
    else:
        with pd.ExcelWriter(path) as book:
            LAB[["Participant No.", "Condition"]].to_excel(book, sheet_name="People", index=False)
            LAB.to_excel(book, sheet_name="Data", index=False)
    with pytest.raises(innately.InputError, match=r"line 2: 'Practice' in 'Block'.*phases\.practice=skip"):
        read_trials(path, TABLE)
    trials = read_trials(path, TABLE, phases={"practice": "skip"})
    for each in (trials, given_trials(trials.frame, TABLE)):
        assert each.names == ("P01", "P02") and each.test.tolist() == [False, True, True] * 2
        assert words(each) == "t i k i | k i t i | k u t a | t u k u | k i t i | k u t a"
    np.testing.assert_array_equal(read_answers(trials, "Response"), [1, np.nan, 0, 0])
    assert usual_columns(innately.ExperimentConfig(answers="Response"), trials, None) == ["Condition", "Kind"]


def test_a_pronunciation_comes_before_a_spelling_unless_the_user_chooses():
    frame = pd.DataFrame({"subject": "a", "phase": "test", "word": ["gada"], "IPA": "kata"})
    assert words(given_trials(frame, TABLE)) == "k a t a"
    assert words(given_trials(frame, TABLE, columns={"word": "word"})) == "g a d a"
    clean = frame.drop(columns="IPA").assign(segments=4)
    assert given_trials(clean, TABLE).frame.equals(clean)


def test_a_transcription_of_what_participants_said_is_not_taken_for_the_words():
    said = {"subject": ["a", "b"], "phase": "test", "stimulus": "gada", "transcription": ["gada", "kata"]}
    with pytest.raises(innately.InputError, match=r"columns\.word"):
        given_trials(pd.DataFrame(said), TABLE)
    assert words(given_trials(pd.DataFrame(said), TABLE, columns={"word": "stimulus"})) == "g a d a | g a d a"


def test_the_column_of_sound_files_is_no_factor():
    trials = given_trials(LAB.drop(columns=["Condition", "Kind"]), TABLE, phases={"practice": "skip"})
    assert not usual_columns(innately.ExperimentConfig(answers="Response"), trials, None)


def answers(cells, yes=None, pair=""):
    frame = pd.DataFrame({"subject": "a", "phase": "test", "word": ["ti", "di", "ki", "gi"], "pair": pair})
    return read_answers(given_trials(frame.assign(said=cells.split(",")), TABLE), "said", yes)


def test_answers_may_be_keys_codes_ratings_or_a_mark_on_the_chosen_row():
    np.testing.assert_array_equal(answers("j,F,None,J", "j"), [1, 0, np.nan, 1])
    np.testing.assert_array_equal(answers("1,2,1.0,", "1"), [1, 0, 1, np.nan])
    np.testing.assert_array_equal(answers("1,2,7,NA"), [1, 2, 7, np.nan])
    np.testing.assert_array_equal(answers(",1,,", pair=[1, 1, 2, 2]), [0, 1, np.nan, np.nan])


@pytest.mark.parametrize(
    ("cells", "yes", "message"),
    [
        ("1,2,2,1", None, "say which is yes"),
        ("0,1,99,1", None, "99 in 'said' is unlike"),
        ("yes,no,-1,no", None, "-1 in 'said' is unlike"),
        ("f,j,f,f", None, "--set yes=j"),
        ("f,j,k,f", "j", "must hold two answers"),
        ("f,j,f,f", "y", "no answer in 'said' is 'y'"),
        (",,,NA", None, "empty in every test row"),
    ],
)
def test_answers_that_could_be_misread_are_refused(cells, yes, message):
    with pytest.raises(innately.InputError, match=message):
        answers(cells, yes)
