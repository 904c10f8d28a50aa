"""The same spans and boxes, as each platform exports them."""

import csv
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.labels.formats.shared.offsets import in_code_points
from pipelines.labels.formats.shared.regions import Span
from tests.pipelines.labels.formats.exports import (
    appen,
    appen_json,
    asked,
    batch,
    prodigy,
    studio,
    studio_csv,
    toloka,
    zooniverse,
)
from tests.pipelines.labels.formats.samples import as_csv, choice, save
from tests.pipelines.labels.formats.typed import box, handed_on, span

TEXT = "  😀😀 Ann met Bob"
ANN, BOB = span(5, 8), span(13, 16)
SPANS = [("1", "a", [ANN, BOB]), ("1", "b", [BOB]), ("1", "c", [])]
CAT, DOG = box(20, 10, 60, 40), box(100, 50, 150, 100, "dog")  # in an image of 200 by 100
BOXES = [("1", "a", [CAT, DOG]), ("1", "b", [DOG]), ("1", "c", [])]
SIZE = {"original_width": 200, "original_height": 100}


def spelled(rows, spell, whole=list):
    return [(task, worker, whole([spell(one) for one in regions])) for task, worker, regions in rows]


def units(text, place):
    return len(text[:place].encode("utf-16-le")) // 2


def in_utf16(one):
    return span(units(TEXT, one["start"]), units(TEXT, one["end"]))


def sized(one, names=("x", "y", "width", "height")):
    return dict(zip(names, (one["x0"], one["y0"], one["x1"] - one["x0"], one["y1"] - one["y0"]), strict=True))


def studio_span(one, count=dict):
    return {"start": count(one)["start"], "end": count(one)["end"], "text": TEXT[one["start"] : one["end"]]} | {
        "labels": [one["label"]]
    }


def studio_box(one):
    percent = sized(one | {"x0": one["x0"] / 2, "x1": one["x1"] / 2})
    return percent | {"rotation": 0, "rectanglelabels": [one["label"]]}


def results(values, **more):
    return [{"id": f"r{n}", "from_name": "q", "value": value, **more} for n, value in enumerate(values)]


def json_min(rows, **inputs):
    return [
        {**inputs, "id": task, **({"q": marks} if marks else {}), "annotator": worker, "annotation_id": n}
        for n, (task, worker, marks) in enumerate(rows)
    ]


def as_cell(marks):
    return json.dumps(marks) if marks else ""


def as_toloka_writes(marks):
    return ",".join(json.dumps(mark, separators=("\\,", ":")) for mark in marks)


def amazon_span(one):
    return {"startOffset": one["start"], "endOffset": one["end"], "label": one["label"]}


def amazon_box(one):
    return sized(one, ("left", "top", "width", "height")) | {"label": one["label"]}


def appen_box(one):
    return {"id": "x", "type": "box", "class": one["label"], "coordinates": sized(one, "xywh")}


def corners(one):
    return [[one["x0"], one["y0"]], [one["x0"], one["y1"]], [one["x1"], one["y1"]], [one["x1"], one["y0"]]]


def manual(rows, view, **fields):
    return [prodigy(t, t, w, _view_id=view, **fields, **({"spans": marks} if marks else {})) for t, w, marks in rows]


def quoted_batch(fields, rows):
    return as_csv(batch(fields, rows), quoting=csv.QUOTE_ALL)


def with_text(rows):
    return [(task, worker, "A much longer instruction to the workers", TEXT, cell) for task, worker, cell in rows]


