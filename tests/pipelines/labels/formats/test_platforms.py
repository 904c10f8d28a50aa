"""Layouts and marks that each platform can export."""

import json
import zipfile

import pytest

from labelvet_base.errors import InputError
from tests.pipelines.labels.formats.samples import RECORDS, TABLES, VOTES, as_lines, choice, mturk, read, save


def test_mturk_leaves_out_rejected_work_and_remarks(file):
    rows = [["h1", "w1", "Approved", "a cat", "cat", "nice"], ["h1", "w2", "Rejected", "a cat", "dog", "too long"]]
    table = mturk(["Input.text", "Answer.kind", "Answer.comments"], rows)
    table.append(["h1", "w3", "Submitted", "a cat", "dog", "", "", "", "careless"])
    result = read(file(table))
    assert result.rows == [{"task": "h1", "worker": "w1", "label": "cat", "time": 1556669853, "text": "a cat"}]
    assert (result.question, result.skipped) == ("kind", {"rejected": 2})


def test_mturk_checkboxes_show_themselves_in_any_batch(file):
    fields = ["Answer.has.cat", "Answer.has.dog"]
    first = file(mturk(fields, [["h1", "w1", "Approved", "TRUE", "FALSE"]]), "1.csv")
    second = file(mturk(fields, [["h2", "w1", "Approved", "true", "true"]]), "2.csv")
    assert read(first).votes == [("h1", "w1", "cat")]
    assert read(first, second).votes == [("h1", "w1", '["cat"]'), ("h2", "w1", '["cat", "dog"]')]
    assert read(first, second, question="Answer.has.dog").votes == [("h1", "w1", "false"), ("h2", "w1", "true")]


def test_mturk_items_named_alike(file):
    rows = [["h1", "w1", "Approved", "u1", "u9", "cat", "dog"], ["h2", "w1", "Approved", "u2", "u9", "dog", "cat"]]
    result = read(file(mturk(["Input.a", "Input.b", "Answer.a", "Answer.b"], rows)), gold_answers=["b=dog"])
    assert result.votes == [("u1", "w1", "cat"), ("u2", "w1", "dog"), ("u9", "w1", "cat"), ("u9", "w1", "dog")]
    assert result.gold == [("u9", "dog")]


def test_mturk_items_by_pattern(file):
    fields = ["Input.url1", "Input.url2", "Answer.kind1", "Answer.kind2"]
    path = file(mturk(fields, [["h1", "w1", "Approved", "u1", "u2", "cat", "dog"]]))
    assert read(path, question="kind*", task_column="Input.url*").votes == [("u1", "w1", "cat"), ("u2", "w1", "dog")]
    assert read(path, question="kind*").votes == [("h1:kind1", "w1", "cat"), ("h1:kind2", "w1", "dog")]


def test_mturk_inputs_that_word_the_questions_are_no_items(file):
    rows = [[hit, "w1", "Approved", "Funny?", "Rude?", "yes", "no"] for hit in ("h1", "h2")]
    path = file(mturk(["Input.q1", "Input.q2", "Answer.q1", "Answer.q2"], rows))
    assert read(path, question="q2").votes == [("h1", "w1", "no"), ("h2", "w1", "no")]


def test_mturk_several_choices(file):
    result = read(file(mturk(["Answer.kind.labels"], [["h1", "w1", "Approved", '["dog","cat"]']])))
    assert result.votes == [("h1", "w1", '["cat", "dog"]')]


@pytest.mark.parametrize("fields", [["Answer.cat.on", "Answer.dog.on"], ["Answer.cat.cat", "Answer.dog.dog"]])
def test_mturk_radio_buttons_with_a_name_each(file, fields):
    rows = [["h1", "w1", "Approved", "true", "false"], ["h1", "w2", "Approved", "FALSE", "TRUE"]]
    path = file(mturk(fields, rows))
    assert read(path).votes == [("h1", "w1", "cat"), ("h1", "w2", "dog")]
    assert read(path, question=fields[1]).votes == [("h1", "w1", "false"), ("h1", "w2", "true")]
    for checkboxes in ("true", "false"):
        with pytest.raises(InputError, match="2 questions"):
            read(file(mturk(fields, [*rows, ["h2", "w1", "Approved", checkboxes, checkboxes]])))


