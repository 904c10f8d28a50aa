"""The models in the results: their scores, and the tasks that only they labelled."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crowd.classes.fit import best_class
from crowd.classes.quality.assessment import Assessment
from labelvet_base.arrays import Floats
from pipelines.common.wording import count_of, percent, shorten
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.values import typed_classes
from pipelines.pages.page import HtmlTable

NO_VOTE = "no-vote"  # a flag


def summarise_models(assessment: Assessment) -> list[dict[str, Any]]:
    if assessment.evidence is None:
        return []
    weighed = assessment.weighed
    return [
        {
            "name": source.name,
            "kind": source.kind,
            "votes": weight > 0 and not assessment.evidence.score_only,
            "weight": weight,
            **score._asdict(),
            "replaces": score.replaces and score.replaces._asdict(),
            "replacement_curve": [point._asdict() for point in score.replacement_curve],
        }
        for source, score, weight in zip(assessment.evidence.sources, weighed.scores, weighed.weights, strict=True)
    ]


def model_sentence(model: Mapping[str, Any]) -> str:
    if model["votes"]:
        role = "counts beside the votes"
    else:
        role = "was only scored" if model["weight"] else "does not count, since no gain from it shows"
    accuracy = f"about {percent(model['accuracy'])} of {count_of(model['tasks'], 'task')}"
    if model["accuracy_low"] is not None:
        accuracy += f" ({percent(model['accuracy_low'])} to {percent(model['accuracy_high'])})"
    sentence = f"The model {shorten(model['name'], 60)!r} is right on {accuracy}, and {role}. {_replaces(model)}"
    if model["accuracy_low"] is None:
        return f"{sentence} These figures assume that the workers are the better side: only expert labels could tell."
    if not model["expert_labels"] and model["verdict"] != "stop":
        return f"{sentence} These figures side with the crowd: expert labels on random tasks would correct them."
    return sentence


def _replaces(model: Mapping[str, Any]) -> str:
    point = model["replaces"]
    if point is None:
        whole = model["replacement_curve"][-1]
        return f"It is nowhere shown to be as good as a vote. In the place of one on all tasks, {_loss(whole)}."
    tasks = "all tasks" if point["share"] == 1 else f"the {percent(point['share'])} of the tasks that it is surest of"
    return f"It could replace a vote on {tasks}: once it is recalibrated, {_loss(point)}."


def _loss(point: Mapping[str, Any]) -> str:
    """In points of accuracy."""
    words = f"it is {percent(point['model_accuracy'])} right and a vote {percent(point['vote_accuracy'])}"
    if point["loss_high"] is None:
        return words
    worst = round(100 * point["loss_high"])
    return f"{words}, and at worst it {'loses' if worst > 0 else 'gains'} {count_of(abs(worst), 'point')}"


def model_table(models: list[dict[str, Any]], verdict_styles: Mapping[str, str]) -> HtmlTable:
    headings = {"name": "Model", "verdict": "Verdict", "tasks": "Tasks", "accuracy": "Accuracy"}
    headings |= {"accuracy_low": "At least", "accuracy_high": "At most", "expert_accuracy": "On expert tasks"}
    headings |= {"share": "Could replace", "weight": "Weight"}
    rows = [model | {"share": model["replaces"]["share"] if model["replaces"] else 0.0} for model in models]
    frame = pd.DataFrame(rows, columns=list(headings)).rename(columns=headings)
    formats = dict.fromkeys(("Accuracy", "At least", "At most", "On expert tasks", "Could replace"), ".0%")
    return HtmlTable.of(frame, formats | {"Weight": ".2f"}, styles={"Verdict": verdict_styles})


def replacement_table(models: list[dict[str, Any]]) -> HtmlTable:
    shares = {"share": "Surest tasks", "confidence": "Confidence from"}
    shares |= {"model_accuracy": "Model right", "vote_accuracy": "Vote right"}
    losses = {"loss": "Loss", "loss_low": "At least", "loss_high": "At most"}
    headings = {"name": "Model"} | shares | losses
    points = [{"name": model["name"], **point} for model in models for point in model["replacement_curve"]]
    frame = pd.DataFrame(points, columns=list(headings)).rename(columns=headings)
    formats = dict.fromkeys(shares.values(), ".0%") | dict.fromkeys(losses.values(), "+z.0%")
    return HtmlTable.of(frame, formats, limit=len(frame))


def unvoted_index(crowd: Crowd, ids: pa.Array) -> pd.Index:
    """Integers if the crowd's own IDs are numbers."""
    is_numeric = pd.api.types.is_numeric_dtype(np.asarray(crowd.tasks[:1]))
    return (typed_classes(ids.to_pylist()) if is_numeric else pd.Index(ids.to_pandas())).rename("task")


def unvoted_frame(crowd: Crowd, ids: pa.Array, probabilities: Floats, flags: list[str]) -> pd.DataFrame:
    """As `labels_frame`."""
    label = crowd.classes.array.take(best_class(probabilities)[0])
    columns = {"label": label, "confidence": probabilities.max(axis=1), "votes": 0, "flag": flags}
    return pd.DataFrame(columns, index=unvoted_index(crowd, ids))


def unvoted_rows(classes: pa.Array, ids: pa.Array, probabilities: Floats, flags: list[str]) -> pa.Table:
    """Of the file of labels."""
    label = classes.take(best_class(probabilities)[0])
    columns = {"task": ids, "label": label, "confidence": probabilities.max(axis=1)}
    return pa.table(columns | {"votes": pa.repeat(0, len(ids)), "flag": flags})
