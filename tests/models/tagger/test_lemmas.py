import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arclab.models.tagger.lemmas import UNCHANGED, apply, rule_of

words = st.text("abABßİé’'\u0301ς_-", min_size=1, max_size=6)


@pytest.mark.parametrize(
    ("example", "form", "lemma"),
    [
        (("gesagt", "sagen"), "Gemacht", "machen"),
        (("Smiths", "Smith"), "McCoys", "McCoy"),
        (("PARIS", "Paris"), "ROME", "Rome"),
        (("l'", "le"), "L’", "le"),
        (("went", "go"), "spent", None),
        (("studies", "study"), "ies", None),
    ],
)
def test_a_rule_carries_over_to_the_forms_that_it_fits(example, form, lemma):
    assert apply(rule_of(*example), form) == lemma


@given(words, words, words)
def test_a_rule_gives_its_own_lemma_and_never_an_empty_one(form, lemma, other):
    rule = rule_of(form, lemma)
    assert apply(rule, form) == unicodedata.normalize("NFC", lemma)
    assert apply(rule, other) != ""
    assert apply(UNCHANGED, other) == unicodedata.normalize("NFC", other)
