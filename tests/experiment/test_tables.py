"""Trial tables and people's results, as users save them."""

import numpy as np
import pytest

from innately.datasets.phonology import read_features, spelled
from innately.datasets.phonology.cell_means import read_people
from innately.datasets.phonology.trials import read_answers, read_trials
from innately.errors import InputError

TABLE = read_features("doucette")
HEADER = "subject,phase,word,label,pair\n"


@pytest.fixture
def read(tmp_path):
    def reading(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_trials(tmp_path / "t.csv", TABLE)

    return reading


def test_a_spreadsheets_table_keeps_its_cells_and_interleaved_subjects(read):
    trials = read(
        "Pilot, March\n\nParticipant;Phase;Word;RT;said\n"
        "007;Training;tiki;;\n7;training;duga;;\n007;TEST;duga;0,50;Yes\n7;Test;tiki;1e3;NA\n"
    )
    assert list(trials.frame) == ["Participant", "Phase", "Word", "RT", "said"]
    assert trials.frame["RT"].tolist() == ["", "", "0,50", "1e3"] and trials.names == ("007", "7")
    assert trials.order.tolist() == [0, 2, 1, 3] and trials.test.tolist() == [False, False, True, True]
    assert spelled(trials.items.segments[trials.item], TABLE) == ("t i k i", "d u g a", "d u g a", "t i k i")
    np.testing.assert_array_equal(read_answers(trials, "said"), [1, np.nan])


def test_a_pairs_name_may_come_again_for_another_subject_sitting_or_showing(read):
    choice = "{0},test,t i,,x\n{0},test,d i,,x\n"
    rows = (
        choice.format("a") * 2
        + "a,exposure,k a,,x\n"
        + choice.format("a")
        + choice.format("b")
        + "b,test,k a,,NA"
    )
    assert read(HEADER + rows).choice.tolist() == [0, 0, 1, 1, -1, 2, 2, 3, 3, -1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,word\na,t i", "needs a column titled `phase`"),
        ("a,test,t i\nb,test,d i", "needs a header"),
        (HEADER + "a,test,t i\na,tset,t i", "line 3: 'tset' in 'phase' is not `exposure` or `test`"),
        (HEADER + "a,test,t i\nTotal,,t i", "line 3: the phase is missing"),
        (HEADER + "a,test,t i\n,test,t i", "line 3: the subject is missing"),
        (HEADER + "a,test,t i\na,test,", "line 3, '': the word is missing"),
        (HEADER + "a,test,t i\na,test,t i\na,test,z i", "line 4, 'z i': the table has no segment 'z'"),
        (HEADER + "a,exposure,t i", "nothing to score"),
        (HEADER + "a,exposure,t i,IN\na,exposure,d i,\na,test,t i", "line 3: '' in 'label' is not a label"),
        (HEADER + "a,test,t i,,1\nb,test,d i,,1", "line 2: this row is the only alternative"),
        (HEADER + "a,test,t i,,,oops", "line 2 has more cells"),
        ("subject,phase,word,output\na,exposure,t i,d i\na,test,k i,", "line 3: the output is missing"),
        ("subject,phase,word,rt,rt\na,test,t i,1,2", "two columns are named 'rt'"),
    ],
)
def test_a_bad_table_is_refused_with_its_line_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_peoples_cells_are_found_by_the_columns_that_the_trials_share(read, tmp_path):
    trials, path = read("subject,phase,word,type\na,test,t i,old\na,test,d i,new"), tmp_path / "p.csv"
    path.write_text("Our pilot\nType;n;Mean\nNew;20;40%\nold;20;0,75\n")
    people = read_people(path, trials)
    assert people.cells == {"type": ("new", "old")} and people.mean.tolist() == [0.4, 0.75]
    for text, message in {
        "type,yes\nnwe,0.5": "line 2: no test row has type 'nwe'",
        "type,yes\nnew,0.5\nnew,0.6": "lines 2 and 3",
        "type,yes\nnew,half": "line 2: 'half'",
        "kind,yes\nnew,0.5": "no column is also one of the trials'",
    }.items():
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            read_people(path, trials)
