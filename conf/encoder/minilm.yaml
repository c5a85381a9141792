# A multilingual MiniLM, with a quarter of XLM-R's work (Wang et al. 2020).
defaults:
  - pretrained
  - _self_

name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
