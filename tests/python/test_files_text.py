"""CSV, JSON and raw files as people and other programs save them."""

import bz2
import datetime
import gzip

import pyarrow as pa
import pytest

from forebay import Code
from support.datatypes import SECOND, zoned
from support.files import Files, put
from support.host import fails
from support.tables import Spec

PEOPLE = Spec("id INT, full_name STRING, paid DECIMAL(5, 2)")
ROWS = [[1, 'Ann "A", Lee', "1.50"], [2, "two\nlines", None], [3, None, "-7.00"]]
BODY = '1,"Ann ""A"", Lee",1.5\n2,"two\nlines",\n3,,-7\n'
HEADER = "id,full_name,paid\n"
OBJECTS = [
    '{"id": 1, "full_name": "Ann \\"A\\", Lee", "paid": 1.5}',
    '{"full_name": "two\\nlines", "id": "2", "other": [{}]}',
    '{"id": 3, "full_name": null, "paid": "-7"}',
]
LINES = "\n".join(OBJECTS)

SAME = {
    "bare": ("csv", BODY, {}),
    "header": ("csv", HEADER + BODY, {}),
    "bom-crlf": ("csv", "\ufeff" + (HEADER + BODY).replace("\n", "\r\n").replace("two\r", "two"), {}),
    "cr": ("csv", BODY.replace("\n", "\r").replace("two\r", "two\n"), {}),
    "blank-lines": ("csv", f"\n,,\n{HEADER}\n  \n{BODY},,\n\n", {}),
    "no-last-newline": ("csv", BODY.rstrip(), {}),
    "other-header": ("csv", 'Paid ,x,Full Name,ID\n 1.5,,"Ann ""A"", Lee",1\n,,"two\nlines",2\n-7,,,3.0', {}),
    "semicolons": ("csv", '1;"Ann ""A"", Lee";1.5\n2;"two\nlines";\n3;;-7', {"csv.field-delimiter": ";"}),
    "tabs": ("csv", '1\tAnn "A", Lee\t1.5\n2\t"two\nlines"\t\n3\t\t-7', {"csv.field-delimiter": "\t"}),
    "padded": ("csv", 'id, "full_name", paid\n1, "Ann ""A"", Lee", 1.5\n2,"two\nlines", \n3, , -7', {}),
    "title": ("csv", f"People\n\n{HEADER}{BODY}", {"csv.skip-rows": 1}),
    "comments": ("csv", f'# "about\n{BODY}#end', {"csv.allow-comments": True}),
    "escapes": ("csv", BODY.replace('""A""', '\\"A\\"'), {"csv.escape-character": "\\"}),
    "nulls": ("csv", BODY.replace(",,", ",n/a,"), {"csv.null-literal": "n/a"}),
    "lenient": ("csv", BODY.replace('",\n', '",x\n7,too,many,fields\n"a"b\n'), {"csv.ignore-parse-errors": True}),
    "json-lines": ("json", "\ufeff" + "\r\n\r\n".join(OBJECTS) + "\r\n", {}),
    "json-array": ("json", "[\n" + ",\n".join(text.replace(', "', ',\n  "') for text in OBJECTS) + "\n]\n", {}),
    "json-case": ("json", LINES.replace("full_name", "fullName"), {}),
    "json-lenient": ("json", f'{{"id": 7\n{LINES}\noops\n{{"id": []}}', {"json.ignore-parse-errors": True}),
}


@pytest.mark.parametrize("name", SAME)
def test_ordinary_files_read_alike(name, tmp_path):
    file_format, text, options = SAME[name]
    assert Files(put(tmp_path / "f", text), file_format, PEOPLE, options).rows() == ROWS


@pytest.mark.parametrize(
    ("extension", "compress"),
    [("gz", gzip.compress), ("bz2", bz2.compress), ("zst", lambda data: pa.compress(data, "zstd", asbytes=True))],
)
def test_compressed_text_is_known_by_its_extension(extension, compress, tmp_path):
    path = put(tmp_path / f"f.csv.{extension}", compress(BODY.encode()))
    assert Files(path, "csv", PEOPLE).rows() == ROWS
    with fails(Code.CORRUPT, path.name):
        Files(put(path, path.read_bytes()[:-9]), "csv", PEOPLE).rows()


