import io
import random
import subprocess
import sys

import numpy as np
import pytest
from udtools import udeval

from arclab.data import Word, read, read_text
from arclab.errors import ArclabError
from arclab.evaluation import (
    SCORE_NAMES,
    Gold,
    is_punctuation,
    official_scores,
    punctuation_mask,
    score,
)


def trees(*sentences):
    """Sentences from `form/TAG/head/label` words."""
    lines = []
    for sentence in sentences:
        for number, word in enumerate(sentence.split(), 1):
            form, tag, head, label = word.split("/")
            lines.append(f"{number}\t{form}\t_\t{tag}\t_\t_\t{head}\t{label}\t_\t_")
        lines.append("")
    return read_text("\n".join(lines))


GOLD = trees(
    "my/PRON/2/nmod:poss dog/NOUN/3/nsubj ran/VERB/0/root ./PUNCT/3/punct", "go/VERB/0/root"
)


def test_heads_labels_and_whole_sentences_are_counted_and_subtypes_are_not():
    predicted = trees("my/X/2/nmod dog/X/3/obj ran/X/0/root ./X/2/punct", "go/X/0/root")
    assert score(GOLD, predicted) == (80, 60, 50)


def test_the_gold_tag_decides_what_is_left_out_as_punctuation():
    predicted = trees("my/PUNCT/2/nmod dog/X/3/nsubj ran/X/0/root ./X/2/dep", "go/X/0/root")
    assert score(GOLD, predicted) == (80, 80, 50)
    assert score(GOLD, predicted, punctuation=False) == (100, 100, 100)


def test_a_word_without_a_gold_twin_is_punctuation_by_its_own_tag():
    gold = trees("go/VERB/0/root !!/PUNCT/1/punct")
    predicted = trees("go/VERB/0/root !/PUNCT/1/punct !/PUNCT/1/punct")
    assert score(gold, predicted).uas == 40
    assert score(gold, predicted, punctuation=False).uas == 100


@pytest.mark.parametrize(
    ("upos", "xpos", "expected"),
    [("PUNCT", "_", True), ("``", "``", True), ("_", ",", True), ("SYM", ",", False)],
)
def test_punctuation_tags(upos, xpos, expected):
    assert is_punctuation(Word("1", "x", upos=upos, xpos=xpos)) == expected


def test_different_texts_are_refused_with_the_place():
    other = trees("my/X/2/nmod cat/X/3/nsubj ran/X/0/root ./X/3/punct", "go/X/0/root")
    with pytest.raises(ArclabError, match=r"line 2: the gold text has 'dog.*line 2.*'cat"):
        score(GOLD, other)
    with pytest.raises(ArclabError, match="the predicted text ends there"):
        score(GOLD, GOLD[:1])


def test_nothing_to_score_is_refused():
    with pytest.raises(ArclabError, match="no words"):
        score([], [])


def pieces(random, items, longest):
    while items:
        size = random.randint(1, longest)
        yield items[:size]
        items = items[size:]


TAGS = ["a_b", "XYZ", "xy_", ["Case=Nom|Mood=Ind", "Mood=Ind|Typo=Yes|Case=Nom", "_"]]


def reannotated(random, conllu):
    """The same tokens, with some labels and tags changed."""
    lines = [line.split("\t") for line in conllu.split("\n")]
    for line in lines:
        if line[0].isdigit() and random.random() < 0.3:
            column = random.choice([2, 3, 4, 5, 7])
            line[column] = random.choice(["obj", "det"] if column == 7 else TAGS[column - 2])
    return "\n".join(map("\t".join, lines))


