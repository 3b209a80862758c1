"""pypaimon, which shares no code with Java Paimon, reads our tables."""

import pytest
from pypaimon import CatalogFactory

from support import history
from support.datatypes import columns_of, zoned
from support.history import Case, Generator
from support.host import LOOKUP
from support.models import default_model
from support.steps import Driver
from support.tables import Spec, assert_same

TYPES = ["BOOLEAN", "TINYINT", "DOUBLE", "DECIMAL(5, 2)", "DECIMAL(38, 10)", "STRING", "BYTES", "DATE", "TIMESTAMP(3)"]
TYPES += [zoned(6), "ARRAY<INT>", "MAP<STRING, BIGINT>", "ROW<a INT, b STRING>"]
COLUMNS = f"dt STRING, k BIGINT, {columns_of(TYPES)}"
DAYS = {"dt": ["20240108", "20240109"]}
CASES = [
    Case("fixed", Spec(COLUMNS, "k", options={"bucket": 2}), "WWCWWE"),
    Case("dynamic", Spec(COLUMNS, "dt,k", "dt", {"dynamic-bucket.target-row-num": 8, **LOOKUP}), "WWOW", domains=DAYS),
    Case("append", Spec(COLUMNS, partition="dt", options={"manifest.merge-min-count": 2}), "WWOWE", domains=DAYS),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_pypaimon_reads_our_table_after_every_step(case, ours, create):
    table = create(case.spec)
    driver, model = Driver(table, [ours]), default_model(table)
    for step in Generator(case, history.seeded(case.name)).steps():
        driver.perform(step)
        model.apply(step)
        catalog = CatalogFactory.create({"warehouse": str(table.warehouse)})
        builder = catalog.get_table("db.t").new_read_builder()
        result = builder.new_read().to_arrow(builder.new_scan().plan().splits())
        assert_same(case.spec.rows(result.to_batches()), model.rows(), f"pypaimon's scan after {step}")
    driver.close()
