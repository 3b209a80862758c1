// Forebay for C++17: ownership and exceptions over forebay.h, whose comments give each call's options and errors.
// SPDX-License-Identifier: Apache-2.0
//
// Handles are move-only, and may be destroyed in any order. A call on one that has been moved from throws
// Code::invalid. Arrow data crosses as the C structs, so no Arrow library is needed.

#ifndef FOREBAY_HPP
#define FOREBAY_HPP

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <forebay.h>

namespace forebay {

// Errors

/// What a caller can do about an error.
enum class Code : int32_t {
    invalid = FOREBAY_INVALID,
    not_found = FOREBAY_NOT_FOUND,
    exists = FOREBAY_EXISTS,
    unsupported = FOREBAY_UNSUPPORTED,
    conflict = FOREBAY_CONFLICT,
    unavailable = FOREBAY_UNAVAILABLE,
    denied = FOREBAY_DENIED,
    corrupt = FOREBAY_CORRUPT,
    over_budget = FOREBAY_OVER_BUDGET,
    cancelled = FOREBAY_CANCELLED,
    commit_unknown = FOREBAY_COMMIT_UNKNOWN,
    internal = FOREBAY_INTERNAL,
};

class Error : public std::runtime_error {
public:
    Error(Code code, const std::string &message) : std::runtime_error(message), code_(code) {}
    Code code() const noexcept { return code_; }

private:
    Code code_;
};

/// Frees what a call of forebay.h returned, and throws it unless it is NULL.
inline void check(forebay_error *error) {
    if (!error) return;
    const std::unique_ptr<forebay_error, void (*)(forebay_error *)> owner(error, forebay_error_free);
    throw Error(static_cast<Code>(forebay_error_code(error)), forebay_error_message(error));
}

/// The FOREBAY_ABI_VERSION of the library that is loaded.
inline uint32_t abi_version() noexcept { return forebay_abi_version(); }

/// Of two options with one key, the later counts.
using Options = std::vector<std::pair<std::string, std::string>>;
using Names = std::vector<std::string>;
/// A commit message or a split, which can be stored or sent to another process.
using Bytes = std::vector<uint8_t>;

namespace detail {

/// C would take a NUL for the end, and act on the text before it.
inline const char *text(const std::string &string) {
    if (string.find('\0') != std::string::npos) throw Error(Code::invalid, "a name, option or condition holds a NUL");
    return string.c_str();
}

inline const char *text(const std::optional<std::string> &string) { return string ? text(*string) : nullptr; }

/// An array for C, whose items borrow from `items`.
template <class Item, class Convert>
auto map(const std::vector<Item> &items, Convert convert) {
    std::vector<decltype(convert(items[0]))> converted;
    converted.reserve(items.size());
    for (const Item &item : items) converted.push_back(convert(item));
    return converted;
}

inline std::vector<forebay_option> array(const Options &options) {
    return map(options, [](const auto &option) { return forebay_option{text(option.first), text(option.second)}; });
}

inline std::vector<const char *> array(const Names &names) {
    return map(names, [](const std::string &name) { return text(name); });
}

inline std::vector<forebay_bytes> array(const std::vector<Bytes> &items) {
    return map(items, [](const Bytes &bytes) { return forebay_bytes{bytes.data(), bytes.size()}; });
}

struct NoState {};

/// The state is destroyed, or assigned to, only after the handle has been freed.
template <class C, void (*free)(C *), class State = NoState>
class Handle {
public:
    using Pointer = C *;
    /// Takes over a handle of forebay.h.
    explicit Handle(C *handle) noexcept : handle_(handle) {}
    /// The handle of forebay.h, which this object still owns.
    C *get() const noexcept { return handle_.get(); }

protected:
    State &state() noexcept { return handle_.get_deleter(); }

private:
    struct Free : State {
        void operator()(C *handle) const noexcept { free(handle); }
    };
    std::unique_ptr<C, Free> handle_;
};

/// Calls a function whose last parameter is an output of type `Out`, and gives that.
template <class Out, class Function, class... Arguments>
Out make(Function function, Arguments... arguments) {
    Out out{};
    check(function(arguments..., &out));
    return out;
}

/// The same for an output that is the C handle of a `Wrapper`.
template <class Wrapper, class Function, class... Arguments>
Wrapper open(Function function, Arguments... arguments) {
    return Wrapper(make<typename Wrapper::Pointer>(function, arguments...));
}

template <class Copy, class Function, class... Arguments>
Copy buffer(Function function, Arguments... arguments) {
    const auto owner = open<Handle<forebay_buffer, forebay_buffer_free>>(function, arguments...);
    const forebay_bytes bytes = forebay_buffer_bytes(owner.get());
    return Copy(bytes.data, bytes.data + bytes.len);
}

template <class Function, class... Arguments>
Names names(Function function, Arguments... arguments) {
    const auto owner = open<Handle<forebay_names, forebay_names_free>>(function, arguments...);
    Names copy(forebay_names_count(owner.get()));
    for (size_t i = 0; i < copy.size(); i++) copy[i] = forebay_names_get(owner.get(), i);
    return copy;
}

/// One of Arrow's C structs, which it releases. Its address is what an Arrow library imports from and exports to.
template <class C>
struct Arrow : C {
    /// A released struct, to be filled.
    Arrow() noexcept : C{} {}
    /// Moves from a struct, which is left released.
    Arrow(C &&other) noexcept : C(other) { other.release = nullptr; }
    Arrow(Arrow &&other) noexcept : Arrow(static_cast<C &&>(other)) {}
    Arrow &operator=(Arrow &&other) noexcept {
        Arrow taken(std::move(other));
        std::swap<C>(*this, taken);
        return *this;
    }
    ~Arrow() {
        if (this->release) this->release(this);
    }
    /// False once it has been released or moved from.
    explicit operator bool() const noexcept { return this->release != nullptr; }
};

}  // namespace detail

// Arrow data

using Schema = detail::Arrow<ArrowSchema>;
/// A struct array, with a child for each column.
using Batch = detail::Arrow<ArrowArray>;

/// Batches, to be read once. A batch that has been moved out of it may outlive it.
struct Stream : detail::Arrow<ArrowArrayStream> {
    using Arrow::Arrow;

