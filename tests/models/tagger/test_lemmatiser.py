from hypothesis import given
from hypothesis import strategies as st

from arclab.data import Word
from arclab.models.tagger.lemmatiser import LemmaModel

NOUNS = {"cats": "cat", "dogs": "dog", "cities": "city", "ladies": "lady", "flies": "fly"}
WORDS = [Word("1", form, lemma, "NOUN") for form, lemma in NOUNS.items()]
WORDS += [Word("1", "saw", "see", "VERB"), Word("1", "saw", "saw", "NOUN"), Word("1", "it")]
MODEL = LemmaModel().with_words(WORDS * 2).trained()


def test_known_words_are_looked_up_and_others_get_the_rule_of_words_like_them():
    words = [("Saw", "VERB"), ("saw", "NOUN"), ("ponies", "NOUN"), ("Hats", "NOUN"), ("it", "_")]
    assert MODEL([(*word, "_") for word in words]) == ["see", "saw", "pony", "hat", "it"]


@given(
    st.text("sie' É\u0301", min_size=1).map(str.strip).filter(bool),
    st.sampled_from(["NOUN", "X"]),
)
def test_no_lemma_is_empty_or_a_placeholder(form, upos):
    [lemma] = MODEL([(form, upos, "_")])
    assert lemma == lemma.strip() not in ("", "_")
