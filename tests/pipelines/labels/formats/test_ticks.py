"""Checkboxes, and what an empty answer means, on every platform."""

import json
import random

import pytest

from labelvet_base.errors import InputError
from tests.pipelines.labels.formats.exports import (
    LAYOUTS,
    TICKS,
    batch,
    labels,
    toloka,
    written,
)
from tests.pipelines.labels.formats.samples import choice, read, save


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_ticks_are_one_sorted_list_and_none_is_a_vote(file, layout):
    rng = random.Random(0)
    more = [(str(t), w, rng.sample(["cat", "dog", "fox"], rng.randrange(4))) for t in range(4, 9) for w in "abc"]
    rows = rng.sample(TICKS + more, len(TICKS + more))
    result = read(file(LAYOUTS[layout](rows)))
    assert result.votes == sorted(written(rows, lambda ticks: json.dumps(sorted(ticks))))
    assert not result.skipped


@pytest.mark.parametrize("layout", LAYOUTS)
def test_single_ticks_stay_plain_classes(file, layout):
    if layout != "appen brackets":
        assert labels(read(file(LAYOUTS[layout]([("1", "a", ["cat"]), ("1", "b", ["dog"])])))) == ["cat", "dog"]
    else:
        assert labels(read(file(LAYOUTS[layout]([("1", "a", ["cat"])])))) == ["[cat]"]


@pytest.mark.parametrize("layout", ["mturk one-hot", "mturk bars", "toloka commas", "appen lines", "label studio"])
def test_nothing_ticked_is_a_vote_where_workers_agree_on_it(file, layout):
    rows = [(task, worker, ["cat" if task < "3" else "dog"]) for task in "1234" for worker in "abcd"]
    slip = read(file(LAYOUTS[layout]([*rows, ("1", "e", [])])))
    assert (set(labels(slip)), slip.skipped) == ({"cat", "dog"}, {"blank label": 1})
    agreed = read(file(LAYOUTS[layout]([*rows, *((task, worker, []) for task in "56" for worker in "ab")])))
    assert labels(agreed)[-5:] == ['["dog"]', "[]", "[]", "[]", "[]"]


def test_hidden_radio_buttons_are_blank(file):
    rows = [("1", "a", True, False), *((task, worker, False, False) for task in "23" for worker in "ab")]
    fields = ["Answer.q.yes", "Answer.q.no", "Answer.first"]
    assert labels(read(file(batch(fields, [(*row, "x") for row in rows])), question="q")) == ["yes"]


def test_sagemaker_none_applies_and_drawings(tmp_path):
    def job(name, *contents):
        answers = [{"workerId": str(number), "answerContent": one} for number, one in enumerate(contents)]
        save(tmp_path / name / "worker-response/iteration-1/0/a.json", [{"answers": answers}])
        return tmp_path / name

    assert labels(read(job("tags", {"q": {"labels": ["car"]}}, {"q": {"labels": []}}))) == ['["car"]', "[]"]
    with pytest.raises(InputError, match="polygons"):
        read(job("polygons", {"q": {"polygons": [{"vertices": []}], "inputImageProperties": {"height": 9}}}))


def test_none_applies_in_a_storage_with_a_file_for_each_annotation(file, tmp_path):
    for number, (task, worker, ticks) in enumerate(TICKS):
        results = [choice("q", *ticks)] if ticks else []
        file([{"task": {"id": task, "data": {}}, "completed_by": worker, "result": results}], f"bucket/{number}")
    assert labels(read(tmp_path / "bucket"))[2:] == ['["cat"]', "[]", "[]", "[]"]


def test_a_lone_checkbox_that_is_not_ticked(file):
    assert labels(read(file(toloka([("1", "a", "true"), ("1", "b", "")])))) == ["true", "false"]
    assert labels(read(file(batch(["Answer.q"], [("1", "a", "on"), ("1", "b", "")])))) == ["on", "off"]


def test_platform_gold_is_a_list_where_the_answers_are(file):
    header, *rows = toloka(written(TICKS, ",".join))
    gold = {"1": "dog,cat", "2": "cat", "3": ""}
    result = read(file([[*header, "GOLDEN:q"], *([*row, gold[row[0]]] for row in rows)]))
    assert result.gold == [("1", '["cat", "dog"]'), ("2", '["cat"]')]


@pytest.mark.parametrize(
    "classes",
    [["Yes", "Yes, clearly"], ["1", "1,5"], ["[0, 10]", "[10, 20]"], ["A,B", "B,A", "tie"], ['["a","b"]', '["b","a"]']],
)
def test_classes_that_only_look_like_ticks(file, classes):
    assert labels(read(file(toloka([("1", str(n), one) for n, one in enumerate(classes)])))) == classes


@pytest.mark.parametrize("prompt", ["- select one -", "--Please choose--", "Select...", "Please select an option"])
def test_the_prompt_of_a_drop_down_list_is_blank(file, prompt):
    result = read(file(batch(["Answer.q"], [("1", "a", "SELECT"), ("1", "b", prompt)])))
    assert (labels(result), result.skipped) == (["SELECT"], {"blank label": 1})
