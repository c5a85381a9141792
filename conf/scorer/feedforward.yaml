_target_: arclab.scorers.FeedForward
columns: [form, lemma, upos, xpos, feats] # those it may use, where the treebank has them
vectors: null # pretrained word vectors: a text file of word2vec or GloVe
word_width: 32
tag_width: 32
label_width: 16
hidden: [128, 128]
activation: relu # or cube
dropout: 0.1 # of the hidden layers
input_dropout: 0.3 # of the embeddings
word_dropout: 0.4 # how often a word is made unknown
phi: [h1, h2, p, log_p] # what feeds learner=neural_perceptron
