"""Each network's sizes and switches, importable without torch."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from tonegate.common.settings import Rate, Section

Gate = Literal["cosine", "linear", "mlp", "none"]


class CachedPart(NamedTuple):
    """The encoder below its `trained_layers`: a vector a token, or with `pooling` one a window."""

    trained_layers: int = 0
    pooling: str | None = None


class NetworkOptions(Section):
    @property
    def word_vectors(self) -> list[str]:
        """The word vector tables that the network starts from."""
        return []

    @property
    def cached(self) -> CachedPart | None:
        """The frozen part of the encoder, whose output the features stage computes once."""
        return None

    @property
    def holds_encoder(self) -> bool:
        """Whether the pretrained encoder is part of the network."""
        return self.cached is not None

    @property
    def is_classical(self) -> bool:
        """Whether scikit-learn or XGBoost fits it, in place of the training loop."""
        return False


class CoGateLstmOptions(NetworkOptions):
    glove: bool = True
    fasttext: bool = True
    sentence: Literal["mean", "cls", "none"] = "mean"
    # Whether the sentence vector also goes straight to the output layer, around the gate.
    sentence_shortcut: bool = True
    trainable_table: bool = True
    dimension: PositiveInt = 128
    gate: Gate = "cosine"
    lstm_units: PositiveInt = 64
    lstm_layers: PositiveInt = 2
    characters: bool = True
    character_units: PositiveInt = 32
    attention: bool = True
    attention_heads: PositiveInt = 4
    dropout: Rate = 0.2

    @property
    def word_vectors(self) -> list[str]:
        return [name for name in ("glove", "fasttext") if getattr(self, name)]

    @property
    def cached(self) -> CachedPart | None:
        return None if self.sentence == "none" else CachedPart(pooling=self.sentence)

    @model_validator(mode="after")
    def _is_buildable(self) -> "CoGateLstmOptions":
        if not (self.word_vectors or self.trainable_table or self.sentence != "none"):
            raise ValueError("switch on at least one embedding source")
        if 2 * self.lstm_units % self.attention_heads:
            raise ValueError("attention_heads must divide twice lstm_units")
        return self


class SmallAlbert(Section):
    """An ALBERT trained from nothing, over the encoder's vocabulary."""

    embedding: PositiveInt = 128
    hidden: Annotated[int, Field(gt=0, multiple_of=32)] = 128
    layers: PositiveInt = 2


class DenseSizes(NetworkOptions):
    dense_units: PositiveInt = 128
    dropout: Rate = 0.5


class CnnSizes(DenseSizes):
    widths: Annotated[list[PositiveInt], Field(min_length=1)] = [3, 4, 5]
    filters: PositiveInt = 128


class GruSizes(DenseSizes):
    gru_units: PositiveInt = 128


class CrnnSizes(CnnSizes, GruSizes):
    pool: PositiveInt = 4
    combine: Literal["concatenate", "add"] = "concatenate"


class OnEncoder(NetworkOptions):
    # How many of the encoder's top layers are trained. The output of the rest is cached.
    fine_tune: Literal["all"] | Annotated[int, Field(ge=0)] = "all"

    @property
    def cached(self) -> CachedPart | None:
        return None if self.fine_tune == "all" else CachedPart(trained_layers=self.fine_tune)

    @property
    def holds_encoder(self) -> bool:
        return True


class AlbertCrnnOptions(OnEncoder, CrnnSizes):
    small_albert: SmallAlbert | None = None

    @property
    def cached(self) -> CachedPart | None:
        return None if self.small_albert else super().cached

    @property
    def holds_encoder(self) -> bool:
        return self.small_albert is None


class GatedCnnOptions(NetworkOptions):
    table_width: PositiveInt = 256
    dimension: PositiveInt = 128
    # Rows of a second, narrow table, which pairs of neighbouring tokens share by a hash.
    bigram_buckets: Annotated[int, Field(gt=1)] | None = None
    gate: Gate = "cosine"
    channels: PositiveInt = 96
    dilations: Annotated[list[PositiveInt], Field(min_length=1)] = [1, 2]
    dense_units: PositiveInt = 128
    dropout: Rate = 0.1


class PlainEncoderOptions(OnEncoder):
    pooling: Literal["cls", "mean"] = "cls"
    # A table that stays as it is keeps the words that training never saw in line with the rest.
    trainable_table: bool = True
    # The dropout inside the encoder, where it should differ from the checkpoint's.
    encoder_dropout: Rate | None = None
    dropout: Rate = 0.1
    # Keeps only this many of the encoder's layers, from the bottom, for speed.
    layers: PositiveInt | None = None
    # Four bits a number fit twice the vocabulary into a bundle of the same size.
    table_bits: Literal[4, 8] = 8

    @model_validator(mode="after")
    def _is_buildable(self) -> "PlainEncoderOptions":
        if (self.layers or self.table_bits == 4) and self.fine_tune != "all":
            raise ValueError("layers and table_bits need fine_tune: all")
        if self.table_bits == 4 and self.trainable_table:
            raise ValueError("table_bits: 4 needs trainable_table: false")
        return self


class OnWord2Vec(NetworkOptions):
    @property
    def word_vectors(self) -> list[str]:
        return ["word2vec"]


class Word2VecCnnOptions(OnWord2Vec, CnnSizes):
    pass


class Word2VecBiGruOptions(OnWord2Vec, GruSizes):
    pass


class Word2VecCrnnOptions(OnWord2Vec, CrnnSizes):
    pass


class Classical(NetworkOptions):
    @property
    def is_classical(self) -> bool:
        return True


class Word2VecSvmOptions(OnWord2Vec, Classical):
    # scikit-learn's C, here and below: higher fits the training rows more closely.
    cost: PositiveFloat = 3.0


class TfidfLogisticOptions(Classical):
    bigrams: bool = True
    cost: PositiveFloat = 10.0


class TfidfXgboostOptions(Classical):
    trees: PositiveInt = 300
    depth: PositiveInt = 6
    shrinkage: PositiveFloat = 0.1


OPTIONS: dict[str, type[NetworkOptions]] = {
    "cogate_lstm": CoGateLstmOptions,
    "albert_crnn": AlbertCrnnOptions,
    "gated_cnn": GatedCnnOptions,
    "plain_encoder": PlainEncoderOptions,
    "tfidf_logistic": TfidfLogisticOptions,
    "tfidf_xgboost": TfidfXgboostOptions,
    "word2vec_svm": Word2VecSvmOptions,
    "word2vec_cnn": Word2VecCnnOptions,
    "word2vec_bigru": Word2VecBiGruOptions,
    "word2vec_crnn": Word2VecCrnnOptions,
}