def test_toloka_verdicts_to_upload(file):
    header = ["INPUT:a", "OUTPUT:ok", "ASSIGNMENT:worker_id", "ASSIGNMENT:status", "ACCEPT:verdict"]
    rows = [["x", "no", "w1", "SUBMITTED", "+"], ["x", "no", "w2", "SUBMITTED", "-"], ["x", "no", "w3", "REJECTED", ""]]
    result = read(file([header, *rows]))
    assert (result.votes, result.skipped) == ([("x", "w1", "no")], {"rejected": 2})


def test_appen_json_report(file):
    def unit(name, state, gold):
        given = {"created_at": "1970-01-01T00:01:00+00:00", "data": {"ok": "yes", "_clicks": ["a"]}, "rejected": None}
        judgments = [given | {"worker_id": 1, "tainted": False}, given | {"worker_id": 2, "tainted": True}]
        results = {"judgments": judgments, "ok": {"agg": "no", "confidence": 1}}
        return {"id": name, "state": state, "data": {"post": "Hi", "ok_gold": gold}, "results": results}

    golds = [("golden", ["no"]), ("golden", "yes"), ("golden", ["yes", "no"]), ("golden", "yes\nno"), ("new", "yes")]
    result = read(file([unit(number, *gold) for number, gold in enumerate(golds)]))
    assert result.rows == [{"task": f"{n}", "worker": "1", "label": "yes", "time": 60, "text": "Hi"} for n in range(5)]
    assert (result.question, result.gold, result.skipped) == ("ok", [("0", "no"), ("1", "yes")], {"tainted": 5})


def test_toloka_without_task_ids(file):
    header = ["INPUT:a", "INPUT:b", "OUTPUT:same", "GOLDEN:same", "ASSIGNMENT:worker_id", "ASSIGNMENT:status"]
    rows = [["x", "y", "no", "yes", "w1", "SUBMITTED"], ["x", "y", "no", "yes", "w2", "REJECTED"]]
    result = read(file([header, *rows, ["x", "z", "", "", "w3", "EXPIRED"]]))
    assert (result.votes, result.gold) == ([("x | y", "w1", "no")], [("x | y", "yes")])
    assert result.skipped == {"rejected": 1, "expired": 1}


def test_appen_test_questions(file):
    header = ["_unit_id", "_golden", "_tainted", "_worker_id", "ok", "ok_gold", "ok_gold_reason", "topic"]
    rows = [
        ["u1", "true", "false", "w1", "yes", "yes", "because", "news"],
        ["u1", "true", "TRUE", "w2", "no", "yes", "because", "news"],
        ["u2", "true", "false", "w1", "no", "yes\nno", "", "news"],
        ["u3", "false", "false", "w1", "no", "yes", "", "news"],
    ]
    result = read(file([header, *rows]))
    assert (len(result.votes), result.gold, result.skipped) == (3, [("u1", "yes")], {"tainted": 1})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([["_unit_id", "_unit_state", "ok", "ok:confidence"], ["1", "finalized", "yes", "1"]], "full report"),
        ([["INPUT:text", "OUTPUT:ok", "CONFIDENCE:ok"], ["x", "yes", "99%"]], "aggregated"),
        ([{"source-ref": "s3://a.jpg", "job": 1, "job-metadata": {}}], "worker-response"),
    ],
)
def test_aggregated_reports_are_told_apart(file, content, message):
    with pytest.raises(InputError, match=message):
        read(file(content))


