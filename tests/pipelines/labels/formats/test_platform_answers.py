"""What counts as an answer, and to which task, on every platform."""

import json

import pytest

from labelvet_base.errors import InputError
from tests.pipelines.labels.formats.exports import (
    appen,
    asked,
    batch,
    labels,
    prodigy,
    studio,
    studio_csv,
    zooniverse,
)
from tests.pipelines.labels.formats.samples import choice, read


def region(**place):
    shape = {"id": "r", "from_name": "shape", "value": {"format": "rle", "rle": [0], "brushlabels": ["leaf"]}}
    return [shape, {"id": "r", "from_name": "q", "value": {"choices": ["dry"], **place}}]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (studio([(1, 1, region(rle=[0]))]), "region"),
        (studio([(1, 1, region())]), "region"),
        (studio([(1, 1, [{"from_name": "q", "value": {"choices": ["a"], "sequence": []}}])]), "region"),
        (studio_csv(["q", "origin"], [(1, 1, '["a", "b"]', "web"), (1, 2, "a", "web")]), "each region or each item"),
        (zooniverse([(1, "a", [{"task": "T0.0.0", "markIndex": 0, "value": 1}])]), "region"),
    ],
)
def test_what_is_no_class_of_the_task_is_refused(file, content, reason):
    with pytest.raises(InputError, match=reason):
        read(file(content))


def test_a_question_about_the_task_is_read_beside_regions(file):
    path = file(studio([(1, 1, [*region(), choice("light", "day")])]))
    assert labels(read(path)) == ["day"]
    with pytest.raises(InputError, match="region"):
        read(path, question="q")


def test_label_studio_items_are_tasks(file):
    results = [choice("q", "cat") | {"item_index": 0}, choice("q", "dog") | {"item_index": 1}, choice("sharp", "no")]
    path = file(studio([(7, 1, results)], {"images": ["a.jpg", "b.jpg"]}))
    items, whole = read(path, question="q"), read(path, question="sharp")
    assert [(row["task"], row["text"], row["label"]) for row in items.rows] == [
        ("7:0", "a.jpg", "cat"),
        ("7:1", "b.jpg", "dog"),
    ]
    assert whole.votes == [("7", "1", "no")]
    assert not items.skipped and not whole.skipped


@pytest.mark.parametrize(
    ("marks", "counts"),
    [
        ({"reviews": [{"accepted": False}]}, False),
        ({"reviews": [{"id": 10, "accepted": True}, {"id": 9, "accepted": False}]}, True),
        ({"reviews": [{"id": 9, "accepted": True}, {"id": 10, "accepted": False}]}, False),
        ({"reviews": [{"accepted": False}], "last_action": "updated"}, True),
        ({"history": [{"id": 2, "action": "rejected"}, {"id": 1, "action": "submitted"}]}, False),
        ({"last_action": "rejected"}, False),
    ],
)
def test_the_last_review_decides_in_every_layout(file, marks, counts):
    cells = [value if isinstance(value, str) else json.dumps(value) for value in marks.values()]
    layouts = [
        studio([(1, 1, [choice("q", "a")]), (1, 2, [choice("q", "b")], marks)]),
        studio_csv(["q", *marks], [(1, 1, "a", *[""] * len(marks)), (1, 2, "b", *cells)]),
    ]
    assert [labels(read(file(layout))) for layout in layouts] == [["a", "b"] if counts else ["a"]] * 2


@pytest.mark.parametrize("name", ["agreement", "state", "history", "reviews", "ground_truth"])
def test_a_question_may_be_named_like_a_column_of_label_studio(file, name):
    assert labels(read(file(studio_csv([name, "origin"], [(1, 1, "x", "web"), (1, 2, "y", "web")])))) == ["x", "y"]


def test_ground_truth_is_an_input_unless_it_marks_one_annotation(file):
    def export(*flags):
        return file(studio_csv(["q", "ground_truth"], zip("1122", "abab", "xyxx", flags, strict=True)))

    assert len(read(export(True, True, False, False)).votes) == 4
    assert read(export(False, True, False, False)).gold == [("1", "y")]


def test_remarks_do_not_hide_a_unanimous_question(file):
    rows = [("1", "a", "cat", "easy"), ("1", "b", "cat", "blurry")]
    for content in (studio_csv(["q", "notes"], rows), [["_unit_id", "_worker_id", "q", "notes"], *rows]):
        assert labels(read(file(content))) == ["cat", "cat"]


def test_mturk_hidden_fields_are_no_questions(file):
    fields = ["Input.group", "Answer.group", "Answer.Submit", "Answer.q"]
    assert labels(read(file(batch(fields, [("1", "a", "g", "g", "Submit", "cat")])))) == ["cat"]


def test_mturk_items_in_two_contexts_are_two_tasks(file):
    fields = ["Input.query", "Input.a", "Input.b", "Answer.a", "Answer.b"]
    rows = [("1", "w", "pets", "d1", "d2", "yes", "no"), ("2", "w", "cars", "d2", "d3", "no", "yes")]
    tasks = [task for task, _, _ in read(file(batch(fields, rows))).votes]
    assert tasks == ["cars | d2", "cars | d3", "pets | d1", "pets | d2"]


def test_installations_keep_apart_tasks_that_share_a_text(file):
    def export(name, *aspects):
        data = [{"text": "Cold soup", "aspect": aspect} for aspect in aspects]
        return file([studio([(n, 1, [choice("q", one["aspect"])])], one)[0] for n, one in enumerate(data)], name)

    ann, bob = export("ann.json", "food", "service"), export("bob.json", "service", "food")
    assert {(task, label) for task, _, label in read(ann, bob).votes} == {
        ("Cold soup | food", "food"),
        ("Cold soup | service", "service"),
    }


