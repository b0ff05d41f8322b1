import csv
import io
import json
from pathlib import Path

import pytest

from simulations.scenarios.files import MAX_BYTES, InvalidFile, read_scenarios

FIXTURES = Path(__file__).parents[2] / "fixtures" / "scenarios"
SHARED = Path(__file__).parents[4] / "shared"
CSV = (FIXTURES / "bookshop.csv").read_text(encoding="utf-8")


def read(content, filename="upload"):
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    return read_scenarios(content.encode() if isinstance(content, str) else content, filename)


def separated_by(delimiter):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(csv.reader(io.StringIO(CSV)))
    return out.getvalue()


def test_arksim_scenarios_are_named_by_id_and_keep_their_assertions():
    file = read((FIXTURES / "bookshop.arksim.json").read_bytes(), "misnamed.csv")
    assert (file.format, file.warnings) == ("arksim", ())
    assert [spec.name for spec in file.scenarios] == ["where_is_my_book", "opening_hours"]
    assert file.scenarios[0].knowledge == ({"name": "", "content": "The order number is ORD-1."},)
    assert file.scenarios[0].assertions[0]["expected"][0]["arguments"] == {"order_id": "ORD-1"}


@pytest.mark.skipif(not SHARED.is_dir(), reason="the shared/ folder beside the repository is absent")
@pytest.mark.parametrize("name", ["starter", "customer-service", "bank-insurance"])
def test_arksim_s_own_examples_import_whole(name):
    data = (SHARED / "arksim" / f"{name}.scenarios.json").read_bytes()
    file = read(data)
    assert file.warnings == ()
    assert [(spec.name, list(spec.assertions), len(spec.knowledge)) for spec in file.scenarios] == [
        (raw["scenario_id"], raw.get("assertions", []), len(raw["knowledge"])) for raw in json.loads(data)["scenarios"]
    ]


def test_an_early_arksim_file_gets_a_profile_from_its_attributes():
    early = {"scenario_id": "a", "goal": "g", "user_attributes": {"age": 41, "mood": "calm"}}
    assert read({"schema_version": "v1", "scenarios": [early]}).scenarios[0].user_profile == "age: 41\nmood: calm"


@pytest.mark.parametrize("key", [None, "scenarios", "items", "data"])
def test_arklex_json_is_read_in_each_wrapping_and_named_after_its_goals(key):
    records = [{"goal": "Get a refund", "user_profile": "p", "agent_context": ""}] * 2
    file = read({key: records} if key else records)
    assert file.format == "arklex_json"
    assert [spec.name for spec in file.scenarios] == ["Get a refund", "Get a refund (2)"]


def test_an_empty_assertion_and_a_misspelt_field_are_warnings():
    file = read([{"name": "a", "goal": "g", "asertions": [], "assertions": [{"type": "tool_calls", "expected": []}]}])
    assert file.scenarios[0].assertions == ()
    assert "scenario 1 ('a') expects and forbids nothing" in file.warnings[0]
    assert "'asertions'" in file.warnings[1]


def test_csv_columns_fill_knowledge_and_checklist():
    file = read(CSV)
    first, second, third = file.scenarios
    assert (file.format, file.warnings, first.max_turns) == ("arklex_csv", (), 8)
    assert first.knowledge == ({"name": "Order", "content": "ORD-1"}, {"name": "Price", "content": "€12,50"})
    assert first.goal_checklist[0]["satisfied_when"] == 'The agent says "shipped"'
    assert (second.goal_checklist[0]["mandatory"], second.knowledge, third.goal_checklist) == (False, (), ())


@pytest.mark.parametrize(
    "saved",
    [
        separated_by(";"),
        separated_by("\t"),
        separated_by("\t").encode("utf-16"),
        CSV.encode("utf-8-sig"),
        CSV.replace("\n", "\r"),
        CSV.replace("name,goal,user_profile", " Name , GOAL ,User Profile", 1),
        CSV.replace("\n", "\n,,,\n\n"),
        "Scenarios: spring, summer\n\n" + CSV,
        "[Draft]\nGoal\n" + CSV,
        "sep=;\n" + separated_by(";"),
        CSV.replace("\n", ",,\n"),
        CSV.replace("true", "TRUE").replace("false", "No"),
    ],
    ids=range(12),
)
def test_csv_as_a_spreadsheet_saves_it_reads_like_a_clean_one(saved):
    assert read(saved) == read(CSV)


