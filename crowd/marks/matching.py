"""Match marks by their intersection over union (IoU): between two answers, and across all answers to a task."""

from typing import NamedTuple

import numpy as np

from crowd.marks.marks import Marks
from labelvet_base.arrays import Floats, Ints
from labelvet_base.compile import kernel
from labelvet_base.errors import InputError

MIN_IOU = 0.2  # marks that overlap less are of different objects
OTHER_LABEL = 0.5  # the factor on a match with another label, so that of two in one place each finds its own
PASSES = 3
MAX_CANDIDATES = 10_000  # in one task. Each mark is compared with each of them.


@kernel
def iou(a: Floats, i: int, b: Floats, j: int) -> float:
    """Of the marks `a[i]` and `b[j]`. It multiplies ratios of lengths, since areas could overflow."""
    axes = a.shape[1] // 2
    a_over_shared = b_over_shared = 1.0
    for low in range(axes):
        high = low + axes
        shared = min(a[i, high], b[j, high]) - max(a[i, low], b[j, low])
        if shared <= 0:
            return 0.0
        a_over_shared *= (a[i, high] - a[i, low]) / shared
        b_over_shared *= (b[j, high] - b[j, low]) / shared
    return 1 / (a_over_shared + b_over_shared - 1)


@kernel
def best_assignment(gain: Floats) -> Ints:
    """Each row's column in the pairing of largest total gain, or −1 where it gains nothing."""
    column_of = np.empty(gain.shape[0], np.int64)
    # Nearly always each row has one best column, and no two have the same.
    for row in range(gain.shape[0]):
        best, column_of[row], is_contested = 0.0, -1, False
        for column in range(gain.shape[1]):
            if gain[row, column] > 0 and gain[row, column] >= best:
                best, column_of[row], is_contested = gain[row, column], column, gain[row, column] == best
        for earlier in range(row if best else 0):
            is_contested |= column_of[earlier] == column_of[row]
        if is_contested:
            return _hungarian(gain)
    return column_of


@kernel
def _hungarian(gain: Floats) -> Ints:
    n_rows = gain.shape[0]
    root = max(gain.shape)  # columns past the last one gain nothing, and this one starts each path
    row_price, column_price = np.zeros(n_rows), np.zeros(root + 1)
    row_of, came_from = np.full(root + 1, -1), np.full(root + 1, -1)
    slack, visited = np.empty(root + 1), np.empty(root + 1, np.bool_)
    for new_row in range(n_rows):
        row_of[root] = new_row
        column = root
        slack[:] = np.inf
        visited[:] = False
        while row_of[column] >= 0:
            visited[column] = True
            row = row_of[column]
            step, nearest = np.inf, -1
            for other in range(root):
                if visited[other]:
                    continue
                cost = -gain[row, other] if other < gain.shape[1] else 0.0
                cost -= row_price[row] + column_price[other]
                if cost < slack[other]:
                    slack[other], came_from[other] = cost, column
                # Among equals a free column ends the search, which keeps marks that overlap nothing cheap.
                if nearest < 0 or slack[other] < step or (slack[other] == step and row_of[other] < 0):
                    step, nearest = slack[other], other
            for other in range(root + 1):
                if visited[other]:
                    row_price[row_of[other]] += step
                    column_price[other] -= step
                else:
                    slack[other] -= step
            column = nearest
        while column != root:
            row_of[column] = row_of[came_from[column]]
            column = came_from[column]
    column_of = np.full(n_rows, -1)
    for column in range(gain.shape[1]):
        if row_of[column] >= 0 and gain[row_of[column], column] > 0:
            column_of[row_of[column]] = column
    return column_of


