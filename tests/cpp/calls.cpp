// Each method reaches its function of forebay.h, with its arguments in their places.

#include "support.hpp"

using Calls = Warehouse;
using forebay::Change;
using forebay::Filter;
using forebay::Op;

TEST_F(Calls, DatabasesAndTables) {
    catalog.create_database("a");
    catalog.create_database("a", true);
    catalog.rename_database("a", "b");
    EXPECT_EQ(catalog.databases(), (Lines{"b", "default"}));
    create();
    catalog.create_table("default", "t", exported(columns), {}, true);
    catalog.rename_table("default", "t", "b", "u");
    EXPECT_EQ(catalog.tables("b"), Lines{"u"});
    EXPECT_NE(catalog.table("b", "u").describe().find("primaryKeys"), std::string::npos);
    EXPECT_EQ(failure([&] { catalog.drop_database("b", true); }, "cascade"), Code::invalid);
    catalog.drop_table("b", "u");
    catalog.drop_table("b", "u", true);
    catalog.drop_database("b");
    EXPECT_EQ(catalog.databases(), Lines{"default"});
}

TEST_F(Calls, SchemaChanges) {
    commit(create(), R"([[1, "a"]])");
    catalog.alter_table("default", "t",
                        {Change::add_column({"n"}, "INT"), Change::add_column({"r"}, "ROW<x INT, y INT>"),
                         Change::drop_column({"r", "x"}), Change::rename_column({"v"}, "w"),
                         Change::type({"n"}, "BIGINT"), Change::move_after({"w"}, std::nullopt),
                         Change::move_before({"r"}, "n"), Change::comment({}, "a table"),
                         Change::default_value({"n"}, "7"),
                         Change::option("alter-column-null-to-not-null.disabled", "false")});
    catalog.alter_table("default", "t", {Change::not_null({"w"}), Change::not_null({"n"}), Change::nullable({"n"})});
    auto schema = open().schema();
    EXPECT_EQ(arrow::ImportSchema(&schema).ValueOrDie()->ToString(),
              "w: string not null\nk: int32 not null\nr: struct<y: int32>\nn: int64");
    EXPECT_NE(open().describe().find("a table"), std::string::npos);
}

TEST_F(Calls, Conditions) {
    columns = arrow::schema({{"k", arrow::int32()},
                             {"v", arrow::utf8()},
                             {"on", arrow::boolean()},
                             {"x", arrow::float64()},
                             {"raw", arrow::binary()},
                             {"big", arrow::decimal128(20, 0)}});
    const auto table = create();
    commit(table, R"([[1, "a", true, 0.5, "A", "18446744073709551615"], [2, "bc", false, 1.5, "B", "-1"],
                      [3, null, null, null, null, null]])");
    const auto keys = [&](const Filter &filter) { return sorted(table.scan().select({"k"}).where(filter).read()); };
    EXPECT_EQ(keys(Filter::compare("k", Op::gt, 0) && Filter::compare("k", Op::le, 2u)), (Lines{"1", "2"}));
    EXPECT_EQ(keys(Filter::compare("v", Op::like, "b%") || Filter::is_null("v")), (Lines{"2", "3"}));
    EXPECT_EQ(keys(!Filter::compare("on", Op::ne, true)), Lines{"1"});
    EXPECT_EQ(keys(Filter::compare("x", Op::lt, 1.0)), Lines{"1"});
    EXPECT_EQ(keys(Filter::compare("raw", Op::ge, forebay::Bytes{'B'})), Lines{"2"});
    EXPECT_EQ(keys(Filter::compare("big", Op::eq, UINT64_MAX)), Lines{"1"});
    EXPECT_EQ(keys(Filter::in("k", {3, nullptr})), Lines{"3"});

    std::vector<Filter> filters;
    for (int key : {1, 3}) filters.push_back(Filter::compare("k", Op::eq, key));
    EXPECT_EQ(keys(Filter::any_of(filters)), (Lines{"1", "3"}));
    EXPECT_EQ(keys(Filter::all_of(filters)), Lines{});
    EXPECT_EQ(lines(table.scan().where("k > 1").limit(1).read()).size(), 1u);
}

TEST_F(Calls, CommitsRepeatOverwriteAndAbort) {
    const auto table = create({{"partition", "k"}, {"dynamic-partition-overwrite", "false"}});
    auto committer = table.committer("job");
    const auto message = prepare(table, R"([[1, "a"], [2, "b"]])");
    EXPECT_TRUE(committer.commit(1, {message}, {{"watermark", "5"}}).applied);
    EXPECT_FALSE(committer.commit(1, {message}).applied);

    const auto replacement = prepare(table, R"([[2, "c"]])", {{"overwrite", "true"}});
    EXPECT_EQ(committer.overwrite(2, {replacement}, {{"k", "2"}}).snapshot, 2);
    const auto dropped = prepare(table, R"([[3, "d"]])");
    committer.abort({dropped});
    EXPECT_EQ(failure([&] { committer.commit(3, {dropped}); }), Code::not_found);

    EXPECT_EQ(rows_of(table), (Lines{"1 a", "2 c"}));
    EXPECT_EQ(rows_of(open({{"scan.watermark", "5"}})), (Lines{"1 a", "2 b"}));
}

