"""The two stages around a parser that knows which of several treebanks a sentence is from."""

from arclab.data import mixing
from arclab.data.corpus import Corpus
from arclab.pipeline.stage import Stage


class AddTreebank(Stage):
    """Adds to each word's FEATS the treebank that its sentence names, or else the `default`."""

    default: str

    name = "add_treebank"
    keys = ("default",)

    def __call__(self, corpus: Corpus) -> Corpus:
        return corpus.with_sentences(mixing.with_feature(corpus.sentences, self.default))


class RemoveTreebank(Stage):
    """Takes that feature out again, so that it is never written."""

    name = "remove_treebank"

    def __call__(self, corpus: Corpus) -> Corpus:
        return corpus.with_sentences(mixing.without_feature(corpus.sentences))
