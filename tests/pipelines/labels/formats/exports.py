"""Each platform's export, built from rows of answers."""

import json

from tests.pipelines.labels.formats.samples import choice, mturk

TICKS = [
    ("1", "a", ["dog", "cat"]),
    ("1", "b", ["cat", "dog"]),
    ("2", "a", ["cat"]),
    ("2", "b", []),
    ("3", "a", []),
    ("3", "b", []),
]


def labels(result):
    return [label for _, _, label in result.votes]


def batch(fields, rows):
    return mturk(fields, [[task, worker, "Approved", *cells] for task, worker, *cells in rows])


def toloka(rows):
    return [["INPUT:text", "OUTPUT:q", "ASSIGNMENT:worker_id"], *([task, cell, worker] for task, worker, cell in rows)]


def appen(rows):
    return [["_unit_id", "_worker_id", "q", "q_gold"], *([*row, ""] for row in rows)]


def appen_json(rows):
    judgments = [(task, {"worker_id": worker, "data": {"q": x} if x else {}}) for task, worker, x in rows]
    return [{"id": task, "state": "finalized", "data": {}, "results": {"judgments": [one]}} for task, one in judgments]


def studio(rows, data=None):
    """rows: task, worker, results, and any other fields of the annotation."""
    return [
        {
            "id": task,
            "data": data or {"text": f"text {task}"},
            "annotations": [{"completed_by": worker, "result": results, **dict(*more)}],
        }
        for task, worker, results, *more in rows
    ]


def studio_csv(columns, rows):
    header = ["annotation_id", "lead_time", "id", "annotator", *columns]
    return [header, *([number, 1, *row] for number, row in enumerate(rows))]


def zooniverse(rows):
    """rows: subject, volunteer, annotations, and optionally the workflow's version."""
    header = ["classification_id", "subject_ids", "user_name", "annotations", "workflow_version"]
    return [header, *([n, row[0], row[1], json.dumps(row[2]), (*row, "1.1")[3]] for n, row in enumerate(rows))]


def asked(value, task="T0", wording="Which?"):
    return {"task": task, "task_label": wording, "value": value}


def prodigy(source, task, worker, answer="accept", **fields):
    return {"_input_hash": source, "_task_hash": task, "_annotator_id": worker, "answer": answer, **fields}


def written(rows, write):
    return [(task, worker, write(ticks)) for task, worker, ticks in rows]


def boxes(ticks):
    return {option: option in ticks for option in ("cat", "dog", "fox")}


def studio_cell(ticks):
    return json.dumps({"choices": ticks}) if len(ticks) > 1 else "".join(ticks)


LAYOUTS = {
    "mturk bars": lambda rows: batch(["Answer.q"], written(rows, "|".join)),
    "mturk classifier": lambda rows: batch(["Answer.q.labels"], written(rows, json.dumps)),
    "mturk one-hot": lambda rows: batch(
        [f"Answer.q.{option}" for option in boxes([])], [(t, w, *boxes(x).values()) for t, w, x in rows]
    ),
    "mturk form": lambda rows: batch(["Answer.taskAnswers"], written(rows, lambda x: json.dumps([{"q": boxes(x)}]))),
    "toloka commas": lambda rows: toloka(written(rows, ",".join)),
    "toloka list": lambda rows: toloka(written(rows, json.dumps)),
    "toloka object": lambda rows: toloka(
        written(rows, lambda x: json.dumps(dict.fromkeys(x, True), separators=("\\,", ":")))
    ),
    "appen lines": lambda rows: appen(written(rows, "\n".join)),
    "appen bars": lambda rows: appen(written(rows, "|".join)),
    "appen brackets": lambda rows: appen(written(rows, lambda x: " ".join(f"[{one}]" for one in x))),
    "appen json": appen_json,
    "label studio": lambda rows: studio(written(rows, lambda x: [choice("q", *x)] if x else [])),
    "label studio csv": lambda rows: studio_csv(["q"], written(rows, studio_cell)),
    "zooniverse checkboxes": lambda rows: zooniverse(written(rows, lambda x: [asked(x)])),
    "zooniverse survey": lambda rows: zooniverse(
        written(rows, lambda x: [{"task": "T0", "value": [{"choice": one} for one in x]}])
    ),
    "prodigy": lambda rows: [prodigy(t, t, w, options=[], accept=x) for t, w, x in rows],
}
