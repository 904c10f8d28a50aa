"""Ratings, numbers, tags, text and pairs, where an export says so; and Label Studio's Repeater."""

import json

import pytest

from tests.pipelines.labels.formats.exports import LAYOUTS, TICKS, batch, prodigy, studio, zooniverse
from tests.pipelines.labels.formats.samples import choice
from tests.pipelines.labels.formats.typed import box, handed_on, pair, span

STUDIO = ["json", "min", "csv"]


def flattened(values):
    """As Label Studio's converter does: a single choice or text stands for itself."""
    short = [next(iter(one.values())) if one.keys() in ({"choices"}, {"text"}) else None for one in values]
    return short[0][0] if short[0] and len(short[0]) == 1 else values


def in_layout(layout, rows):
    """rows: task, worker, the task's data, and the values of each control."""
    if layout == "json":
        results = [[{"from_name": q, "value": one} for q, values in row[3].items() for one in values] for row in rows]
        return [studio([(*row[:2], own)], row[2])[0] for row, own in zip(rows, results, strict=True)]
    records = [
        {**data, "id": task, **{q: flattened(x) for q, x in values.items()}, "annotator": worker, "annotation_id": n}
        for n, (task, worker, data, values) in enumerate(rows)
    ]
    if layout == "min":
        return records
    header = sorted(set().union(*records))
    cells = [[record.get(name, "") for name in header] for record in records]
    return [header, *([cell if isinstance(cell, str) else json.dumps(cell) for cell in row] for row in cells)]


@pytest.mark.parametrize("layout", STUDIO)
@pytest.mark.parametrize(("kind", "value"), [("rating", 4), ("number", 2.5)])
def test_label_studio_ratings_and_numbers(file, layout, kind, value):
    got = handed_on(file(in_layout(layout, [(1, worker, {"text": "x"}, {"q": [{kind: value}]}) for worker in "ab"])))
    assert (got.kinds, got.answers) == ({"q": kind}, {"q": [("1", worker, str(value)) for worker in "ab"]})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_several_ticks_are_tags(file, layout):
    got = handed_on(file(LAYOUTS[layout](TICKS)))
    (question,) = (question for question, kind in got.kinds.items() if kind == "tags")
    assert got.answers[question] == [(task, worker, sorted(ticks)) for task, worker, ticks in TICKS]


def test_choices_that_are_numbers_stay_classes(file):
    assert handed_on(file(studio([(1, "a", [choice("q", "0.5")])]))).kinds == {"q": "class"}


TYPED = [("1", "a", "Select one"), ("1", "b", "cat, dog"), ("2", "a", "dog, cat"), ("2", "b", "cat")]


@pytest.mark.parametrize(
    "content",
    [
        in_layout("json", [(t, w, {"audio": t}, {"q": [{"text": [x]}]}) for t, w, x in TYPED]),
        [prodigy(t, t, w, _view_id="text_input", user_input=x) for t, w, x in TYPED],
        [prodigy(t, t, w, _view_id="text_input", field_id="transcript", transcript=x) for t, w, x in TYPED],
        zooniverse([(t, w, [{"task": "T0", "value": x, "task_label": "Type it"}]) for t, w, x in TYPED]),
    ],
)
def test_text_is_taken_as_typed(file, content):
    got = handed_on(file(content))
    assert (list(got.kinds.values()), list(got.answers.values())) == (["text"], [TYPED])


@pytest.mark.parametrize(
    ("fields", "read", "warned"),
    [
        (["tone", "comment"], ["tone"], False),
        (["tone", "transcript"], ["tone"], True),
        (["transcript", "comment"], ["transcript"], False),
        (["comment"], ["comment"], False),
        (["tone", "calories", "time_spent"], ["tone", "calories"], False),
    ],
)
def test_free_text_beside_other_questions_is_read_on_request(file, fields, read, warned):
    def answer(name, n):
        return {"tone": "calm", "calories": n, "time_spent": n}.get(name, f"words number {n}")

    rows = [(n, "a", *(answer(name, n) for name in fields)) for n in range(12)]
    got = handed_on(file(batch([f"Answer.{name}" for name in fields], rows)))
    assert (list(got.answers), got.on_request) == (read, set(fields) - set(read))
    assert ("free text" in got.warnings) == warned


def test_a_comment_does_not_stand_in_for_masks(file):
    values = {"q": [{"rle": [1], "brushlabels": ["a"]}], "why": [{"text": ["hard"]}]}
    got = handed_on(file(in_layout("json", [(1, "a", {"image": "a.jpg"}, values)])))
    assert (got.answers, list(got.unread)) == ({}, ["q"])


