from arclab.cli.run.scoring import unannotated
from arclab.data import read_text

GOLD = """\
# sent_id = 1
# text = Du pain
# constituents = (NP Du pain)
1-2	Du	_	_	_	Typo=Yes	_	_	_	Gloss=some
1	De	de	ADP	P	_	3	case	3:case	_
2	le	le	DET	D	Definite=Def	3	det	3:det	_
2.1	est	être	AUX	V	_	_	_	3:cop	_
3	pain	pain	NOUN	N	Gender=Masc	0	root	0:root	Entity=(e1)|SpaceAfter=No

"""
INPUT = """\
# sent_id = 1
# text = Du pain
1-2	Du	_	_	_	_	_	_	_	_
1	De	_	ADP	_	_	_	_	_	_
2	le	_	DET	_	_	_	_	_	_
3	pain	_	NOUN	_	_	_	_	_	SpaceAfter=No

"""


def test_the_model_gets_nothing_of_gold_but_the_columns_that_it_reads():
    assert str(unannotated(read_text(GOLD)[0], ["form", "upos"])) == INPUT