def test_label_studio_marks(file):
    box = {"from_name": "box", "type": "rectanglelabels", "value": {"x": 1, "rectanglelabels": ["cat"]}}
    annotations = [
        {"completed_by": {"id": 1, "email": "a@example.org"}, "result": [choice("kind", "cat"), box]},
        {"completed_by": 2, "result": [], "was_cancelled": True},
        {"completed_by": 3, "result": [choice("kind", "dog")], "ground_truth": True},
        {"completed_by": 4, "result": []},
    ]
    guess = [{"result": [choice("kind", "fox")]}]
    task = {"id": 1, "data": {"image": "a.jpg"}, "annotations": annotations, "predictions": guess, "drafts": guess}
    result = read(file(json.dumps([task, {"id": 2, "data": {}, "annotations": []}])), question="kind")
    assert (result.votes, result.gold) == ([("1", "a@example.org", "cat")], [("1", "dog")])
    assert result.skipped == {"cancelled": 1, "blank label": 1, "expert's answer (taken as gold)": 1}


@pytest.mark.parametrize(
    ("value", "label"),
    [
        ({"rating": 4}, "4"),
        ({"choices": ["b", "a"]}, '["a", "b"]'),
        ({"taxonomy": [["bird", "owl"]]}, "bird > owl"),
        ({"choices": [["bird", "owl"]]}, "bird > owl"),
    ],
)
def test_label_studio_controls_read_alike_in_every_layout(file, value, label):
    annotation = {"completed_by": 5, "result": [{"from_name": "q", "value": value}]}
    row = {"text": "x", "id": 1, "q": value if "choices" in value else [value], "annotator": 5, "annotation_id": 9}
    layouts = [[{"id": 1, "data": {"text": "x"}, "annotations": [annotation]}], [row]]
    layouts.append([list(row), list((row | {"q": json.dumps(row["q"])}).values())])
    assert [read(file(layout)).votes for layout in layouts] == [[("1", "5", label)]] * 3


def label_studio_csv(annotator, *tasks):
    header = ["annotation_id", "annotator", "choice", "id", "image"]
    return [header, *([number, annotator, label, number, image] for number, image, label in tasks)]


def test_label_studio_installations_number_their_tasks_alike(file):
    ann = label_studio_csv(1, (1, "/data/upload/1/0a1b2c3d-a.jpg", "cat"), (2, "/data/upload/1/1a1b2c3d-b.jpg", "dog"))
    bob = label_studio_csv(1, (1, "/data/upload/4/ffffffff-b.jpg", "fox"))
    assert read(file(ann, "ann.csv"), file(bob, "bob.csv")).votes == [
        ("a.jpg", "ann", "cat"),
        ("b.jpg", "ann", "dog"),
        ("b.jpg", "bob", "fox"),
    ]


def test_label_studio_batches_of_one_project(file):
    may, june = label_studio_csv(7, (1, "a.jpg", "cat")), label_studio_csv(7, (2, "b.jpg", "dog"))
    assert read(file(may, "may.csv"), file(june, "june.csv")).votes == [("1", "7", "cat"), ("2", "7", "dog")]


def test_label_studio_batches_with_a_file_for_each_user(file):
    batches = [(user, first) for user in (1, 2) for first in (1, 3)]
    tasks = {first: [(n, f"{n}.jpg", "cat") for n in (first, first + 1)] for first in (1, 3)}
    paths = [file(label_studio_csv(user, *tasks[first]), f"{user}-{first}.csv") for user, first in batches]
    assert read(*paths).votes == [(task, user, "cat") for task in "1234" for user in "12"]


def test_label_studio_storage_with_a_file_for_each_annotation(file, tmp_path):
    records = RECORDS["labelstudio-storage"]
    for number, record in enumerate([*records, records[0]]):
        file([record], f"bucket/{number}")
    assert read(tmp_path / "bucket").votes == sorted([*VOTES, VOTES[0]])


def test_prodigy_files_with_one_and_the_same_session(file):
    def export(session, name):
        return file([{"_input_hash": n, "answer": "accept", "_session_id": session} for n in (1, 2)], f"{name}.jsonl")

    same = export("x-default", "ann"), export("x-default", "bob")
    assert {worker for _, worker, _ in read(*same).votes} == {"ann", "bob"}
    assert {worker for _, worker, _ in read(*same, export("x-cy", "cy")).votes} == {"x-default", "x-cy"}