TEST_F(Calls, RoutingToTwoWriters) {
    const auto table = create({{"primary-key", "k"}, {"dynamic-bucket.target-row-num", "1"}});
    const auto rows = [&] { return batch(columns, R"([[1, "a"], [2, "b"]])"); };
    ASSERT_TRUE(table.needs_assigner());
    EXPECT_EQ(table.route_to_assigners(rows(), exported(columns), 1), (std::vector<uint32_t>{0, 0}));
    const auto [assigned, schema] = table.assigner(0, 1).assign(rows(), exported(columns));
    EXPECT_STREQ(schema.children[2]->name, "_BUCKET");
    const auto writers = table.route_to_writers(assigned, schema, 2);
    EXPECT_EQ(writers.at(0) + writers.at(1), 1u);
    const auto parts = forebay::pack(assigned, schema, writers, 3);
    EXPECT_EQ(forebay::unpack(parts.at(1)).first.length, 1);
    EXPECT_TRUE(parts.at(2).empty());
}

TEST_F(Calls, CountsLookupsAndSystemTables) {
    const auto table = create();
    commit(table, R"([[1, "a"], [2, "b"], [3, "c"]])");
    EXPECT_EQ(table.scan().where("k > 1").count(), 2u);
    const auto key = arrow::schema({columns->field(0)});
    auto lookup = table.scan().select({"v"}).lookup({{"max-staleness", "1 s"}});
    EXPECT_EQ(lines(lookup.find(batch(key, "[[3], [9], [1]]"), exported(key))), (Lines{"c 0", "a 2"}));
    EXPECT_EQ(lines(catalog.table("default", "t$snapshots").scan().select({"commit_user"}).read()), Lines{"job"});
}

TEST_F(Calls, Splits) {
    const auto table = create({{"partition", "k"}});
    commit(table, R"([[1, "a"], [2, "b"], [2, "c"]])");
    const auto plan = table.scan().where("k = 2").plan();
    ASSERT_EQ(plan.splits.size(), 1u);
    const forebay::Split &split = plan.splits[0];
    EXPECT_EQ(std::tie(plan.snapshot, split.partition, split.file_count, split.row_count), std::tuple(1, "k=2", 1, 2));
    EXPECT_EQ(lines(table.scan().read({split.bytes})), (Lines{"2 b", "2 c"}));
}

TEST_F(Calls, FollowersAndConsumers) {
    const auto table = create();
    commit(table, R"([[1, "a"]])");
    auto follower = open({{"consumer-id", "c"}}).scan().follow();
    EXPECT_EQ(lines(follower.next().rows), Lines{"1 a 0"});
    const auto none = follower.next(1ms);
    EXPECT_FALSE(none || none.ended());
    EXPECT_FALSE(follower.next_plan(0ms));
    follower.acknowledge(follower.position());

    commit(table, R"([[2, "b"]])");
    const auto planned = table.scan().follow(follower.position()).next_plan();
    EXPECT_EQ(planned.snapshot, 2);
    EXPECT_EQ(lines(table.scan().read({planned.rows.at(0).bytes})), Lines{"2 b 0"});

    EXPECT_EQ(lines(table.scan().resume(follower.save()).next().rows), Lines{"2 b 0"});

    table.reset_consumer("d", 1);
    table.delete_consumer("c");
    EXPECT_EQ(table.consumers(), Lines{"d"});

    auto bounded = open({{"scan.bounded.watermark", "1"}, {"scan.mode", "latest"}}).scan().follow();
    table.committer("job").commit(9, {}, {{"watermark", "2"}});
    EXPECT_TRUE(bounded.next().ended());
}

TEST_F(Calls, TagsBranchesAndRollback) {
    const auto table = create();
    for (const char *rows : {R"([[1, "a"]])", R"([[2, "b"]])", R"([[3, "c"]])"}) commit(table, rows);
    table.create_tag("old", {{"snapshot", "1"}});
    table.rename_tag("old", "first");
    table.create_tag("brief", {{"time-retained", "0 ms"}});
    EXPECT_EQ(table.expire_tags(), Lines{"brief"});
    EXPECT_EQ(table.tags(), Lines{"first"});

    table.rollback(2);
    EXPECT_EQ(rows_of(table), (Lines{"1 a", "2 b"}));
    table.rollback_to_tag("first");
    table.create_branch("next", {{"tag", "first"}});
    EXPECT_EQ(table.branches(), Lines{"next"});
    commit(open({{"branch", "next"}}), R"([[4, "d"]])");
    table.fast_forward("next");
    EXPECT_EQ(rows_of(open()), (Lines{"1 a", "4 d"}));
    open().delete_branch("next");
    open().delete_tag("first");
    EXPECT_TRUE(open().branches().empty() && open().tags().empty());
}

TEST_F(Calls, Upkeep) {
    const auto table = create({{"partition", "v"}, {"primary-key", "k,v"}, {"bucket", "1"}});
    commit(table, R"([[1, "2001-01-01"], [1, "2998-01-01"], [1, "2999-01-01"]])");
    commit(table, R"([[2, "2999-01-01"]])");
    EXPECT_EQ(table.expire_partitions({{"partition.expiration-time", "1 d"}}), Lines{"v=2001-01-01"});
    table.drop_partitions("v = '2998-01-01'");
    table.compact();
    EXPECT_EQ(table.scan().plan().splits.at(0).file_count, 1);
    EXPECT_EQ(table.expire({{"snapshot.num-retained.min", "1"}, {"snapshot.num-retained.max", "1"}}), 4u);

    prepare(table, R"([[3, "2999-01-01"]])");
    EXPECT_EQ(table.remove_orphans({{"older-than", "0 ms"}}).size(), 1u);
    EXPECT_EQ(table.verify({{"all", "true"}}), Lines{});
    table.rescale(2);
    EXPECT_EQ(rows_of(open()), (Lines{"1 2999-01-01", "2 2999-01-01"}));
    open().truncate();
    EXPECT_EQ(rows_of(open()), Lines{});
}
