// A write over many buckets, from a host that has next to no memory of its own. limits.py runs it.
//
//     many_buckets TABLE BUDGET ROWS_IN_A_CHECKPOINT
//
// It prints the number of rows that it reads back and their sum of `v`, and then the status of its process.

#include <fstream>
#include <iostream>
#include <numeric>

#include <forebay.hpp>

namespace {

constexpr int CHECKPOINTS = 10;
constexpr int64_t BATCH_ROWS = 4000;
constexpr size_t TEXT_BYTES = 984;

/// A batch of `k BIGINT, v BIGINT, text STRING`, which deletes itself when it is released.
struct Rows {
    std::vector<int64_t> keys, ones;
    std::vector<int32_t> offsets{0};
    std::string texts;
    const void *buffers[4][3]{};
    ArrowArray columns[3]{}, *children[3]{};

    static ArrowArray make(int64_t first, int64_t count, int checkpoint) {
        Rows &rows = *new Rows;
        rows.ones.assign(count, 1);
        rows.texts.assign(count * TEXT_BYTES, 'x');
        for (int64_t row = 0; row < count; row++) {
            const std::string key = std::to_string(rows.keys.emplace_back((first + row) * CHECKPOINTS + checkpoint));
            rows.texts.replace(row * TEXT_BYTES, key.size(), key);
            rows.offsets.push_back((row + 1) * TEXT_BYTES);
        }
        rows.column(0, rows.keys.data(), nullptr);
        rows.column(1, rows.ones.data(), nullptr);
        rows.column(2, rows.offsets.data(), rows.texts.data());
        return {count, 0, 0, 1, 3, rows.buffers[3], rows.children, nullptr, release, &rows};
    }

    void column(int index, const void *values, const void *bytes) {
        const int64_t count = keys.size();
        buffers[index][1] = values;
        buffers[index][2] = bytes;
        columns[index] = {count, 0, 0, bytes ? 3 : 2, 0, buffers[index], nullptr, nullptr, release, nullptr};
        children[index] = &columns[index];
    }

    static void release(ArrowArray *array) {
        delete static_cast<Rows *>(array->private_data);
        array->release = nullptr;
    }
};

}  // namespace

int main(int argc, char **argv) try {
    if (argc != 4) throw std::runtime_error("usage: many_buckets TABLE BUDGET ROWS_IN_A_CHECKPOINT");
    const auto engine = forebay::Engine::create({{"memory", argv[2]}, {"threads", "2"}});
    const auto table = forebay::Table::open(argv[1], {}, engine);
    const forebay::Schema schema = table.schema();
    auto writer = table.writer("load");
    auto committer = table.committer("load");
    const int64_t rows = std::stoll(argv[3]);
    for (int checkpoint = 0; checkpoint < CHECKPOINTS; checkpoint++) {
        for (int64_t first = 0; first < rows; first += BATCH_ROWS) {
            writer.write(Rows::make(first, std::min(BATCH_ROWS, rows - first), checkpoint), schema);
        }
        committer.commit(checkpoint, {writer.prepare(checkpoint, false)});
    }
    int64_t read = 0, sum = 0;
    for (const forebay::Batch &batch : table.scan().read()) {
        const auto *ones = static_cast<const int64_t *>(batch.children[1]->buffers[1]);
        read += batch.length;
        sum = std::accumulate(ones, ones + batch.length, sum);
    }
    std::cout << read << ' ' << sum << '\n' << std::ifstream("/proc/self/status").rdbuf();
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