def comparisons(layout, *tasks):
    data = [{"answer1": f"{n}a", "answer2": f"{n}b", "model_a": a, "model_b": b} for n, (a, b, _) in enumerate(tasks)]
    return in_layout(layout, [(n, "w", data[n], {"q": [{"selected": one[2]}]}) for n, one in enumerate(tasks)])


@pytest.mark.parametrize("layout", STUDIO)
def test_label_studio_pairwise_ranks_items_that_recur(file, layout):
    got = handed_on(file(comparisons(layout, ("x", "y", "left"), ("z", "x", "right"))))
    assert got.answers["q"] == [("0", "w", pair("x", "y", "x")), ("1", "w", pair("z", "x", "x"))]
    assert "'model_a'" in got.warnings
    got = handed_on(file(comparisons(layout, ("x", "y", "left"), ("u", "v", "right"))))
    assert (got.kinds, got.answers["q"]) == ({"q": "class"}, [("0", "w", "left"), ("1", "w", "right")])


def test_the_user_chooses_between_pairs_and_classes(file):
    export = file(comparisons("json", ("x", "y", "left"), ("z", "x", "right")))
    assert handed_on(export, answers="class").answers["q"] == [("0", "w", "left"), ("1", "w", "right")]
    header = ["ASSIGNMENT:task_id", "ASSIGNMENT:worker_id", "INPUT:url_left", "INPUT:url_right", "OUTPUT:q", "OUTPUT:r"]
    outputs = {"accept": {"text": "one"}, "reject": {"text": "two"}, "mapping": {"x": "accept", "y": "reject"}}
    for content in ([header, [1, "w", "x", "y", "RIGHT", "blurry"]], [prodigy(1, 1, "w", "reject", **outputs)]):
        assert not handed_on(file(content)).kinds
        got = handed_on(file(content), answers="pairs")
        assert [got.answers[question] for question in got.kinds] == [[("1", "w", pair("x", "y", "y"))]]


def test_text_that_is_asked_for_is_neither_split_nor_set_aside(file):
    rows = [(n, "a", "calm", f"cat|dog|{n}") for n in range(12)]
    got = handed_on(file(batch(["Answer.tone", "Answer.transcript"], rows)), answers="text")
    assert got.answers["transcript"][0] == ("0", "a", "cat|dog|0")


def repeated(layout):
    talks = {1: ["Hi Ann", "Bye", "Oh"], 2: ["So"]}
    tones = {(1, "a"): "xyx", (1, "b"): "xxx", (2, "a"): "y"}
    rows = []
    for (task, worker), given in tones.items():
        values = {f"tone_{n}": [{"choices": [tone]}] for n, tone in enumerate(given)} | {"all": [{"choices": [worker]}]}
        if worker == "b":
            values["names_0"] = [{"start": 3, "end": 6, "text": "Ann", "labels": ["PER"]}]
        rows.append((task, worker, {"turns": [{"text": text} for text in talks[task]], "tags": ["x"]}, values))
    return in_layout(layout, rows)


@pytest.mark.parametrize("layout", STUDIO)
def test_a_repeater_is_one_question_with_a_task_for_each_item(file, layout):
    got = handed_on(file(repeated(layout)))
    assert got.answers["tone"] == [
        *(("1:0", "a", "x"), ("1:0", "b", "x"), ("1:1", "a", "y"), ("1:1", "b", "x")),
        *(("1:2", "a", "x"), ("1:2", "b", "x"), ("2:0", "a", "y")),
    ]
    assert got.texts["tone"] == {"1:0": "Hi Ann", "1:1": "Bye", "1:2": "Oh", "2:0": "So"}
    assert got.answers["all"] == [("1", "a", "a"), ("1", "b", "b"), ("2", "a", "a")]
    assert [row for row in got.answers["names"] if row[2]] == [("1:0", "b", [span(3, 6)])]
    assert len(got.answers["names"]) == 7


def test_one_control_of_a_repeater_can_be_named(file):
    assert handed_on(file(repeated("json")), question="tone_1").answers["tone_1"] == [("1", "a", "y"), ("1", "b", "x")]


@pytest.mark.parametrize("names", [["q1", "q2"], ["q0", "q3"]])
def test_numbered_questions_beside_a_list_are_no_repeater(file, names):
    results = [choice(name, "x") for name in names]
    assert list(handed_on(file(studio([(1, "a", results)], {"turns": ["a", "b", "c"]}))).answers) == names


def test_boxes_on_each_of_several_images(file):
    mark = {"from_name": "q", "item_index": 1, "value": {"x": 1, "y": 2, "width": 3, "height": 4}}
    got = handed_on(file(studio([(7, "a", [mark])], {"images": ["a.jpg", "b.jpg"]})))
    assert got.answers["q"] == [("7:0", "a", []), ("7:1", "a", [box(1, 2, 4, 6, "")])]
