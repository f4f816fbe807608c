import pytest

from harness.utils.text import format_message, format_traceback, sanitize_text


class UnprintableError(Exception):
    def __str__(self):
        raise KeyboardInterrupt

    @property
    def __notes__(self):
        raise ValueError


def test_surrogates_and_control_characters_are_escaped():
    assert sanitize_text("é\udc80\x1b[2J\0\r\x9b\n\t") == "é\\udc80\\x1b[2J\\x00\\r\\x9b\n\t"


def test_exception_whose_text_raises_is_formatted():
    with pytest.raises(UnprintableError) as caught:
        raise UnprintableError
    assert format_message(caught.value) == "<exception str() failed>"
    assert "raise UnprintableError" in format_traceback(caught.value)