SPAN_LAYOUTS = {
    "label studio": studio(
        spelled(SPANS, studio_span, results), {"prompt": "Mark names like Ann and Bob", "body": TEXT}
    ),
    "label studio in UTF-16": studio(spelled(SPANS, lambda one: studio_span(one, in_utf16), results), {"text": TEXT}),
    "label studio min": json_min(spelled(SPANS, studio_span), text=TEXT),
    "label studio csv": studio_csv(["prompt", "body", "q"], with_text(spelled(SPANS, studio_span, as_cell))),
    "prodigy": manual(spelled(SPANS, lambda one: one | {"token_start": 1}), "ner_manual", text=TEXT, tokens=[]),
    "prodigy blocks": manual(SPANS, "blocks", text=TEXT, tokens=[]),
    "mturk": quoted_batch(
        ["Input.prompt", "Input.body", "Answer.q.entities"],
        with_text(spelled(SPANS, lambda one: amazon_span(in_utf16(one)), json.dumps)),
    ),
    "mturk form in code points": quoted_batch(
        ["Input.prompt", "Input.body", "Answer.taskAnswers"],
        with_text(spelled(SPANS, amazon_span, lambda marks: json.dumps([{"q": {"entities": marks}}]))),
    ),
    "toloka": [
        ["ASSIGNMENT:task_id", "ASSIGNMENT:worker_id", "INPUT:prompt", "INPUT:body", "OUTPUT:q"],
        *with_text(
            spelled(
                SPANS, lambda one: {"offset": in_utf16(one)["start"], "length": 3, "label": "PER"}, as_toloka_writes
            )
        ),
    ],
    "zooniverse": [
        ["classification_id", "subject_ids", "user_name", "annotations", "subject_data"],
        *(
            [1, task, worker, json.dumps([{"task": "T0", "value": marks}]), json.dumps({task: {"ocr": TEXT}})]
            for task, worker, marks in spelled(
                SPANS, lambda one: studio_span(one) | {"end": one["end"] - 1, "labelInformation": {"label": "PER"}}
            )
        ),
    ],
    "json lines": [{"task": t, "worker": w, "text": TEXT, "label": marks} for t, w, marks in SPANS],
    "json lines of triples": [
        {"task": t, "worker": w, "text": TEXT, "spans": marks}
        for t, w, marks in spelled(SPANS, lambda one: list(one.values()))
    ],
    "saved by pandas": [["task", "worker", "label", "text"], *([*row, TEXT] for row in spelled(SPANS, dict, repr))],
}
BOX_LAYOUTS = {
    "label studio": studio(spelled(BOXES, studio_box, lambda values: results(values, **SIZE))),
    "label studio min": json_min(spelled(BOXES, lambda one: studio_box(one) | SIZE), image="a.jpg"),
    "label studio csv": studio_csv(["q"], spelled(BOXES, lambda one: studio_box(one) | SIZE, as_cell)),
    "prodigy": manual(
        spelled(BOXES, lambda one: sized(one) | {"type": "rect", "points": corners(one), "label": one["label"]}),
        "image_manual",
        image="a.jpg",
    ),
    "prodigy corners": manual(
        spelled(BOXES, lambda one: {"points": corners(one), "label": one["label"]}), "image_manual", image="a.jpg"
    ),
    "mturk": batch(
        ["Answer.q.boundingBoxes", "Answer.q.inputImageProperties.width"],
        [(*row, 200) for row in spelled(BOXES, amazon_box, json.dumps)],
    ),
    "toloka": toloka(spelled(BOXES, lambda one: amazon_box(one) | {"shape": "rectangle"}, as_toloka_writes)),
    "toloka's older editor": toloka(
        spelled(
            BOXES,
            lambda one: {
                "type": "rectangle",
                "annotation": one["label"],
                "data": {"p1": {"x": one["x1"], "y": one["y1"]}, "p2": {"x": one["x0"], "y": one["y0"]}},
            },
            json.dumps,
        )
    ),
    "appen": appen(spelled(BOXES, appen_box, json.dumps)),
    "appen json": appen_json(spelled(BOXES, appen_box, lambda marks: {"ableToAnnotate": True, "annotation": marks})),
    "zooniverse": zooniverse(
        spelled(
            BOXES, lambda one: sized(one) | {"tool": 0, "frame": 0, "tool_label": one["label"]}, lambda x: [asked(x)]
        )
    ),
    "json lines": [{"task": t, "worker": w, "label": marks} for t, w, marks in BOXES],
}