@pytest.mark.parametrize(
    "shown",
    [
        [{"spans": [{"start": 0, "end": 3}]}, {"spans": [{"start": 4, "end": 7}]}],
        [{"spans": [{"start": start}], "tokens": [], "_view_id": "blocks"} for start in (0, 4)],
        [{"label": "FOOD"}, {"label": "SERVICE"}],
        [{"aspect": "food"}, {"aspect": "service"}],
    ],
)
def test_prodigy_tasks_that_share_an_input(file, shown):
    records = [prodigy(1, 10 + n, w, text="Ann Bob", accept=["x"], **one) for n, one in enumerate(shown) for w in "ab"]
    assert [task for task, _, _ in read(file(records)).votes] == ["10", "10", "11", "11"]


def test_prodigy_says_which_span_a_task_is_about(file):
    records = [prodigy(1, n, "a", text="Ann Bob", accept=["x"], spans=[{"start": n, "end": n + 3}]) for n in (0, 4)]
    assert [row["text"] for row in read(file(records)).rows] == ["Ann Bob | Ann", "Ann Bob | Bob"]


def test_prodigy_shuffled_options_are_one_task(file):
    options = [{"id": "x"}, {"id": "y"}]
    records = [
        prodigy(1, 10, "a", options=options, accept=["x"]),
        prodigy(1, 11, "b", options=options[::-1], accept=["y"]),
    ]
    assert read(file(records)).votes == [("1", "a", "x"), ("1", "b", "y")]


def test_prodigy_comparisons_give_the_system_and_not_the_button(file):
    a, b = {"text": "one"}, {"text": "two"}
    records = [
        prodigy(1, 10, "w1", accept=a, reject=b, mapping={"A": "accept", "B": "reject"}),
        prodigy(1, 11, "w2", "reject", accept=b, reject=a, mapping={"A": "reject", "B": "accept"}),
        prodigy(1, 11, "w3", accept=b, reject=a, mapping={"A": "reject", "B": "accept"}),
    ]
    assert read(file(records)).votes == [("1", "w1", "A"), ("1", "w2", "A"), ("1", "w3", "B")]


def test_zooniverse_loops_count_every_pass(file):
    result = read(file(zooniverse([(1, "a", [asked("ray"), asked("crab")]), (1, "b", [asked("crab")])])))
    assert labels(result) == ['["crab", "ray"]', '["crab"]']


def test_zooniverse_shortcuts_answer_their_task(file):
    shortcut = asked(["Nothing here"], "T1", None)
    question = [(1, "a", [asked(None), shortcut]), (1, "b", [asked("fox")])]
    assert labels(read(file(zooniverse(question)))) == ["Nothing here", "fox"]
    survey = [(1, "a", [{"task": "T0", "value": []}, shortcut]), (1, "b", [{"task": "T0", "value": [{"choice": "x"}]}])]
    assert labels(read(file(zooniverse(survey)))) == ["[]", '["x"]']


@pytest.mark.parametrize(
    "lost", [asked("unknown answer label"), asked(["no", "unknown answer label"]), {"task": "T0", "value": 1}]
)
def test_zooniverse_answers_without_their_text_are_blank(file, lost):
    result = read(file(zooniverse([(1, "a", [asked("yes")], "1.1"), (1, "b", [lost], "1.2")])))
    assert (labels(result), result.skipped) == (["yes"], {"blank label": 1})


@pytest.mark.parametrize(("later_subjects", "classes"), [("123", {"Yes!"}), ("456", {"Yes", "Yes!"})])
def test_zooniverse_wordings_are_joined_only_where_they_split_subjects(file, later_subjects, classes):
    rows = [(subject, worker, [asked("Yes")], "3.9") for subject in "123" for worker in "ab"]
    rows += [(subject, worker, [asked("Yes!")], "3.10") for subject in later_subjects for worker in "cd"]
    result = read(file(zooniverse(rows)))
    assert set(labels(result)) == classes
    assert "reworded" in result.warnings[0]


def test_other_downloads_beside_the_answers_are_left_out(file, tmp_path):
    file(zooniverse([(1, "a", [asked("x")])]), "zoo/classifications.csv")
    file([["subject_id", "subject_set_id", "locations"], [1, 2, "{}"]], "zoo/subjects.csv")
    file(appen([("1", "a", "x")]), "appen/f1.csv")
    file([["_unit_id", "q", "q:confidence"], [1, "x", 1]], "appen/a1.csv")
    assert read(tmp_path / "zoo").votes == read(tmp_path / "appen").votes == [("1", "a", "x")]


def test_doccano_metadata_is_no_worker(file):
    def export(name, annotator):
        records = [{"id": n, "text": str(n), "annotator": annotator, "label": ["x"], "Comments": []} for n in (1, 2)]
        return file(records, f"{name}.jsonl")

    assert {worker for _, worker, _ in read(export("ann", "model"), export("bob", "model")).votes} == {"ann", "bob"}
    assert {worker for _, worker, _ in read(export("one", "ann"), export("two", "bob")).votes} == {"ann", "bob"}


def test_doccano_cannot_say_that_none_applies(file):
    rows = [["id", "text", "label", "Comments"], [1, "x", "Java#C#", ""], [2, "y", "C#", ""], [3, "z", "", ""]]
    result = read(file(rows))
    assert labels(result) == ['["C#", "Java"]', '["C#"]']
    assert any("never saw" in warning for warning in result.warnings)
