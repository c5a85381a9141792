# Each word by itself. Unless they are set here, the sizes are the scorer's.
_target_: arclab.encoders.Embeddings
word_width: ${oc.select:scorer.word_width,32} # the embedding of a word's form, lemma and affixes
tag_width: ${oc.select:scorer.tag_width,32}
input_dropout: ${oc.select:scorer.input_dropout,0.3}
word_dropout: ${oc.select:scorer.word_dropout,0.4} # how often a word is made unknown
vectors: ${oc.select:scorer.vectors,null} # a file of word2vec, GloVe or fastText
