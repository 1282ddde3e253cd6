import json

from hypothesis import example, given, settings
from hypothesis import strategies as st

from bot.model.json_text import replace_unstorable_characters

PIECES = ["\0", "\ud83d", "\ude00", "\U0001f600", "\\", "u0000", "ud83d", '"', "é", "\ud7ff"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
@example("\\u0000 \\\0")
def test_only_nul_and_half_pairs_are_replaced(text):
    document = json.dumps({text: text}).encode()
    expected = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")
    assert json.loads(replace_unstorable_characters(document)) == {expected: expected}
