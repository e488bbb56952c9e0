import numpy as np
import pytest

from tonegate.pipeline.features import cache
from tonegate.pipeline.features.cache import FeatureCache, content_keys


def test_a_broken_run_resumes_and_a_new_recipe_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_SHARD_ITEMS", 2)
    keys, computed = content_keys(bytes([n]) for n in range(5)), []

    def fill(recipe, fail_at=None):
        def compute(numbers):
            if fail_at in numbers:
                raise KeyboardInterrupt
            computed.extend(numbers)
            return [np.full((n + 1, 2), n, np.float16) for n in numbers]

        store = FeatureCache(tmp_path, recipe)
        store.fill(keys, list, lambda: compute, "test")
        return store

    with pytest.raises(KeyboardInterrupt):
        fill("one", fail_at=3)
    store = fill("one")
    assert computed == [0, 1, 2, 3, 4]
    assert [store[key].tolist() for key in keys] == [[[n, n]] * (n + 1) for n in range(5)]
    fill("other")
    assert len(computed) == 10
