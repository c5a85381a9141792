_target_: arclab.scorers.Linear
without: [] # groups of templates to leave out, such as [between,context]
extra: {} # more templates, by part
columns: [form, lemma, upos, xpos, feats] # those it may use, where the treebank has them
joint_labels: false # choose labels with the arcs; for first-order decoders
bits: 22 # a stage has 2 ** bits weights