def test_csv_may_hold_a_script_assertions_and_a_long_cell():
    cell = '"[{""type"": ""tool_calls"", ""forbidden"": [{""name"": ""x""}]}]"'
    (spec,) = read(f'script,assertions,knowledge\n"Hi\nBye",{cell},{"k" * 200_000}').scenarios
    assert (spec.name, spec.script) == ("Hi Bye", ("Hi", "Bye"))
    assert (spec.assertions[0]["forbidden"], len(spec.knowledge[0]["content"])) == ([{"name": "x"}], 200_000)


def test_yaml_text_stays_as_typed():
    typed = ["yes", "No", "007", "2026-01-02", "12:30", "1.50", "true", "null", "0x1F"]
    (spec,) = read("- name: 1.10\n  script:\n" + "".join(f"    - {line}\n" for line in typed)).scenarios
    assert (spec.name, list(spec.script)) == ("1.10", typed)


def test_yaml_values_have_json_s_types_only():
    (spec,) = read(
        "name: a\ngoal: g\nvariables: {country: NO, zip: 01234, day: 2026-01-02, n: 2, ok: true, quoted: '2'}\n"
        "assertions:\n- {type: text_match, op: contains, value: 1.50}\n"
        "- {type: tool_calls, expected: [{name: f, turn: 2, arguments: {value: 1.5}, arg_match_mode: exact}]}"
    ).scenarios
    assert spec.variables == {"country": "NO", "zip": "01234", "day": "2026-01-02", "n": 2, "ok": True, "quoted": "2"}
    assert spec.assertions[0]["value"] == "1.50"
    assert spec.assertions[1]["expected"][0]["arguments"] == {"value": 1.5}


def test_yaml_anchors_share_fields():
    file = read("scenarios:\n- &a\n  name: a\n  goal: g\n  tags: [name, goal, script]\n- <<: *a\n  name: b\n")
    assert [(spec.name, spec.goal) for spec in file.scenarios] == [("a", "g"), ("b", "g")]


BOMB = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
REFUSED = [
    (b" \n", "f: The file is empty"),
    (b"PK\x03\x04", "workbook"),
    (CSV.encode("cp1252"), "f, line 2: This is not UTF-8"),
    (b" " * (MAX_BYTES + 1), "at most 10 MiB"),
    ("goal\n" + "g\n" * 10_001, "row 10002: A file holds at most 10,000"),
    ("Title\n\n" + CSV.replace(",3,", ",many,"), "f, row 5, field max_turns: .*'many'"),
    ('name,goal\n"two\nlines",g\nb,\n', "row 3, field goal"),
    ("name,goal\na,one, two\n", "row 2: The row has 3 cells"),
    ('name,goal\na,g\nb,"open\nc,g\n', "row 3: A quoted cell"),
    ("goal,Goal\na,b\n", "row 1: The column goal appears 2 times"),
    ("goal,variables\ng,{oops}\n", "row 2, field variables: This is not valid JSON"),
    ("name,goal\n", "no scenarios"),
    ("just some words", "No scenarios were found"),
    ('[\n{"goal": "g"},\n{"goal" "g"}]', "line 3: This is not valid JSON"),
    ('[{"goal": "g"}, 7]', "scenario 2: A scenario must be an object"),
    ('[{"name": "a", "goal": "g", "assertions": [{"type": "x"}]}]', r"scenario 1 \('a'\), field assertions"),
    ('{"a":' * 100_000, "nested too deeply"),
    ("a: " + "[" * 100_000, "line 1: .*nest"),
    ("a: " + "[" * 50 + "]" * 50, "nested more than 40"),
    (BOMB, "aliases expand"),
    ("a: &a [*a]", "no finished anchor"),
    ("goal: a\ngoal: b\n", "line 2: The key 'goal' appears twice"),
    ("goal: !!python/name:os.getcwd ''", "not supported"),
    ("name: a\ngoal: b: c\n", "line 2: This is not valid YAML"),
    ("name: é\ngoal: \x01\n", "line 2: This is not valid YAML"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_bad_file_says_where_and_why(content, message):
    with pytest.raises(InvalidFile, match=message):
        read(content, "f")


def test_a_csv_with_no_goal_column_says_so():
    with pytest.raises(InvalidFile, match="header with a goal or script column"):
        read("name,aim\na,b\n", "f.CSV")
