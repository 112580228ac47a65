import pytest

from apps.core.db import sql
from apps.core.models import Counter
from apps.core.tables import MAIN, LostRace

pytestmark = pytest.mark.usefixtures("db")


def rows(values):
    return [{"name": name, "value": value} for name, value in values.items()]


def stored():
    return dict(Counter.objects.using(MAIN.alias).values_list("name", "value"))


def test_keys_are_exact_text_and_a_clash_is_a_lost_race():
    values = dict.fromkeys(["aB", "Ab", "aB ", "e", "é", "😀", "😁", "%s", "'\\"], 2**62)
    values |= dict.fromkeys(["a'b", "a\\", "\\n", '"', "\n\r\0\x1a", "1", "?;--"], 1)
    sql.insert(MAIN, Counter, rows(values))

    assert stored() == values
    with pytest.raises(LostRace):
        sql.insert(MAIN, Counter, rows({"aB": 1}))


@pytest.mark.parametrize("names", [["\x1f"], ["", "'"], ["a\x1fb", "c"], ["a\\", "\x1f',('x"]])
def test_texts_that_are_quoted_together_stay_apart(names):
    values = {name: number for number, name in enumerate(names)}
    sql.insert(MAIN, Counter, rows(values))
    assert stored() == values


@pytest.mark.parametrize(("merge", "value"), [("add", 8), ("min", 3), ("max", 5), ("last", 3)])
def test_accumulating_merges_or_inserts(merge, value):
    sql.insert(MAIN, Counter, rows({"old": 5}))
    sql.accumulate(MAIN, Counter, rows({"old": 3, "new": 1}), {"value": merge})

    assert stored() == {"old": value, "new": 1}


def test_reads_and_deletes_reach_past_one_chunk():
    values = {str(n): n for n in range(sql.CHUNK * 2 + 2)}
    with MAIN.atomic():
        sql.insert(MAIN, Counter, rows(values))
    query = "SELECT name, value FROM core_counter WHERE name IN"

    assert dict(sql.select_in(MAIN, query, values)) == values
    assert sql.select_in(MAIN, query, []) == []
    sql.delete_gradually(MAIN, Counter.objects.using(MAIN.alias).filter(value__gt=0))
    assert stored() == {"0": 0}
