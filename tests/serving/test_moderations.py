"""OpenAI's own client library, with only its URL changed."""

import openai
import pytest
from support.bundles import keyword_bundle


def moderations(url, key="unused"):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0).moderations


def test_each_string_is_judged_and_unanswered_categories_say_so(url):
    reply = moderations(url).create(model="omni-moderation-latest", input=["kill", "hello", ""])
    openai.types.ModerationCreateResponse.model_validate(reply.to_dict())
    assert [result.flagged for result in reply.results] == [True, False, False]
    threat = reply.results[0].to_dict()
    flagged = [name for name, flag in threat["categories"].items() if flag]
    judged = [name for name, kinds in threat["category_applied_input_types"].items() if kinds]
    assert flagged == judged == ["harassment", "harassment/threatening", "violence"]
    assert reply.results[0].category_scores.violence == pytest.approx(0.982, abs=1e-3)
    assert len(threat["category_scores"]) == 13


def test_parts_are_one_input_and_images_are_not_judged(url):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}
    parts = [{"type": "text", "text": "hi"}, image, {"type": "text", "text": "idiot"}]
    [result] = moderations(url).create(input=parts).results
    assert result.flagged and result.category_applied_input_types.harassment == ["text"]
    [result] = moderations(url).create(input=[image]).results
    assert not result.flagged and result.category_applied_input_types.harassment == []


def test_a_users_own_label_and_terms_flag(serve, tmp_path):
    forum = keyword_bundle(
        tmp_path / "b", {"removed": ["spam"], "self_harm": ["cut"]}, task="forum"
    )
    (tmp_path / "policy.yaml").write_text("block_terms: [glorpnik]")
    policies = [str(tmp_path / "policy.yaml")]
    client = serve(forum, attributes=["TOXICITY=forum:removed"], policies=policies)
    spam, harm, term = (
        moderations(client.base_url).create(input=["spam", "cut", "glorpnik"]).results
    )
    assert spam.categories.harassment and harm.categories.self_harm
    assert (term.flagged, term.rule) == (True, "block_terms: glorpnik")


def test_errors_are_the_clients_own(keyed_url):
    with pytest.raises(openai.AuthenticationError):
        moderations(keyed_url, "wrong").create(input="hi")
    with pytest.raises(openai.BadRequestError, match="input"):
        moderations(keyed_url, "s3cret+/=").create(input=[1])
