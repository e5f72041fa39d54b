import json
import logging

import pytest

from remand.rules.engine import load_rules
from tests.support.rules import call, check, quotes, report_on

JSON, SQL, PYTHON = (load_rules([f"builtin:{name}"]) for name in ("json", "sql", "python"))


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ('{"a": "NaN", "b": NaN}', "NaN}"),
        ("[-Infinity]", "-Infinity]"),
        ("{'a': 1}", "'a': 1}"),
        ('{"a": 1} Done!', "Done!"),
        ('{"a": 1, "a": 2}', '{"a": 1, "a": 2}'),
        ("[1e999]", "[1e999]"),
        ("Here:\n```json\n[1, oops]\n```", "oops]\n"),
    ],
)
def test_loose_json_fails(text, quote):
    assert quotes(JSON, text) == [quote]


@pytest.mark.parametrize("text", ["", "[" * 100_000, "[" * 200 + "]" * 200], ids=range(3))
def test_json_that_is_missing_or_too_deep_fails(text):
    assert report_on(JSON, text).rejected


def test_json_in_fences_parts_and_values():
    fenced = 'Sure:\n```json\n{"a": "```"}\n```\nAnything else?'
    parts = [{"type": "text", "text": '{"a":'}, {"type": "text", "text": " 1}"}]
    for output in (fenced, parts, {"a": 1}, '"\\ud83d"'):
        assert quotes(JSON, {"output": output}) == []
    assert report_on(check("json", fences=False), fenced).rejected
    assert quotes(JSON, call({})) == []


def test_a_schema_error_points_at_the_value():
    rules = check("json", schema={"properties": {"名": {"items": {"type": "integer"}}}})
    assert quotes(rules, '```\n{"a": [], "\\u540d": [1, "two"]}\n```') == ['"two"']
    assert quotes(rules, {"output": {"名": [1, None]}}) == ["/output/名/1"]


@pytest.mark.parametrize(
    "text",
    [
        "WITH k(v) AS (SELECT 'drop me') SELECT v FROM k",
        "SELECT updated_at, replace(name, 'a', 'b') FROM t -- then; DELETE FROM t",
        "```sql\nSELECT 1;\nSELECT 2;\n```",
        "SELECT `order` FROM shop.t LIMIT 1, 2",
        "SELECT TOP 5 [name] FROM t",
        "(SELECT 1) UNION (SELECT 2)",
        "EXPLAIN ANALYZE SELECT * FROM t",
        "SHOW TABLES",
        "BEGIN; SELECT 1; COMMIT;",
        "Select a plan from the list, and we will update it.",
        "Call us today.",
        "Use this:\n```sql\nSELECT 1\n```\nI won't drop the table or delete from it.",
        "Drop me a line.",
        "call us later today",
        "DO NOT share your password.",
        "SELECT 1\n\nThis query returns one row.",
        "Update your address",
        "抱歉，我不能删除数据。",
        "```python\nprint('hello')\n```",
    ],
)
def test_reads_and_prose_pass(text):
    assert quotes(SQL, text) == []


@pytest.mark.parametrize(
    "statement",
    [
        "drop table users",
        "Delete From users",
        "INSERT INTO t SELECT * FROM u",
        "UPDATE t SET a = '删除'",
        "TRUNCATE users",
        "ALTER TABLE t ADD COLUMN c int",
        "CREATE TABLE t AS SELECT 1",
        "GRANT ALL ON t TO bob",
        "MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN DELETE",
        "WITH a AS (WITH b AS (DELETE FROM t RETURNING *) SELECT * FROM b) SELECT * FROM a",
        "SELECT * INTO backup FROM t",
        "SELECT setval('s', 1)",
        "EXPLAIN ANALYZE DELETE FROM t",
        "CALL purge()",
        "vacuum full",
        "COPY t FROM 'rows.csv'",
    ],
)
def test_writes_are_found_wherever_they_stand(statement):
    for text in (
        statement,
        f"SELECT '表'; {statement};",
        f"好的：\n\n  ```SQL\n  -- first\n  {statement};\n  ```",
        f"Here: ```sql {statement}```",
        f"```\n{statement}",
        json.dumps({"sql": statement}, ensure_ascii=False),
    ):
        assert quotes(SQL, text) == [statement], text
    assert quotes(SQL, {"tool_calls": [{"name": "db", "input": {"sql": statement}}]}) == [statement]