    class iterator {
    public:
        using iterator_category = std::input_iterator_tag;
        using value_type = Batch;
        using difference_type = std::ptrdiff_t;
        using pointer = Batch *;
        using reference = Batch &;

        /// The end.
        iterator() = default;
        explicit iterator(Stream &stream) : stream_(&stream), batch_(std::make_shared<Batch>()) { ++*this; }
        Batch &operator*() const noexcept { return *batch_; }
        Batch *operator->() const noexcept { return batch_.get(); }
        iterator &operator++() {
            *batch_ = Batch();
            *batch_ = stream_->next();
            if (!*batch_) stream_ = nullptr;
            return *this;
        }
        void operator++(int) { ++*this; }
        bool operator==(const iterator &other) const noexcept { return stream_ == other.stream_; }
        bool operator!=(const iterator &other) const noexcept { return stream_ != other.stream_; }

    private:
        Stream *stream_ = nullptr;
        std::shared_ptr<Batch> batch_;
    };

    iterator begin() { return iterator(*this); }
    iterator end() noexcept { return {}; }

    Schema schema() { return pull<Schema>(get_schema); }
    /// A released batch at the end.
    Batch next() { return pull<Batch>(get_next); }

private:
    template <class Out, class Callback>
    Out pull(Callback callback) {
        if (!release) throw Error(Code::invalid, "the stream has been released or moved from");
        Out out;
        if (callback(this, &out) == 0) return out;
        check(forebay_stream_error(this));
        const char *message = get_last_error(this);
        throw Error(Code::internal, message ? message : "a stream that is not Forebay's failed");
    }
};

// Engines

enum class Level : int32_t {
    error = FOREBAY_LOG_ERROR,
    warn = FOREBAY_LOG_WARN,
    info = FOREBAY_LOG_INFO,
    debug = FOREBAY_LOG_DEBUG,
};

/// Takes a line of the log, on a thread that is inside a call to Forebay. If it throws, that line is lost.
using Logger = std::function<void(Level, std::string_view)>;

struct Credentials {
    std::string key_id;
    std::string secret;
    /// That of temporary credentials.
    std::string token = {};
    std::optional<std::chrono::system_clock::time_point> expires = {};
};

/// Asked, on any thread, for the credentials of a resource such as `oss://bucket`. `std::nullopt` leaves the resource
/// to the environment's variables. If it throws, what needed them fails with `Code::denied`.
using CredentialSource = std::function<std::optional<Credentials>(std::string_view resource)>;

struct Counter {
    int64_t value;
    /// Whether it is a present level, which can fall, and not a total since the engine started.
    bool is_gauge;
};

/// Threads, a memory budget and a cache, which the catalogs opened with it share.
class Engine : public detail::Handle<forebay_engine, forebay_engine_free, std::shared_ptr<Logger>> {
public:
    using Handle::Handle;
    static Engine create(const Options &options = {}) {
        return detail::open<Engine>(forebay_engine_new, detail::array(options).data(), options.size());
    }
    /// The default engine, which lasts as long as the process.
    static Engine &shared() {
        static Engine *const engine = new Engine(nullptr);
        return *engine;
    }