@pytest.mark.parametrize("layout", SPAN_LAYOUTS)
def test_spans_are_code_points_of_the_untrimmed_text(file, layout):
    got = handed_on(file(SPAN_LAYOUTS[layout]))
    (question,) = got.answers
    assert (got.kinds[question], got.answers[question], got.texts[question]) == ("spans", SPANS, {"1": TEXT})
    assert not got.warnings


@pytest.mark.parametrize("layout", BOX_LAYOUTS)
def test_boxes_are_corners_in_pixels(file, layout):
    got = handed_on(file(BOX_LAYOUTS[layout]))
    (question,) = got.answers
    assert (got.kinds[question], got.answers[question], got.warnings) == ("boxes", BOXES, "")


@pytest.mark.parametrize(
    ("field", "rows", "spell", "line"),
    [
        ("entities", SPANS, amazon_span, {"source": TEXT}),
        ("boundingBoxes", BOXES, amazon_box, {"source-ref": "s3://a"}),
    ],
)
def test_sagemaker(tmp_path, field, rows, spell, line):
    answers = [{"workerId": w, "answerContent": {"q": {field: marks}}} for _, w, marks in spelled(rows, spell)]
    save(tmp_path / "worker-response/iteration-1/0/a.json", [{"answers": answers}])
    save(tmp_path / "output.manifest", [line | {"job-metadata": {}}])
    got = handed_on(tmp_path)
    assert got.answers == {"q": [("0", *row[1:]) for row in rows]}
    assert got.texts["q"] == {"0": next(iter(line.values()))}


def members(file, examples):
    return [file([{"id": n, **one} for n, one in enumerate(own)], f"{name}.jsonl") for name, own in examples.items()]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"text": TEXT, "label": [[7, 10, "1"]]}, span(5, 8, "1")),
        ({"text": TEXT, "entities": [{"start_offset": 7, "end_offset": 10, "label": "PER"}], "relations": []}, ANN),
        ({"filename": "a.jpg", "bbox": [sized(CAT) | {"label": "cat"}]}, CAT),
    ],
)
def test_doccano(file, fields, expected):
    assert handed_on(*members(file, {"ann": [fields]})).answers == {"": [("0", "ann", [expected])]}


def test_doccano_counts_an_empty_example_only_for_members_who_got_through(file):
    marked, empty = ({"text": "Ann", "label": label} for label in ([[0, 3, "PER"]], []))
    examples = {"ann": [marked] * 3 + [empty], "bob": [marked] * 4, "cy": [marked] + [empty] * 3}
    got = handed_on(*members(file, examples))
    assert [row for row in got.answers[""] if not row[2]] == [("3", "ann", [])]
    assert "'ann', 'bob'." in got.warnings


def test_doccano_intents_and_slots(file):
    examples = [{"text": "Ann", "cats": ["hi"], "entities": marks} for marks in ([[0, 3, "PER"]], [])]
    got = handed_on(*members(file, {"ann": examples}))
    assert got.answers["entities"] == [("0", "ann", [span(0, 3)]), ("1", "ann", [])]
    assert got.answers["cats"] == [("0", "ann", "hi"), ("1", "ann", "hi")]


@given(st.lists(st.sampled_from(["a", "bc", "😀", "𠮷", "é", "\r\n"]), min_size=1, max_size=12), st.data())
def test_a_quote_finds_its_place_in_any_count(words, data):
    words = [f"{word}{place}" for place, word in enumerate(words)]
    chosen = data.draw(st.integers(0, len(words) - 1))
    text = " ".join(words)
    end = len(" ".join(words[: chosen + 1]))
    start = end - len(words[chosen].strip())
    for count in (len, lambda before: units(before, None), lambda before: len(before.replace("\r\n", "\n"))):
        given_span = Span(count(text[:start]), count(text[:end]), [], text[start:end])
        (found,), as_quoted = in_code_points([given_span], text, utf16=False)
        assert (text[found.start : found.end].strip(), as_quoted) == (text[start:end], True)


