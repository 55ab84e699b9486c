"""FiD-RAG's retrievers. Each is one tower for contexts and passages: mean-pooled, projected, and of unit length."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from parlai_internal.errors import UserError
from parlai_internal.llm.pretrained import load_pretrained
from parlai_internal.nn.transformer import Dropouts, Encoder, build_encoder
from parlai_internal.zoo.shapes import TransformerShape
from parlai_internal.zoo.tokenizers import Tokens

_TEXTS_PER_PASS = 32


def _identity(width: int) -> nn.Linear:
    layer = nn.Linear(width, width)
    nn.init.eye_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class BackboneRetriever(nn.Module):
    """The backbone's first layers, on the backbone's tokens."""

    def __init__(self, shape: TransformerShape, padding: int, layers: int) -> None:
        super().__init__()
        width = shape.embedding_size
        # Its own fixed copy: through shared embeddings, training the reader would move a frozen retriever.
        embeddings = nn.Embedding(shape.vocabulary_size, width, padding).requires_grad_(False)
        shallow = replace(shape, n_encoder_layers=min(layers, shape.n_encoder_layers))
        self.encoder = build_encoder(shallow, Dropouts(), embeddings)
        self.projection = _identity(width)

    def start_from(self, encoder: Encoder) -> None:
        self.encoder.load_state_dict(encoder.state_dict(), strict=False)

    def new_layer(self) -> nn.Module:
        return self.projection

    def forward(self, texts: list[Tokens]) -> Tensor:
        states, packing = self.encoder.read(texts)
        means = packing.sum(states) / packing.mask.sum(1, keepdim=True)
        return F.normalize(self.projection(means).float(), dim=1)


class SentenceRetriever(nn.Module):
    """A pretrained sentence encoder. It has its own tokenizer, and so reads text: the newest `longest` tokens."""

    def __init__(self, name: str, longest: int) -> None:
        super().__init__()
        model, self._tokenizer = load_pretrained("AutoModel", name, "--retriever-encoder", torch.device("cpu"))
        if model.config.is_encoder_decoder or self._tokenizer.pad_token is None:
            raise UserError(f"--retriever-encoder {name}: not a sentence encoder of BERT's kind.")
        self._tokenizer.truncation_side = "left"
        self._longest = min(longest + self._tokenizer.num_special_tokens_to_add(), self._tokenizer.model_max_length)
        model.pooler = None
        model.get_input_embeddings().requires_grad_(False)
        self.sentences, self.sentence_projection = model, _identity(model.config.hidden_size)

    def start_from(self, encoder: Encoder) -> None:
        """It has its weights already."""

    def new_layer(self) -> nn.Module:
        return self.sentence_projection

    def train(self, mode: bool = True) -> "SentenceRetriever":
        """Without dropout, which would blur a frozen retriever's choices."""
        return super().train(False)

    def forward(self, texts: list[str]) -> Tensor:
        # Texts of about one length go together, so that little is padding.
        order = torch.tensor([len(text) for text in texts]).argsort(stable=True)
        means = torch.cat([self._means([texts[n] for n in some.tolist()]) for some in order.split(_TEXTS_PER_PASS)])
        return F.normalize(self.sentence_projection(means[order.argsort()]).float(), dim=1)

    def _means(self, texts: list[str]) -> Tensor:
        tokens = self._tokenizer(texts, truncation=True, max_length=self._longest)
        # At round widths, since the CPU keeps a kernel for each shape.
        inputs = self._tokenizer.pad(tokens, pad_to_multiple_of=8, return_tensors="pt").to(self.sentences.device)
        mask = inputs["attention_mask"][..., None]
        return (self.sentences(**inputs)[0] * mask).sum(1) / mask.sum(1)