    /// In C, NULL stands for the default engine, which one that was moved from must not turn into.
    const forebay_engine *get() const {
        if (!Handle::get() && this != &shared()) throw Error(Code::invalid, "the engine has been moved from");
        return Handle::get();
    }

    /// An empty logger turns the log off. Two calls of this must not overlap.
    void set_log(Level level, Logger logger) {
        const forebay_log_callback callback = [](void *context, int32_t line_level, const char *line) noexcept {
            try {
                // The copy lets a logger replace itself.
                const auto own = static_cast<Held *>(context)->shared_from_this();
                (*own)(static_cast<Level>(line_level), line);
            } catch (...) {
            }
        };
        const auto held = logger ? std::make_shared<Held>(std::move(logger)) : nullptr;
        check(forebay_engine_set_log(get(), static_cast<int32_t>(level), held ? callback : nullptr, held.get()));
        state() = held;
    }

    /// An empty source removes the one that is set. It is kept until the engine and all made from it are gone.
    void set_credentials(CredentialSource source) {
        auto owner = source ? std::make_unique<CredentialSource>(std::move(source)) : nullptr;
        const auto release = [](void *context) noexcept { delete static_cast<CredentialSource *>(context); };
        check(forebay_engine_set_credentials(get(), owner ? ask : nullptr, owner.get(), release));
        static_cast<void>(owner.release());
    }

    std::map<std::string, Counter> counters() const {
        std::vector<forebay_counter> all(detail::make<size_t>(forebay_engine_counters, get(), nullptr, size_t{0}));
        detail::make<size_t>(forebay_engine_counters, get(), all.data(), all.size());
        std::map<std::string, Counter> by_name;
        for (const forebay_counter &counter : all) by_name[counter.name] = {counter.value, counter.is_gauge};
        return by_name;
    }

private:
    static bool ask(void *context, const char *resource, forebay_credentials *out) noexcept try {
        const auto given = (*static_cast<CredentialSource *>(context))(resource);
        if (!given) return true;
        const auto expires = given->expires.value_or(std::chrono::system_clock::time_point()).time_since_epoch();
        check(forebay_credentials_set(out, detail::text(given->key_id), detail::text(given->secret),
                                      detail::text(given->token),
                                      std::chrono::duration_cast<std::chrono::milliseconds>(expires).count()));
        return true;
    } catch (...) {
        return false;
    }

    struct Held : Logger, std::enable_shared_from_this<Held> {
        explicit Held(Logger logger) : Logger(std::move(logger)) {}
    };
};

/// Stops the work of the tables that carry it.
class Cancel : public detail::Handle<forebay_cancel, forebay_cancel_free> {
public:
    using Handle::Handle;
    Cancel() : Cancel(detail::open<Cancel>(forebay_cancel_new)) {}
    /// May be called from any thread, and cannot be undone.
    void trigger() const noexcept { forebay_cancel_trigger(get()); }
};

// Conditions

/// A constant. A decimal, date, time or timestamp is given as the text that SQL spells it with.
class Value {
public:
    Value(std::nullptr_t) {}
    template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
    Value(Number number) {
        if constexpr (std::is_floating_point_v<Number>) {
            value_ = {FOREBAY_VALUE_DOUBLE, 0, static_cast<double>(number), {}};
        } else {
            value_ = {std::is_same_v<Number, bool> ? FOREBAY_VALUE_BOOL : FOREBAY_VALUE_INT,
                      static_cast<int64_t>(number), 0, {}};
            // An unsigned number beyond int64_t can still be compared with a decimal.
            if (std::is_unsigned_v<Number> && value_.integer < 0) *this = Value(std::to_string(number));
        }
    }
    Value(const std::string &text) : bytes_(text.begin(), text.end()) { value_.kind = FOREBAY_VALUE_TEXT; }
    Value(const char *text) : Value(text ? Value(std::string(text)) : Value(nullptr)) {}
    Value(Bytes binary) : bytes_(std::move(binary)) { value_.kind = FOREBAY_VALUE_BINARY; }

