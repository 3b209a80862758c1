package forebay.flink.catalog;

import forebay.Table;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.flink.table.annotation.ArgumentHint;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.ProcedureHint;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;

/** What {@code CALL sys.NAME} runs, in the caller's process. The arguments are those of Apache's connector. */
public final class Procedures {
    static final Map<String, Supplier<Base>> ALL = new TreeMap<>(Map.of(
            "compact", Compact::new,
            "expire_snapshots", ExpireSnapshots::new,
            "create_tag", CreateTag::new,
            "rollback_to", RollbackTo::new,
            "remove_orphan_files", RemoveOrphanFiles::new));

    private Procedures() {}

    /** From {@code a=1,b=2}. */
    private static Map<String, String> pairs(String text) {
        Map<String, String> pairs = new HashMap<>();
        for (String pair : isGiven(text) ? text.split(",") : new String[0]) {
            String[] parts = pair.split("=", 2);
            if (parts.length != 2) {
                throw new ValidationException("'" + pair + "' is not of the form key=value");
            }
            pairs.put(parts[0].trim(), parts[1].trim());
        }
        return pairs;
    }

    private static boolean isGiven(Object argument) {
        return argument != null && !argument.toString().isBlank();
    }

    private static void put(Map<String, String> options, String key, Object argument) {
        if (isGiven(argument)) {
            options.put(key, argument.toString());
        }
    }

    /** Flink calls a procedure's public method {@code call}. */
    public abstract static class Base implements Procedure {
        ForebayCatalog catalog;

        Base() {}

        Base of(ForebayCatalog owner) {
            catalog = owner;
            return this;
        }

        String[] get(String name, Function<Table, Object> work) {
            try (Table table = catalog.table(ObjectPath.fromString(name), Map.of())) {
                return new String[] {work.apply(table).toString()};
            }
        }

        String[] run(String name, Consumer<Table> work) {
            return get(name, table -> {
                work.accept(table);
                return "Success";
            });
        }
    }

    public static final class Compact extends Base {
        @ProcedureHint(
                argument = {
                    @ArgumentHint(name = "table", type = @DataTypeHint("STRING")),
                    @ArgumentHint(name = "partitions", type = @DataTypeHint("STRING"), isOptional = true),
                    @ArgumentHint(name = "order_strategy", type = @DataTypeHint("STRING"), isOptional = true),
                    @ArgumentHint(name = "order_by", type = @DataTypeHint("STRING"), isOptional = true),
                    @ArgumentHint(name = "options", type = @DataTypeHint("STRING"), isOptional = true),
                    @ArgumentHint(name = "where", type = @DataTypeHint("STRING"), isOptional = true)
                })
        public String[] call(
                ProcedureContext context,
                String name,
                String partitions,
                String strategy,
                String by,
                String given,
                String where) {
            if (isGiven(strategy) || isGiven(by)) {
                throw new ValidationException(
                        "Forebay has no sort compaction, which 'order_strategy' and 'order_by' ask for");
            }
            List<String> conditions = new ArrayList<>();
            if (isGiven(partitions)) {
                Partitions all = new Partitions(catalog, ObjectPath.fromString(name));
                conditions.add(Arrays.stream(partitions.split(";"))
                        .map(partition -> all.condition(pairs(partition)))
                        .collect(Collectors.joining(" OR ", "(", ")")));
            }
            if (isGiven(where)) {
                conditions.add("(" + where + ")");
            }
            Map<String, String> options = pairs(given);
            put(options, "where", String.join(" AND ", conditions));
            return run(name, table -> table.compact(options));
        }
    }

    /** Gives the number of snapshots that expired. */
    public static final class ExpireSnapshots extends Base {
        @ProcedureHint(
                argument = {
                    @ArgumentHint(name = "table", type = @DataTypeHint("STRING")),
                    @ArgumentHint(name = "retain_max", type = @DataTypeHint("INT"), isOptional = true),
                    @ArgumentHint(name = "retain_min", type = @DataTypeHint("INT"), isOptional = true),
                    @ArgumentHint(name = "older_than", type = @DataTypeHint("STRING"), isOptional = true),
                    @ArgumentHint(name = "max_deletes", type = @DataTypeHint("INT"), isOptional = true),
                    @ArgumentHint(name = "options", type = @DataTypeHint("STRING"), isOptional = true)
                })
        public String[] call(
                ProcedureContext context,
                String name,
                Integer most,
                Integer least,
                String olderThan,
                Integer limit,
                String given) {
            Map<String, String> options = pairs(given);
            put(options, "snapshot.num-retained.max", most);
            put(options, "snapshot.num-retained.min", least);
            put(options, "snapshot.time-retained", age(olderThan));
            put(options, "snapshot.expire.limit", limit);
            return get(name, table -> table.expire(options));
        }
    }

    public static final class CreateTag extends Base {
        @ProcedureHint(
                argument = {
                    @ArgumentHint(name = "table", type = @DataTypeHint("STRING")),
                    @ArgumentHint(name = "tag", type = @DataTypeHint("STRING")),
                    @ArgumentHint(name = "snapshot_id", type = @DataTypeHint("BIGINT"), isOptional = true),
                    @ArgumentHint(name = "time_retained", type = @DataTypeHint("STRING"), isOptional = true)
                })
        public String[] call(ProcedureContext context, String name, String tag, Long snapshot, String retained) {
            Map<String, String> options = new HashMap<>();
            put(options, "snapshot", snapshot);
            put(options, "time-retained", retained);
            return run(name, table -> table.createTag(tag, options));
        }
    }

    public static final class RollbackTo extends Base {
        @ProcedureHint(
                argument = {
                    @ArgumentHint(name = "table", type = @DataTypeHint("STRING")),
                    @ArgumentHint(name = "tag", type = @DataTypeHint("STRING"), isOptional = true),
                    @ArgumentHint(name = "snapshot_id", type = @DataTypeHint("BIGINT"), isOptional = true)
                })
        public String[] call(ProcedureContext context, String name, String tag, Long snapshot) {
            if (isGiven(tag) == isGiven(snapshot)) {
                throw new ValidationException("rollback_to takes one of 'tag' and 'snapshot_id'");
            }
            return run(name, isGiven(tag) ? table -> table.rollbackToTag(tag) : table -> table.rollback(snapshot));
        }
    }

    /** Gives the number of files. */
    public static final class RemoveOrphanFiles extends Base {
        @ProcedureHint(
                argument = {
                    @ArgumentHint(name = "table", type = @DataTypeHint("STRING")),
                    @ArgumentHint(name = "older_than", type = @DataTypeHint("STRING"), isOptional = true),
                    @ArgumentHint(name = "dry_run", type = @DataTypeHint("BOOLEAN"), isOptional = true)
                })
        public String[] call(ProcedureContext context, String name, String olderThan, Boolean dryRun) {
            Map<String, String> options = new HashMap<>();
            put(options, "older-than", age(olderThan));
            put(options, "dry-run", dryRun);
            return get(name, table -> table.removeOrphans(options).size());
        }
    }

    /** How long ago a date and time of this process's zone was. */
    private static String age(String time) {
        if (!isGiven(time)) {
            return null;
        }
        String full = time.trim().contains(":") ? time.trim().replace(' ', 'T') : time.trim() + "T00:00";
        Duration age = Duration.between(LocalDateTime.parse(full).atZone(ZoneId.systemDefault()), ZonedDateTime.now());
        if (age.isNegative()) {
            throw new ValidationException("'older_than' is " + time + ", which is in the future");
        }
        return age.toMillis() + " ms";
    }
}
