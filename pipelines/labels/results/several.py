"""The results of several questions: a folder for each, and one verdict for each worker over all of them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from crowd.classes.quality.workers import UNSURE
from crowd.core.ids import natural_order
from crowd.quality.verdicts import Skills, pool
from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.common.wording import number
from pipelines.labels.load.values import as_text
from pipelines.labels.load.work_times import merge_work_times
from pipelines.labels.results import reasons
from pipelines.labels.results.classes import ClassOutputs
from pipelines.labels.results.dataset import TaskRows, joined
from pipelines.labels.results.history import FALLING
from pipelines.labels.results.outputs import Outputs
from pipelines.labels.results.repost import Candidates
from pipelines.labels.results.sentences import question_sentence, whom_to_trust
from pipelines.labels.results.summary import verdict_counts
from pipelines.labels.results.workers import skills_frame, with_standing
from pipelines.tables.cells import listing
from pipelines.tables.write import plain

if TYPE_CHECKING:
    from pipelines.labels.results.answers.outputs import AnswerOutputs

OneQuestion: TypeAlias = "ClassOutputs | AnswerOutputs"

FOLDER_CHARACTERS = 60
QUESTIONS_LISTED = 15  # as columns of the page's table
_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)  # Windows has no folders of these names
_OF_EACH = ("input", "agreement", "estimated_accuracy", "flags", "workers", "review")


def folder_names(questions: Iterable[str]) -> dict[str, str]:
    """A question's name, as far as every file system takes it. Names that would clash get a number."""
    folders = {}
    taken = Counter[str]()
    for question in sorted(questions):
        name = re.sub(r"[^\w-]+", "_", question)[:FOLDER_CHARACTERS].strip("_-") or "question"
        taken[name.casefold()] += 2 if _DEVICES.fullmatch(name) else 1
        folders[question] = name if taken[name.casefold()] == 1 else f"{name}.{taken[name.casefold()]}"
    return folders


