import json

import numpy as np
import pytest

from crnfast.errors import FormatError
from crnfast.trace.history import read_history

THREE = "# Block,RxnId,RxnName\n1,1,_R1_sym2\n1,0,_R1_sym1\n1,4,_R2\n3,5,_R21\n3,2,_reverse__R1\n4,5,_R21\n"
SIX = (
    "# Block,Time,FireCount,A_val,RxnId,RxnName\n"
    "1,2.5e-05,1,1.5e+06,1,unbind\n1,0.75,1,12.5,0,bind\n2,1.25,2,0,1,unbind\n2,1.25,2,3,0,bind\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "run.dat").write_text(text)
        return read_history(tmp_path / "run.dat")

    return read


def test_three_columns(read):
    trace = read(THREE)
    assert trace.events.tolist() == [1, 0, 4, 5, 2, 5]
    assert trace.blocks.tolist() == [1, 1, 1, 3, 3, 4]
    assert (trace.times, trace.t_start, trace.t_end, trace.complete) == (None, None, None, True)


@pytest.mark.parametrize("text", [SIX, SIX.replace(",", ";").replace(".", ",").upper()])
def test_six_columns(read, text):
    trace = read(text)
    assert trace.events.tolist() == [1, 0, 1, 0]
    assert trace.times.tolist() == [2.5e-5, 0.75, 1.25, 1.25]
    assert trace.blocks.tolist() == [1, 1, 2, 2]
    assert (trace.t_start, trace.t_end) == (2.5e-5, 1.25)


def test_blocks_may_be_left_out(read):
    trace = read("RxnName,RxnId\nb,1\na,0\n")
    assert (trace.events.tolist(), trace.names, trace.blocks) == ([1, 0], ("a", "b"), None)


def test_an_id_that_never_fires_keeps_its_place(read):
    trace = read(THREE)
    assert trace.names == ("_R1_sym1", "_R1_sym2", "_reverse__R1", "3", "_R2", "_R21")
    assert trace.counts.tolist() == [1, 1, 1, 0, 1, 2]


def test_by_rule_folds_variants_but_not_directions(read):
    trace = read(THREE)
    assert trace.ids("_R1").tolist() == [0, 1]
    folded = trace.by_rule()
    assert folded.names == ("_R1", "_reverse__R1", "3", "_R2", "_R21")
    assert folded.events.tolist() == [0, 0, 3, 4, 1, 4]
    assert folded.blocks.tolist() == trace.blocks.tolist()


def test_only_a_numbered_suffix_marks_a_variant(read):
    trace = read("RxnId,RxnName\n0,na_symport\n1,a_sym1_b\n2,_sym1\n3,a_sym12\n")
    assert trace.by_rule().names == ("na_symport", "a_sym1_b", "_sym1", "a")


def test_a_run_without_events(read):
    trace = read("# Block,RxnId,RxnName\n")
    assert (len(trace), trace.names, len(trace.by_rule())) == (0, (), 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (THREE + "4,4,_R9\n", "line 8: RxnId 4 is called '_R9', but on line 4 RxnId 4 is called '_R2'"),
        (THREE + "4,3,_R2\n", "line 8: RxnId 3 is called '_R2', but on line 4 RxnId 4 is called '_R2'"),
        (THREE + "4,3,\n", "line 8: RxnName is empty"),
        (THREE + "4,-1,x\n", "line 8: RxnId must be from 0 to 4,194,303, not -1"),
        (THREE + "4,4194304,x\n", "line 8: RxnId must be from 0"),
        (THREE + "\n3,4,_R2\n", "line 9: Block falls from 4 to 3"),
        (SIX + "2,1.2,3,1,0,bind\n", "line 6: Time falls from 1.25 to 1.2"),
        (THREE + THREE, "line 8: the header appears again"),
        ("# Block,RxnName\n1,a\n", "line 1: the header has no column RxnId"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_contradictory_history_is_refused_with_its_place(read, text, message):
    with pytest.raises(FormatError, match=rf"run\.dat, {message}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "last"), [(THREE, "4,5,_R21"), (THREE, "4,6,_R22"), (SIX, "2,1.5,3,7.5,1,unbind")]
)
def test_a_last_line_cut_anywhere_is_refused(read, text, last):
    line = text.count("\n") + 1
    for length in range(1, len(last)):
        with pytest.raises(FormatError, match=f"line {line}: .*cut off"):
            read(text + last[:length])
    assert len(read(text + last)) == line - 1


@pytest.mark.parametrize("model", "AB")
def test_published_histories(reference_data, model):
    folder = reference_data / "event-traces"
    expected = json.loads((folder / "expected.json").read_text())["models"][model]
    trace = read_history(folder / expected["file"])
    assert list(trace.names) == expected["rule_names"]
    assert trace.counts.tolist() == expected["rule_counts"]
    assert np.diff(trace.block_starts, append=len(trace)).tolist() == expected["block_sizes"]


def test_published_history_with_variants(reference_data):
    path = reference_data / "event-traces" / "modelD.dat"
    folded = read_history(path).by_rule()
    assert folded.names == ("_R1", "_R2", "_R3", "_R4")
    assert folded.counts.tolist() == [path.read_text().count(f",{rule}_sym") for rule in folded.names]


def test_an_unfired_id_does_not_take_a_fired_ones_name(tmp_path):
    (tmp_path / "events.csv").write_text("RxnId,RxnName\n1,2\n3,4\n")
    assert read_history(tmp_path / "events.csv").names == ("0", "2", "id 2", "4")
