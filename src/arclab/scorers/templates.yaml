unigram:
  arc:
    - "{h,m}.{form,lemma,upos,xpos} {,dist}"
    - "h.form h.upos"
    - "m.form m.upos"
bigram:
  arc:
    - "h.upos m.upos {,dist}"
    - "h.xpos m.xpos {,dist}"
    - "h.{form,lemma} m.upos {,dist}"
    - "h.upos m.{form,lemma} {,dist}"
    - "h.lemma h.upos m.upos"
    - "h.upos m.lemma m.upos"
    - "h.form m.form"
    - "h.lemma m.lemma {,dist}"
    - "h.lemma m.xpos"
    - "h.xpos m.lemma"
affix:
  arc:
    - "h.{suffix,prefix,shape} h.upos m.upos"
    - "h.upos m.{suffix,prefix,shape} m.upos"
    - "h.shape m.shape dist"
morphology:
  arc:
    - "h.upos h.feats m.upos {,dist}"
    - "h.upos m.upos m.feats {,dist}"
    - "h.upos h.feats m.upos m.feats"
    - "h.upos m.upos h.Case m.Case {,dist}"
    - "h.upos m.upos h.Number m.Number"
    - "h.upos m.upos h.Gender m.Gender"
    - "h.upos m.upos h.Person m.Person"
    - "h.upos m.upos h.VerbForm m.VerbForm {,dist}"
    - "h.upos m.upos h.Case m.Case h.Number m.Number h.Gender m.Gender"
    - "h.lemma m.upos m.Case"
context:
  arc:
    - "h{-1,+1}.upos h.upos m{-1,+1}.upos m.upos {,dist}"
    - "h{-1,+1}.xpos h.xpos m{-1,+1}.xpos m.xpos"
    - "{h,m}{-1,+1}.upos h.upos m.upos {,dist}"
    - "{h,m}{-1,+1}.lemma h.upos m.upos {,dist}"
    - "{h,m}{-2,+2}.lemma h.upos m.upos"
    - "h-2.upos h-1.upos h.upos m.upos"
    - "h+2.upos h+1.upos h.upos m.upos"
    - "m-2.upos m-1.upos h.upos m.upos"
    - "m+2.upos m+1.upos h.upos m.upos"
    - "h-1.upos h+1.upos h.upos m.upos"
    - "m-1.upos m+1.upos h.upos m.upos"
    - "h.lemma m{-1,-2}.lemma m.upos"
between:
  arc:
    - "h.upos m.upos between"
sibling:
  sibling:
    - "h.upos s.upos m.upos {,dist}"
    - "h.xpos s.xpos m.xpos"
    - "h.lemma s.upos m.upos"
    - "h.upos s.lemma m.upos"
    - "h.upos s.upos m.lemma"
    - "s.upos m.upos {,dist}"
    - "s.lemma m.upos"
    - "s.upos m.lemma"
    - "s.lemma m.lemma"
    - "h.upos s.upos s.Case m.upos m.Case"
  stop:
    - "h.upos s.upos {,dist}"
    - "h.xpos s.xpos"
    - "h.lemma s.upos"
    - "h.upos s.lemma"
    - "h.upos h.feats s.upos"
label:
  label:
    - "{h,m}.{form,lemma,upos,xpos,suffix}"
    - "m.shape h.shape"
    - "h.upos m.upos {,dist}"
    - "h.xpos m.xpos"
    - "h.lemma m.upos"
    - "h.upos m.lemma"
    - "h.lemma m.lemma"
    - "m.upos m.feats {,h.upos}"
    - "h.upos h.feats m.upos"
    - "h.{upos,lemma} m.upos m.Case"
    - "m{-1,+1}.{upos,lemma} m.upos h.upos"
    - "h{-1,+1}.upos m.upos h.upos"
    - "{g,s,t}.{upos,lemma} h.upos m.upos"
    - "{s,t}.lemma m.lemma"
    - "s.upos t.upos h.upos m.upos"
  child:
    - "c.{upos,lemma,xpos} m.upos {,h.upos}"
    - "c.lemma {h,m}.lemma"
    - "c.upos {h,m}.lemma"