def test_prodigy_saved_as_a_table_does_not_pass_for_accepts(file):
    with pytest.raises(InputError, match="db-out"):
        read(file([["id", "_input_hash", "accept", "answer", "_annotator_id"], [1, 5, "['cat']", "accept", "a"]]))


def test_prodigy_binary_questions(file):
    answers = [("SPAM", "accept", "a"), ("SPAM", "reject", "b"), ("SPAM", "ignore", "c"), ("RUDE", "accept", "a")]
    path = file([{"_input_hash": -5, "label": q, "answer": x, "_session_id": w} for q, x, w in answers])
    result = read(path, question="SPAM")
    assert (result.votes, result.skipped) == ([("-5", "a", "accept"), ("-5", "b", "reject")], {"ignored": 1})
    with pytest.raises(InputError, match="2 questions"):
        read(path)


def test_prodigy_without_sessions_takes_the_file_names(file):
    record = {"_input_hash": 1, "meta": {"id": "x"}, "options": [], "accept": [2], "answer": "accept"}
    paths = file([record], "ann.jsonl"), file([record], "bob.jsonl")
    assert read(*paths, task_column="id").votes == [("x", "ann", "2"), ("x", "bob", "2")]


def test_zooniverse_workflows_and_task_types(file):
    combo = [{"task": "T1", "value": ["b", "a"]}, {"task": "T2", "value": [{"select_label": "Age", "label": "old"}]}]
    drawing = {"task": "T3", "value": [{"x": 1, "tool": 0}]}
    header = ["classification_id", "user_name", "workflow_id", "annotations", "subject_ids"]
    rows = [
        [1, "ann", 10, [{"task": "T0", "value": combo}, drawing], 5],
        [2, "bob", 11, [{"task": "T1", "value": "z"}], 5],
    ]
    path = file([header, *([*row[:3], json.dumps(row[3]), row[4]] for row in rows)])
    with pytest.raises(InputError, match="3 questions"):
        read(path)
    results = [read(path, question=question) for question in ("10/T1", "10/T2", "11/T1")]
    assert [result.votes for result in results] == [
        [("5", "ann", '["a", "b"]')],
        [("5", "ann", "old")],
        [("5", "bob", "z")],
    ]
    assert not any(result.skipped for result in results)


def sagemaker_job(folder, *sources):
    save(
        folder / "manifests/output/output.manifest",
        [{"source-ref": f"s3://b/{one}", "j-metadata": {}} for one in sources],
    )
    save(folder / "manifests/intermediate/1/output.manifest", [{"source-ref": "other"}])
    save(folder / "annotations/consolidated-annotation/consolidation-request/iteration-1/a.json", "[]")
    for number in range(len(sources)):
        answer = {"workerId": "w", "answerContent": {"crowd-classifier": {"label": f"c{number}"}}}
        save(folder / f"annotations/worker-response/iteration-{number + 1}/{number}/t.json", [{"answers": [answer]}])
    return folder


def test_sagemaker_job_folders(tmp_path):
    job = sagemaker_job(tmp_path / "one", "a.jpg", "b.jpg")
    assert (
        read(job).votes == read(job / "manifests/output/output.manifest").votes == [("0", "w", "c0"), ("1", "w", "c1")]
    )
    assert read(job, task_column="source-name").votes == [("a", "w", "c0"), ("b", "w", "c1")]
    sagemaker_job(tmp_path / "two", "c.jpg")
    assert [task for task, _, _ in read(tmp_path).votes] == ["s3://b/a.jpg", "s3://b/b.jpg", "s3://b/c.jpg"]


def doccano_examples(first, label):
    return [{"id": first + n, "text": text, "label": [label]} for n, text in enumerate("xy")]


