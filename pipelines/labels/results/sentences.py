"""The summary in words, for the terminal, the report and a notebook."""

from collections.abc import Mapping
from typing import Any

from pipelines.common.wording import count_of, number, percent, shorten
from pipelines.labels.results.models import NO_VOTE

Summary = Mapping[str, Any]

FLAG_WORDS = {
    "tie": ("tie", "ties"),
    "overruled": ("overruled majority", "overruled majorities"),
    "single-vote": ("single vote", "single votes"),
    NO_VOTE: ("task that only the models labelled", "tasks that only the models labelled"),
}
CLASSES_NAMED = 4


def headline(summary: Summary) -> list[str]:
    """Three sentences: how good, whom to trust, what to check."""
    return [_how_good(summary), whom_to_trust(summary), _what_to_check(summary)]


def question_sentence(summary: Summary) -> str:
    """For one of several questions."""
    kind = summary["input"]["answers"]
    tasks = count_of(summary["input"]["tasks"], "task")
    alpha = number(summary["agreement"]["alpha"])
    return f"{'Classes' if kind == 'class' else kind.capitalize()}, {tasks}, alpha {alpha}. {_how_good(summary)}"


def figure(value: float | None) -> str:
    """A similarity, or an error in the answers' own unit, which may be of any size."""
    if value is None or 0.1 <= abs(value) < 10 or not value:
        return number(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 10 else f"{value:.2g}"


def other_warnings(summary: Summary) -> list[str]:
    """The warnings that are not shown at the top as alerts."""
    return list(summary["warnings"][len(summary["alerts"]) :])


def agreement_sentence(summary: Summary) -> str:
    found = summary["agreement"]
    if found["raw"] is None:
        return _sentence(found["reason"])
    alpha = "undefined" if found["alpha"] is None else number(found["alpha"])
    if "items" in summary["input"]:
        return f"Two choices between the same items agree {percent(found['raw'])} of the time (alpha {alpha})."
    if "measure" in found:
        between = f"{found['measure']} between two workers' answers to a task is {figure(found['between_workers'])}"
        return f"The {between}, and {percent(found['raw'])} are the same (alpha {alpha})."
    if found.get("ordinal_alpha") is not None:
        alpha += f", ordinal {number(found['ordinal_alpha'])}"
    ranked = sorted((item for item in found["class_balance"].items() if item[1]), key=lambda item: -item[1])
    balance = ", ".join(f"{percent(share)} {shorten(name, 40)!r}" for name, share in ranked[:CLASSES_NAMED])
    if len(ranked) > CLASSES_NAMED:
        balance += f" and {count_of(len(ranked) - CLASSES_NAMED, 'more class', 'more classes')}"
    return f"Two labels on a task agree {percent(found['raw'])} of the time (alpha {alpha}; labels are {balance})."


def flags_sentence(summary: Summary, out_format: str = "csv") -> str:
    flags = summary["flags"]
    counts = [count_of(flags[flag], *words) for flag, words in FLAG_WORDS.items() if flags.get(flag)]
    return f"Flagged in labels.{out_format}: {', '.join(counts)}." if counts else ""


def _how_good(summary: Summary) -> str:
    estimate = summary["estimated_accuracy"]
    if estimate["value"] is None:
        return _sentence(estimate["reason"])
    labels = count_of(estimate["tasks"], "label") + (" that no expert checked" if summary["flags"]["expert"] else "")
    if "items" in summary["input"]:
        labels = f"winners of {count_of(estimate['tasks'], 'pair')}"
    elif "measure" in estimate:
        return _how_near(estimate, f"the {labels}")
    share = percent(estimate["value"])
    share = {">": "over ", "<": "under "}.get(share[0], "about ") + share.lstrip("<>")
    span = f"{percent(estimate['low'])} to {percent(estimate['high'])}"
    if estimate["expert_labels"]:
        basis = count_of(estimate["expert_labels"], "expert label")
        return f"Judging by {basis}, {share} of the {labels} are right (95% interval: {span})."
    return (
        f"By the model's own belief, {share} of the {labels} are right, "
        f"but without a random sample of expert labels it could be anywhere from {span}."
    )


def _how_near(estimate: Summary, labels: str) -> str:
    """For answers that can be partly right."""
    value = f"the {estimate['measure']} of {labels} against the truth is about {figure(estimate['value'])}"
    span = f"{figure(estimate['low'])} to {figure(estimate['high'])}"
    if estimate["expert_labels"]:
        return f"Judging by {count_of(estimate['expert_labels'], 'expert label')}, {value} (95% interval: {span})."
    return (
        f"By the model's own belief, {value}, "
        f"but without a random sample of expert labels it could be anywhere from {span}."
    )


def whom_to_trust(summary: Summary) -> str:
    counts = summary["workers"]
    if counts["reason"]:
        return _sentence(counts["reason"])
    if counts["unsure"] == summary["input"]["workers"]:
        return "No worker can be judged yet: there is too little evidence."
    words = {
        "keep": ("can be kept", "can be kept"),
        "stop": ("should be stopped (little better than guessing)",) * 2,
        "inverted": ("is inverted (consistently wrong)", "are inverted (consistently wrong)"),
        "unsure": ("cannot be judged yet", "cannot be judged yet"),
    }
    *first, last = [count_of(counts[name], *forms) for name, forms in words.items() if counts[name]]
    listed = f"{', '.join(first)} and {last}" if first else last
    return f"Of {count_of(summary['input']['workers'], 'worker')}, {listed}."


def _what_to_check(summary: Summary) -> str:
    review = summary["review"]
    if not review["tasks"]:
        return "No task is left to review."
    tasks = "task" if review["check_first"] == 1 else f"{review['check_first']:,} tasks"
    share = review["expected_share_of_errors"]
    wrong = "the error" if "measure" in summary["agreement"] else "the wrong labels"
    gain = f", where the model expects {percent(share)} of {wrong}" if share else ""
    return f"An expert should check the first {tasks} of the review queue{gain}."


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
