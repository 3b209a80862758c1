// Rows as JSON, to and from Arrow C++, and a warehouse for each test.

#pragma once

#include <algorithm>
#include <filesystem>

#include <arrow/array/array_nested.h>
#include <arrow/c/bridge.h>
#include <arrow/ipc/json_simple.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <forebay.hpp>
#include <gtest/gtest.h>

using namespace std::chrono_literals;
using forebay::Code;
using Columns = std::shared_ptr<arrow::Schema>;
using Lines = std::vector<std::string>;

inline forebay::Schema exported(const Columns &columns) {
    forebay::Schema schema;
    EXPECT_TRUE(arrow::ExportSchema(*columns, &schema).ok());
    return schema;
}

/// `rows` is a JSON array of arrays.
inline forebay::Batch batch(const Columns &columns, const std::string &rows) {
    const auto array = arrow::ipc::internal::json::ArrayFromJSON(arrow::struct_(columns->fields()), rows);
    forebay::Batch made;
    EXPECT_TRUE(arrow::ExportArray(*array.ValueOrDie(), &made).ok());
    return made;
}

/// A line for each row, with spaces between the values.
inline Lines lines(forebay::Stream stream) {
    Lines all;
    const auto reader = arrow::ImportRecordBatchReader(&stream).ValueOrDie();
    while (const auto rows = reader->Next().ValueOrDie()) {
        for (int64_t row = 0; row < rows->num_rows(); row++) {
            std::string line;
            for (const auto &column : rows->columns()) line += " " + column->GetScalar(row).ValueOrDie()->ToString();
            all.push_back(line.substr(1));
        }
    }
    return all;
}

inline Lines sorted(forebay::Stream stream) {
    Lines all = lines(std::move(stream));
    std::sort(all.begin(), all.end());
    return all;
}

inline Lines rows_of(const forebay::Table &table) { return sorted(table.scan().read()); }

/// The code of the error that `call` throws, if its message holds `named`.
inline std::optional<Code> failure(const std::function<void()> &call, const std::string &named = "") {
    try {
        call();
    } catch (const forebay::Error &error) {
        EXPECT_NE(std::string(error.what()).find(named), std::string::npos) << error.what();
        return error.code();
    }
    return std::nullopt;
}

class Warehouse : public testing::Test {
protected:
    ~Warehouse() override { std::filesystem::remove_all(directory); }

    forebay::Table create(const forebay::Options &options = {{"primary-key", "k"}, {"bucket", "1"}}) {
        catalog.create_table("default", "t", exported(columns), options);
        return open();
    }
    forebay::Table open(const forebay::Options &options = {}) { return catalog.table("default", "t", options); }

    forebay::Bytes prepare(const forebay::Table &table, const std::string &rows, const forebay::Options &options = {}) {
        auto writer = table.writer("job", options);
        writer.write(batch(columns, rows), exported(columns));
        return writer.prepare(++checkpoint);
    }
    int64_t commit(const forebay::Table &table, const std::string &rows) {
        const auto message = prepare(table, rows);
        return table.committer("job").commit(checkpoint, {message}).snapshot;
    }

    const std::string directory = mkdtemp((testing::TempDir() + "forebay-XXXXXX").data());
    const forebay::Catalog catalog = forebay::Catalog::open({{"warehouse", directory}});
    Columns columns = arrow::schema({{"k", arrow::int32()}, {"v", arrow::utf8()}});
    int64_t checkpoint = 0;
};