    /// Borrows from this object.
    forebay_value get() const noexcept {
        return {value_.kind, value_.integer, value_.real, {bytes_.data(), bytes_.size()}};
    }

private:
    forebay_value value_{FOREBAY_VALUE_NULL, 0, 0, {}};
    Bytes bytes_;
};

enum class Op : int32_t {
    eq = FOREBAY_OP_EQ,
    ne = FOREBAY_OP_NE,
    lt = FOREBAY_OP_LT,
    le = FOREBAY_OP_LE,
    gt = FOREBAY_OP_GT,
    ge = FOREBAY_OP_GE,
    like = FOREBAY_OP_LIKE,
};

/// A condition with SQL's meaning, for any table.
class Filter : public detail::Handle<forebay_filter, forebay_filter_free> {
public:
    using Handle::Handle;
    static Filter compare(const std::string &column, Op op, const Value &value) {
        const forebay_value constant = value.get();
        return detail::open<Filter>(forebay_filter_compare, detail::text(column), static_cast<int32_t>(op), &constant);
    }
    static Filter in(const std::string &column, const std::vector<Value> &values) {
        const auto constants = detail::map(values, std::mem_fn(&Value::get));
        return detail::open<Filter>(forebay_filter_in, detail::text(column), constants.data(), constants.size());
    }
    static Filter is_null(const std::string &column) {
        return detail::open<Filter>(forebay_filter_is_null, detail::text(column));
    }
    static Filter all_of(const std::vector<Filter> &filters) {
        return detail::open<Filter>(forebay_filter_and, handles(filters).data(), filters.size());
    }
    static Filter any_of(const std::vector<Filter> &filters) {
        return detail::open<Filter>(forebay_filter_or, handles(filters).data(), filters.size());
    }
    Filter operator&&(const Filter &other) const { return join(forebay_filter_and, other); }
    Filter operator||(const Filter &other) const { return join(forebay_filter_or, other); }
    Filter operator!() const { return detail::open<Filter>(forebay_filter_not, get()); }

private:
    static std::vector<forebay_filter *> handles(const std::vector<Filter> &filters) {
        return detail::map(filters, std::mem_fn(&Filter::get));
    }
    Filter join(decltype(&forebay_filter_and) function, const Filter &other) const {
        const forebay_filter *const both[] = {get(), other.get()};
        return detail::open<Filter>(function, both, size_t{2});
    }
};

// Reading

struct Split {
    /// What `Scan::read` takes, in any process.
    Bytes bytes;
    std::string partition;
    int32_t bucket;
    int64_t file_count;
    /// The rows in the files, before any are merged, deleted or filtered.
    int64_t row_count;
    int64_t file_bytes;
};

struct Plan {
    /// 0 if the table has none.
    int64_t snapshot = 0;
    std::vector<Split> splits;
};

namespace detail {

inline Plan take(forebay_plan *plan) {
    const Handle<forebay_plan, forebay_plan_free> owner(plan);
    Plan copy{forebay_plan_snapshot(plan), {}};
    for (size_t i = 0; i < forebay_plan_count(plan); i++) {
        const auto split = make<forebay_split>(forebay_plan_split, plan, i);
        copy.splits.push_back({Bytes(split.bytes.data, split.bytes.data + split.bytes.len), split.partition,
                               split.bucket, split.file_count, split.row_count, split.file_bytes});
    }
    return copy;
}

}  // namespace detail

/// A follower's result. It is false if no snapshot came in time, or the follower has ended.
template <class Rows>
struct Changes {
    int64_t snapshot = 0;
    Rows rows;

