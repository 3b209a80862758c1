// A streaming lake table, with Arrow C++: two jobs write to a primary-key table while a consumer follows its changelog.
//
//     arrow WAREHOUSE [KEY=VALUE ...]
//
// The pairs are further catalog options. No column is copied on its way into Forebay or out of it.

#include <chrono>
#include <iostream>

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <forebay.hpp>

namespace {

using namespace std::chrono_literals;

struct Row {
    std::string dt;
    int64_t id;
    std::string content;
};

void check(const arrow::Status &status) {
    if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <class T>
T check(arrow::Result<T> result) {
    check(result.status());
    return result.MoveValueUnsafe();
}

std::shared_ptr<arrow::Schema> columns() {
    return arrow::schema({{"dt", arrow::utf8()}, {"id", arrow::int64()}, {"content", arrow::utf8()}});
}

std::shared_ptr<arrow::RecordBatch> make_batch(const std::vector<Row> &rows) {
    arrow::StringBuilder dt, content;
    arrow::Int64Builder id;
    for (const Row &row : rows) check(dt.Append(row.dt) & id.Append(row.id) & content.Append(row.content));
    return arrow::RecordBatch::Make(columns(), static_cast<int64_t>(rows.size()),
                                    {check(dt.Finish()), check(id.Finish()), check(content.Finish())});
}

// Rows become visible when their checkpoint commits.
void run_job(const forebay::Table &table, const std::string &commit_user, const std::vector<Row> &rows) {
    forebay::Batch batch;
    forebay::Schema schema;
    check(arrow::ExportRecordBatch(*make_batch(rows), &batch, &schema));

    const int64_t checkpoint = 1;
    auto writer = table.writer(commit_user);
    writer.write(std::move(batch), schema);
    // A real job stores the message with its checkpoint, and commits it again after a restart.
    const forebay::Bytes message = writer.prepare(checkpoint);
    table.committer(commit_user).commit(checkpoint, {message});
}

// A follower's batches have _ROW_KIND as a fourth column.
void print(forebay::Stream stream) {
    const char *const kinds[] = {"+I ", "-U ", "+U ", "-D "};
    const auto reader = check(arrow::ImportRecordBatchReader(&stream));
    while (const auto batch = check(reader->Next())) {
        const auto &dt = static_cast<const arrow::StringArray &>(*batch->column(0));
        const auto &id = static_cast<const arrow::Int64Array &>(*batch->column(1));
        const auto &content = static_cast<const arrow::StringArray &>(*batch->column(2));
        const auto kind = std::static_pointer_cast<arrow::Int8Array>(batch->GetColumnByName("_ROW_KIND"));
        for (int64_t i = 0; i < batch->num_rows(); i++) {
            if (kind) std::cout << kinds[kind->Value(i)];
            std::cout << dt.GetView(i) << ' ' << id.Value(i) << ' ' << content.GetView(i) << '\n';
        }
    }
}

void print_changes(forebay::Follower &follower) {
    while (auto changes = follower.next(0ms)) print(std::move(changes.rows));
}

void run(const forebay::Options &options) {
    const auto catalog = forebay::Catalog::open(options);
    forebay::Schema schema;
    check(arrow::ExportSchema(*columns(), &schema));
    catalog.create_database("my_db");
    // No bucket count is given, so buckets are dynamic.
    catalog.create_table("my_db", "my_tbl", schema,
                         {{"primary-key", "dt,id"}, {"partition", "dt"}, {"changelog-producer", "lookup"}});
    const auto table = catalog.table("my_db", "my_tbl");

    run_job(table, "first-job",
            {{"20240108", 1, "apple"}, {"20240108", 2, "banana"}, {"20240109", 1, "cat"}, {"20240109", 2, "dog"}});
    auto follower = table.scan().follow();
    std::cout << "A consumer starts with the current rows:\n";
    print_changes(follower);

    run_job(table, "second-job", {{"20240108", 1, "hello"}, {"20240109", 2, "world"}});
    std::cout << "It follows a second job's updates:\n";
    print_changes(follower);

    std::cout << "A scan gives:\n";
    print(table.scan().read());
    catalog.drop_database("my_db", /*if_exists=*/false, /*cascade=*/true);
}

}  // namespace

int main(int argc, char **argv) try {
    if (argc < 2) throw std::runtime_error("usage: arrow WAREHOUSE [KEY=VALUE ...]");
    forebay::Options options = {{"type", "paimon"}, {"metastore", "filesystem"}, {"warehouse", argv[1]}};
    for (const std::string pair : std::vector<const char *>(argv + 2, argv + argc)) {
        options.emplace_back(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
    }
    run(options);
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
