"""Answers as people type them, and which kind they are taken for."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labelvet
from pipelines.labels.answers.notation import as_cells, find_notation
from pipelines.labels.load.answers import parse_cells


def parsed(kind, cells):
    answers, names = parse_cells(cells, find_notation(kind), lambda _, why: labelvet.InputError(str(why)))
    return answers.to_pylist(), names


def table(tmp_path, cells, workers="abc"):
    """Each cell is one task's unanimous answer."""
    rows = [(task, worker, cell) for task, cell in enumerate(cells) for worker in workers]
    pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv(tmp_path / "labels.csv", index=False)
    return tmp_path / "labels.csv"


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["3,5", "4", "-0,25", "1.200"], [3.5, 4, -0.25, 1200]),
        (["3.5", "1,200", "1,234,567.5", "1.125"], [3.5, 1200, 1234567.5, 1.125]),
        (["300", "450", "1,200"], [300, 450, 1200]),
        (["1.125", "2.250"], [1.125, 2.25]),
        (["1 200", "1'300", "1\u202f400,5"], [1200, 1300, 1400.5]),
        (["45%", "50 %", "7"], [45, 50, 7]),
        (["$12.50", "-$3", "4"], [12.5, -3, 4]),
        (["1e-9", "−2", "１２", ".5", "5."], [1e-9, -2, 12, 0.5, 5]),
    ],
)
def test_numbers(cells, numbers):
    assert parsed("number", cells)[0] == numbers


@given(st.lists(st.floats(-1e99, 1e99), min_size=1, max_size=5))
def test_a_number_that_python_wrote_comes_back_exactly(numbers):
    assert parsed("number", list(map(repr, numbers)))[0] == numbers


def test_a_rating_may_name_its_step():
    assert parsed("rating", ["4 - good", "1 star", "5 stars", "2"])[0] == [4, 1, 5, 2]