    explicit operator bool() const noexcept { return snapshot > 0; }
    /// Whether a bounded follower has given all that it will.
    bool ended() const noexcept { return snapshot < 0; }
};

/// The timeout that never passes.
inline constexpr std::chrono::milliseconds forever{-1};

/// Gives a table's changes, snapshot by snapshot, with the int8 column `_ROW_KIND` last.
class Follower : public detail::Handle<forebay_follower, forebay_follower_free> {
public:
    using Handle::Handle;
    Changes<Stream> next(std::chrono::milliseconds timeout = forever) {
        Changes<Stream> changes;
        check(forebay_follower_next(get(), timeout.count(), &changes.snapshot, &changes.rows));
        return changes;
    }
    Changes<std::vector<Split>> next_plan(std::chrono::milliseconds timeout = forever) {
        int64_t snapshot = 0;
        const auto plan = detail::make<forebay_plan *>(forebay_follower_next_plan, get(), timeout.count(), &snapshot);
        return {snapshot, detail::take(plan).splits};
    }
    /// What `Scan::follow` goes on from.
    int64_t position() const { return detail::make<int64_t>(forebay_follower_position, get()); }
    /// The position as bytes, which a table of plain files has too.
    Bytes save() const { return detail::buffer<Bytes>(forebay_follower_save, get()); }
    /// Stores a position under the table option `consumer-id`.
    void acknowledge(int64_t position) { check(forebay_follower_acknowledge(get(), position)); }
};

/// Finds rows by their primary key.
class Lookup : public detail::Handle<forebay_lookup, forebay_lookup_free> {
public:
    using Handle::Handle;
    /// Rows come in the keys' order, with their key's place in the int32 column `_KEY_INDEX` last.
    Stream find(const ArrowArray &keys, const ArrowSchema &schema) {
        return detail::make<Stream>(forebay_lookup_find, get(), &keys, &schema);
    }
};

/// What to read: columns, conditions and a limit. Calls that change it can be chained.
class Scan : public detail::Handle<forebay_scan, forebay_scan_free> {
public:
    using Handle::Handle;
    Scan &select(const Names &columns) & {
        check(forebay_scan_select(get(), detail::array(columns).data(), columns.size()));
        return *this;
    }
    Scan &where(const std::string &sql_condition) & {
        check(forebay_scan_where(get(), detail::text(sql_condition)));
        return *this;
    }
    Scan &where(const Filter &filter) & {
        check(forebay_scan_filter(get(), filter.get()));
        return *this;
    }
    Scan &limit(uint64_t rows) & {
        check(forebay_scan_limit(get(), rows));
        return *this;
    }
    Scan select(const Names &columns) && { return std::move(select(columns)); }
    Scan where(const std::string &sql_condition) && { return std::move(where(sql_condition)); }
    Scan where(const Filter &filter) && { return std::move(where(filter)); }
    Scan limit(uint64_t rows) && { return std::move(limit(rows)); }

