_target_: arclab.transitions.ArcStandard
single_root: true
beam: 8 # 1 is greedy
update: early # or max_violation: the prefixes from which a structured learner learns