@pytest.mark.parametrize(
    ("kind", "cells", "cause"),
    [
        ("number", ["1,234", "2,500"], "thousands"),
        ("number", ["3,5", "2.5", "1,200"], "thousands"),
        ("number", ["5 kg", "6 kg", "500 g"], "another unit"),
        ("number", ["10-20"], "no number"),
        ("number", ["1/2"], "no number"),
        ("number", ["1e400"], "limit"),
        ("rating", ["good"], "no number"),
        ("spans", ['[{"start": 5, "end": 2, "label": "A"}]'], "from 5 to 2"),
        ("spans", ['[{"start": 1.5, "end": 2}]'], "whole characters"),
        ("spans", ["PER"], "no list of spans"),
        ("spans", [json.dumps([[0, 1]] * 2001)], "limit"),
        ("boxes", ["[[1, 2, 3, 4]]"], "x0, y0, x1, y1"),
        ("boxes", ['[{"points": [[1, 2], [3, 4]]}]'], "polygons"),
        ("boxes", ['[{"x": 1, "y": 2, "width": 3, "height": 4, "rotation": 30}]'], "rotated"),
        ("boxes", ['[{"x0": NaN, "y0": 0, "x1": 1, "y1": 1}]'], "no number for x0"),
        ("tags", ['["cat", "dog"'], "no list of tags"),
        ("text", ["x" * 10_001], "limit"),
        ("pairs", ['{"left": "a", "right": "b", "label": "c"}'], "neither of its items"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(kind, cells, cause):
    with pytest.raises(labelvet.InputError, match=cause):
        parsed(kind, cells)


def test_boxes_in_other_notations_are_the_same():
    cells = [
        '[{"x0": 1, "y0": 2, "x1": 4, "y1": 6, "label": "car"}]',
        "[{'xmin': 1, 'ymin': 2, 'xmax': 4, 'ymax': 6, 'class': 'car'}]",
        '{"Left": 1, "Top": 2, "Width": 3, "Height": 4, "Label": "car"}',
        '[{"x1": 4, "y1": 6, "x2": 1, "y2": 2, "label": "car"}, {"x0": 1, "y0": 1, "x1": 1, "y1": 1}]',
    ]
    assert parsed("boxes", cells) == ([[{"x0": 1, "y0": 2, "x1": 4, "y1": 6, "label": 0}]] * 4, ["car"])


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", "2", "5"], "class"),
        (["0.0", "1.0"], "class"),
        (["1.37", "2", "NA"], "number"),
        (["0.5", "1", "1.5", "2"] * 3, "rating"),
        (['["cat", "dog"]', "[]"], "tags"),
        (["cat", "dog", "cat|dog"], "tags"),
        (["animal", "animal|cat", "animal|dog"], "class"),
        (["Yes", "Yes, clearly", "No"], "class"),
        (['[{"start": 0, "end": 2, "label": "A"}]', "[]"], "spans"),
        (['[{"x0": 0, "y0": 0, "x1": 2, "y1": 2, "label": "A"}]'], "boxes"),
    ],
)
def test_the_kind_that_a_plain_table_shows(tmp_path, cli, cells, kind):
    assert json.loads(cli("inspect", table(tmp_path, cells), "--json").out)["answers"] == kind


def test_codes_that_look_like_fractions_are_asked_about(tmp_path):
    path = table(tmp_path, ["1.1", "1.2", "2.1", "7.1"] * 3)
    with pytest.raises(labelvet.InputError, match="answers='class'"):
        labelvet.aggregate(path)
    assert labelvet.aggregate(path, answers="class").labels["label"].iloc[3] == "7.1"


def test_many_whole_numbers_are_asked_about_only_if_they_behave_like_measurements():
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.integers(60, size=400), 3)
    frame = pd.DataFrame({"task": np.arange(1200) // 3, "worker": np.arange(1200) % 3})
    with pytest.raises(labelvet.InputError, match="answers='number'"):
        labelvet.aggregate(frame.assign(label=truth + rng.integers(-3, 4, 1200)))
    careless = np.where(rng.random(1200) < 0.4, truth, rng.integers(60, size=1200))
    assert labelvet.aggregate(frame.assign(label=careless)).summary["input"]["answers"] == "class"


def test_small_whole_numbers_stay_classes_with_a_hint(tmp_path, cli):
    run = cli("aggregate", table(tmp_path, "12345"), "--out", tmp_path / "out")
    assert "--answers rating" in run.out
    assert "rating" in json.loads((tmp_path / "out/summary.json").read_text())["hints"][0]


def test_a_method_or_option_for_one_kind_decides(tmp_path):
    halves = table(tmp_path, ["0.5", "1", "1.5"] * 3)
    assert labelvet.aggregate(halves, method="dawid-skene").summary["input"]["answers"] == "class"
    assert labelvet.aggregate(halves, ordinal=True).summary["agreement"]["ordinal_alpha"] == 1
    assert labelvet.aggregate(table(tmp_path, "12"), method="median").summary["input"]["answers"] == "number"
    with pytest.raises(labelvet.InputError, match="no method for answers of the kind text"):
        labelvet.aggregate(halves, method="glad", answers="text")


def test_missing_codes_are_no_ratings_but_may_be_numbers(tmp_path):
    path = table(tmp_path, ["1", "2", "3", "-1", "NA"])
    assert labelvet.aggregate(path, answers="rating", method="mean").labels["label"].tolist() == [1, 2, 3]
    assert labelvet.aggregate(path, answers="number", method="mean").labels["label"].tolist() == [1, 2, 3, -1]


def test_a_bad_cell_is_named_with_its_task_and_worker(tmp_path):
    with pytest.raises(labelvet.InputError, match="the answer 'lots' of 'a' to the task '1' is no number"):
        labelvet.aggregate(table(tmp_path, ["1.5", "lots"]), answers="number")


def test_tags_merge_their_spellings_and_a_blank_among_joined_ones_is_none(tmp_path):
    labels = labelvet.aggregate(table(tmp_path, ["cat;Dog", "dog", "dog", "cat", ""]), method="majority").labels
    assert labels["label"].tolist() == [["cat", "dog"], ["dog"], ["dog"], ["cat"], []]


def test_spans_count_in_the_untrimmed_text_and_must_fit_it(tmp_path):
    def rows(end):
        label = [{"start": 2, "end": end, "label": "A"}]
        frame = pd.DataFrame({"task": 1, "worker": list("ab"), "label": json.dumps(label), "text": "  Zoë😀 "})
        frame.to_csv(tmp_path / "spans.csv", index=False)
        return tmp_path / "spans.csv"

    result = labelvet.aggregate(rows(6), method="majority")
    assert result.labels["label"].iloc[0] == [{"start": 2, "end": 6, "label": "A"}]
    assert result.review["text"].iloc[0][2:6] == "Zoë😀"
    with pytest.raises(labelvet.InputError, match="the text has 7 characters"):
        labelvet.aggregate(rows(8))


def measurements(spell):
    values = [1172.44 + 310.5 * task + worker for task in range(8) for worker in range(3)]
    return pd.DataFrame({"task": np.repeat(range(8), 3), "worker": [*"uvw"] * 8, "label": map(spell, values)})


@pytest.mark.parametrize(
    "spell",
    [
        lambda value: f"{value:,.2f}",
        lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,")),
        lambda value: f"{value:,.2f}".translate(str.maketrans(",.", " ,")),
        lambda value: f"${value:.2f}",
        lambda value: f"{value:.2f} kg",
    ],
)
def test_fractions_are_numbers_however_they_are_spelled(spell):
    found = labelvet.aggregate(measurements(spell), method="auto").labels["label"]
    assert found.tolist() == pytest.approx(1173.44 + 310.5 * np.arange(8), abs=0.5)


def test_one_remark_among_fractions_does_not_make_them_classes():
    labels = measurements("{:.2f}".format)
    labels.loc[0, "label"] = "about 1172"
    with pytest.raises(labelvet.InputError, match="may be numbers or the codes of classes"):
        labelvet.aggregate(labels)


@given(st.lists(st.lists(st.tuples(st.integers(0, 999), st.floats(-1e20, 1e20), st.text(max_size=4)), max_size=3)))
def test_answers_are_written_as_json_writes_them(answers):
    fields = pa.struct([("start", pa.int32()), ("x0", pa.float64()), ("label", pa.large_string())])
    cells = as_cells(pa.array([[(1, 2.0, "skipped")], *answers], pa.list_(fields))[1:])
    objects = [[{"start": a, "x0": float(f"{b:.7g}"), "label": c} for a, b, c in answer] for answer in answers]
    assert cells.to_pylist() == [json.dumps(each, ensure_ascii=False) for each in objects]


def test_each_box_of_a_cell_may_have_its_own_keys():
    boxes = [
        {"x0": 1, "y0": 2, "x1": 3, "y1": 4},
        {"X": 3, "Y": 4, "Width": -2, "Height": -2, "rotation": 0},
        {"x0": None, "y0": 2, "x1": 3, "y1": 4, "x2": 1, "y2": 2},
    ]
    answers, _ = parsed("boxes", [json.dumps(boxes)])
    assert answers == [[{"x0": 1, "y0": 2, "x1": 3, "y1": 4, "label": 0}] * 3]