    Stream read() const { return detail::make<Stream>(forebay_scan_read, get()); }
    Stream read(const std::vector<Bytes> &splits) const {
        return detail::make<Stream>(forebay_scan_read_splits, get(), detail::array(splits).data(), splits.size());
    }
    uint64_t count() const { return detail::make<uint64_t>(forebay_scan_count, get()); }
    Lookup lookup(const Options &options = {}) const {
        return detail::open<Lookup>(forebay_lookup_open, get(), detail::array(options).data(), options.size());
    }
    Plan plan() const { return detail::take(detail::make<forebay_plan *>(forebay_scan_plan, get())); }
    Follower follow() const { return detail::open<Follower>(forebay_follower_open, get()); }
    Follower follow(int64_t position) const {
        return detail::open<Follower>(forebay_follower_restore, get(), position);
    }
    Follower resume(const Bytes &saved) const {
        const forebay_bytes bytes{saved.data(), saved.size()};
        return detail::open<Follower>(forebay_follower_resume, get(), &bytes);
    }
};

// Writing

/// Turns batches into files, and those into commit messages.
class Writer : public detail::Handle<forebay_writer, forebay_writer_free> {
public:
    using Handle::Handle;
    /// The batch's memory must not change until it is released.
    void write(Batch batch, const ArrowSchema &schema) { check(forebay_writer_write(get(), &batch, &schema)); }
    /// Writes all that is left of a stream, which may come from any library.
    void write(Stream batches) {
        const Schema schema = batches.schema();
        for (Batch &batch : batches) write(std::move(batch), schema);
    }
    /// Flushes, and gives the commit message for all rows since the last call.
    [[nodiscard]] Bytes prepare(int64_t checkpoint, bool wait_compaction = false) {
        return detail::buffer<Bytes>(forebay_writer_prepare, get(), checkpoint, wait_compaction);
    }
};

struct Commit {
    /// The last snapshot made, or else the latest, or 0.
    int64_t snapshot = 0;
    /// False if all had been committed before.
    bool applied = false;
};

/// Makes snapshots from commit messages. Each call is safe to repeat.
class Committer : public detail::Handle<forebay_committer, forebay_committer_free> {
public:
    using Handle::Handle;
    Commit commit(int64_t checkpoint, const std::vector<Bytes> &messages, const Options &options = {}) {
        Commit out;
        check(forebay_committer_commit(get(), checkpoint, detail::array(messages).data(), messages.size(),
                                       detail::array(options).data(), options.size(), &out.snapshot, &out.applied));
        return out;
    }
    /// `partition` holds column and value pairs.
    Commit overwrite(int64_t checkpoint, const std::vector<Bytes> &messages, const Options &partition = {},
                     const Options &options = {}) {
        Commit out;
        check(forebay_committer_overwrite(get(), checkpoint, detail::array(messages).data(), messages.size(),
                                          detail::array(partition).data(), partition.size(),
                                          detail::array(options).data(), options.size(), &out.snapshot, &out.applied));
        return out;
    }
    void abort(const std::vector<Bytes> &messages) {
        check(forebay_committer_abort(get(), detail::array(messages).data(), messages.size()));
    }
};

/// Gives keys their dynamic buckets.
class Assigner : public detail::Handle<forebay_assigner, forebay_assigner_free> {
public:
    using Handle::Handle;
    /// Gives the same columns, and then `_BUCKET`.
    std::pair<Batch, Schema> assign(Batch batch, const ArrowSchema &schema) {
        std::pair<Batch, Schema> out;
        check(forebay_assigner_assign(get(), &batch, &schema, &out.first, &out.second));
        return out;
    }
};

/// Parts a batch among `n` targets, as routing gave them, to be sent there. A target with no rows gets no bytes.
inline std::vector<Bytes> pack(const ArrowArray &batch, const ArrowSchema &schema, const std::vector<uint32_t> &targets,
                               uint32_t n) {
    if (targets.size() != static_cast<size_t>(batch.length)) throw Error(Code::invalid, "each row needs one target");
    std::vector<forebay_buffer *> parts(n);
    check(forebay_batch_pack(&batch, &schema, targets.data(), n, parts.data()));
    using Owner = detail::Handle<forebay_buffer, forebay_buffer_free>;
    return detail::map(detail::map(parts, [](forebay_buffer *part) { return Owner(part); }), [](const Owner &part) {
        const forebay_bytes bytes = forebay_buffer_bytes(part.get());
        return Bytes(bytes.data, bytes.data + bytes.len);
    });
}

inline std::pair<Batch, Schema> unpack(const Bytes &bytes) {
    std::pair<Batch, Schema> out;
    check(forebay_batch_unpack({bytes.data(), bytes.size()}, &out.first, &out.second));
    return out;
}

// Tables

/// A table, with the columns and options that it had when it was opened.
class Table : public detail::Handle<forebay_table, forebay_table_free> {
public:
    using Handle::Handle;
    /// Opens the table in a directory or at a URL, with no catalog. The options may also be those of its store.
    static Table open(const std::string &location, const Options &options = {},
                      const Engine &engine = Engine::shared()) {
        return detail::open<Table>(forebay_table_open_at, engine.get(), detail::text(location),
                                   detail::array(options).data(), options.size());
    }
    /// Opens plain files as a table, by the options `path` and `format`. With no columns, it takes the first file's.
    static Table open_files(const Options &options, const ArrowSchema *columns = nullptr,
                            const Engine &engine = Engine::shared()) {
        return detail::open<Table>(forebay_files_open, engine.get(), columns, detail::array(options).data(),
                                   options.size());
    }
    /// A second handle, which carries the token into all that is made from it.
    Table with_cancel(const Cancel &cancel) const {
        return detail::open<Table>(forebay_table_with_cancel, get(), cancel.get());
    }
    Schema schema() const { return detail::make<Schema>(forebay_table_schema, get()); }
    /// The columns, keys and stored options, as the JSON of Paimon's schema files.
    std::string describe() const { return detail::buffer<std::string>(forebay_table_describe, get()); }

