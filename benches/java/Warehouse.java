import java.io.IOException;
import java.util.Map;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.fs.Path;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.TextNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeJsonParser;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowType;

/** The catalog and the one table that a request names. */
final class Warehouse implements AutoCloseable {
    /** Settings that make Java faster here and change nothing in the table. Small splits keep both threads busy. */
    private static final Map<String, String> TUNING = Map.of(
            "read.batch-size", "4096",
            "source.split.target-size", "1 mb",
            "lookup.cache-spill-compression", "none");

    private final Request request;
    private final Catalog catalog;
    private final Identifier name;
    private final IOManager spill;

    Warehouse(Request request) {
        this.request = request;
        this.catalog = CatalogFactory.createCatalog(CatalogContext.create(new Path(request.warehouse)));
        this.name = Identifier.create(request.database, request.table);
        this.spill = IOManager.create(request.warehouse);
    }

    void create() throws Exception {
        Schema.Builder schema = Schema.newBuilder();
        request.columns.forEach((column, type) -> schema.column(column, parse(type)));
        schema.primaryKey(request.key).partitionKeys(request.partition).options(request.options);
        catalog.createDatabase(request.database, true);
        catalog.createTable(name, schema.build(), false);
    }

    /** Paimon's parser knows only scalar types. These members are all scalar. */
    private static DataType parse(String type) {
        String inner = type.replaceAll("^\\w+<|>$", "");
        if (type.startsWith("ARRAY")) {
            return DataTypes.ARRAY(parse(inner));
        } else if (type.startsWith("ROW")) {
            RowType.Builder row = RowType.builder();
            for (String member : inner.split(", ")) {
                row.field(member.split(" ")[0], parse(member.split(" ")[1]));
            }
            return row.build();
        }
        return DataTypeJsonParser.parseDataType(new TextNode(type));
    }

    FileStoreTable table() throws Exception {
        return (FileStoreTable) catalog.getTable(name).copy(TUNING);
    }

    /** Spills and lookup files share the warehouse's filesystem. */
    IOManager spill() {
        return spill;
    }

    @Override
    public void close() throws IOException {
        try {
            spill.close();
            catalog.close();
        } catch (Exception failure) {
            throw new IOException(failure);
        }
    }
}