FAULTS = {
    "value": ("csv", f"{HEADER}\n{BODY}x4,,", ["line 7", "'id'", "'x4'"]),
    "crlf": ("csv", "1,a,\r\n\r\n2,b,1.234\r\n", ["line 3", "'paid'", "1.234"]),
    "overflow": ("csv", "2147483648,,", ["line 1", "2147483648"]),
    "thousands": ("csv", "1.000,,", ["line 1", "1.000"]),
    "few-fields": ("csv", f"{BODY}4,x", ["line 5", "2 fields"]),
    "delimiter": ("csv", "id;full_name;paid\n1;a;2", ["line 1", "csv.field-delimiter"]),
    "title": ("csv", f"People,,\n,,\n{HEADER}{BODY}", ["line 1", "'csv.skip-rows' to 2"]),
    "missing-column": ("csv", "id,full_name\n1,a", ["line 1", "'paid'"]),
    "open-quote": ("csv", '1,a,\n2,"b,\n3,c,', ["line 2", "quote"]),
    "stray-quote": ("csv", '1,"a,\n2,"b",', ["line 1", "quote"]),
    "latin-1": ("csv", b"1,a,\n2,caf\xe9,", ["line 2", "UTF-8"]),
    "utf-16": ("csv", BODY.encode("utf-16"), ["line 1", "UTF-16"]),
    "json-value": ("json", f'{LINES}\n\n{{"id": 1.5}}', ["line 5", "'id'", "1.5"]),
    "json-shape": ("json", f'{LINES}\n{{"id": {{}}}}', ["line 4", "'id'"]),
    "json-cut": ("json", LINES[:-4], ["line 3", "malformed"]),
    "json-open-array": ("json", f"[{OBJECTS[0]},\n", ["line 2", "array"]),
    "json-scalar": ("json", f"{LINES}\n42", ["line 4", "42"]),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_names_the_file_the_line_and_the_cause(name, tmp_path):
    file_format, text, named = FAULTS[name]
    with fails(Code.CORRUPT, "people.txt", *named):
        Files(put(tmp_path / "people.txt", text), file_format, PEOPLE).rows()


@pytest.mark.parametrize("file_format", ["csv", "json"])
def test_records_and_line_numbers_survive_the_seams_of_a_large_file(file_format, tmp_path):
    rows = [[k, f"é{'x' * (k % 50)}\n", None] for k in range(60_000)]
    rows[30_000][1] = "long" * 600_000 + "\n"
    form = '{},"{}\n",\r\n' if file_format == "csv" else '{{"id": {},\n"full_name": "{}\\n"}}\r\n'
    text = "".join(form.format(k, name[:-1]) for k, name, _ in rows)
    files = Files(put(tmp_path / "f", text), file_format, PEOPLE)
    assert files.rows() == rows
    put(files.path, text + form.format("0.5", ""))
    with fails(Code.CORRUPT, "line 120001:"):
        files.rows()


def test_dates_and_times_are_read_in_the_spellings_of_sql_and_iso(tmp_path):
    spec = Spec(f"d DATE, t TIME(3), at TIMESTAMP(3), zoned {zoned(3)}, b BOOLEAN")
    text = "1970-01-02,00:00:01.5,1970-01-01 00:00:01.5,1970-01-01 00:00:01Z,TRUE\n"
    text += "1970/1/2,00:00:01.500,1970-01-01T00:00:01.500,1970-01-01T08:00:01+08:00,1\n"
    files = Files(put(tmp_path / "f", text), "csv", spec)
    assert files.rows() == [[1, 1500, 1_500_000_000, SECOND, True]] * 2
    for bad in ("01/02/2024,,,,", ",,1970-01-01 00:00:00.0001,,", ",,1970-01-01T00:00:00+08:00,,"):
        put(files.path, bad)
        with fails(Code.CORRUPT, "line 1"):
            files.rows()


def test_inferred_csv_types_lose_nothing(tmp_path):
    text = (
        "n,zip,x,ok,day,at,big,none\n1,007,1,true,2024-02-29,2024-02-29 10:00:00,12345678901234567890,\n-2,1,2.5,,,,1,"
    )
    files = Files(put(tmp_path / "f", text), "csv")
    day, at = datetime.date(2024, 2, 29), datetime.datetime(2024, 2, 29, 10)
    assert files.rows() == [
        [1, "007", 1.0, True, day, at, "12345678901234567890", None],
        [-2, "1", 2.5, None, None, None, "1", None],
    ]
    assert Files(files.path, "csv", options={"csv.include-header": False}).open().schema().names[0] == "column_1"
    for text, named in (
        ("a;b\n1;2", "csv.field-delimiter"),
        ("Title,\na,b\n1,2", "csv.skip-rows"),
        ("a,a\n1,2", "twice"),
    ):
        put(files.path, text)
        with fails(Code.CORRUPT, "line 1", named):
            files.open()


def test_inferred_json_keeps_its_nesting_and_drops_no_key(tmp_path):
    files = Files(put(tmp_path / "f", '{"a": 1, "r": {"l": [1.5]}, "n": null}\n{"late": true}\n'), "json")
    assert files.rows() == [[1, {"l": [1.5]}, None, None], [None, None, None, True]]
    put(files.path, '{"a": 1}\n' * 40_000 + '{"a": 2, "very_late": 1}')
    with fails(Code.CORRUPT, "line 40001", "very_late"):
        files.rows()


def test_raw_gives_lines(tmp_path):
    path = put(tmp_path / "f", b'a,"b\r\n\nlast')
    assert Files(path, "raw").rows() == [['a,"b'], [""], ["last"]]
    put(path, b"ok\n\xff\n")
    assert Files(path, "raw", Spec("b BYTES")).rows() == [["6f6b"], ["ff"]]
    with fails(Code.CORRUPT, "line 2"):
        Files(path, "raw", Spec("s STRING")).rows()


def test_quotes_may_be_another_character_or_plain_text(tmp_path):
    path, spec = put(tmp_path / "a.csv", "'a,b',\"c\n"), Spec("x STRING, y STRING")
    assert Files(path, "csv", spec, {"csv.quote-character": "'"}).rows() == [["a,b", '"c']]
    put(path, '"a,b"\n')
    assert Files(path, "csv", spec, {"csv.disable-quote-character": True}).rows() == [['"a', 'b"']]


def test_json_is_written_in_the_spelling_asked_for(tmp_path):
    options = {"json.timestamp-format.standard": "ISO-8601", "json.encode.ignore-null-fields": True}
    files = Files(tmp_path, "json", Spec("at TIMESTAMP(0), n INT"), options)
    files.insert(1, [[SECOND, None]])
    assert [path.read_text() for path in files.visible()] == ['{"at":"1970-01-01T00:00:01"}\n']
    assert files.rows() == [[SECOND, None]]