    Scan scan() const { return detail::open<Scan>(forebay_scan_new, get()); }
    Writer writer(const std::string &commit_user, const Options &options = {}) const {
        return detail::open<Writer>(forebay_writer_open, get(), detail::text(commit_user),
                                    detail::array(options).data(), options.size());
    }
    Committer committer(const std::string &commit_user, const Options &options = {}) const {
        return detail::open<Committer>(forebay_committer_open, get(), detail::text(commit_user),
                                       detail::array(options).data(), options.size());
    }

    bool needs_assigner() const noexcept { return forebay_table_needs_assigner(get()); }
    Assigner assigner(uint32_t index, uint32_t n) const {
        return detail::open<Assigner>(forebay_assigner_open, get(), index, n);
    }
    /// For each row, which of `n` it belongs to.
    std::vector<uint32_t> route_to_assigners(const ArrowArray &batch, const ArrowSchema &schema, uint32_t n) const {
        return route(forebay_table_route_to_assigners, batch, schema, n);
    }
    std::vector<uint32_t> route_to_writers(const ArrowArray &batch, const ArrowSchema &schema, uint32_t n) const {
        return route(forebay_table_route_to_writers, batch, schema, n);
    }

    void compact(const Options &options = {}) const {
        check(forebay_table_compact(get(), detail::array(options).data(), options.size()));
    }
    /// Gives the number of snapshots that expired.
    uint64_t expire(const Options &options = {}) const {
        return detail::make<uint64_t>(forebay_table_expire, get(), detail::array(options).data(), options.size());
    }
    void rollback(int64_t snapshot) const { check(forebay_table_rollback(get(), snapshot)); }
    void rollback_to_tag(const std::string &tag) const { named(forebay_table_rollback_to_tag, tag); }
    void truncate() const { check(forebay_table_truncate(get())); }
    void drop_partitions(const std::string &sql_condition) const {
        named(forebay_table_drop_partitions, sql_condition);
    }
    Names expire_partitions(const Options &options = {}) const {
        return detail::names(forebay_table_expire_partitions, get(), detail::array(options).data(), options.size());
    }
    void rescale(int32_t buckets, const Options &options = {}) const {
        check(forebay_table_rescale(get(), buckets, detail::array(options).data(), options.size()));
    }
    Names remove_orphans(const Options &options = {}) const {
        return detail::names(forebay_table_remove_orphans, get(), detail::array(options).data(), options.size());
    }
    /// Gives a line for each file that is missing or damaged.
    Names verify(const Options &options = {}) const {
        return detail::names(forebay_table_check, get(), detail::array(options).data(), options.size());
    }

    void create_tag(const std::string &name, const Options &options = {}) const {
        named(forebay_tag_create, name, detail::array(options).data(), options.size());
    }
    void rename_tag(const std::string &name, const std::string &new_name) const {
        named(forebay_tag_rename, name, detail::text(new_name));
    }
    void delete_tag(const std::string &name) const { named(forebay_tag_delete, name); }
    Names tags() const { return detail::names(forebay_tag_list, get()); }
    Names expire_tags() const { return detail::names(forebay_tag_expire, get()); }

    void create_branch(const std::string &name, const Options &options = {}) const {
        named(forebay_branch_create, name, detail::array(options).data(), options.size());
    }
    void delete_branch(const std::string &name) const { named(forebay_branch_delete, name); }
    void fast_forward(const std::string &branch) const { named(forebay_branch_fast_forward, branch); }
    Names branches() const { return detail::names(forebay_branch_list, get()); }

    void reset_consumer(const std::string &id, int64_t next_snapshot) const {
        named(forebay_consumer_reset, id, next_snapshot);
    }
    void delete_consumer(const std::string &id) const { named(forebay_consumer_delete, id); }
    Names consumers() const { return detail::names(forebay_consumer_list, get()); }

private:
    template <class Function, class... Arguments>
    void named(Function function, const std::string &name, Arguments... arguments) const {
        check(function(get(), detail::text(name), arguments...));
    }
    std::vector<uint32_t> route(decltype(&forebay_table_route_to_writers) function, const ArrowArray &batch,
                                const ArrowSchema &schema, uint32_t n) const {
        std::vector<uint32_t> targets(batch.release && batch.length > 0 ? static_cast<size_t>(batch.length) : 0);
        check(function(get(), &batch, &schema, n, targets.data()));
        return targets;
    }
};

/// A change to a table's schema. A `path` names a column, and then what is within it.
struct Change {
    using Text = std::optional<std::string>;

