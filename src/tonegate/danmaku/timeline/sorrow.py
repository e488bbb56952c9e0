"""Tells sorrow and being moved by their words, whatever the model's label.

A model of liking and disliking calls 心疼 (my heart aches) negative and 泪目 (in tears) positive,
though both viewers are touched by the same scene. `benchmarks/sorrow.py` measures these lists.
"""

import re

# Words that only look like cues: 笑哭 is laughter, 丑哭 is scorn, and 不心疼 denies it.
_LOOKALIKES = re.compile(
    "(?:笑|丑|蠢|气|吓|馋|饿|帅|美|萌|酸|甜|香|穷|假|装|尬|难看|难听|好看|好听|可爱|无聊)[到得的着]?我?[想要]?哭+"
    "|哭笑不得|哭戏|哭穷|哭丧|鬼哭|鳄鱼的眼泪|贫穷的[眼泪水]+|[少低小]得可怜|装可怜|可怜之人"
    "|(?:[不没]有?|不会|不觉得|不值得|有什么|有啥|强行|自我)好?(?:心疼|可怜|感动|难过|伤心|哭)"
    "|心疼.{0,4}(?:钱|会员|流量|时间)|虐[狗杀待菜死]|(?:画质|音质|智商|网速|特效)[好真太很]?感人"
)
_CUES = re.compile(
    # 泪 (tears) is also part of names, so it counts alone or in these words.
    r"\b泪+\b|[眼落流催热飙含掉爆的是]泪|泪[目奔崩流水点光花洒下如了腺湿眼满已千两]"
    "|哭|心疼|可怜|感动|感人|难过|伤心|心酸|心痛|心碎|揪心|鼻酸|鼻子一?酸|鼻头一?酸|眼眶|哽咽"
    "|悲伤|伤感|默哀|哀悼|节哀|一路走好|意难平|致郁|虐心|[好太很真高]虐|好刀(?![工法])|发刀|被刀"
)
# Viewers also sob over a handsome face or from fright, so these count only without such words.
_WEAK_CUES = re.compile(
    "呜呜|嘤嘤|[好太真]惨|[好太]难受|舍不得"
    r"|(?<![a-z0-9])(?:qaq|t t|555|rip)(?![a-z0-9])"
)
_PRAISE_OR_FRIGHT = re.compile("帅|美|甜|香|棒|绝|萌|好看|好听|可爱|喜欢|漂亮|厉害|怕|吓")
_LAUGHTER_OR_SCORN = re.compile("哈哈|233|hhh|笑死|好笑|doge|恶心|垃圾|烂|难看|活该|演技|尴尬|烦")


def is_sorrow(text: str) -> bool:
    """`text` is normalised: lower case, and in simplified characters, with emoji by name."""
    text = _LOOKALIKES.sub(" ", text)
    has_cue = _CUES.search(text) or (_WEAK_CUES.search(text) and not _PRAISE_OR_FRIGHT.search(text))
    return bool(has_cue) and not _LAUGHTER_OR_SCORN.search(text)
