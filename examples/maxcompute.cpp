// A table that MaxCompute can query: creating it makes an external table, and a commit registers its partitions.
//
//     maxcompute warehouse=oss://BUCKET/PATH maxcompute.endpoint=URL maxcompute.project=NAME [KEY=VALUE ...]
//
// The further pairs are maxcompute.accessid, maxcompute.accesskey and the options of OSS, which docs/cloud.md lists.

#include <iostream>

#include <arrow/c/bridge.h>
#include <arrow/csv/reader.h>
#include <arrow/csv/writer.h>
#include <arrow/io/memory.h>
#include <arrow/io/stdio.h>
#include <arrow/record_batch.h>
#include <forebay.hpp>

namespace {

const char *const ROWS = R"(dt,id,data
2023-04-21,1,AAA
2023-04-21,2,BBB
2023-04-22,1,CCC
2023-04-22,2,DDD
)";

arrow::Status run(const forebay::Options &options) {
    auto types = arrow::csv::ConvertOptions::Defaults();
    types.column_types["dt"] = arrow::utf8();
    ARROW_ASSIGN_OR_RAISE(auto csv, arrow::csv::StreamingReader::Make({}, arrow::io::BufferReader::FromString(ROWS),
                                                                      {}, {}, types));
    ARROW_ASSIGN_OR_RAISE(auto rows, csv->Next());
    forebay::Batch batch;
    forebay::Schema columns;
    ARROW_RETURN_NOT_OK(arrow::ExportRecordBatch(*rows, &batch, &columns));

    const auto catalog = forebay::Catalog::open(options);
    catalog.create_table("default", "test_tbl", columns, {{"primary-key", "dt,id"}, {"partition", "dt"}});
    const auto table = catalog.table("default", "test_tbl");
    auto writer = table.writer("example");
    writer.write(std::move(batch), columns);
    table.committer("example").commit(1, {writer.prepare(1)});

    // MaxCompute shows the partition key last.
    std::cout << "In MaxCompute, SELECT * FROM test_tbl WHERE dt = '2023-04-21' now gives what this scan does:\n";
    auto stream = table.scan().select({"id", "data", "dt"}).where("dt = '2023-04-21'").read();
    ARROW_ASSIGN_OR_RAISE(auto found, arrow::ImportRecordBatchReader(&stream));
    arrow::io::StdoutStream out;
    return arrow::csv::WriteCSV(found, {}, &out);
}

}  // namespace

int main(int argc, char **argv) {
    forebay::Options options = {{"type", "paimon"}, {"metastore", "maxcompute"}};
    for (int i = 1; i < argc; i++) {
        const std::string pair = argv[i];
        const size_t equals = pair.find('=');
        options.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
    }
    try {
        const arrow::Status status = run(options);
        if (status.ok()) return 0;
        std::cerr << status.ToString() << '\n';
    } catch (const forebay::Error &error) {
        std::cerr << error.what() << '\n';
    }
    return 1;
}
