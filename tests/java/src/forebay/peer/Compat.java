package forebay.peer;

import java.lang.reflect.Constructor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.apache.paimon.index.BucketAssigner;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.tag.Tag;

/** The calls whose signatures differ between Paimon releases. */
final class Compat {
    private static final int UNLIMITED_BUCKETS = -1;

    private Compat() {}

    /** Newer assigners take the most buckets to make as a last argument. */
    static BucketAssigner newAssigner(Class<? extends BucketAssigner> type, Object... arguments)
            throws ReflectiveOperationException {
        Constructor<?> constructor = type.getConstructors()[0];
        List<Object> all = new ArrayList<>(Arrays.asList(arguments));
        if (constructor.getParameterCount() > all.size()) {
            all.add(UNLIMITED_BUCKETS);
        }
        return type.cast(constructor.newInstance(all.toArray()));
    }

    /** The columns that a file's value statistics cover, or null for all of them. */
    static List<String> valueStatsColumns(DataFileMeta file) throws ReflectiveOperationException {
        try {
            List<?> names = (List<?>) DataFileMeta.class.getMethod("valueStatsCols").invoke(file);
            return names == null ? null : names.stream().map(String.class::cast).toList();
        } catch (NoSuchMethodException olderRelease) {
            return null;
        }
    }

    /** Commits a tag's files anew, which 0.9 cannot. The user is the one that Flink's procedure takes. */
    static void rollbackToAsLatest(FileStoreTable table, String tag) throws Exception {
        TableCommitImpl commit = table.newCommit("rollback-to-as-latest-" + UUID.randomUUID());
        Tag target = Tag.fromJson(table.fileIO().readFileUtf8(table.tagManager().tagPath(tag)));
        TableCommitImpl.class.getMethod("rollbackToAsLatest", Tag.class).invoke(commit, target);
        commit.close();
    }

    /** Calls a factory of SchemaChange that takes a nested column's path, which 0.9 mostly lacks. */
    static SchemaChange nestedChange(String factory, Object... arguments) throws ReflectiveOperationException {
        for (var method : SchemaChange.class.getMethods()) {
            if (method.getName().equals(factory)
                    && method.getParameterCount() == arguments.length
                    && method.getParameterTypes()[0] == String[].class) {
                return (SchemaChange) method.invoke(null, arguments);
            }
        }
        throw new UnsupportedOperationException(factory + " on a nested column");
    }
}
