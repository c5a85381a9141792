# Feature templates, by group and by part. A feature is the values of its template's atoms,
# together with the direction of the part.
#
#   h.upos        an attribute of one of the part's words: form, lemma, upos, xpos, feats, prefix
#                 (4 letters), suffix (3), shape, or a key of FEATS such as Case
#   m-1.lemma     the same, up to two words to the left or right
#   dist          the binned distance from h to m, from s to m (sibling) or from h to s (stop)
#   between       a feature for each class of tag: none, one or more of them between h and m
#   {a,b}         one template for each choice, which may be empty
#
# The words are h (head), m (modifier), s (inner sibling) and g (grandparent). In a trisibling, t
# is the sibling before s. The labeller scores the label of m from a `label` part, in which t is
# its outer sibling, and from a `child` part for each of its children c.
groups:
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
      - "h.upos s.upos m.upos {h,s,m}.feats"
    stop:
      - "h.upos s.upos {,dist}"
      - "h.xpos s.xpos"
      - "h.lemma s.upos"
      - "h.upos s.lemma"
      - "h.upos h.feats s.upos"
  grandparent:
    grandparent:
      - "g.upos h.upos m.upos"
      - "g.xpos h.xpos m.xpos"
      - "g.lemma h.upos m.upos"
      - "g.upos h.lemma m.upos"
      - "g.upos h.upos m.lemma"
      - "g.lemma h.upos m.lemma"
      - "g.upos h.lemma m.lemma"
      - "g.upos m.upos"
      - "g.lemma m.upos"
      - "g.upos m.lemma"
      - "g.xpos h.upos m.lemma"
      - "g.upos g.feats h.upos m.lemma"
      - "g.upos h.upos m.upos h.Case m.Case"
      - "g.upos h.upos m.upos g.Case h.Case"
      - "g.upos h.upos m.upos {h,m}.feats"
      - "g.upos h.upos m.lemma g.VerbForm h.VerbForm"
  grandsibling:
    grandsibling:
      - "g.upos h.upos s.upos m.upos"
      - "g.xpos h.xpos s.xpos m.xpos"
      - "g.lemma h.upos s.upos m.upos"
      - "g.upos h.lemma s.upos m.upos"
      - "g.upos h.upos s.lemma m.upos"
      - "g.upos h.upos s.upos m.lemma"
  trisibling:
    trisibling:
      - "h.upos t.upos s.upos m.upos"
      - "h.xpos t.xpos s.xpos m.xpos"
      - "h.upos t.upos m.upos"
      - "h.lemma t.upos s.upos m.upos"
      - "h.upos t.lemma m.upos"
      - "h.upos t.upos m.lemma"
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
  # Zhang and Nivre 2011, for arc-standard, with lemmas and morphology. s0 is the top of the stack
  # and b0 the front of the buffer; s0l2 is the second leftmost child of s0, and s0ll the leftmost
  # child of its leftmost. These words also have a label, a left_count and a right_count of
  # children, and sets of left_labels and right_labels. dist is from s1 to s0.
  configuration:
    transition:
      - "{s0,s1,b0}.{form,upos,xpos}"
      - "{s0.lemma s0,s1.lemma s1,b0.lemma b0,b1.lemma b1}.upos"
      - "s0.upos s0.feats {,s1.upos}"
      - "s1.upos s1.feats {,s0.upos}"
      - "b0.upos b0.feats s0.upos"
      - "s0.{lemma,upos} s1.{lemma,upos} {,dist}"
      - "s0.xpos s1.xpos {,b0.xpos}"
      - "s0.{lemma,upos} b0.{lemma,upos}"
      - "s0.upos s1.upos s0.Case s1.Case"
      - "s0.upos s1.upos s0.Number s1.Number s0.Gender s1.Gender"
      - "s0.upos s1.upos {b0,s2}.{upos,lemma}"
      - "s0.upos b0.upos b1.upos {,s1.upos,b2.upos}"
      - "s0.upos s1.upos s2.upos {s3,b0}.upos"
      - "s0.upos s1.upos {s0-1,s1+1,s1-1}.upos"
      - "s0.upos s1.upos {s0l,s0r,s1l,s1r}.{upos,label,lemma}"
      - "s0.upos s1.upos s0l.lemma s1l.lemma"
      - "s1.lemma {s0l,s0l2}.lemma"
      - "s0.lemma {s0l,s1r}.lemma"
      - "s0.upos b0.upos {s0l,s0r}.label"
      - "s0.upos {s0l.label s0l2,s0r.label s0r2,s0l.label s0ll,s0r.label s0rr}.label"
      - "s1.upos {s1l.label s1l2,s1r.label s1r2,s1l.label s1ll,s1r.label s1rr}.label"
      - "s0.upos s1.upos {s0l2.lemma,s1rr.upos}"
      - "s0.{lemma,upos} s0.{left_count,right_labels}"
      - "s1.{lemma,upos} s1.{right_count,left_labels}"
      - "s0.upos s1.upos {s0.left_labels,s1.right_labels,s0.left_labels s1.left_labels}"

# The tagger's templates, for the word w. The tag before it is a feature too.
tagger:
  - ""
  - "w.{form,cased,shape,prefix1,prefix2,prefix3,prefix,suffix1,suffix2,suffix,suffix4,suffix5}"
  - "w{-2,-1,+1,+2}.form"
  - "w{-1,+1}.{suffix2,suffix,shape}"
  - "w{-2,+2}.suffix2"
  - "w.form w{-1,+1}.{form,suffix2,shape}"
  - "w.suffix2 w{-1,+1}.form"
  - "w.shape w{-1,+1}.shape"
  - "w.shape {w.suffix2,w-1.shape w+1.shape}"
  - "w-1.form {w+1,w-2}.form"
  - "w+1.form w+2.form"

# The pruner's arc templates. `scorer.without` leaves these alone.
pruner:
  - "h.upos m.upos {,dist}"
  - "h.xpos m.xpos {,dist}"
  - "h.lemma m.upos {,dist}"
  - "h.upos m.lemma {,dist}"
  - "h.lemma m.lemma"
  - "h.upos h.feats m.upos"
  - "h.upos m.upos m.feats"
  - "h.upos m.upos h.Case m.Case h.Number m.Number"
  - "{h,m}{-1,+1}.upos h.upos m.upos"
  - "{h,m}-1.lemma h.upos m.upos"
  - "h{-1,+1}.upos h.upos m{-1,+1}.upos m.upos"
  - "h.upos m.upos between"