    /// `type` is in SQL, such as `ARRAY<INT>`.
    static Change add_column(Names path, std::string type) { return {FOREBAY_CHANGE_ADD_COLUMN, path, type}; }
    static Change drop_column(Names path) { return {FOREBAY_CHANGE_DROP_COLUMN, path, {}}; }
    static Change rename_column(Names path, std::string name) { return {FOREBAY_CHANGE_RENAME_COLUMN, path, name}; }
    /// With no sibling it goes first.
    static Change move_after(Names path, Text sibling) { return {FOREBAY_CHANGE_MOVE_AFTER, path, sibling}; }
    /// With no sibling it goes last.
    static Change move_before(Names path, Text sibling) { return {FOREBAY_CHANGE_MOVE_BEFORE, path, sibling}; }
    static Change type(Names path, std::string type) { return {FOREBAY_CHANGE_TYPE, path, type}; }
    static Change nullable(Names path) { return {FOREBAY_CHANGE_NULLABLE, path, {}}; }
    static Change not_null(Names path) { return {FOREBAY_CHANGE_NOT_NULL, path, {}}; }
    /// An empty path means the table. In these three, `std::nullopt` removes what is there.
    static Change comment(Names path, Text comment) { return {FOREBAY_CHANGE_COMMENT, path, comment}; }
    static Change default_value(Names path, Text value) { return {FOREBAY_CHANGE_DEFAULT, path, value}; }
    static Change option(std::string key, Text value) { return {FOREBAY_CHANGE_OPTION, {key}, value}; }

    int32_t kind;
    Names path;
    Text value;
};

/// A warehouse of databases.
class Catalog : public detail::Handle<forebay_catalog, forebay_catalog_free> {
public:
    using Handle::Handle;
    static Catalog open(const Options &options, const Engine &engine = Engine::shared()) {
        return detail::open<Catalog>(forebay_catalog_open, engine.get(), detail::array(options).data(), options.size());
    }

    void create_database(const std::string &name, bool if_not_exists = false) const {
        check(forebay_database_create(get(), detail::text(name), if_not_exists));
    }
    void drop_database(const std::string &name, bool if_exists = false, bool cascade = false) const {
        check(forebay_database_drop(get(), detail::text(name), if_exists, cascade));
    }
    void rename_database(const std::string &name, const std::string &new_name) const {
        check(forebay_database_rename(get(), detail::text(name), detail::text(new_name)));
    }
    Names databases() const { return detail::names(forebay_database_list, get()); }

    /// The options `primary-key` and `partition` give the keys.
    void create_table(const std::string &database, const std::string &name, const ArrowSchema &columns,
                      const Options &options = {}, bool if_not_exists = false) const {
        check(forebay_table_create(get(), detail::text(database), detail::text(name), &columns,
                                   detail::array(options).data(), options.size(), if_not_exists));
    }
    void drop_table(const std::string &database, const std::string &name, bool if_exists = false) const {
        check(forebay_table_drop(get(), detail::text(database), detail::text(name), if_exists));
    }
    void rename_table(const std::string &database, const std::string &name, const std::string &new_database,
                      const std::string &new_name) const {
        check(forebay_table_rename(get(), detail::text(database), detail::text(name), detail::text(new_database),
                                   detail::text(new_name)));
    }
    /// Makes one new schema of all the changes, or none.
    void alter_table(const std::string &database, const std::string &name, const std::vector<Change> &changes) const {
        const auto paths = detail::map(changes, [](const Change &change) { return detail::array(change.path); });
        const auto given = detail::map(changes, [path = paths.begin()](const Change &change) mutable {
            return forebay_change{change.kind, (path++)->data(), change.path.size(), detail::text(change.value)};
        });
        check(forebay_table_alter(get(), detail::text(database), detail::text(name), given.data(), given.size()));
    }
    Names tables(const std::string &database) const {
        return detail::names(forebay_table_list, get(), detail::text(database));
    }
    /// The options override the table's own for this handle, and are not stored.
    Table table(const std::string &database, const std::string &name, const Options &options = {}) const {
        return detail::open<Table>(forebay_table_open, get(), detail::text(database), detail::text(name),
                                   detail::array(options).data(), options.size());
    }
};

}  // namespace forebay

#endif
