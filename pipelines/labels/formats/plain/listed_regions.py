"""Plain tables in which one cell lists all of a worker's spans or boxes."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.labels.read.answers import Answers
from pipelines.labels.read.context import ReadContext
from pipelines.tables.formula_escaping import may_hold

_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_OWN_FIELD = rf'(?:"(?:start|end|[xy][01])":\s*(?:{_NUMBER}|"{_NUMBER}")|"label":\s*"[^"\\]*")'
_OWN_REGION = rf"\{{{_OWN_FIELD}(?:,\s*{_OWN_FIELD})+\}}"
_OWN_SPELLING = rf"^(?:|\[\]|{_OWN_REGION}|\[{_OWN_REGION}(?:,\s*{_OWN_REGION})*\])$"


def with_regions_read(chunk: Answers, context: ReadContext) -> Answers:
    """Cells in any platform's spelling are rewritten. Offsets count from the start of the text, spaces and all."""
    for name, cells in chunk.answers.items():
        if name in chunk.kinds or not may_hold(cells, b"[{"):
            continue
        if not pc.match_substring(cells, "[").true_count + pc.starts_with(cells, "{").true_count:
            continue
        untrimmed = replace(chunk, text=_untrimmed_text(chunk), inputs={})
        if kind := _kind_in_own_spelling(cells):
            cells = _as_lists_of_numbers(cells)
        else:
            from pipelines.labels.formats.shared.region_questions import RegionQuestion

            question = RegionQuestion(name)
            question.add(untrimmed, name)
            if not question.has_regions:
                continue
            if question.unread:
                answers = {other: given for other, given in chunk.answers.items() if other != name}
                chunk = replace(chunk, answers=answers, unread=chunk.unread | {name: question.unread})
                continue
            kind, cells = question.kind, question.read(untrimmed, cells, context)
        text = untrimmed.text if kind == "spans" else chunk.text
        chunk = replace(chunk, answers=chunk.answers | {name: cells}, kinds=chunk.kinds | {name: kind}, text=text)
    return chunk


def _kind_in_own_spelling(cells: pa.Array) -> str:
    """Such cells need not be parsed here, which would double the time to read them."""
    if pc.match_substring_regex(cells, _OWN_SPELLING).false_count:
        return ""
    kinds = (("spans", '"start":'), ("boxes", '"x0":'))
    return next((kind for kind, field in kinds if pc.match_substring(cells, field).true_count), "")


def _as_lists_of_numbers(cells: pa.Array) -> pa.Array:
    """From JSON Lines, numbers arrive as text, and a list of one as its item."""
    cells = pc.replace_substring_regex(cells, rf'"(start|end|[xy][01])":\s*"({_NUMBER})"', r'"\1": \2')
    return pc.if_else(pc.starts_with(cells, "{"), pc.binary_join_element_wise("[", cells, "]", ""), cells)


def _untrimmed_text(chunk: Answers) -> pa.Array | None:
    table = chunk.source
    for place, column in enumerate(table.columns if chunk.text is not None else ()):
        if table.cells(place).equals(chunk.text):
            return column
    return chunk.text
