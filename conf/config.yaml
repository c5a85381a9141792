defaults:
  - data: sample
  - decoder: eisner2
  - scorer: linear
  - encoder: null # for a neural scorer, in place of its own
  - learner: mira
  - tags: gold
  - tokens: gold
  - _self_
  - system: null # a whole parser: a decoder, a scorer and a learner
  - experiment: null # a file of overrides from experiments/

seed: 1
pseudo_projective: false # let a projective decoder learn crossing arcs, through their labels
start_from: null # the model/ folder of an earlier run, which then goes on training
checkpoints: null # a folder to keep them in; by default they go when the run or sweep has finished

pruner:
  _target_: arclab.training.Pruning
  enabled: null # true or false; by default, only the higher-order decoders are pruned
  heads: 10 # the most that a word keeps
  threshold: 1.0e-4 # of a head's probability, as a share of that of the word's likeliest
  epochs: 3

tritraining:
  text: null # a file of unlabelled text turns it on; `unused` is what data.train_fraction leaves out
  first: [decoder=eisner2sg, learner=mira] # the two parsers that must agree
  second: [decoder=arc_standard, learner=neural]
  max_words: 1000000 # of agreed sentences

evaluation:
  punctuation: true # whether punctuation counts in the scores

tracking:
  experiment: arclab # MLflow's experiment; MLFLOW_TRACKING_URI chooses the store

sweep:
  skip_finished: false # reuse finished runs with the same settings, data and code
  objective: dev_las # the metric that a job returns to a Hydra sweeper

report:
  baseline: [] # such as ['decoder=eisner1']; by default, the first job's settings
  split: dev
  steps: null # a swept key, each of whose values is then compared with the one before

hydra:
  job:
    name: arclab
  output_subdir: null # the job writes .hydra/ and its log itself, once the folder is its own
  # The microseconds keep runs that start in the same second apart.
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  callbacks:
    sweep:
      _target_: arclab.cli.run.sweep.SweepCallback
  # Progress goes to standard error, results to standard output. Libraries only warn.
  job_logging:
    formatters:
      plain: { format: "%(message)s" }
    handlers:
      console: { formatter: plain, stream: "ext://sys.stderr" }
      file: { delay: true }
    root: { level: WARNING, handlers: [console] }
    loggers:
      arclab: { level: INFO }
  hydra_logging:
    formatters:
      simple: { format: "%(message)s" }
    handlers:
      console: { stream: "ext://sys.stderr" }
    root: { level: WARNING }
    loggers:
      arclab: { level: INFO }
      hydra: { level: INFO }
      hydra_plugins: { level: INFO }
  help:
    header: |
      Train a parser, score it and record the run in MLflow.

        arclab run decoder=eisner2 learner=mira
        arclab run data=ud data.treebank=UD_French-Sequoia
        arclab run --multirun decoder=eisner1,eisner2 seed=1,2,3
    footer: |
      --cfg job shows the config of a command without running it; --hydra-help lists all flags.
