# @package _global_
# Which way to crossing arcs is best, at each order? Only projective decoders can lift, so the
# settings are no grid, and each is a file in nonprojective/setting/.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +experiment/nonprojective/setting: eisner1,eisner1_lifted,mh4,mst,eisner2,mst2,eisner2sg,eisner2sg_lifted,dual2,dual3
      seed: 1,2,3
