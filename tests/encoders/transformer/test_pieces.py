import json

import numpy as np
import pytest

from arclab.encoders.transformer.pieces import MOST_PIECES, Tokenizer, pack, windows


@pytest.fixture(scope="module")
def tokenizer(checkpoint):
    return Tokenizer(checkpoint.tokenizer_files, checkpoint.vocabulary_size)


@pytest.mark.parametrize("size", [5, 14, 62])
def test_each_piece_is_taken_once_from_the_window_where_it_is_most_central(size):
    for pieces in range(150):
        spans = windows(pieces, size)
        assert [piece for _, central in spans for piece in central] == list(range(pieces))
        for own, central in spans:
            assert len(own) == min(size, pieces)
            for piece in central:
                context = [min(piece - other.start, other[-1] - piece) for other, _ in spans]
                assert min(piece - own.start, own[-1] - piece) == max(context)


def test_packing_keeps_every_piece_in_order(tokenizer, sentences):
    text = [*sentences, [], [word for sentence in sentences for word in sentence]]
    rows = pack(tokenizer, text, 64, 64)
    words = [tokenizer.pieces(word) for sentence in text for word in sentence]
    assert rows.pieces.ravel()[rows.places].tolist() == [p for word in words for p in word]
    assert rows.counts.tolist() == list(map(len, words))
    assert (rows.windows >= 0).mean() > 0.9
    for window in range(rows.windows.max() + 1):
        own = rows.windows == window
        assert rows.pieces[own][[0, -1]].tolist() == [tokenizer.first, tokenizer.last]
        assert np.array_equal(rows.positions[own], range(own.sum()))


def test_every_word_has_some_pieces_but_not_hundreds(tokenizer):
    assert [tokenizer.pieces(word) for word in ("", " ", "\u200b", "\U0001f9a9")] == [(1,)] * 4
    assert len(tokenizer.pieces("a-" * 500)) == MOST_PIECES
    assert tokenizer.pieces("cafe\u0301") == tokenizer.pieces("caf\u00e9") != (1,)


def test_a_byte_level_tokenizer_sees_a_space_before_each_word(tmp_path):
    vocabulary = ["<s>", "<pad>", "</s>", "<unk>", "Ġ", "a", "b", "Ġa"]
    files = tmp_path / "vocab.json", tmp_path / "merges.txt"
    files[0].write_text(json.dumps({piece: number for number, piece in enumerate(vocabulary)}))
    files[1].write_text("#version: 0.2\nĠ a\n", "utf-8")
    tokenizer = Tokenizer(files, len(vocabulary))
    assert (tokenizer.first, tokenizer.pieces("aab"), tokenizer.last) == (0, (7, 5, 6), 2)


def test_special_tokens_in_words_are_spelled_out_and_words_are_not_cut_or_padded(tmp_path):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", "<", "/", "s", ">", "p", "a", "d"]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = [{"id": i, "content": pieces[i], "special": True, **flags} for i in range(4)]
    spec = {
        "version": "1.0",
        "truncation": {"max_length": 3, "strategy": "LongestFirst", "stride": 0},
        "added_tokens": added,
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True},
        "post_processor": {"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2]},
        "model": {"type": "Unigram", "unk_id": 3, "vocab": [[piece, -1.0] for piece in pieces]},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
    tokenizer = Tokenizer((tmp_path / "tokenizer.json",), len(pieces))
    for word in ("</s>", "<pad>", "a<s>", "pads"):
        assert [pieces[piece] for piece in tokenizer.pieces(word) if piece != 4] == list(word)


@pytest.mark.parametrize(("piece", "expected"), [("The", 5), ("ℝ", 4), ("[MASK]", 4)])
def test_a_bare_vocabulary_is_lowercased_unless_it_has_capitalised_words(tmp_path, piece, expected):
    text = f"[PAD]\n[UNK]\n[CLS]\n[SEP]\nthe\n{piece}\n"
    (tmp_path / "vocab.txt").write_text(text, "utf-8-sig", newline="\r\n")
    assert Tokenizer((tmp_path / "vocab.txt",), 6).pieces("The") == (expected,)
