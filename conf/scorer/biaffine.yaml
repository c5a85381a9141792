_target_: arclab.scorers.Biaffine
columns: [form, lemma, upos, xpos, feats] # those that it may use
word_width: 128 # the embedding of a word's form, lemma and characters
tag_width: 64
layers: 2 # of bidirectional LSTM
units: 160 # of a layer, in each direction
arc_rank: 128 # the ranks are multiples of 16
label_rank: 64
part_rank: 32 # of each kind of higher-order part
dropout: 0.3
input_dropout: 0.25 # how often a word's whole embedding, or that of its tags, is dropped
word_dropout: 0.2 # how often its form and lemma are made unknown
vectors: null # a text file of word2vec or GloVe
