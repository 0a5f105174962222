import logging
import re

from hypothesis import example, given
from hypothesis import strategies as st

from bot.chat.text import quote
from bot.logs import RedactingFormatter

MARKUP = ["`", "```", "\n", "\\", "@everyone", "<@123456789012345678>", "# ", "||", "\u202e", "x" * 90]


@given(st.lists(st.sampled_from(MARKUP) | st.text()).map("".join))
@example("`@every\u200bone` [click](https://example.com)\\")
def test_a_users_text_cannot_leave_its_quote(text):
    quoted = quote(text)

    assert re.fullmatch(r"`[^`\n\\\u202e]{1,100}`", quoted)
    assert not re.search(r"@(everyone|here|[!&]?\d{17})", quoted)


def test_an_ordinary_file_name_is_shown_as_it_is():
    assert quote("my_café_写真 (2).jpg") == "`my_café_写真 (2).jpg`"


def test_tokens_are_cut_from_the_log():
    error = TimeoutError("https://discord.com/api/v10/webhooks/12/SECRET/messages/34", "Bot SECRET.2")
    record = logging.makeLogRecord(
        {"msg": "/interactions/56/SECRET/callback", "exc_info": (None, error, None)}
    )

    line = RedactingFormatter("SECRET.2").format(record)

    assert "SECRET" not in line
    assert "/webhooks/12/[token]/messages/34" in line
