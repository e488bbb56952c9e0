"""What the baselines on Word2Vec start from."""

from torch import nn

from tonegate.pipeline.networks.blueprint import Blueprint, Network, Pretrained


class Word2VecNetwork(Network):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.pad_id, self.width = blueprint.pad_id, blueprint.table_widths["word2vec"]
        self.table = nn.Embedding(blueprint.vocabulary, self.width)

    def start_from(self, pretrained: Pretrained) -> None:
        # The vectors have unit length, and torch's layers expect values of about unit size.
        self.table.weight.data.copy_(pretrained.tables["word2vec"] * self.width**0.5 / 2)