class SeveralOutputs(Outputs):
    def __init__(self, questions: Mapping[str, OneQuestion], files: list[str]) -> None:
        self._files = files
        self._questions = questions
        self._folders = folder_names(questions)
        for name, outputs in questions.items():
            outputs.question = name
            self.is_from_frame = outputs.is_from_frame

    @cached_property
    def labels(self) -> pd.DataFrame:
        raise self._for_one_question("labels")

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        raise self._for_one_question("probabilities")

    @cached_property
    def review(self) -> pd.DataFrame:
        raise self._for_one_question("review")

    @property
    def batches(self) -> pd.DataFrame:
        return pd.concat({name: outputs.batches for name, outputs in self._questions.items()}, names=["question"])

    @property
    def dataset(self) -> TaskRows:
        return joined({name: outputs.dataset for name, outputs in self._questions.items()})

    @property
    def candidates(self) -> list[Candidates]:
        return [own for outputs in self._questions.values() for own in outputs.candidates]

    def _for_one_question(self, table: str) -> InputError:
        return InputError(
            f"this result has the questions {listing(self._questions)}. Take one, as in "
            f"result.questions[{min(self._questions)!r}].{table}, or give {option('question')} to `aggregate`."
        )

    @cached_property
    def workers(self) -> pd.DataFrame:
        frames = {name: outputs.workers.reindex(self._all_workers) for name, outputs in self._questions.items()}
        labels = sum(frame["labels"].fillna(0).to_numpy(np.int64) for frame in frames.values())
        verdicts = {f"verdict_{name}": frame["verdict"] for name, frame in frames.items()}
        frame = pd.concat(
            [skills_frame(self._skills, np.asarray(labels), self._all_workers), pd.DataFrame(verdicts)], axis=1
        )
        work_times = merge_work_times(outputs.worker_table.work_times for outputs in self._questions.values())
        own = pool([self._for_all_workers(outputs, outputs.worker_table.skills) for outputs in self._judging])
        if trends := [own["trend"] == FALLING for own in frames.values() if "trend" in own]:
            frame["trend"] = np.where(np.any(trends, axis=0), FALLING, "")
        return with_standing(frame, own._replace(verdict=self._skills.verdict), self._facts(), work_times)

    def _facts(self) -> reasons.Facts:
        by_question = {}
        for name, outputs in self._questions.items():
            facts = outputs.worker_table.facts.to_pandas().set_axis(outputs.workers.index).reindex(self._all_workers)
            by_question[name] = self._for_all_workers(outputs, outputs.skills), facts.tolist()
        quoted = reasons.question_facts(self._skills.verdict, by_question)
        return reasons.joined(reasons.skill_facts(self._skills), quoted)

    @cached_property
    def _all_workers(self) -> pd.Index:
        first, *others = (outputs.workers.index for outputs in self._questions.values())
        workers = first.append(others).unique()
        return workers[natural_order(as_text(workers).cast(pa.large_string()))]

    @cached_property
    def _skills(self) -> Skills:
        return pool([self._for_all_workers(outputs, outputs.skills) for outputs in self._judging])

    @cached_property
    def _judging(self) -> list[OneQuestion]:
        """A column on which workers never differ is likelier the task's own than a question, and judges nobody."""
        judging = [outputs for outputs in self._questions.values() if outputs.summary["agreement"]["raw"] != 1]
        return judging or list(self._questions.values())

    def _for_all_workers(self, outputs: OneQuestion, skills: Skills) -> Skills:
        place = outputs.workers.index.get_indexer(self._all_workers)
        absent = (np.nan, np.nan, 0, UNSURE)
        return Skills(*(np.append(values, last)[place] for values, last in zip(skills, absent, strict=True)))

    @cached_property
    def summary(self) -> dict[str, Any]:
        each = {name: outputs.summary for name, outputs in self._questions.items()}
        first = next(iter(each.values()))
        alerts = [f"{name}: {alert}" for name, summary in each.items() for alert in summary["alerts"]]
        counts = {"labels": sum(summary["input"]["labels"] for summary in each.values()), "workers": len(self.workers)}
        summary: dict[str, Any] = {key: first[key] for key in ("format_version", "method", "version", "seed")} | {
            "input": {"format": first["input"]["format"]} | counts,
            "questions": {
                name: {"folder": self._folders[name]} | {key: own[key] for key in _OF_EACH}
                for name, own in each.items()
            },
            "workers": verdict_counts(self._skills.verdict, self._skills.checked),
            "hints": _once_each({name: own["hints"] for name, own in each.items()}),
            "alerts": alerts,
            "warnings": [
                *alerts,
                *_once_each({name: own["warnings"][len(own["alerts"]) :] for name, own in each.items()}),
            ],
        }
        return dict(plain(summary))

    def leave_cluster(self, gather: bool) -> None:
        for outputs in self._questions.values():
            outputs.leave_cluster(gather)
        self.has_tasks = gather

    def write(self, folder: Path) -> None:
        from pipelines.labels.results.answers.report import SKILL_HEADINGS  # Jinja is not needed until now
        from pipelines.labels.results.report import title_of, worker_table
        from pipelines.pages.page import write_page

        for name, outputs in self._questions.items():
            (folder / self._folders[name]).mkdir()
            outputs.write(folder / self._folders[name])
        self.write_tables(folder)
        counts = self.summary["workers"]
        headings = SKILL_HEADINGS | {
            f"verdict_{name}": f"On {name}" for name in list(self._questions)[:QUESTIONS_LISTED]
        }
        write_page(
            folder / "report.html",
            "labels/results/several.html",
            title=title_of(self._files),
            summary=self.summary,
            verdict=[whom_to_trust(self.summary)],
            cards=[
                (number(len(self._questions)), "questions"),
                (number(counts["stop"] + counts["inverted"]), "workers to stop, or inverted"),
            ],
            sentences={name: question_sentence(own) for name, own in self.summary["questions"].items()},
            workers=worker_table(self.workers, headings, ",.2f", self.out_format),
            warnings=self.summary["warnings"][len(self.summary["alerts"]) :],
        )


def _once_each(messages: Mapping[str, list[str]]) -> list[str]:
    """With its question in front, unless all questions have it."""
    shared = set.intersection(*map(set, messages.values()))
    return list(
        dict.fromkeys(one if one in shared else f"{name}: {one}" for name, own in messages.items() for one in own)
    )
