import numpy as np
import pytest

from arclab.encoders.transformer import Checkpoint, frozen, word_vectors
from arclab.encoders.transformer.pieces import pack
from arclab.errors import ArclabError

SENTENCES = [
    "The committee's rapporteur did n't resign , unsurprisingly .",
    "A kormány jövőre 3,5 százalékos növekedésre számít .",
    "Où ?",
]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",  # a BERT
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
    ],
)
def test_pieces_and_hidden_states(name):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    try:
        checkpoint = Checkpoint.find(name)
    except ArclabError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip(str(error))
    folder, sentences = checkpoint.weight_files[0].parent, [text.split() for text in SENTENCES]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    inputs = tokenizer(sentences, is_split_into_words=True, padding=True, return_tensors="pt")
    with torch.inference_mode():
        model = transformers.AutoModel.from_pretrained(folder).eval()
        expected = model(**inputs, output_hidden_states=True).hidden_states
    in_words = np.array([[w is not None for w in inputs.word_ids(i)] for i in range(3)])

    ours = frozen.Frozen(checkpoint, checkpoint.depth, "float32")
    rows = pack(ours.tokenizer, sentences, 128, 128)
    assert np.array_equal(rows.pieces.ravel()[rows.places], inputs["input_ids"].numpy()[in_words])
    embeddings = checkpoint.embeddings(rows.pieces)
    for number, states in enumerate(expected):
        only = [frozen.Readout(float(n == number), 0.0) for n in range(len(expected))]
        _, found = ours(embeddings, rows.positions, rows.windows, only)
        assert np.allclose(found[rows.places], states.numpy()[in_words], atol=2e-3)

    layers = checkpoint.default_layers
    exact = word_vectors(checkpoint, layers, sentences, precision="float32").astype(float)
    for precision, error in [("bfloat16", 0.02), ("int8", 0.06)]:
        vectors = word_vectors(checkpoint, layers, sentences, precision=precision)
        assert (vectors - exact).std() < error * exact.std()
