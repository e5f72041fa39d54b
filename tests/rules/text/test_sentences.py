import pytest
from hypothesis import given
from hypothesis import strategies as st

from remand.rules.text.sentences import split_sentences


@pytest.mark.parametrize(
    ("joint", "sentences"),
    [
        ("", ["运费是3.5元。", "周日能送吗？", "不能！", "详见v2.1说明"]),
        ("", ["他说：“好。”", "然后走了。"]),
        ("", ["能送吗?", "不能!", "再见"]),
        (" ", ["Dr. J. Smith left the U.S. in May.", 'He said "Hi."', "It weighs 3.5 kg."]),
        (" ", ["It opens at 9 a.m. on Mondays.", "See example.com/a.b for more.", "No."]),
        (" ", ["She moved to the U.S.", "The rest stayed.", "It is 25 m.", "Yes"]),
        (" ", ["It grew.[1]", "Then it shrank, e.g. in Jan. 2020."]),
        (" ", ["i like it .", "so do i ."]),
        (" ", ["هل وصل؟", "نعم."]),
        ("\r\n", ["Steps:", "1. Open the app.", "2. Tap Billing", "- done"]),
        ("", ["A line of hard-wrapped prose goes on and on until\nit ends here."]),
        ("", ["Goods that were bought online are taken back for 30 \r\n    days."]),
        ("", ["Goods that were bought online are taken back within\n30 days."]),
        ("\n", ["A heading that is quite as long as a line of prose", "30 days are given."]),
        ("\n", ["To send back the goods that you bought, you have to", "1. Open the app."]),
    ],
)
def test_sentences_are_found_at_their_exact_offsets(joint, sentences):
    text = joint.join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences


@given(st.text(st.sampled_from('aA1 .!?。！\n\r\t")中😀') | st.characters()))
def test_spans_are_in_order_and_leave_out_only_white_space(text):
    position = 0
    for start, end in split_sentences(text):
        assert position <= start < end
        assert not text[position:start].strip()
        assert text[start:end] == text[start:end].strip()
        position = end
    assert not text[position:].strip()