@kernel
def matched_iou(a: Marks, b: Marks, i: Ints, j: Ints) -> Floats:
    """For each pair of lists, the mean IoU of marks paired within their label. An unpaired mark counts 0."""
    similarity = np.ones(len(i))
    for pair in range(len(i)):
        first_a, first_b = a.starts[i[pair]], b.starts[j[pair]]
        n_a, n_b = a.starts[i[pair] + 1] - first_a, b.starts[j[pair] + 1] - first_b
        if n_a + n_b == 0:
            continue
        gain = np.zeros((n_a, n_b))
        for row in range(n_a):
            for column in range(n_b):
                if a.label[first_a + row] == b.label[first_b + column]:
                    gain[row, column] = iou(a.edges, first_a + row, b.edges, first_b + column)
        total, objects = 0.0, n_a + n_b
        for row, column in enumerate(best_assignment(gain)):
            if column >= 0:
                total += gain[row, column]
                objects -= 1
        similarity[pair] = total / objects
    return similarity


class Groups(NamedTuple):
    """The candidates of one task so far, by place. A place of size 0 is free."""

    size: Ints
    centre: Floats  # the mean edges
    label: Ints  # a running majority (Boyer and Moore)
    lead: Ints  # of that label


def group_marks(task_starts: Ints, marks: Marks) -> Ints:
    """By mark, its candidate object. Codes rise with the task, and an answer has at most one mark in a candidate.

    This is k-means with that constraint. Each answer in turn is taken out and paired with the means of the others'
    marks. A mark left over starts a candidate.
    """
    candidate = np.full(len(marks.label), -1, np.int32)
    if not _group_marks(task_starts, marks, candidate):
        raise InputError(
            f"a task has spans or boxes in more than {MAX_CANDIDATES:,} different places. "
            "Cut its text or image into several tasks."
        )
    return candidate


@kernel
def _group_marks(task_starts: Ints, marks: Marks, candidate: Ints) -> bool:
    """Fill in `candidate`, or stop at a task that has too many."""
    n_before = 0
    for task in range(len(task_starts) - 1):
        first, end = marks.starts[task_starts[task]], marks.starts[task_starts[task + 1]]
        size, label, lead = np.zeros((3, end - first), np.int32)
        groups = Groups(size, np.zeros((end - first, marks.edges.shape[1])), label, lead)
        used = 0
        for _ in range(PASSES):
            for row in range(task_starts[task], task_starts[task + 1]):
                used = _regroup(marks, row, candidate, groups, used)
                if used > MAX_CANDIDATES:
                    return False
        code = n_before + np.cumsum(size[:used] > 0) - 1
        for mark in range(first, end):
            candidate[mark] = code[candidate[mark]]
        n_before += int(np.count_nonzero(size[:used]))
    return True


@kernel
def _regroup(marks: Marks, row: int, candidate: Ints, groups: Groups, used: int) -> int:
    """Move one answer's marks to the places that suit them. Returns how many places are in use."""
    first, end = marks.starts[row], marks.starts[row + 1]
    for mark in range(first, end):
        if candidate[mark] >= 0:
            _move_mean(groups, candidate[mark], marks.edges, mark, -1)
    gain = np.zeros((end - first, used))
    for mark in range(first, end):
        for place in range(used):
            overlap = iou(marks.edges, mark, groups.centre, place) if groups.size[place] else 0.0
            if overlap > 0:
                # Rounded, so that ties fall the same way in any unit.
                excess = max(np.rint((overlap - MIN_IOU) * 2**20), 0.0)
                gain[mark - first, place] = excess * (1.0 if marks.label[mark] == groups.label[place] else OTHER_LABEL)
    free = 0
    for mark, place in enumerate(best_assignment(gain), first):
        if place < 0:
            while groups.size[free]:
                free += 1
            place, used = free, max(used, free + 1)
            groups.lead[place] = 0
        candidate[mark] = place
        _move_mean(groups, place, marks.edges, mark, 1)
        if groups.lead[place] == 0:
            groups.label[place] = marks.label[mark]
        groups.lead[place] += 1 if marks.label[mark] == groups.label[place] else -1
    return used


@kernel
def _move_mean(groups: Groups, place: int, edges: Floats, mark: int, step: int) -> None:
    """Add a mark to a running mean, or with a step of −1 take it out."""
    groups.size[place] += step
    for edge in range(edges.shape[1]):
        if groups.size[place] == 0:
            groups.centre[place, edge] = 0.0
        else:
            groups.centre[place, edge] += step * (edges[mark, edge] - groups.centre[place, edge]) / groups.size[place]