def random_analysis(random, text):
    """Any division of the text into sentences, tokens and words, with any trees."""
    lines = []
    for tokens in pieces(random, list(pieces(random, text, 3)), 6):
        count = 0
        for token in tokens:
            forms = [f"{token[0]} {token[1:]}" if len(token) == 3 else token]
            if random.random() < 0.3:
                forms = random.choices(["a", "A", "b", "ab", "a b"], k=random.randint(2, 3))
                lines.append(f"{count + 1}-{count + len(forms)}\t{token}" + "\t_" * 8)
            for form in forms:
                head = random.randint(max(count - 1, 1), count) if count else 0
                count += 1
                label = random.choice(["obj", "obl", "obl:arg", "det", "punct"])
                tags = "\t".join(random.choices(each, [6, 1, 1])[0] for each in TAGS)
                lines.append(f"{count}\t{form}\t{tags}\t{head}\t{label}\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def test_any_two_tokenisations_score_as_in_udeval():
    generator = random.Random(0)
    for _ in range(400):
        text = "".join(generator.choices("ab", k=generator.randint(1, 25)))
        files = [random_analysis(generator, text) for _ in range(2)]
        if generator.random() < 0.3:
            files[1] = reannotated(generator, files[0])
        official = udeval.evaluate(*(udeval.load_conllu(io.StringIO(f), "", {}) for f in files))
        ours = official_scores(*map(read_text, files))
        gold = Gold(read_text(files[0]))
        marked = gold.mark_conllu(files[1].encode())
        assert marked.scores == ours
        assert gold.errors(marked, "las").sum() == pytest.approx(
            gold.words * (1 - official["LAS"].f1)
        )
        del ours["exact"]
        assert ours == pytest.approx({key: 100 * official[SCORE_NAMES[key]].f1 for key in ours})


@pytest.mark.parametrize("punctuation", [True, False])
def test_arrays_score_as_sentences_do(punctuation):
    predicted = trees("my/X/2/nmod dog/X/3/obj ran/X/0/root ./X/2/punct", "go/X/0/root")
    heads, labels = np.array([2, 3, 0, 2, 0]), np.array(["nmod", "obj", "root", "punct", "root"])
    uas, las, _ = score(GOLD, predicted, punctuation)
    assert Gold(GOLD, punctuation).attachment(heads) == {"uas": uas}
    assert Gold(GOLD, punctuation).attachment(heads, labels) == {"uas": uas, "las": las}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("a/NOUN %/SYM ./PUNCT", "."),
        ("a/NOUN %/SYM", ""),
        ("a/NN '/POS ``/`` ,/, ./.", "`` , ."),
        ("a/N %/N «/X $/X ,/X .../X", "% « , ..."),
        ("a/N (/Punc ,/Punc ./.", "( , ."),
    ],
)
def test_punctuation_goes_by_tag_in_ud_and_penn_and_else_by_unicode_category(words, expected):
    words = [Word("1", form, upos=tag) for form, tag in (w.split("/") for w in words.split())]
    found = [word.form for word, is_in in zip(words, punctuation_mask(words), strict=True) if is_in]
    assert found == expected.split()


def test_the_same_words_without_their_multiword_tokens_lose_only_on_tokens():
    words = "1\tde\t_\tX\t_\t_\t0\troot\t_\t_\n2\tle\t_\tX\t_\t_\t1\tdep\t_\t_\n"
    scores = official_scores(read_text("1-2\tdu" + "\t_" * 8 + "\n" + words), read_text(words))
    assert scores == dict.fromkeys(SCORE_NAMES, 100) | {"tokens": 0}


def test_a_segmenter_alone_has_official_scores_but_no_attachment_scores():
    bare = trees("my/_/_/_ dog/_/_/_ ran./_/_/_", "go/_/_/_")
    scores = official_scores(GOLD, bare)
    assert (scores["words"], scores["sentences"], scores["uas"]) == (600 / 9, 100, 0)
    with pytest.raises(ArclabError, match="line 1: HEAD is '_'"):
        score(GOLD, bare)


def test_the_official_example(treebanks):
    folder = treebanks.parent / "ud-test-cases" / "eval"
    if not folder.is_dir():
        pytest.skip("ud-test-cases is not beside the treebanks")
    gold, predicted = (list(read(path)) for path in sorted(folder.glob("*.conllu")))
    table = [line.split("|") for line in (folder / "eval.txt").read_text().splitlines()[2:]]
    f1 = {row[0].strip(): float(row[3]) for row in table}
    ours = {SCORE_NAMES[key]: value for key, value in official_scores(gold, predicted).items()}
    del ours["Exact"]
    assert ours == pytest.approx({name: f1[name] for name in ours}, abs=0.005)


def test_scoring_and_the_commands_import_no_heavy_library():
    modules = "arclab.evaluation, arclab.cli.evaluate, arclab.cli.show"
    code = f"import sys, {modules}, arclab.cli.compare; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "matplotlib", "jax", "mlflow"} & set(loaded)
