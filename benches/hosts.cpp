// The same work through forebay.h and through forebay.hpp. hosts.py runs it.
//
//     hosts c|c++ load|write|write-10|scan|scan-10 TABLE PARQUET
//
// It prints the seconds that the work took, and the rows or calls that it made.

#include <chrono>
#include <cstdio>

#include <forebay.hpp>

namespace {

using forebay::check;

constexpr int WRITE_CALLS = 100'000;
constexpr int SCAN_CALLS = 2'000;

struct C {
    static int64_t scan(const forebay::Table &table) {
        forebay_scan *scan;
        ArrowArrayStream stream;
        check(forebay_scan_new(table.get(), &scan));
        check(forebay_scan_read(scan, &stream));
        int64_t rows = 0;
        for (ArrowArray batch = next(stream); batch.release; batch = next(stream)) {
            rows += batch.length;
            batch.release(&batch);
        }
        stream.release(&stream);
        forebay_scan_free(scan);
        return rows;
    }
    static ArrowArray next(ArrowArrayStream &stream) {
        ArrowArray batch;
        if (stream.get_next(&stream, &batch) != 0) check(forebay_stream_error(&stream));
        return batch;
    }
    static void write(forebay::Writer &writer, ArrowArray &batch, const ArrowSchema &schema) {
        check(forebay_writer_write(writer.get(), &batch, &schema));
    }
    static void write(forebay::Writer &writer, forebay::Stream stream, const ArrowSchema &schema) {
        for (ArrowArray batch = next(stream); batch.release; batch = next(stream)) write(writer, batch, schema);
    }
    static void commit(const forebay::Table &table, forebay::Writer &writer) {
        forebay_buffer *message;
        forebay_committer *committer;
        check(forebay_writer_prepare(writer.get(), 1, true, &message));
        const forebay_bytes bytes = forebay_buffer_bytes(message);
        check(forebay_committer_open(table.get(), "bench", nullptr, 0, &committer));
        check(forebay_committer_commit(committer, 1, &bytes, 1, nullptr, 0, nullptr, nullptr));
        forebay_committer_free(committer);
        forebay_buffer_free(message);
    }
};

struct Cpp {
    static int64_t scan(const forebay::Table &table) {
        int64_t rows = 0;
        for (const forebay::Batch &batch : table.scan().read()) rows += batch.length;
        return rows;
    }
    static void write(forebay::Writer &writer, ArrowArray &batch, const ArrowSchema &schema) {
        writer.write(std::move(batch), schema);
    }
    static void write(forebay::Writer &writer, forebay::Stream stream, const ArrowSchema &) {
        writer.write(std::move(stream));
    }
    static void commit(const forebay::Table &table, forebay::Writer &writer) {
        table.committer("bench").commit(1, {writer.prepare(1, true)});
    }
};

template <class Work>
void timed(Work work) {
    const auto start = std::chrono::steady_clock::now();
    const long long count = work();
    std::printf("%f %lld\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), count);
}

template <class Host>
void run(const std::string &work, const forebay::Table &table, const std::string &parquet) {
    if (work == "scan") return timed([&] { return Host::scan(table); });
    if (work == "scan-10") {
        return timed([&] {
            for (int call = 0; call < SCAN_CALLS; call++) Host::scan(table);
            return SCAN_CALLS;
        });
    }
    const forebay::Schema schema = table.schema();
    auto input = forebay::Table::open_files({{"path", parquet}, {"format", "parquet"}}, &schema).scan().read();
    auto writer = table.writer("bench");
    if (work == "load") {
        return timed([&] {
            Host::write(writer, std::move(input), schema);
            Host::commit(table, writer);
            return 1;
        });
    }
    std::vector<forebay::Batch> batches;
    for (forebay::Batch &batch : input) batches.push_back(std::move(batch));
    if (work == "write") {
        return timed([&] {
            for (forebay::Batch &batch : batches) Host::write(writer, batch, schema);
            Host::commit(table, writer);
            return 1;
        });
    }
    timed([&] {
        for (int call = 0; call < WRITE_CALLS; call++) {
            ArrowArray lent = batches.at(0);
            lent.release = [](ArrowArray *array) { array->release = nullptr; };
            Host::write(writer, lent, schema);
        }
        return WRITE_CALLS;
    });
    Host::commit(table, writer);
}

}  // namespace

int main(int argc, char **argv) try {
    if (argc != 5) throw std::runtime_error("usage: hosts c|c++ WORK TABLE PARQUET");
    (argv[1] == std::string("c") ? run<C> : run<Cpp>)(argv[2], forebay::Table::open(argv[3]), argv[4]);
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
