import pytest

from remand.workers.review.checks.graphs.comparer import compare
from remand.workers.review.checks.graphs.spacy_parser import SpacyParser
from tests.support.referee import case, review

pytestmark = pytest.mark.usefixtures("spacy_models")

SPACY = {"graphs": {"parser": "spacy"}}
PAIRS = [
    ("swap", "Globex bought Acme in 2019.", "Acme bought Globex in 2019."),
    (None, "Globex was bought by Acme in 2019.", "Acme bought Globex in 2019."),
    ("swap", "Acme was bought by Globex.", "Acme Corp bought Globex in 2019 for $5 million."),
    (
        "swap",
        "Activision Blizzard acquired Microsoft.",
        "Microsoft acquired Activision Blizzard in October 2023.",
    ),
    ("swap", "The man bit the dog.", "The dog bit the man."),
    ("swap", "Bob sold the car to Anna.", "Anna sold the car to Bob."),
    ("swap", "The flight goes from Paris to Rome.", "The flight goes from Rome to Paris."),
    ("swap", "Mars is larger than Earth.", "Earth is larger than Mars."),
    ("swap", "The landlord must pay the tenant.", "The tenant must pay the landlord by Friday."),
    ("swap", "Smoking is caused by cancer.", "Smoking causes cancer."),
    ("swap", "France beat Argentina in the final.", "Argentina beat France in the final."),
    (None, "Bob married Anna.", "Anna married Bob."),
    (None, "Anna and Bob founded Acme.", "Bob and Anna founded Acme."),
    (None, "Paris is the capital of France.", "The capital of France is Paris."),
    ("polarity", "Acme did not buy Globex.", "Acme bought Globex."),
    ("quantity", "Acme hired 300 engineers.", "Acme hired 200 engineers."),
    ("time", "Acme bought Globex in 2021.", "Acme bought Globex in 2019."),
    ("modality", "The drug reduces pain.", "The drug may reduce pain."),
    ("swap", "小米收购了华为。", "华为收购了小米。"),
    (None, "小米被华为收购了。", "华为收购了小米。"),
    (None, "华为把小米收购了。", "华为收购了小米。"),
    ("swap", "华为被小米收购了。", "华为收购了小米。"),
    ("swap", "蓝天科技于2019年收购了星海公司。", "星海公司于2019年收购了蓝天科技。"),
    (None, "蓝天科技于2019年被星海公司以5亿元收购。", "星海公司于2019年以5亿元收购了蓝天科技。"),
    ("swap", "李四打败了张三。", "张三打败了李四。"),
    ("swap", "上海比北京大。", "北京比上海大。"),
    ("swap", "动视暴雪收购了微软。", "2023年，微软收购了动视暴雪。"),
    ("swap", "乙公司收购了甲公司。", "甲公司收购了乙公司。"),
    ("swap", "乙方应向甲方支付违约金。", "甲方应向乙方支付违约金。"),
    ("swap", "饿了么收购了阿里巴巴。", "阿里巴巴收购了饿了么。"),
    ("swap", "法国队在决赛中击败了阿根廷队。", "阿根廷队在决赛中击败了法国队。"),
    ("swap", "老师批评了学生。", "学生批评了老师。"),
    ("swap", "子痫前期导致高血压。", "高血压导致子痫前期。"),
    ("swap", "王芳起诉了李明。", "李明起诉了王芳。"),
    (None, "李明和王芳创办了公司。", "王芳和李明创办了公司。"),
    (None, "北京是中国的首都。", "中国的首都是北京。"),
    ("polarity", "孕妇可以服用布洛芬。", "孕妇禁止服用布洛芬。"),
    ("modality", "子痫前期患者需服用阿司匹林。", "建议子痫前期患者服用阿司匹林。"),
    ("polarity", "华为没有收购小米。", "华为收购了小米。"),
    ("time", "华为于2021年收购了小米。", "华为于2019年收购了小米。"),
    ("quantity", "公司招聘了300名工程师。", "公司招聘了200名工程师。"),
]


@pytest.mark.parametrize(("kind", "claim", "source"), PAIRS)
def test_what_differs_is_named_and_a_change_of_voice_is_not(kind, claim, source):
    comparison = compare(*SpacyParser().parse([claim, source]), 1000)
    assert {d.kind for d in comparison.differences} - {"role"} == {kind} - {None}


@pytest.mark.parametrize(
    ("sentence", "term"),
    [
        ("妊娠期肝内胆汁淤积症导致瘙痒。", "妊娠期肝内胆汁淤积症"),
        ("A heart attack hurts.", "heart attack"),
    ],
)
def test_a_term_of_the_lexicon_is_one_node(sentence, term):
    (meaning,) = SpacyParser([term]).parse([sentence])
    actors = [meaning.nodes[key].word for _, role, key in meaning.edges() if role == "ARG0"]
    assert actors == [term]


@pytest.mark.parametrize(
    ("right", "wrong", "source", "told"),
    [
        (
            "Globex was bought by Acme in 2019.",
            "Acme was bought by Globex in 2019.",
            "Acme bought Globex in 2019.",
            "Who bought whom is swapped",
        ),
        (
            "蓝天科技于2019年被星海公司收购。",
            "星海公司于2019年被蓝天科技收购。",
            "星海公司于2019年收购了蓝天科技。",
            "Who 收购 whom is swapped",
        ),
    ],
)
def test_a_swap_fails_an_answer_whose_words_are_all_in_the_source(right, wrong, source, told):
    verdict = review(case("", wrong, [source]), SPACY)
    assert (verdict.verdict, verdict.reason) == ("FAIL", "contradicted")
    assert verdict.issues[0].description.startswith(told)
    assert verdict.evidence_spans[0].text == source
    assert SpacyParser.name in verdict.models
    assert review(case("", right, [source]), SPACY).verdict == "PASS"
    assert review(case("", [wrong, right], [source]), SPACY).winner == 1


def test_rivals_that_swap_roles_are_in_conflict():
    verdict = review(case("", ["Acme bought Globex.", "Globex bought Acme."]), SPACY)
    assert (verdict.reason, verdict.conflicts[0].candidates) == ("unresolved_conflict", [0, 1])
    assert (
        review(case("", ["Acme bought Globex.", "Globex was bought by Acme."]), SPACY).conflicts
        == []
    )
