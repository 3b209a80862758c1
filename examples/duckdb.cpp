// Hands a scan to DuckDB, and runs SQL on its rows, which go by the name `t`.
//
//     duckdb WAREHOUSE DATABASE TABLE SQL [CONDITION]
//
// Forebay applies the condition, and so skips partitions and files before DuckDB sees a row.

#include <iostream>

#include <duckdb.h>
#include <forebay.hpp>

namespace {

class DuckDb {
public:
    DuckDb() {
        if (duckdb_open(nullptr, &database_.value) != DuckDBSuccess ||
            duckdb_connect(database_.value, &connection_.value) != DuckDBSuccess) {
            throw std::runtime_error("DuckDB did not start");
        }
    }

    void load(forebay::Stream rows) {
        ArrowArrayStream *stream = &rows;
        if (duckdb_arrow_scan(connection_.value, "scan", reinterpret_cast<duckdb_arrow_stream>(stream)) !=
            DuckDBSuccess) {
            throw std::runtime_error("DuckDB refused the scan's columns");
        }
        // Queries must not run on the view. It can be read only once, and DuckDB's C API drops the conditions that it
        // pushes down to a stream.
        run("CREATE TABLE t AS SELECT * FROM scan; DROP VIEW scan");
    }

    void print(const std::string &sql) {
        const auto owner = run(sql);
        duckdb_result *result = &owner->value;
        for (idx_t row = 0; row < duckdb_row_count(result); row++) {
            for (idx_t column = 0; column < duckdb_column_count(result); column++) {
                char *text = duckdb_value_varchar(result, column, row);
                std::cout << (column ? "\t" : "") << (text ? text : "NULL");
                duckdb_free(text);
            }
            std::cout << '\n';
        }
    }

private:
    template <class T, void (*destroy)(T *)>
    struct Owned {
        T value{};
        ~Owned() { destroy(&value); }
    };
    using Result = Owned<duckdb_result, duckdb_destroy_result>;

    std::unique_ptr<Result> run(const std::string &sql) {
        auto result = std::make_unique<Result>();
        if (duckdb_query(connection_.value, sql.c_str(), &result->value) != DuckDBSuccess) {
            throw std::runtime_error(duckdb_result_error(&result->value));
        }
        return result;
    }

    Owned<duckdb_database, duckdb_close> database_;
    Owned<duckdb_connection, duckdb_disconnect> connection_;
};

}  // namespace

int main(int argc, char **argv) try {
    if (argc != 5 && argc != 6) throw std::runtime_error("usage: duckdb WAREHOUSE DATABASE TABLE SQL [CONDITION]");
    auto scan = forebay::Catalog::open({{"warehouse", argv[1]}}).table(argv[2], argv[3]).scan();
    if (argc == 6) scan.where(argv[5]);

    DuckDb duckdb;
    duckdb.load(scan.read());
    duckdb.print(argv[4]);
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
