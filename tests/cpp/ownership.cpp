// What the binding adds to forebay.h. The sanitizers report whatever leaks or is freed twice.

#include <thread>

#include "support.hpp"

template <class... Types>
constexpr bool move_only = ((std::is_nothrow_move_constructible_v<Types> && std::is_nothrow_move_assignable_v<Types> &&
                             !std::is_copy_constructible_v<Types> && !std::is_copy_assignable_v<Types>) &&
                            ...);
static_assert(move_only<forebay::Engine, forebay::Cancel, forebay::Catalog, forebay::Table, forebay::Scan,
                        forebay::Filter, forebay::Follower, forebay::Writer, forebay::Committer, forebay::Assigner,
                        forebay::Lookup, forebay::Schema, forebay::Batch, forebay::Stream>);

using Ownership = Warehouse;

TEST_F(Ownership, ErrorsCarryTheirCodeAndCause) {
    EXPECT_EQ(forebay::abi_version(), uint32_t{FOREBAY_ABI_VERSION});
    EXPECT_EQ(failure([&] { open(); }, "'default.t'"), Code::not_found);
    const auto table = create();
    EXPECT_EQ(failure([&] { create(); }), Code::exists);
    EXPECT_EQ(failure([&] { table.scan().select({"kk"}); }, "kk"), Code::invalid);
    EXPECT_EQ(failure([] { forebay::Engine::create({{"thread", "1"}}); }, "threads"), Code::invalid);
}

TEST_F(Ownership, TextIsNotCutAtANul) {
    const auto table = create();
    EXPECT_EQ(failure([&] { catalog.drop_table("default", std::string("t\0x", 3)); }, "NUL"), Code::invalid);
    EXPECT_EQ(catalog.tables("default"), Lines{"t"});

    commit(table, R"([[1, "a"], [2, "a\u0000b"]])");
    const auto filter = forebay::Filter::compare("v", forebay::Op::eq, std::string("a\0b", 3));
    EXPECT_EQ(lines(table.scan().where(filter).select({"k"}).read()), Lines{"2"});
}

TEST_F(Ownership, WhatWasMovedFromThrows) {
    auto table = create();
    const auto moved = std::move(table);
    EXPECT_EQ(failure([&] { table.scan(); }), Code::invalid);

    auto stream = moved.scan().read();
    const auto taken = std::move(stream);
    EXPECT_EQ(failure([&] { stream.next(); }), Code::invalid);

    auto engine = forebay::Engine::create();
    const auto kept = std::move(engine);
    EXPECT_EQ(failure([&] { forebay::Catalog::open({{"warehouse", directory}}, engine); }), Code::invalid);
}

TEST_F(Ownership, BatchesOutliveAllThatMadeThem) {
    commit(create(), R"([[1, "a"], [2, "b"]])");
    std::vector<forebay::Batch> kept;
    const auto engine = [] { return forebay::Engine::create({{"threads", "1"}}); };
    for (auto &next : forebay::Catalog::open({{"warehouse", directory}}, engine()).table("default", "t").scan().read()) {
        kept.push_back(std::move(next));
    }
    ASSERT_EQ(kept.size(), 1u);
    const ArrowArray *keys = kept[0].children[0];
    EXPECT_EQ(static_cast<const int32_t *>(keys->buffers[1])[keys->offset + 1], 2);
}

TEST_F(Ownership, ALoopMayEndEarlyAndGoOn) {
    const auto table = create({{"partition", "k"}});
    commit(table, R"([[1, "a"], [2, "b"], [3, "c"]])");
    auto stream = table.scan().read();
    int64_t rows = stream.begin()->length;
    EXPECT_LT(rows, 3);
    for (const auto &next : stream) rows += next.length;
    EXPECT_EQ(rows, 3);
    EXPECT_TRUE(stream.begin() == stream.end());
}

TEST_F(Ownership, ARefusedBatchIsReleasedAndTheWriterGoesOn) {
    const auto table = create();
    auto writer = table.writer("job");
    const int64_t before = arrow::default_memory_pool()->bytes_allocated();
    EXPECT_EQ(failure([&] { writer.write(batch(columns, R"([[null, "a"]])"), exported(columns)); }), Code::invalid);
    EXPECT_EQ(arrow::default_memory_pool()->bytes_allocated(), before);
    writer.write(batch(columns, R"([[1, "a"]])"), exported(columns));
    table.committer("job").commit(1, {writer.prepare(1)});
    EXPECT_EQ(rows_of(table), Lines{"1 a"});
}

TEST_F(Ownership, AStreamThrowsItsCodedError) {
    const auto table = create();
    commit(table, R"([[1, "a"]])");
    const forebay::Cancel cancel;
    auto stream = table.with_cancel(cancel).scan().read();
    cancel.trigger();
    EXPECT_EQ(failure([&] { stream.begin(); }), Code::cancelled);
}

TEST_F(Ownership, AnotherLibrarysStreamThrowsItsMessage) {
    const auto failing = arrow::MakeErrorIterator<std::shared_ptr<arrow::RecordBatch>>;
    const auto reader = arrow::RecordBatchReader::MakeFromIterator(failing(arrow::Status::IOError("torn")), columns);
    forebay::Stream stream;
    ASSERT_TRUE(arrow::ExportRecordBatchReader(*reader, &stream).ok());
    EXPECT_EQ(failure([&] { create().writer("job").write(std::move(stream)); }, "torn"), Code::internal);
}

TEST_F(Ownership, AnotherThreadCancelsAWait) {
    const forebay::Cancel cancel;
    auto follower = create().with_cancel(cancel).scan().follow();
    std::thread other([&] { cancel.trigger(); });
    EXPECT_EQ(failure([&] { follower.next(); }), Code::cancelled);
    other.join();
}

TEST_F(Ownership, ALoggerLivesAsLongAsItsEngine) {
    create();
    auto engine = forebay::Engine::create();
    const auto log = std::make_shared<std::string>();
    engine.set_log(forebay::Level::info, [log](forebay::Level, std::string_view line) {
        *log += line;
        throw std::runtime_error("this must not reach Forebay");
    });
    const auto table = forebay::Catalog::open({{"warehouse", directory}}, engine).table("default", "t");
    auto moved = std::move(engine);
    commit(table, R"([[1, "a"], [2, "b"]])");
    EXPECT_NE(log->find("snapshot 1"), std::string::npos) << *log;
    EXPECT_EQ(moved.counters().at("rows_written").value, 2);
    EXPECT_TRUE(moved.counters().at("memory_budget_bytes").is_gauge);

    moved = forebay::Engine::create();
    EXPECT_EQ(log.use_count(), 1);
    EXPECT_EQ(commit(table, R"([[3, "c"]])"), 2);
}

TEST_F(Ownership, ALoggerMayTurnItselfOff) {
    const auto calls = std::make_shared<int>();
    forebay::Engine::shared().set_log(forebay::Level::debug, [calls](forebay::Level level, std::string_view) {
        forebay::Engine::shared().set_log(level, nullptr);
        ++*calls;
    });
    commit(create(), R"([[1, "a"]])");
    EXPECT_GT(*calls, 0);
    EXPECT_EQ(calls.use_count(), 1);
}