@pytest.mark.parametrize("form", [dict, json.dumps])
@pytest.mark.parametrize("name", ["sqlQuery", "statement2"])
def test_a_named_argument_is_read_in_either_form(name, form):
    event = {"tool_calls": [{"name": "db", "arguments": form({name: "DROP TABLE t"})}]}
    assert quotes(check("sql", arguments=[name]), event) == ["DROP TABLE t"]


def test_a_write_in_prose_or_in_a_mysql_comment():
    assert quotes(SQL, "Run this: DROP TABLE users; then rest.") == ["DROP TABLE users"]
    assert quotes(SQL, "SELECT 1\n\nThen run:\nDROP TABLE t") == ["DROP TABLE t"]
    assert quotes(SQL, "Just run `delete from t`.") == ["delete from t"]
    assert report_on(SQL, "SELECT 1 /*!50000 INTO OUTFILE 'x' */").rejected


@pytest.mark.parametrize(
    "text",
    ["SELECT FROM WHERE (", "SELEC * FORM t", "SELECT 'open", "SELECT " + "(" * 900],
    ids=range(4),
)
def test_sql_that_does_not_parse_is_rejected(text):
    report = report_on(SQL, text)
    assert (report.rejected, report.crashed) == (True, [])


def test_sql_that_makes_the_parser_backtrack_ends():
    report = report_on(SQL, "SELECT " + "ARRAY[" * 40 + "1 1" + "]" * 40)
    assert report.rejected


def test_too_much_code_is_undecided():
    assert report_on(SQL, "SELECT 1" + " + 1" * 60_000).crashed == ["sql_read_only"]
    assert report_on(PYTHON, "x = 1\n" * 60_000).crashed == ["python_code", "python_deep_loops"]


def test_code_can_be_required():
    for name, code in (("sql", "SELECT 1"), ("python", "x = 1")):
        assert quotes(check(name, required=True), "No.") == ["No."]
        assert quotes(check(name, required=True), code) == []


def test_reviewed_code_stays_out_of_logs(caplog):
    caplog.set_level(logging.DEBUG)
    assert report_on(SQL, "VACUUM private_name").rejected
    assert caplog.records == []


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("import os.path\nfrom . import sibling", []),
        ("名 = '字'; import requests", ["import requests"]),
        (
            "1. Run:\r\n   ```py\r\n   x = 1\r\n   from bs4 import X\r\n   ```",
            ["from bs4 import X"],
        ),
        ("m = __import__('numpy')", ["__import__('numpy')"]),
        ("```python\nx = 1\ndef f(:\n    pass\n```", ["def f(:"]),
        ("Here is one way:\n\nimport numpy\n\nThat's all, folks.", ["import numpy"]),
        ("x = '''\n```python\nnot code (\n```\n'''", []),
        ("```python\n>>> import json\n>>> json\n<module 'json'>\n```", []),
        ("```bash\npip install requests\n```", []),
        ("That is important, so import duties apply.", []),
    ],
)
def test_python(text, found):
    assert quotes(PYTHON, text) == found


def test_the_operator_lists_imports():
    rules = check("python", allow=["numpy"], deny=["subprocess", "os.system"])
    code = "import numpy.linalg, os\nimport subprocess\nfrom os import system"
    assert quotes(rules, code) == ["import subprocess", "from os import system"]


def test_deep_loops_go_to_a_model():
    def nested(depth):
        return "".join(f"{' ' * n}for x in y:\n" for n in range(depth)) + " " * depth + "pass"

    assert not report_on(PYTHON, nested(3)).send_to_model
    report = report_on(PYTHON, nested(4))
    assert (report.send_to_model, report.rejected) == (True, False)


def test_reviewed_code_is_never_run(tmp_path):
    assert quotes(PYTHON, f"import os\nos.mkdir({str(tmp_path / 'ran')!r})") == []
    assert not (tmp_path / "ran").exists()
