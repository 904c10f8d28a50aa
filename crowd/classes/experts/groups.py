"""Groups of tasks that may be the wrong way round together, with nothing in the votes to show it.

Workers who share tasks, directly or through others, form a team. Nothing compares one team with another. Nor does
anything compare one file with another, since a batch's buttons are swapped for all of its workers. So a group is one
team's tasks in one file.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowd.core.shard import Shard
from crowd.core.shards import PerShard, Shards
from crowd.core.task_index import WORKER_CODE, starts_of
from labelvet_base.arrays import Ints, Mask
from labelvet_base.compile import kernel

FEWEST_TASKS = 10  # smaller groups are not tested
SEVERAL_FILES = -1


@dataclass(frozen=True)
class Groups:
    """Arrays are by group. The tasks of all smaller groups have the code `len(tasks)`."""

    of_task: PerShard[Ints]
    by_shard: Ints  # shard × group: the number of tasks
    team: Ints
    file: Ints  # a team that saw no expert task is one group, perhaps of SEVERAL_FILES
    team_of_worker: Ints

    @cached_property
    def tasks(self) -> Ints:
        return np.asarray(self.by_shard.sum(axis=0))

    def of_experts(self, shards: Shards) -> Ints:
        """The group of each task in `shards.expert_tasks`."""
        return np.concatenate(shards.map(_of_experts, self.of_task))


def find_groups(shards: Shards, files: PerShard[Ints] | None) -> Groups | None:
    """None if there are not two, or no expert label could tell one from another. `files` is by task."""
    if not shards.size.gold or shards.size.classes < 2:
        return None
    team = _find_teams(shards)
    reached = np.zeros(len(team), bool)
    reached[team[shards.expert_tasks.worker]] = True
    found = shards.map(_count_keys, files, team, reached)
    keys, place = np.unique(np.concatenate([shard_keys for shard_keys, _ in found]), return_inverse=True)
    keys = keys[np.bincount(place, np.concatenate([counts for _, counts in found])) >= FEWEST_TASKS]
    if len(keys) < 2:
        return None
    of_task = shards.keep(_code_groups, files, team, reached, keys)
    by_shard, lowest, highest = zip(*shards.map(_describe_groups, of_task, files, len(keys)), strict=True)
    first_file = np.min(lowest, axis=0)
    file = np.where(first_file == np.max(highest, axis=0), first_file, SEVERAL_FILES)
    return Groups(of_task, np.array(by_shard), keys % len(team), file, team)


def _find_teams(shards: Shards) -> Ints:
    """By worker, the lowest code in their team. Those who never share a task count as one team."""
    workers = np.arange(shards.size.workers, dtype=WORKER_CODE)
    pairs = starts_of(np.full(len(workers), 2))
    team = workers.copy()
    for in_shard in shards.stream(_teams_in_shard):
        _join(team, pairs, np.column_stack([workers, in_shard]).ravel())
    alone = np.bincount(team, minlength=len(team))[team] == 1
    team[alone] = alone.argmax()
    return team.astype(np.int64)


def _teams_in_shard(shard: Shard) -> Ints:
    team = np.arange(shard.n_workers, dtype=WORKER_CODE)
    _join(team, shard.starts, shard.worker)
    return team


@kernel
def _join(team: Ints, starts: Ints, members: Ints) -> None:
    """Union-find: put each run of members in one team."""
    for run in range(len(starts) - 1):
        first = members[starts[run]]
        for place in range(np.uint64(starts[run]), np.uint64(starts[run + 1])):
            if team[np.uint32(members[place])] != team[np.uint32(first)]:
                one = _root(team, first)
                other = _root(team, members[place])
                team[max(one, other)] = min(one, other)
    for worker in range(len(team)):
        team[worker] = team[team[worker]]


@kernel
def _root(team: Ints, worker: int) -> int:
    """The worker then points straight at the root."""
    root = worker
    while team[root] != root:
        team[root] = team[team[root]]
        root = team[root]
    team[worker] = root
    return root


def _keys(shard: Shard, file: Ints | None, team: Ints, reached: Mask) -> Ints:
    task_team = team[shard.worker[shard.starts[:-1]]]
    task_file = np.where(reached[task_team], 0 if file is None else file, 0).astype(np.int64)
    return np.asarray(task_file * len(team) + task_team)


def _count_keys(shard: Shard, file: Ints | None, team: Ints, reached: Mask) -> tuple[Ints, Ints]:
    return np.unique(_keys(shard, file, team, reached), return_counts=True)


def _code_groups(shard: Shard, file: Ints | None, team: Ints, reached: Mask, keys: Ints) -> Ints:
    own = _keys(shard, file, team, reached)
    return np.where(np.isin(own, keys), np.searchsorted(keys, own), len(keys)).astype(np.int32)


def _describe_groups(_: Shard, group: Ints, file: Ints | None, count: int) -> tuple[Ints, Ints, Ints]:
    """By group: its tasks, and the lowest and highest code of their files."""
    lowest = np.full(count + 1, np.iinfo(np.int32).max)
    highest = np.zeros(count + 1, np.int64)
    np.minimum.at(lowest, group, 0 if file is None else file)
    np.maximum.at(highest, group, 0 if file is None else file)
    return np.bincount(group, minlength=count + 1)[:count], lowest[:count], highest[:count]


def _of_experts(shard: Shard, group: Ints) -> Ints:
    return group[np.unique(shard.gold_task)]
