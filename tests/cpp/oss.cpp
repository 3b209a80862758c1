// Plain files and credentials, on the stand-in for OSS that test_cpp.py starts. The examples hold the other scenarios.

#include "support.hpp"

class OnOss : public Warehouse {
protected:
    static std::string variable(const char *name) {
        const char *value = std::getenv(name);
        return value ? value : throw std::runtime_error(std::string(name) + " is not set: run tests/python/test_cpp.py");
    }
    forebay::Options at_endpoint(forebay::Options options) const {
        options.insert(options.end(), {{"fs.oss.endpoint", variable("TEST_ENDPOINT")}, {"fs.oss.region", "cn-hangzhou"}});
        return options;
    }
    forebay::Options with_keys(forebay::Options options) const {
        options.insert(options.end(), {{"fs.oss.accessKeyId", keys.key_id}, {"fs.oss.accessKeySecret", keys.secret}});
        return at_endpoint(options);
    }

    const forebay::Credentials keys{variable("TEST_KEY_ID"), variable("TEST_SECRET")};
};

TEST_F(OnOss, PlainFilesAreCopiedToAnotherBucket) {
    const auto files = [&](const char *path, const char *metadata) {
        const auto schema = exported(columns);
        return forebay::Table::open_files(
            with_keys({{"connector", "filesystem"}, {"path", path}, {"format", "parquet"}, {"metadata-columns", metadata}}),
            &schema);
    };
    columns = arrow::schema({{"file.name", arrow::utf8()}});
    commit(files("oss://srcbucket/dir/", ""), R"([["a"], ["b"]])");
    auto source = files("oss://srcbucket/dir/", "file.path").scan().read();

    columns = arrow::schema({{"name", arrow::utf8()}, {"path", arrow::utf8()}});
    const auto sink = files("oss://destbucket/test/", "");
    auto writer = sink.writer("copy");
    for (auto &rows : source) writer.write(std::move(rows), exported(columns));
    sink.committer("copy").commit(1, {writer.prepare(1)});

    const auto copy = forebay::Table::open_files(with_keys({{"path", "oss://destbucket/test/"}, {"format", "parquet"}}));
    EXPECT_EQ(sorted(copy.scan().select({"name"}).where("path LIKE '/dir/part-%'").read()), (Lines{"a", "b"}));
}

TEST_F(OnOss, ACallbackSuppliesCredentialsAfterItsEngineIsGone) {
    const auto asked = std::make_shared<Lines>();
    auto engine = std::optional(forebay::Engine::create());
    engine->set_credentials([&, asked](std::string_view resource) {
        asked->emplace_back(resource);
        if (resource != "oss://lake") throw std::runtime_error("this must not reach Forebay");
        return forebay::Credentials{keys.key_id, keys.secret, "", std::chrono::system_clock::now() + 1h};
    });
    EXPECT_EQ(failure([&] { forebay::Table::open("oss://srcbucket/t", at_endpoint({}), *engine); }, "callback"), Code::denied);

    const auto lake = forebay::Catalog::open(at_endpoint({{"warehouse", "oss://lake/w"}}), *engine);
    engine.reset();
    lake.create_table("default", "t", exported(columns));
    commit(lake.table("default", "t"), R"([[1, "a"]])");
    EXPECT_EQ(rows_of(forebay::Table::open("oss://lake/w/default.db/t", with_keys({}))), Lines{"1 a"});
    EXPECT_EQ(asked->back(), "oss://lake");
}
