_target_: arclab.learners.Mira
epochs: 10
average: true
recency: 3 # in the average, step t counts about as t to this power
loss: hamming # or no_punctuation
augment: null # the multiple of a tree's loss that the search adds to its score: 1, or 0 in a beam
k: 1 # the rival trees in each update
max_step: 1.0 # C, the bound on a step size
