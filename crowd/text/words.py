"""Texts cut into words, which are compared without case or punctuation and put together again as typed."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd.core.payloads import TEXT, list_starts
from crowd.core.sums import sum_by
from labelvet_base.arrays import Floats, Ints

# In scripts without spaces each character counts as a word, and so does a symbol such as +, € or an emoji.
_ALONE = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Sm}\p{Sc}\p{So}"
_LETTER = rf"[^{_ALONE}\p{{P}}\p{{Sk}}\p{{Z}}\p{{Cc}}\p{{Cf}}]"
_APOSTROPHE = "['’`´]"
# Punctuation before a digit is part of the word: -5 is not 5, and 3.5 is not 35.
_WORD = rf"(?:[-.]\d|{_LETTER})(?:[-.,:/]\d|{_APOSTROPHE}?{_LETTER})*|[{_ALONE}#%&@]\p{{M}}*"
_CUT = "\0"


class Words(NamedTuple):
    """Text `i` has the tokens `starts[i]:starts[i + 1]`. The last of them has no word, and only marks the end."""

    starts: Ints
    word: Ints  # by token: a code into `vocabulary`
    piece: Ints  # by token: a code into `pieces`
    vocabulary: pa.Array  # words as they are compared, sorted; the first is the empty one
    pieces: pa.Array  # words as they were typed, each with the spaces and punctuation before it


def words_of(texts: pa.Array) -> Words:
    tokens = pc.split_pattern(_marked(texts), _CUT)
    typed = tokens.flatten().dictionary_encode()
    bare = pc.extract_regex(typed.dictionary, f"(?P<word>{_WORD})").flatten()[0].fill_null("")
    folded = pc.utf8_lower(pc.utf8_normalize(pc.replace_substring_regex(bare, _APOSTROPHE, ""), "NFKD"))
    vocabulary = pc.unique(pa.concat_arrays([pa.array([""], TEXT), folded])).sort()
    piece = np.array(typed.indices)
    word = np.array(pc.index_in(folded, vocabulary))[piece]
    return Words(list_starts(tokens), word, piece, vocabulary, typed.dictionary)


def _marked(texts: pa.Array) -> pa.Array:
    """With a cut after each word. No word holds a space, so the slow search sees each run between spaces once."""
    runs = pc.split_pattern(texts, " ")
    coded = runs.flatten().dictionary_encode()
    marked = pc.replace_substring_regex(pc.replace_substring(coded.dictionary, _CUT, " "), _WORD, rf"\0{_CUT}")
    return texts_of(list_starts(runs), marked.take(coded.indices), " ")


def texts_of(starts: Ints, pieces: pa.Array, separator: str = "") -> pa.Array:
    """Text `i` is made of `pieces[starts[i]:starts[i + 1]]`."""
    lists = pa.LargeListArray.from_arrays(pa.array(starts, pa.int64()), pieces)
    return pc.binary_join(lists, pa.scalar(separator, TEXT))


def with_space(pieces: pa.Array) -> pa.Array:
    """A space before each piece that would run into the word before it."""
    return pc.replace_substring_regex(pieces, rf"^(?:[-.]\d|{_APOSTROPHE}?{_LETTER})", r" \0", max_replacements=1)


def plain_texts(words: Words) -> pa.Array:
    """The texts without case or punctuation."""
    return texts_of(words.starts, words.vocabulary.take(words.word), " ")


def count_copies(task: Ints, texts: pa.Array, weight: Floats) -> Floats:
    """By text: the weight of its task's texts that are the same."""
    keys = task * len(texts) + np.array(texts.dictionary_encode().indices)
    group = np.unique(keys, return_inverse=True)[1]
    return sum_by(group, weight)[group]