def test_without_spaces_or_quotes_the_platform_s_own_count_stands():
    spans = [Span(2, 4, [])]
    assert in_code_points(spans, "😀北京很大", utf16=True)[0] == [Span(1, 3, [])]
    assert in_code_points(spans, "😀北京很大", utf16=False)[0] == spans


def test_a_span_beside_its_quote_is_moved_with_a_warning(file):
    got = handed_on(file(studio([(1, "a", results([studio_span(BOB) | {"start": 9, "end": 12}]))], {"text": TEXT})))
    assert got.answers["q"] == [("1", "a", [BOB])]
    assert "quote other words" in got.warnings


def test_offsets_that_mostly_split_words_get_a_warning(file):
    rows = spelled(SPANS, lambda one: amazon_span(one | {"end": one["end"] - 1}), json.dumps)
    assert (
        "within a word" in handed_on(file(quoted_batch(["Input.a", "Input.b", "Answer.q"], with_text(rows)))).warnings
    )


def test_a_link_is_not_the_text_of_spans(file):
    got = handed_on(file(studio(spelled(SPANS, studio_span, results), {"url": "https://example.org/Ann/Bob.txt"})))
    assert (got.answers["q"], got.texts["q"]) == (SPANS, {"1": None})


def test_spans_of_two_texts(file):
    other = {"from_name": "r", "value": {"start": 0, "end": 2, "text": "Cy", "labels": ["PER"]}}
    marks = [*results([studio_span(ANN)]), other, choice("tone", "calm")]
    got = handed_on(file(studio([(1, "a", marks)], {"premise": TEXT, "hypothesis": "Cy left"})))
    assert (got.texts["q"], got.texts["r"]) == ({"1": TEXT}, {"1": "Cy left"})
    assert got.answers["tone"] == [("1", "a", "calm")]


def test_prodigy_spans_beside_a_choice_count_if_they_differ(file):
    def export(rows):
        return file(manual(rows, "blocks", text=TEXT, tokens=[], options=[], accept=["x"]))

    assert handed_on(export(SPANS)).answers["spans"] == SPANS
    assert list(handed_on(export([("1", worker, [ANN]) for worker in "ab"])).answers) == ["accept"]


def test_prodigy_spans_that_were_hashed_again_are_one_task(file):
    records = [prodigy(1, n, w, text=TEXT, spans=marks) for n, (_, w, marks) in enumerate(SPANS)]
    assert handed_on(file(records)).answers == {"spans": SPANS}


def test_prodigy_leaves_out_a_rejected_example(file):
    records = [prodigy(1, 1, *given, _view_id="ner_manual", text=TEXT) for given in (("a", "accept"), ("b", "reject"))]
    assert handed_on(file(records)).answers == {"spans": [("1", "a", [])]}


@pytest.mark.parametrize("degrees", [30, 90, 200, -45])
def test_a_rotated_box_is_the_upright_one_around_it(file, degrees):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    exports = {
        (20, 10): studio([(1, "a", results([studio_box(CAT) | {"rotation": degrees}], **SIZE))]),
        (40, 25): zooniverse([(1, "a", [asked([sized(CAT) | {"angle": degrees, "tool": 0, "tool_label": "cat"}])])]),
    }
    for (px, py), export in exports.items():
        xs = [px + (x - px) * cos - (y - py) * sin for x, y in corners(CAT)]
        ys = [py + (x - px) * sin + (y - py) * cos for x, y in corners(CAT)]
        got = handed_on(file(export))
        (((_, _, (found,)),),) = got.answers.values()
        assert found == pytest.approx(box(min(xs), min(ys), max(xs), max(ys)), abs=1e-5)
        assert "rotated" in got.warnings


def test_a_box_without_the_image_s_size_takes_it_from_another_worker(file):
    sizes = {"a": SIZE, "b": {}, "c": dict.fromkeys(SIZE, 1)}
    got = handed_on(file(studio([(1, worker, results([studio_box(CAT)], **size)) for worker, size in sizes.items()])))
    assert got.answers["q"] == [("1", worker, [CAT]) for worker in sizes]


