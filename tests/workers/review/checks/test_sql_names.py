import pytest

from remand import Reviewer

SCHEMA = (
    "CREATE TABLE loans (id int, member_id int, due date);\n"
    "CREATE TABLE members (id int, full_name text);"
)


@pytest.fixture(scope="module")
def review():
    config = {"cache": {"enabled": False}, "policy": {"laya": {"backend": "lexical"}}}
    with Reviewer(config) as reviewer:
        yield lambda sql, source=SCHEMA: reviewer.review(
            {"query": "Who is late?", "sources": [source], "output": f"```sql\n{sql}\n```"}
        )


@pytest.mark.parametrize(
    ("sql", "name"),
    [
        ("SELECT full_name FROM borrowers", "borrowers"),
        ("select m.Surname from members m join loans l on l.member_id = m.id", "Surname"),
        ("WITH late AS (SELECT fine FROM loans) SELECT * FROM late", "fine"),
    ],
)
def test_a_name_that_the_schema_lacks_fails(review, sql, name):
    verdict = review(sql)
    issue = verdict.issues[0]
    assert (verdict.verdict, verdict.reason) == ("FAIL", "unsupported")
    assert f"```sql\n{sql}"[issue.start : issue.end] == name
    assert verdict.evidence_spans[0].text.startswith("CREATE TABLE")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT M.FULL_NAME, count(*) AS n FROM members m, loans l GROUP BY 1 ORDER BY n",
        "WITH late(who) AS (SELECT member_id FROM loans WHERE due < now()) SELECT who FROM late",
        "SELECT DATEDIFF(day, due, GETDATE()), DATE_TRUNC(due, MONTH) FROM loans",
        'SELECT id FROM members WHERE full_name = "Ida"',
        "SELECT table_name FROM information_schema.tables",
        "CREATE TABLE fines (amount int); SELECT amount FROM fines",
    ],
)
def test_a_query_may_bring_names_of_its_own(review, sql):
    assert review(sql).verdict == "PASS"


def test_without_a_schema_no_name_is_unknown(review):
    assert review("SELECT fine FROM borrowers", "Loans last three weeks.").verdict == "PASS"
