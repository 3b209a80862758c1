package forebay;

import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Schema;

/** A warehouse of databases. Closing it deletes no file. */
public final class Catalog extends Handle {
    Catalog(long pointer) {
        super(pointer, Native::catalogFree, null);
    }

    /** Like {@link Engine#catalog}, on one engine with default options that all such catalogs share. */
    public static Catalog open(Map<String, String> options) {
        return Engine.shared().catalog(options);
    }

    public void createDatabase(String name, boolean ifNotExists) {
        run(catalog -> Native.databaseCreate(catalog, name, ifNotExists));
    }

    /** Deletes its files. */
    public void dropDatabase(String name, boolean ifExists, boolean cascade) {
        run(catalog -> Native.databaseDrop(catalog, name, ifExists, cascade));
    }

    public void renameDatabase(String name, String newName) {
        run(catalog -> Native.databaseRename(catalog, name, newName));
    }

    public List<String> databases() {
        return List.of(call(Native::databaseList));
    }

    /**
     * Keys come as the options {@code primary-key} and {@code partition}. A field's metadata {@code paimon.type} gives
     * a type that Arrow cannot spell, such as {@code VARCHAR(10)}, and {@code paimon.comment} a comment.
     */
    public void createTable(
            String database, String name, Schema columns, Map<String, String> options, boolean ifNotExists) {
        Vectors.lend(columns, batch -> {
            createTable(database, name, batch, options, ifNotExists);
            return null;
        });
    }

    /** The same, with the columns of a batch's schema. */
    public void createTable(
            String database, String name, Batch columns, Map<String, String> options, boolean ifNotExists) {
        columns.use(batch -> run(catalog ->
                Native.tableCreate(catalog, database, name, Native.batchSchema(batch), pairs(options), ifNotExists)));
    }

    /** Deletes its files. */
    public void dropTable(String database, String name, boolean ifExists) {
        run(catalog -> Native.tableDrop(catalog, database, name, ifExists));
    }

    public void renameTable(String database, String name, String newDatabase, String newName) {
        run(catalog -> Native.tableRename(catalog, database, name, newDatabase, newName));
    }

    /** Applies the changes in order, as one new schema or not at all. Open tables keep their columns. */
    public void alterTable(String database, String name, List<Change> changes) {
        int[] kinds = changes.stream().mapToInt(change -> change.kind.ordinal()).toArray();
        String[][] paths = changes.stream().map(change -> change.path).toArray(String[][]::new);
        String[] values = changes.stream().map(change -> change.value).toArray(String[]::new);
        run(catalog -> Native.tableAlter(catalog, database, name, kinds, paths, values));
    }

    public List<String> tables(String database) {
        return List.of(this.<String[]>call(catalog -> Native.tableList(catalog, database)));
    }

    public Table table(String database, String name) {
        return table(database, name, Map.of());
    }

    /** The options, such as {@code scan.snapshot-id}, override the table's own for this handle. */
    public Table table(String database, String name, Map<String, String> options) {
        return new Table(call(catalog -> Native.tableOpen(catalog, database, name, pairs(options))), null);
    }
}
