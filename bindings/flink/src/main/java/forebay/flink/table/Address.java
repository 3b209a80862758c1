package forebay.flink.table;

import forebay.Catalog;
import forebay.Engine;
import forebay.Table;
import forebay.flink.rows.BatchBuilder;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.types.logical.RowType;

/** How any process opens one table. It holds credentials, and prints only the table's name. */
public final class Address implements Serializable {
    private static final long serialVersionUID = 1;

    final HashMap<String, String> engineOptions;
    private final ObjectPath name;
    private final HashMap<String, String> options;
    /** One of these two is null. */
    private final HashMap<String, String> catalogOptions;

    private final RowType fileColumns;

    private Address(
            ReadableConfig config,
            ObjectPath name,
            Map<String, String> options,
            Map<String, String> catalog,
            RowType columns) {
        engineOptions = new HashMap<>(Settings.engineOptions(config));
        this.name = name;
        this.options = new HashMap<>(options);
        catalogOptions = catalog == null ? null : new HashMap<>(catalog);
        fileColumns = columns;
    }

    /** {@code hints} override the table's own options. */
    public static Address inCatalog(
            ReadableConfig config, Map<String, String> catalog, ObjectPath name, Map<String, String> hints) {
        return new Address(config, name, hints, catalog, null);
    }

    public static Address ofFiles(
            ReadableConfig config, ObjectPath name, RowType columns, Map<String, String> options) {
        return new Address(config, name, options, null, columns);
    }

    Table open(Engine engine) {
        if (catalogOptions == null) {
            try (BatchBuilder columns = new BatchBuilder(fileColumns, false)) {
                return engine.files(columns.lend(), options);
            }
        }
        try (Catalog catalog = engine.catalog(catalogOptions)) {
            return catalog.table(name.getDatabaseName(), name.getObjectName(), options);
        }
    }

    @Override
    public String toString() {
        return name.getFullName();
    }
}
