// The jobs that users bring, from start to end.

#include "support.hpp"

using Scenario = Warehouse;

TEST_F(Scenario, AStreamingLakeTable) {
    columns = arrow::schema({{"dt", arrow::utf8()}, {"id", arrow::int64()}, {"content", arrow::utf8()}});
    const auto lake = forebay::Catalog::open({{"type", "Paimon"}, {"metastore", "filesystem"}, {"warehouse", directory}});
    lake.create_database("my_db");
    lake.create_table("my_db", "my_tbl", exported(columns),
                      {{"primary-key", "dt,id"}, {"partition", "dt"}, {"changelog-producer", "lookup"}});
    const auto table = lake.table("my_db", "my_tbl");

    const auto message = prepare(table, R"([["20240108", 1, "apple"], ["20240108", 2, "banana"],
                                            ["20240109", 1, "cat"], ["20240109", 2, "dog"]])");
    EXPECT_EQ(rows_of(table), Lines{});
    table.committer("job").commit(checkpoint, {message});
    auto follower = table.scan().select({"content"}).follow();
    EXPECT_EQ(lines(follower.next().rows), (Lines{"apple 0", "banana 0", "cat 0", "dog 0"}));

    commit(table, R"([["20240108", 1, "hello"], ["20240109", 2, "world"]])");
    EXPECT_EQ(lines(follower.next().rows), (Lines{"apple 1", "hello 2", "dog 1", "world 2"}));
    EXPECT_EQ(rows_of(table), (Lines{"20240108 1 hello", "20240108 2 banana", "20240109 1 cat", "20240109 2 world"}));

    lake.drop_database("my_db", false, true);
    EXPECT_TRUE(std::filesystem::is_empty(directory));
}