def test_a_rectangle_and_its_labels_are_one_question(file):
    place = sized(CAT)
    marks = [{"id": "r", "from_name": "shape", "value": place}, *results([place | {"labels": ["cat"]}])]
    got = handed_on(file(studio([(1, "a", marks)])))
    assert (got.answers, got.on_request) == ({"q": [("1", "a", [CAT])]}, {"shape"})


def test_a_damaged_box_is_no_answer_and_an_empty_one_no_box(file):
    rows = [(1, worker, [asked([sized(CAT) | more])]) for worker, more in (("a", {"x": None}), ("b", {"width": 0}))]
    got = handed_on(file(zooniverse(rows)))
    assert got.answers["T0"] == [("1", "b", [])]
    assert "no valid position" in got.warnings


def test_appen_unable_to_annotate_is_no_answer(file):
    rows = [("1", w, json.dumps({"ableToAnnotate": able, "annotation": []})) for w, able in (("a", True), ("b", False))]
    assert handed_on(file(appen(rows))).answers == {"q": [("1", "a", [])]}


def one_result(value):
    return studio([(1, "a", results([value]))])


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (one_result({"points": [[0, 0], [0, 1], [1, 1], [1, 0]], "polygonlabels": ["a"]}), "polygons"),
        (one_result({"x": 1, "y": 1, "width": 0.3, "keypointlabels": ["a"]}), "keypoints"),
        (one_result({"format": "rle", "rle": [1], "brushlabels": ["a"]}), "masks"),
        (one_result({"start": 1, "end": 2, "channel": 0, "labels": ["a"]}), "recording"),
        (one_result({"start": "/p[1]", "end": "/p[1]", "startOffset": 0, "endOffset": 3, "labels": ["a"]}), "HTML"),
        (one_result(studio_box(CAT) | {"rotation": 10}), "rotated"),
        (studio_csv(["images", "q"], [(1, 1, '["a.jpg", "b.jpg"]', json.dumps([studio_box(CAT)]))]), "several images"),
        (manual([(1, "a", [{"points": [[0, 0], [1, 2], [3, 1]]}])], "image_manual", image="a.jpg"), "polygons"),
        ([prodigy(1, 1, "a", _view_id="audio_manual", audio_spans=[{"start": 0.5}])], "recording"),
        ([prodigy(1, 1, "a", _view_id="blocks")], "only submits"),
        (toloka([("1", "a", json.dumps([amazon_box(CAT), {"shape": "point", "left": 0, "top": 0}]))]), "keypoints"),
        (appen([("1", "a", json.dumps([appen_box(CAT) | {"angle": 20}]))]), "rotated"),
        (appen([("1", "a", json.dumps({"imageRotation": 90, "annotation": [appen_box(CAT)]}))]), "rotated"),
        (appen([("1", "a", json.dumps({"type": "shapes", "valueRef": "jobs/1/a.json"}))]), "links"),
        (batch(["Answer.q.keypoints", "Answer.q.inputImageProperties.width"], [("1", "a", "[]", 9)]), "keypoints"),
        (zooniverse([(1, "a", [asked([{"x1": 0, "y1": 0, "x2": 5, "y2": 5, "tool": 0}])])]), "other structures"),
        (zooniverse([(1, "a", [asked([sized(CAT) | {"frame": 1}])])]), "frames"),
        ([{"id": 1, "filename": "a.jpg", "segmentation": [{"points": [0, 0, 1, 1, 2, 0]}]}], "polygons"),
        ([{"task": 1, "worker": "a", "label": [[0, 0], [1, 2], [3, 1]]}], "polygons"),
    ],
)
def test_other_shapes_are_not_read(file, content, reason):
    got = handed_on(file(content))
    assert not got.answers
    assert [reason in found for found in got.unread.values()] == [True]


def test_one_pasted_box_does_not_make_a_question_of_boxes(file):
    rows = [("1", "a", json.dumps([CAT])), ("1", "b", "cat"), ("1", "c", "dog")]
    assert handed_on(file(appen(rows))).kinds == {}