@pytest.mark.parametrize("names", [("ann", "bob"), ("ann/admin", "bob/admin")])
@pytest.mark.parametrize(("second_id", "tasks"), [(1, "12"), (2, "xy"), (50, "xy")])
def test_doccano_with_a_project_or_installation_for_each_rater(file, names, second_id, tasks):
    ann, bob = names
    paths = file(doccano_examples(1, "a"), f"{ann}.jsonl"), file(doccano_examples(second_id, "b"), f"{bob}.jsonl")
    assert read(*paths).votes == [(task, *vote) for task in tasks for vote in ((ann, "a"), (bob, "b"))]


def test_doccano_members_are_the_same_in_every_export(file):
    paths = [file(doccano_examples(1, "a"), f"{week}/{name}.jsonl") for week in "12" for name in ("ann", "bob")]
    assert {worker for _, worker, _ in read(*paths).votes} == {"ann", "bob"}


@pytest.mark.parametrize("nothing", ["", "\n", "[]", "id,text,label\n"])
def test_an_empty_file_among_others_gets_a_warning(file, nothing):
    idle, other = file(nothing, "admin.jsonl"), file(nothing, "bob.jsonl")
    result = read(idle, file(doccano_examples(1, "a"), "ann.jsonl"))
    assert (len(result.votes), result.warnings) == (2, [f"{idle} has no rows, and is left out"])
    with pytest.raises(InputError, match=r"empty|no rows"):
        read(idle, other)


def test_doccano_zip_and_folder(tmp_path):
    members = {"ann.jsonl": [["pos"], ["neg"]], "bob.jsonl": [["neg"], []]}
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for name, labels in members.items():
            records = [{"id": n, "text": "x", "label": label, "Comments": []} for n, label in enumerate(labels)]
            archive.writestr(name, as_lines(records))
            rows = [[n, "x", "#".join(label), ""] for n, label in enumerate(labels)]
            save(tmp_path / "csv" / name.replace("jsonl", "csv"), [["id", "text", "label", "Comments"], *rows])
    for result in (read(tmp_path / "export.zip"), read(tmp_path / "csv")):
        assert result.votes == [("0", "ann", "pos"), ("0", "bob", "neg"), ("1", "ann", "neg")]
        assert (result.format, result.skipped) == ("doccano", {"blank label": 1})


def test_doccano_shared_annotations_have_no_votes(file):
    with pytest.raises(InputError, match="who gave"):
        read(file([{"id": 1, "text": "x", "label": ["pos"]}], "all.jsonl"))


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.slow
def test_several_batches(file, name):
    header, *rows = TABLES[name]
    cut = 2 * len(rows) // 3
    assert read(file([header, *rows[:cut]], "1.csv"), file([header, *rows[cut:]], "2.csv")).votes == sorted(VOTES)


@pytest.mark.parametrize("name", TABLES)
def test_an_unknown_question_is_refused(file, name):
    with pytest.raises(InputError, match=r"no question 'nothing'|no worker column"):
        read(file(TABLES[name]), question="nothing")


def test_format_overrides_the_content(file):
    path = file(TABLES["appen"])
    assert read(path, format="long", label_column="ok").format == "long"
    with pytest.raises(InputError, match=r"no format 'excel'.*mturk"):
        read(path, format="excel")


def test_mturk_braces_are_an_empty_field(file):
    rows = [["h1", "w1", "Approved", "cat", "{}"], ["h1", "w2", "Approved", "{}", "{}"]]
    result = read(file(mturk(["Answer.kind", "Answer.comment"], [*rows, ["h1", "w3", "Approved", "dog", "nice"]])))
    assert result.votes == [("h1", "w1", "cat"), ("h1", "w3", "dog")]
    assert result.skipped == {"blank label": 1}


@pytest.mark.parametrize(("field", "flags"), [("annotator", {}), ("who", {"worker_column": "who"})])
def test_nested_annotations_may_name_their_worker_otherwise(file, field, flags):
    record = {"id": 1, "text": "x", "annotations": [{field: "a", "label": "cat"}, {field: "b", "label": "dog"}]}
    assert read(file([record], "all.jsonl"), **flags).votes == [("1", "a", "cat"), ("1", "b", "dog")]
