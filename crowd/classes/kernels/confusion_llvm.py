"""The E-step of `confusion.py` for tasks with few classes and votes, with a task's classes in vector registers.

numba finds neither the vector instructions nor the straight code for each small number of votes, so they are written
here in LLVM. Limits from other files come as arguments, since numba's cache would not notice a change to them.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from labelvet_base.arrays import Floats, Ints
from labelvet_base.compile import intrinsic, kernel

MAX_CLASSES = 16  # each number is compiled apart; with more, waiting for the tables takes most of the time
UNROLLED_CLASSES = 8
UNROLLED_VOTES = 8
INDEX = ir.IntType(64)
DOUBLE = ir.DoubleType()


@kernel
def short_tasks(
    starts: Ints,
    worker: Ints,
    label: Ints,
    table: Floats,
    expert_tasks: Ints,
    counts: Floats,
    class_mass: Floats,
    out: Floats,
    prior: tuple[float, ...],
    max_votes: int,
) -> tuple[float, Ints]:
    """The log-likelihood, and the tasks left to the plain kernel: long and clamped ones. Arrays must be contiguous."""
    arrays = (worker.ctypes, label.ctypes, table.ctypes, counts.ctypes, class_mass.ctypes, out.ctypes)
    left = np.empty(len(starts) - 1, np.int64)
    n_left = expert = 0
    log_likelihood = 0.0
    evidence = 1.0
    for task in range(len(starts) - 1):
        votes = starts[task + 1] - starts[task]
        clamped = expert < len(expert_tasks) and expert_tasks[expert] == task
        if clamped or votes > max_votes:
            left[n_left] = task
            n_left += 1
            expert += clamped
            continue
        evidence *= _one_task(prior, task, starts[task], votes, len(out) > 0, arrays)
        if not 1e-80 < evidence < 1e80:
            log_likelihood += np.log(evidence)
            evidence = 1.0
    return log_likelihood + np.log(evidence), left[:n_left]


@intrinsic
def _one_task(_: Any, prior: Any, task: Any, first: Any, votes: Any, to_out: Any, arrays: Any) -> Any:
    """Add one task's posterior to the sums, and return its evidence."""
    from numba import types  # slow to import, and needed only to compile

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        pointers = [builder.extract_value(args[-1], place) for place in range(len(arrays))]
        return _TaskCode._make([builder, prior.count, *args[:-1], *pointers]).write()

    pointer_types = types.Tuple([types.CPointer(array.dtype) for array in arrays])
    return types.float64(prior, types.int64, types.int64, types.int64, types.boolean, pointer_types), emit


class _TaskCode(NamedTuple):
    """Writes the instructions of `_one_task`. The fields after `classes` are its arguments, as LLVM values."""

    builder: Any
    classes: int
    prior: Any
    task: Any
    first: Any
    votes: Any
    to_out: Any
    worker: Any
    label: Any
    table: Any
    counts: Any
    class_mass: Any
    out: Any

    def write(self) -> Any:
        """A switch on the number of votes: straight code for each small number, and a loop for the rest."""
        builder = self.builder
        looped = builder.append_basic_block()
        done = builder.append_basic_block()
        switch = builder.switch(self.votes, looped)
        with builder.goto_block(done):
            evidence = builder.phi(DOUBLE)
        for votes in range(UNROLLED_VOTES + 1 if self.classes <= UNROLLED_CLASSES else 1):
            block = builder.append_basic_block() if votes else looped
            if votes:
                switch.add_case(votes, block)
            builder.position_at_end(block)
            total = self._bayes_rule([self._cell(INDEX(vote)) for vote in range(votes)])
            evidence.add_incoming(total, builder.block)
            builder.branch(done)
        builder.position_at_end(done)
        return evidence

    def _bayes_rule(self, cells: list[Any]) -> Any:
        builder = self.builder

        def multiply(product: Any, cell: Any) -> Any:
            return builder.fmul(product, builder.load(self._row(self.table, cell), align=8))

        prior = self._vector([builder.extract_value(self.prior, lane) for lane in range(self.classes)])
        joint = self._reduce(multiply, cells, prior)
        total = reduce(builder.fadd, (builder.extract_element(joint, INDEX(lane)) for lane in range(self.classes)))
        posterior = builder.fmul(joint, self._vector([builder.fdiv(DOUBLE(1), total)] * self.classes))
        self._add(posterior, self.class_mass, INDEX(0))
        with builder.if_else(self.to_out) as (to_out, to_counts):
            with to_out:
                self._add(posterior, self.out, self.task)
            with to_counts:
                self._reduce(lambda vector, cell: self._add(vector, self.counts, cell), cells, posterior)
        return total

    def _reduce(self, step: Callable[[Any, Any], Any], cells: list[Any], start: Any) -> Any:
        """`reduce` over these cells. With none, a loop over the task's votes, of which it has at least one."""
        if cells:
            return reduce(step, cells, start)
        builder = self.builder
        before = builder.block
        body = builder.append_basic_block()
        after = builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        vote = builder.phi(INDEX)
        value = builder.phi(start.type)
        next_value = step(value, self._cell(vote))
        next_vote = builder.add(vote, INDEX(1))
        for variable, first, following in ((vote, INDEX(0), next_vote), (value, start, next_value)):
            variable.add_incoming(first, before)
            variable.add_incoming(following, body)
        builder.cbranch(builder.icmp_signed("<", next_vote, self.votes), body, after)
        builder.position_at_end(after)
        return next_value

    def _cell(self, vote: Any) -> Any:
        """The row of a table for this vote's worker and given class."""
        builder = self.builder
        place = builder.add(self.first, vote)
        worker = builder.zext(builder.load(builder.gep(self.worker, [place])), INDEX)
        label = builder.zext(builder.load(builder.gep(self.label, [place])), INDEX)
        return builder.add(builder.mul(worker, INDEX(self.classes)), label)

    def _row(self, values: Any, row: Any) -> Any:
        first = self.builder.gep(values, [self.builder.mul(row, INDEX(self.classes))])
        return self.builder.bitcast(first, ir.VectorType(DOUBLE, self.classes).as_pointer())

    def _add(self, vector: Any, values: Any, row: Any) -> Any:
        place = self._row(values, row)
        self.builder.store(self.builder.fadd(self.builder.load(place, align=8), vector), place, align=8)
        return vector

    def _vector(self, items: list[Any]) -> Any:
        vector = ir.Constant(ir.VectorType(DOUBLE, self.classes), ir.Undefined)
        for lane, item in enumerate(items):
            vector = self.builder.insert_element(vector, item, ir.IntType(32)(lane))
        return vector
