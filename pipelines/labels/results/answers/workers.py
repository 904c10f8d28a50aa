"""The table of workers, for answers of any kind but a class."""

from crowd.quality.assessment import AnswerAssessment
from crowd.quality.records import expert_record, never_varies
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.results import reasons
from pipelines.labels.results.workers import WorkerTable, skills_frame, with_standing


def answer_workers(crowd: Crowd, assessment: AnswerAssessment) -> WorkerTable:
    skills, kind = assessment.workers, assessment.kind
    shards = assessment.training_shards.derive(kind.tidy) if kind.tidy else assessment.training_shards
    facts = reasons.joined(
        reasons.sameness_facts(never_varies(shards), skills, crowd.kind),
        reasons.expert_facts(shards.sum(expert_record, kind), kind),
        reasons.skill_facts(skills),
    )
    frame = skills_frame(skills, assessment.answers_by_worker, crowd.workers).assign(**assessment.auto.traits)
    return WorkerTable(with_standing(frame, skills, facts, crowd.work_times), skills, facts, crowd.work_times)
