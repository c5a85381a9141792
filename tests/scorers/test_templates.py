from dataclasses import replace

import pytest

from arclab.data.attributes import encode
from arclab.data.corpus import Corpus
from arclab.decoders import Eisner2
from arclab.errors import ArclabError
from arclab.learners import Mira
from arclab.models.task import Task
from arclab.scorers import Linear
from arclab.scorers.linear import templates
from arclab.training import check_components


def lines(train, **options):
    scorer = Linear(**options)
    task = Task(Corpus.of(train), None, None, scorer.columns)
    parser, _ = check_components(Eisner2(), scorer, Mira()).stages(task, scorer.present(train))
    return {str(template) for template in parser.scorer.features.templates}


def test_braces_expand_and_a_template_reads_back_as_itself():
    found = list(templates.parse("arc", "m-1.{form,Case} h.upos {,dist}"))
    assert list(map(str, found)) == [
        "h.upos m-1.form",
        "h.upos m-1.form dist",
        "h.upos m-1.Case",
        "h.upos m-1.Case dist",
    ]
    assert [again for t in found for again in templates.parse("arc", str(t))] == found


def test_groups_go_and_extra_templates_come(sample):
    changed = lines(sample.train, without=("between",), extra={"arc": ["m.Tense h.shape"]})
    assert changed ^ lines(sample.train) == {"h.upos m.upos between", "h.shape m.Tense"}


@pytest.mark.parametrize("column", ["lemma", "upos", "xpos", "feats"])
def test_an_empty_column_is_as_good_as_one_left_out(sample, column):
    blanked = [
        replace(s, words=[w._replace(**{column: "_"}) for w in s.words]) for s in sample.train
    ]
    others = tuple(name for name in Linear().columns if name != column)
    assert lines(blanked) == lines(sample.train, columns=others)
    assert not any(f".{column}" in line for line in lines(blanked))


def test_forms_stand_in_for_lemmas_and_suffixes_for_tags(sample):
    rare = [
        replace(s, words=[w if w.upos == "PUNCT" else w._replace(lemma="_") for w in s.words])
        for s in sample.train
    ]
    assert "h.upos m-1.form m.upos" in lines(rare)
    assert "h.suffix m.suffix dist" in lines(sample.train, columns=("form",))


def test_spelling_that_means_the_same_is_encoded_the_same(sample):
    word = sample.train[0].words[0]
    clean = word._replace(form="café", upos="NOUN", feats="Case=Nom|Number=Sing")
    typed = word._replace(form="cafe\u0301", upos="NOUN ", feats="Number=Sing|Case=Nom")
    other = word._replace(form="thé", upos="VERB", feats="Case=Acc")
    sentence = replace(sample.train[0], words=[clean, typed, other])
    first, second, third = encode([sentence], ["form", "suffix", "upos", "feats", "Case"])
    assert (first == second).all()
    assert (first != third).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"without": ("betwen",)}, "choose from unigram"),
        ({"columns": ("tag",)}, "choose from form"),
        ({"extra": {"arcs": ["h.form"]}}, "choose from arc"),
        ({"extra": {"arc": ["s.form"]}}, "cannot read 's.form'"),
        ({"extra": {"arc": ["h.word"]}}, "cannot read 'h.word'"),
        ({"extra": {"arc": ["h.Csae m.Case"]}}, "the treebank lacks"),
        ({"extra": {"grandparent": ["g.form"]}}, "this model has arc"),
        ({"without": ("label",)}, "no label features are left"),
    ],
)
def test_settings_that_cannot_work_are_refused(sample, options, message):
    with pytest.raises(ArclabError, match=message):
        lines(sample.train, **options)
