"""Traditional Chinese characters and their simplified forms."""

from functools import cache

from opencc import OpenCC


@cache
def simplified_characters() -> dict[str, str]:
    characters = [chr(code) for code in range(0x4E00, 0xA000)]
    converted = OpenCC("t2s").convert("\n".join(characters)).split("\n")
    return {old: new for old, new in zip(characters, converted, strict=True) if old != new}
