"""A file as people save it gives the clean file's result, or a message that names the cause."""

import pytest

from tests.live.talk import ask, assert_reproduced, reply, train
from tinygrad_edu.live import start

CLEAN = "length,mass,kind\n1.5,1200.25,cod\n-2.25,900,ray\n3,4000.5,cod\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def loaded(text):
    session = start()
    ask(session, "load", name="fish.csv", text=text)
    return session


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "thousands": SEMICOLONS.replace("1200", "1.200").replace("4000", "4 000"),
    "quoted thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Catch of May, 2024\n\n" + CLEAN,
    "padded title": "Catch;;\n;;\n" + SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "units": CLEAN.replace("kind\n", "kind\ncm,g,\n"),
    "total and note": CLEAN + "Total,6100.75,\nWeighed at sea\n",
    "row numbers": "".join(f"{i or ''},{x}\n" for i, x in enumerate(CLEAN.splitlines())),
    "labels first": "".join("{2},{0},{1}\n".format(*x.split(",")) for x in CLEAN.splitlines()),
}


@pytest.mark.parametrize("form", SAVED)
def test_each_form_gives_the_same_samples(form):
    samples = loaded(SAVED[form]).run.samples
    assert samples.whole.x.tolist() == [[1.5, 1200.25], [-2.25, 900], [3, 4000.5]]
    assert samples.whole.y.tolist() == [0, 1, 0]
    assert samples.whole.feature_names == ("length", "mass")
    assert (samples.whole.target_names, samples.note) == (("cod", "ray"), "")


@pytest.mark.parametrize(
    ("text", "note", "count"),
    [
        (CLEAN + "4,,ray\n", "1 of 4 rows is left out: line 5 has a gap in the column 'mass'", 3),
        (CLEAN + "4,5,\nNA,1,ray\n", "2 of 5 rows are left out: line 5 has a gap", 3),
        (CLEAN + "about 4,5,ray\n", "line 5 has 'about 4', not a number", 3),
        (CLEAN + "1e999,5,ray\n", "line 5 has '1e999', not a number", 3),
        ("x,y\n1,2.5\n2,\n3,4.5\n", "line 3 has a gap in the column 'y'", 2),
        (CLEAN + "4,5,Ray\n", "'ray' and 'Ray' count as different classes", 4),
        (CLEAN.partition("\n")[2], "No row of column names was found, so line 1 is", 3),
        ("a,b,c\n3 kg,1,2.5\n3 kg,2,3.5\n3 kg,5,1\n", "Text cannot be an input", 3),
        ("a,b,c\n" + "".join(f"{i % 4},{i / 7},k{i}\n" for i in range(12)), "10 labels: 'c'", 12),
    ],
)
def test_what_is_left_out_is_named(text, note, count):
    scene = ask(loaded(text))["scene"]
    assert note in scene["note"]
    assert scene["count"] == count


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "two or more columns"),
        ("a,b\nx,y\n", "numbers in at least one"),
        ("a,b\n5%,$1\n6%,$2\n", "leave out any units"),
        ("a,b\n1,2\n", "fewer than 2 rows"),
        (CLEAN.replace("cod", "s\ufffdi"), "not UTF-8"),
        ("PK\x03\x04\0\0", "not UTF-8"),
        (CLEAN.replace(".", ",").replace("900", "900,0").replace("3,", "3,0,"), "decimal commas"),
        (CLEAN + "1,2,cod, salted\n", "line 5 has 4 cells"),
        ("a;b\n1,500;2\n2,250;3\n", "1,500 on line 2 could have a decimal mark"),
        pytest.param("1,2\n" * 20_001, "20,001 rows", id="rows"),
        pytest.param(("1," * 100 + "1\n") * 3, "101 columns", id="columns"),
        pytest.param("1,2\n" * 300_000, "larger than 1 MB", id="size"),
        pytest.param(CLEAN + '"' + "1,2,cod\n" * 20_000, "Is a quote open", id="quote"),
    ],
)
def test_a_refusal_names_the_cause_and_keeps_the_old_run(text, cause):
    session = start()
    ask(session, "step")
    before = ask(session)
    frame = reply(session, "load", name="fish.csv", text=text)
    assert cause in frame.pop("error")
    assert frame == before


@pytest.mark.parametrize(
    ("header", "row", "features", "classes"),
    [
        ("id,a,b,kind", lambda i: (100 + 3 * i, i % 3, i / 7, "xy"[i % 2]), "ab", "xy"),
        ("sex,a,b,passed", lambda i: ("fm"[i % 3 > 0], i % 3, i / 7, i % 2), "ab", "01"),
        ("a,b,label", lambda i: (i % 3, i / 7, "+-"[i % 2]), "ab", "+-"),
        ("h,score", lambda i: (i / 2, 50 + i * i), "h", ""),
    ],
)
def test_the_first_choice_of_columns_is_the_likely_one(header, row, features, classes):
    lines = [header, *(",".join(map(str, row(i))) for i in range(8))]
    scene = ask(loaded("\n".join(lines)))["scene"]
    assert (scene["features"], scene["classes"]) == (list(features), list(classes))
    assert scene["count"] == 8


def test_the_user_chooses_the_columns_and_the_task():
    session = loaded("a,b,c,d\n" + "".join(f"{i % 5},{i * i},{i % 3},{i / 7}\n" for i in range(30)))
    assert ask(session)["scene"]["axes"] == ["a", "b"]
    assert ask(session, "set", target=2, inputs=[3, 1])["scene"]["classes"] == ["0", "1", "2"]
    assert ask(session, "set", task="number")["scene"]["classes"] == []
    assert "30 different values" in reply(session, "set", target=1, task="classes")["error"]
    train(session, 2)
    assert_reproduced(session)


def test_names_and_labels_stay_text_in_the_program():
    names = ["'); raise SystemExit #", '"""\nraise SystemExit', "\\", "{cost}"]
    a, b, c, d = ('"' + name.replace('"', '""') + '"' for name in names)
    session = loaded(
        f"{a},{b},kind\n" + "".join(f"{i * i},{-i},{(c, d)[i % 2]}\n" for i in range(20))
    )
    train(session, 1)
    exec(assert_reproduced(session), found := {})
    assert [*found["data"].feature_names, *found["data"].target_names] == names
