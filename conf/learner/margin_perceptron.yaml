# A perceptron that also updates when the target leads by too little.
_target_: arclab.learners.Perceptron
epochs: 10
average: true
recency: 3 # in the average, step t counts about as t to this power
loss: hamming # or no_punctuation
augment: 100.0 # the search adds this multiple of a tree's loss to its score
